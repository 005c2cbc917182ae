package nn

import (
	"math"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/phyauth/phyauth/internal/kernel"
)

// A Loss compares one output with its target, which has the same size.
type Loss interface {
	value(y, target []float32) float32
	// gradient sets dy to the loss's gradient times weight.
	gradient(dy, y, target []float32, weight float32)
}

// MeanSquaredError is the mean of the squared differences.
type MeanSquaredError struct{}

func (MeanSquaredError) value(y, target []float32) float32 {
	return kernel.SquaredDistance(y, target) / float32(len(y))
}

func (MeanSquaredError) gradient(dy, y, target []float32, weight float32) {
	scale := 2 * weight / float32(len(y))
	clear(dy)
	kernel.Axpy(dy, scale, y)
	kernel.Axpy(dy, -scale, target)
}

// CrossEntropy takes the output as logits, and the target as probabilities that sum to one.
type CrossEntropy struct{}

func (CrossEntropy) value(logits, target []float32) float32 {
	normaliser := logSumExp(logits)
	var loss float64
	for i, p := range target {
		loss += float64(p) * (normaliser - float64(logits[i]))
	}
	return float32(loss)
}

func (CrossEntropy) gradient(dy, logits, target []float32, weight float32) {
	const negligible = 1e-10 // smaller errors would breed denormal numbers on their way back
	Softmax(dy, logits)
	for i, p := range target {
		if dy[i] -= p; -negligible < dy[i] && dy[i] < negligible {
			dy[i] = 0
		}
		dy[i] *= weight
	}
}

// Softmax sets dst, which may be logits itself, to the probabilities that the logits stand for.
func Softmax(dst, logits []float32) {
	normaliser := logSumExp(logits)
	for i, logit := range logits {
		dst[i] = float32(math.Exp(float64(logit) - normaliser))
	}
}

func logSumExp(logits []float32) float64 {
	largest := float64(slices.Max(logits))
	var sum float64
	for _, logit := range logits {
		sum += math.Exp(float64(logit) - largest)
	}
	return largest + math.Log(sum)
}

// loss adds the loss of each output in the batch.
func (g *graph) loss(loss Loss, y, targets *gorgonia.Node) *gorgonia.Node {
	losses := g.op("loss", g.batch, func(losses []float32, in [][]float32) {
		for i := range losses {
			losses[i] = loss.value(share(in[0], i, g.batch), share(in[1], i, g.batch))
		}
	})
	losses.differentiate([]bool{true, false}, func(_, weights *gorgonia.Node) gorgonia.Nodes {
		dy := g.op("loss gradient", y.Shape().TotalSize(), func(dy []float32, in [][]float32) {
			for i, weight := range in[2] {
				loss.gradient(share(dy, i, g.batch), share(in[0], i, g.batch), share(in[1], i, g.batch), weight)
			}
		})
		return gorgonia.Nodes{dy.apply(y, targets, weights), nil}
	})
	return losses.apply(y, targets)
}

// Logistic takes each output as the log odds of a class of its own. The target's sign says whether
// the example is of that class, and its size is the example's weight.
type Logistic struct{}

func (Logistic) value(y, target []float32) float32 {
	var loss float64
	for i, t := range target {
		against := -float64(y[i]) * math.Copysign(1, float64(t))
		loss += math.Abs(float64(t)) * (max(against, 0) + math.Log1p(math.Exp(-math.Abs(against))))
	}
	return float32(loss)
}

func (Logistic) gradient(dy, y, target []float32, weight float32) {
	const surest = 25 // smaller errors would breed denormal numbers on their way back
	for i, t := range target {
		margin := min(float64(y[i])*math.Copysign(1, float64(t)), surest)
		dy[i] = -weight * t / float32(1+math.Exp(margin))
	}
}
