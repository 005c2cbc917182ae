package nn

import (
	"fmt"
	"hash"
	"hash/fnv"
	"io"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/phyauth/phyauth/internal/kernel"
)

// op makes a function of flat slices into a gorgonia op. It owns its output, and stands in one node only.
type op struct {
	name    string // unique in its graph, or gorgonia would merge nodes
	compute func(out []float32, in [][]float32)
	out     []float32
	value   *tensor.Dense // of out
	in      [][]float32

	varies    []bool // which inputs have a gradient
	gradients func(out, dOut *gorgonia.Node) gorgonia.Nodes
}

var _ gorgonia.SDOp = (*op)(nil)

func vector(values []float32) *tensor.Dense {
	return tensor.New(tensor.WithShape(len(values)), tensor.WithBacking(values))
}

func floats(v gorgonia.Value) []float32 { return v.(*tensor.Dense).Float32s() }

// op starts an op that gives `size` values.
func (g *graph) op(name string, size int, compute func(out []float32, in [][]float32)) *op {
	g.ops++
	out := kernel.Aligned[float32](size)
	return &op{name: fmt.Sprintf("%s #%d", name, g.ops), compute: compute, out: out, value: vector(out)}
}

// differentiate says how to build the gradients of the op's inputs from that of its output.
func (o *op) differentiate(varies []bool, gradients func(out, dOut *gorgonia.Node) gorgonia.Nodes) {
	o.varies, o.gradients = varies, gradients
}

// apply puts the op in the graph of its inputs.
func (o *op) apply(inputs ...*gorgonia.Node) *gorgonia.Node {
	o.in = make([][]float32, len(inputs))
	if o.varies == nil {
		o.varies = make([]bool, len(inputs))
	}
	return gorgonia.Must(gorgonia.ApplyOp(o, inputs...))
}

func (o *op) Do(inputs ...gorgonia.Value) (_ gorgonia.Value, err error) {
	// The tape runs on a goroutine of its own, where a panic would end the process.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s: %v", o.name, cause)
		}
	}()
	for i, input := range inputs {
		o.in[i] = floats(input)
	}
	o.compute(o.out, o.in)
	return o.value, nil
}

func (o *op) SymDiff(_ gorgonia.Nodes, out, dOut *gorgonia.Node) (gorgonia.Nodes, error) {
	return o.gradients(out, dOut), nil
}

func (o *op) Type() hm.Type {
	flat := hm.Type(gorgonia.TensorType{Dims: 1, Of: tensor.Float32})
	return hm.NewFnType(slices.Repeat([]hm.Type{flat}, len(o.in)+1)...)
}

func (o *op) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return tensor.Shape{len(o.out)}, nil
}

func (o *op) Hashcode() uint32 {
	h := fnv.New32a()
	o.WriteHash(h)
	return h.Sum32()
}

func (o *op) WriteHash(h hash.Hash) { _, _ = io.WriteString(h, o.name) }
func (o *op) String() string        { return o.name }
func (o *op) Arity() int            { return len(o.in) }
func (o *op) DiffWRT(int) []bool    { return o.varies }
func (o *op) ReturnsPtr() bool      { return false }
func (o *op) CallsExtern() bool     { return false }
func (o *op) OverwritesInput() int  { return -1 }
