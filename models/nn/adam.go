package nn

import (
	"math"

	"github.com/phyauth/phyauth/internal/kernel"
)

// adam is the Adam solver (Kingma and Ba, 2015), with decoupled decay of the filters.
type adam struct {
	graph *graph
	decay float64
	// means and squares are the moments of each of the graph's learnt parameters.
	means, squares [][]float32
	steps          float64
}

func newAdam(g *graph, decay float64) *adam {
	a := &adam{graph: g, decay: decay}
	for _, l := range g.learnt {
		size := len(g.weights[l.index])
		a.means, a.squares = append(a.means, kernel.Aligned[float32](size)), append(a.squares, kernel.Aligned[float32](size))
	}
	return a
}

// step updates the graph's weights by the gradients of its latest run.
func (a *adam) step(rate float64) {
	const beta1, beta2, epsilon = 0.9, 0.999, 1e-8
	a.steps++
	meanScale := (1 - beta1) / (1 - math.Pow(beta1, a.steps))
	rootScale := math.Sqrt((1 - beta2) / (1 - math.Pow(beta2, a.steps)))
	for i, l := range a.graph.learnt {
		step := kernel.AdamStep{
			Beta1: beta1, Beta2: beta2, Keep: 1,
			Rate: float32(rate * meanScale / rootScale), Epsilon: float32(epsilon / rootScale),
		}
		if l.panels != nil {
			step.Keep = float32(1 - rate*a.decay)
		}
		step.Apply(a.graph.weights[l.index], l.gradient(), a.means[i], a.squares[i])
	}
}
