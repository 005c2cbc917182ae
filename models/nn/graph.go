package nn

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"gorgonia.org/gorgonia"

	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/internal/parallel"
)

// A graph is an architecture with its loss and gradients, for batches of one size.
type graph struct {
	batch  int
	frozen bool // BatchNorm uses its running statistics, and leaves them be

	weights         [][]float32 // of each parameter
	inputs, targets []float32
	learnt          []learnt
	// update gets each stretch of a gradient once the run is done with those weights, on any goroutine.
	update func(p *parameter, offset int, gradient []float32)
	asides parallel.Group

	expression *gorgonia.ExprGraph
	machine    gorgonia.VM
	losses     *gorgonia.Node
	ops        int
	scratch    []float32 // for use within one op
}

// learnt is a parameter that training changes by its gradient.
type learnt struct {
	*parameter
	node *gorgonia.Node
}

// building is held while a graph is made, because gorgonia's construction races on globals.
var building sync.Mutex

// newGraph builds a graph that trains the given weights in place. It must be closed.
func newGraph(a *Architecture, weights [][]float32, c *Config) (_ *graph, err error) {
	building.Lock()
	defer building.Unlock()
	g := &graph{
		batch: c.Batch, frozen: c.FreezeStatistics, weights: weights,
		inputs:     kernel.Aligned[float32](c.Batch * a.Shape(Input).Size()),
		targets:    kernel.Aligned[float32](c.Batch * a.output().Size()),
		expression: gorgonia.NewGraph(),
		update:     func(*parameter, int, []float32) {},
	}

	values := gorgonia.Nodes{g.input("inputs", g.inputs)}
	for i, l := range a.layers {
		var inputs gorgonia.Nodes
		for _, v := range a.inputs[i] {
			inputs = append(inputs, values[v])
		}
		values = append(values, l.train(g, inputs))
	}
	g.losses = g.loss(c.Loss, values[len(a.layers)], g.input("targets", g.targets))

	// gorgonia.Grad would start from a global node, which then keeps every graph alive.
	mean := g.input("loss weights", slices.Repeat([]float32{1 / float32(c.Batch)}, c.Batch))
	var nodes gorgonia.Nodes
	for _, l := range g.learnt {
		nodes = append(nodes, l.node)
	}
	if _, err := gorgonia.Backpropagate(gorgonia.Nodes{g.losses}, gorgonia.Nodes{mean}, nodes); err != nil {
		return nil, fmt.Errorf("deriving the gradients: %w", err)
	}
	if hashesCollide(g.expression.AllNodes()) {
		return nil, errors.New("two nodes of the graph share a hash: use another batch size")
	}
	g.machine = gorgonia.NewTapeMachine(g.expression)
	return g, nil
}

// hashesCollide reports whether gorgonia's compiler would take two nodes for one.
func hashesCollide(nodes gorgonia.Nodes) bool {
	seen := map[uint32]bool{}
	for _, n := range nodes {
		seen[n.Hashcode()] = true
	}
	return len(seen) < len(nodes)
}

func (g *graph) close() {
	_ = g.machine.Close() // it fails only on a GPU
	// The machine has a finaliser and its ops lead back here, and such a cycle is never collected.
	g.machine = nil
}

func (g *graph) input(name string, values []float32) *gorgonia.Node {
	return gorgonia.NodeFromAny(g.expression, vector(values), gorgonia.WithName(name))
}

// learn returns the node of a parameter, and marks it for training.
func (g *graph) learn(p *parameter) *gorgonia.Node {
	node := g.input(p.name, g.weights[p.index])
	g.learnt = append(g.learnt, learnt{p, node})
	return node
}

// reserve makes scratch hold at least so many values.
func (g *graph) reserve(size int) {
	if len(g.scratch) < size {
		g.scratch = kernel.Aligned[float32](size)
	}
}

// aside does work of so many multiply-adds by the end of the run. Less than takes to wake a core is done at once.
func (g *graph) aside(size int, work func()) {
	const worthWaking = 1 << 18
	if size < worthWaking || runtime.GOMAXPROCS(0) == 1 {
		work()
	} else {
		g.asides.Go(work)
	}
}

// run computes the gradients for the batch in inputs and targets, and returns its mean loss.
func (g *graph) run() (float64, error) {
	g.machine.Reset()
	err := g.machine.RunAll()
	if g.asides.Wait(); err != nil {
		return 0, err
	}
	for _, l := range g.learnt {
		if l.panels == nil {
			g.update(l.parameter, 0, l.gradient())
		}
	}
	var sum float64
	for _, loss := range floats(g.losses.Value()) {
		sum += float64(loss)
	}
	return sum / float64(g.batch), nil
}

// gradient is that of the latest run.
func (l learnt) gradient() []float32 { return floats(l.node.Deriv().Value()) }

// share returns the i-th of n equal parts of s.
func share(s []float32, i, n int) []float32 {
	size := len(s) / n
	return s[i*size:][:size]
}
