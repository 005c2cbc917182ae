package track

import (
	"unsafe"

	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/signature"
)

// A frame is set against three references.
const (
	lastFrame = iota
	slowMean
	prediction
	references
)

// A forecast holds a track's references, for its cells or for its levels.
type forecast [references]signature.Cells

// leastEnergy is about what single precision, and the alignment, can still resolve.
const leastEnergy = 2e-6

// residuals are the logs of what a frame differs by from a track's references.
type residuals struct {
	Cells, Levels [references]signature.Residual
	Totals        totals
	// Moving is the odds of the mismatch beyond the slow mean, which a neighbour in the same line of sight shares.
	Moving float32
	// Across are the odds of the mismatch beyond the track's recent trend, and beyond its slow one too.
	Across [2]float32
	// Noise is the frame's own estimate, which rises in a fade.
	Noise float32
	// ByStream are those to the prediction, antenna by antenna, in cells and in levels.
	ByStream [2]signature.StreamResidual
}

// totals has a figure for each reference: the odds of the mismatch, and the levels' distance in shape.
type totals struct{ Cells, Levels [references]float32 }

// numbers views a struct of nothing but float32s as a vector.
func numbers[T residuals | totals | Features | Outlook | signature.Traits](fields *T) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(fields)), unsafe.Sizeof(*fields)/4)
}

func odds(share float32) float32 { return share / max(1-share, 1e-3) }

// takeLogs replaces energies by their logs.
func takeLogs(energies []float32) {
	for i := range energies {
		energies[i] += leastEnergy
	}
	kernel.Log(energies, energies)
}

// measure sets r, and returns the mismatch to the prediction.
func (r *residuals) measure(o *Observation, cells, levels *forecast, recent, slow signature.Cells) float64 {
	mismatch := o.space.Mismatch(&o.Signature, cells[prediction], &o.aligned)
	for i := range references {
		r.Cells[i], r.Levels[i] = o.space.CellResidual(o.aligned, cells[i]), o.space.LevelResidual(o.Levels, levels[i])
		r.Totals.Cells[i], r.Totals.Levels[i] = odds(r.Cells[i].Sum()), r.Levels[i].Shape()
	}
	r.Moving, r.Noise = odds(float32(signature.MismatchBeyond(o.aligned, cells[prediction], cells[slowMean]))), float32(o.Noise)
	for i, left := range signature.MismatchAcross(o.aligned, cells[prediction], recent, slow) {
		r.Across[i] = odds(left)
	}
	takeLogs(numbers(r))
	r.ByStream[0], r.ByStream[1] = o.space.ByStream(o.aligned, cells[prediction], o.Levels, levels[prediction])
	return mismatch
}

// The shares that a frame has in a residual model's means.
const (
	fastRate      = 0.15
	deviationRate = 0.08
	slowRate      = 0.01
	pauseRate     = 0.4
	// A peak falls by peakDecay a frame. An outlier moves it, or a mean, as a rise of mostRise would.
	peakDecay = 0.03
	mostRise  = 2
)

// A residualModel is what a track's residuals usually are.
type residualModel struct {
	Mean residuals
	// Slow is a mean over a hundred frames, and AfterPause one of those that came after a long gap.
	Deviation, Peak, Previous, Slow, AfterPause totals
	// Count is the residuals that it has seen, and Pauses those after a long gap.
	Count, Pauses float32
}

// learn takes the residuals of a track's n-th step. What was inherited counts as one more step.
func (m *residualModel) learn(r *residuals, n float32, paused bool) {
	if m.Count == 0 {
		*m = residualModel{Mean: *r, Peak: r.Totals, Slow: r.Totals}
	}
	m.Count++
	mean, deviation, peak, slow := numbers(&m.Mean.Totals), numbers(&m.Deviation), numbers(&m.Peak), numbers(&m.Slow)
	for i, total := range numbers(&r.Totals) {
		excess := min(total-mean[i], mostRise)
		deviation[i] += max(deviationRate, 1/m.Count) * (max(excess, -excess) - deviation[i])
		peak[i] = max(min(total, peak[i]+mostRise/2), peak[i]-peakDecay)
		slow[i] += max(slowRate, 1/m.Count) * (total - slow[i])
	}
	approach(numbers(&m.Mean), numbers(r), max(fastRate, 1/(n+1)), mostRise)
	if m.Previous = r.Totals; paused {
		if m.Pauses++; m.Pauses == 1 {
			m.AfterPause = r.Totals
		}
		approach(numbers(&m.AfterPause), numbers(&r.Totals), pauseRate, mostRise)
	}
}

// approach moves each mean a share of the way to its value, taking no rise for more than the most.
func approach(means, values []float32, share, most float32) {
	for i, value := range values[:len(means)] {
		rise := value - means[i]
		if rise > most {
			rise = most
		}
		means[i] += share * rise
	}
}
