package nn

import (
	"fmt"
	"slices"
	"sync"

	"github.com/phyauth/phyauth/internal/kernel"
)

// A Network is an architecture with trained weights. It is immutable and safe
// for concurrent use, and once warm it runs without allocating.
type Network struct {
	architecture *Architecture
	weights      []weights // of each parameter
	steps        []step
	scratchSize  int
}

// weights holds one parameter, in the field that suits its kind.
type weights struct {
	filter []kernel.Half
	values []float32
}

// A step is a layer with the places of its output and inputs.
type step struct {
	forward        forward
	y, x, shortcut place
}

// A place is a part of the scratch space. The zero value is none, which stands for the network's input in x.
type place struct{ from, to int }

func (p place) in(scratch, otherwise []float32) []float32 {
	if p.to == 0 {
		return otherwise
	}
	return scratch[p.from:p.to]
}

func newNetwork(a *Architecture, weights []weights) *Network {
	n := &Network{architecture: a, weights: weights}
	lastReader := make([]int, len(a.shapes))
	for i, inputs := range a.inputs {
		for _, v := range inputs {
			lastReader[v] = i
		}
	}
	// A value takes the slot of one that is no longer needed, which keeps the scratch in the cache.
	type slot struct{ from, size, lastReader int }
	var slots []slot
	places := make([]place, len(a.shapes))
	for i, l := range a.layers {
		size := a.shapes[i+1].Size()
		free := slices.IndexFunc(slots, func(s slot) bool { return s.lastReader < i && s.size >= size })
		if free < 0 {
			free, slots = len(slots), append(slots, slot{from: n.scratchSize, size: wholeVectors(size)})
			n.scratchSize += wholeVectors(size)
		}
		slots[free].lastReader = lastReader[i+1]
		places[i+1] = place{slots[free].from, slots[free].from + size}
		s := step{forward: l.serve(n), y: places[i+1], x: places[a.inputs[i][0]]}
		if len(a.inputs[i]) > 1 {
			s.shortcut = places[a.inputs[i][1]]
		}
		n.steps = append(n.steps, s)
	}
	return n
}

// scratchPool is shared by all networks, so that its size follows the cores rather than the devices.
var scratchPool = sync.Pool{New: func() any { return new([]float32) }}

// run returns the output, which lies in scratch.
func (n *Network) run(scratch *[]float32, x []float32) (y []float32) {
	if want := n.architecture.Shape(Input).Size(); len(x) != want {
		panic(fmt.Sprintf("nn: the input has %d values, want %d", len(x), want))
	}
	if len(*scratch) < n.scratchSize {
		*scratch = kernel.Aligned[float32](n.scratchSize)
	}
	for i := range n.steps {
		s := &n.steps[i]
		y = s.y.in(*scratch, nil)
		s.forward(y, s.x.in(*scratch, x), s.shortcut.in(*scratch, nil))
	}
	return y
}

// Run sets dst to the output for x. It panics if x is not of the input's size, or dst is too short.
func (n *Network) Run(dst, x []float32) {
	scratch := scratchPool.Get().(*[]float32)
	defer scratchPool.Put(scratch)
	y := n.run(scratch, x)
	copy(dst[:len(y):len(dst)], y)
}

// Loss returns the loss of the output for x against a target. It panics as Run does.
func (n *Network) Loss(loss Loss, x, target []float32) float32 {
	scratch := scratchPool.Get().(*[]float32)
	defer scratchPool.Put(scratch)
	y := n.run(scratch, x)
	return loss.value(y, target[:len(y):len(target)])
}

// Architecture returns the architecture that the network was trained or loaded with.
func (n *Network) Architecture() *Architecture { return n.architecture }

// Size is the number of bytes that the weights take in memory.
func (n *Network) Size() int {
	var size int
	for _, w := range n.weights {
		size += 2*len(w.filter) + 4*len(w.values)
	}
	return size
}
