package nn

import (
	"math"

	"github.com/phyauth/phyauth/internal/kernel"
)

// adam is the Adam solver (Kingma and Ba, 2015), with decoupled decay of the filters.
type adam struct {
	graph *graph
	decay float64
	// means and squares are the moments of each parameter.
	means, squares [][]float32
	steps, rate    float64
	current        kernel.AdamStep
}

func newAdam(g *graph, decay float64) *adam {
	a := &adam{graph: g, decay: decay}
	for _, weights := range g.weights {
		a.means, a.squares = append(a.means, kernel.Aligned[float32](len(weights))), append(a.squares, kernel.Aligned[float32](len(weights)))
	}
	g.update = a.update
	return a
}

// step runs the graph and updates its weights. It returns the mean loss before that.
func (a *adam) step(rate float64) (float64, error) {
	const beta1, beta2, epsilon = 0.9, 0.999, 1e-8
	a.steps++
	meanScale := (1 - beta1) / (1 - math.Pow(beta1, a.steps))
	rootScale := math.Sqrt((1 - beta2) / (1 - math.Pow(beta2, a.steps)))
	a.rate, a.current = rate, kernel.AdamStep{
		Beta1: beta1, Beta2: beta2, Keep: 1,
		Rate: float32(rate * meanScale / rootScale), Epsilon: float32(epsilon / rootScale),
	}
	return a.graph.run()
}

func (a *adam) update(p *parameter, offset int, gradient []float32) {
	step := a.current
	if p.panels != nil {
		step.Keep = float32(1 - a.rate*a.decay)
	}
	step.Apply(a.graph.weights[p.index][offset:][:len(gradient)], gradient, a.means[p.index][offset:], a.squares[p.index][offset:])
}
