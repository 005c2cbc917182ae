package track

import (
	"math"
	"slices"

	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/signature"
)

// A prediction is the newest signature plus a weighted sum of trends.
const (
	lastStep   = iota // from the signature before, advanced
	fromRecent        // from the mean of the last few
	fromUsual         // from the mean of the last dozen
	trendCount
)

// How much of the two means, and of the regression, carries over to the next frame.
const (
	recentMemory     = 0.5
	usualMemory      = 0.9
	regressionMemory = 0.92
)

// longestStride is how many steps ahead the last one may be extended.
const longestStride = 3.5

// predictor learns to foresee a sender's next signature. On a still, noisy link its weights come to
// average the past, and on a moving one to extend it.
type predictor struct {
	newest signature.Cells
	trends [trendCount]signature.Cells
	regression
}

// regression is a running least-squares fit of the weights.
type regression struct {
	Weights     [trendCount]float64
	Gram        [trendCount][trendCount]float64
	Correlation [trendCount]float64
}

func (p *predictor) vectors() [1 + trendCount]*signature.Cells {
	return [...]*signature.Cells{&p.newest, &p.trends[lastStep], &p.trends[fromRecent], &p.trends[fromUsual]}
}

func (p *predictor) start(cells signature.Cells, weights regression) {
	p.newest, p.regression = append(p.newest[:0], cells...), weights
	for i, trend := range p.trends {
		p.trends[i] = slices.Grow(trend[:0], len(cells))[:len(cells)]
		clear(p.trends[i])
	}
}

func (p *predictor) copyFrom(other *predictor) {
	p.regression = other.regression
	for i, cells := range p.vectors() {
		*cells = append((*cells)[:0], *other.vectors()[i]...)
	}
}

// trendScales stretches the last step for a frame that comes a stride of so many steps on.
func trendScales(stride float64) [trendCount]float64 {
	if stride > longestStride || stride < -1 {
		stride = 0
	}
	return [trendCount]float64{stride, 1, 1}
}

// predict sets dst to the signature that is expected a stride on, and returns it.
func (p *predictor) predict(dst *signature.Cells, stride float64) signature.Cells {
	sum := p.newest
	for i, scale := range trendScales(stride) {
		kernel.Mix(buffers.Resize(dst, len(sum)), 1, sum, complex(float32(scale*p.Weights[i]), 0), p.trends[i])
		sum = *dst
	}
	return *dst
}

// forecast returns all the references, in memory from work or of the predictor's own.
func (p *predictor) forecast(work *forecast, stride float64) forecast {
	return forecast{lastFrame: p.newest, slowMean: p.mean(&work[slowMean]), prediction: p.predict(&work[prediction], stride)}
}

// learn takes the next signature, aligned, and overwrites it.
func (p *predictor) learn(next signature.Cells, stride float64) {
	if len(next) != len(p.newest) {
		p.changePorts(next)
	}
	move, scales := next, trendScales(stride)
	kernel.Blend(move, 1, -1, p.newest)
	for i, trend := range p.trends {
		along := trend.Dot(move)
		p.Correlation[i] = regressionMemory*p.Correlation[i] + scales[i]*along
		for j, other := range p.trends[:i+1] {
			p.Gram[i][j] = regressionMemory*p.Gram[i][j] + scales[i]*scales[j]*trend.Dot(other)
			p.Gram[j][i] = p.Gram[i][j]
		}
	}
	p.refine(move.Dot(move))

	kernel.Blend(p.newest, 1, 1, move)
	copy(p.trends[lastStep], move)
	kernel.Blend(p.trends[fromRecent], recentMemory, recentMemory, move)
	kernel.Blend(p.trends[fromUsual], usualMemory, usualMemory, move)
}

// changePorts keeps what is known of the ports that the next signature still has. A new port's
// past is taken to be its present, with none of it lasting.
func (p *predictor) changePorts(next signature.Cells) {
	known, scale := min(len(next), len(p.newest)), float32(math.Sqrt(float64(len(p.newest))/float64(len(next))))
	for _, cells := range p.vectors() {
		kernel.Blend(*cells, scale, 0, *cells)
		*cells = append((*cells)[:known], next[known:]...)
	}
	clear(p.trends[lastStep][known:])
	clear(p.trends[fromRecent][known:])
}

// mean sets dst to the mean of the last dozen signatures, and returns it.
func (p *predictor) mean(dst *signature.Cells) signature.Cells {
	kernel.Mix(buffers.Resize(dst, len(p.newest)), 1, p.newest, -1, p.trends[fromUsual])
	return *dst
}

// refine moves the weights toward the solution by Gauss-Seidel sweeps, which cannot diverge. The
// ridge holds them back while the trends are alike, or faint beside the step.
func (r *regression) refine(stepEnergy float64) {
	const (
		sweeps                = 8
		trendRidge, stepRidge = 0.005, 0.05
	)
	// Each row of the equations is divided by its diagonal.
	var rows [trendCount]struct {
		target float64
		by     [trendCount]float64
	}
	for i := range rows {
		inverse := 1 / (r.Gram[i][i]*(1+trendRidge) + stepEnergy*stepRidge + 1e-12)
		rows[i].target = r.Correlation[i] * inverse
		for j, product := range r.Gram[i] {
			rows[i].by[j] = product * inverse
		}
	}
	step, recent, usual := r.Weights[lastStep], r.Weights[fromRecent], r.Weights[fromUsual]
	a, b, c := &rows[lastStep], &rows[fromRecent], &rows[fromUsual]
	for range sweeps {
		step = atLeast(a.target-a.by[fromRecent]*recent-a.by[fromUsual]*usual, 0)
		recent = atLeast(b.target-b.by[fromUsual]*usual-b.by[lastStep]*step, leastWeight(usual, step))
		usual = atLeast(c.target-c.by[lastStep]*step-c.by[fromRecent]*recent, leastWeight(recent, step))
	}
	r.Weights = [...]float64{lastStep: step, fromRecent: recent, fromUsual: usual}
}

// atLeast is max with a branch, which the next sweep need not wait for.
func atLeast(x, least float64) float64 {
	if x < least {
		return least
	}
	return x
}

// leastWeight lets a prediction go back as far as a mean of the past, and no further. One that could
// go back to the frame before would follow two senders that take turns.
func leastWeight(otherMean, step float64) float64 { return atLeast(-otherMean, 0) - 1 - step }
