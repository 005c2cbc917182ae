package nn

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// channelsFirst converts a batch to the order that gorgonia's stock ops take.
func channelsFirst(g *gorgonia.ExprGraph, name string, batch []float32, s Shape) *gorgonia.Node {
	moved := make([]float32, len(batch))
	for i, v := range batch {
		image, pixel, channel := i/s.Size(), i%s.Size()/s.Channels, i%s.Channels
		moved[image*s.Size()+channel*s.pixels()+pixel] = v
	}
	return stockInput(g, name, moved, len(batch)/s.Size(), s.Channels, s.Height, s.Width)
}

func stockInput(g *gorgonia.ExprGraph, name string, values []float32, shape ...int) *gorgonia.Node {
	return gorgonia.NodeFromAny(g, tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values)), gorgonia.WithName(name))
}

// wholeFilter puts a filter's taps in their places among size x size, in the stock order.
func (c *conv) wholeFilter(packed []float32, size int) []float32 {
	in, out := c.in.Channels, c.out.Channels
	whole := make([]float32, out*in*size*size)
	for i, v := range c.filter.plain(packed) {
		tap := i / out / in
		row, column := tap/c.columns.taps+size/2-c.rows.lead, tap%c.columns.taps+size/2-c.columns.lead
		whole[((i%out*in+i/out%in)*size+row)*size+column] = v
	}
	return whole
}

// The stock gradient covers the whole filter, so this also shows that only idle taps are left out.
func TestConvAndMaxPoolMatchStockOps(t *testing.T) {
	for _, in := range []Shape{{9, 8, 3}, {2, 7, 2}} {
		for _, k := range []struct{ size, stride int }{{1, 1}, {1, 2}, {3, 1}, {3, 2}, {5, 2}, {7, 2}} {
			t.Run(fmt.Sprint(in, k), func(t *testing.T) {
				a := NewArchitecture(in)
				a.MaxPool(a.Conv("conv", Input, 5, k.size, k.stride), 3, 2)
				g, _ := randomGraph(t, rand.New(rand.NewPCG(7, 8)), a, Config{Loss: MeanSquaredError{}, Batch: 3})
				loss, c := mustRun(t, g), a.layers[0].(*conv)

				stock, must := gorgonia.NewGraph(), gorgonia.Must
				filter := stockInput(stock, "filter", c.wholeFilter(g.weights[0], k.size), 5, in.Channels, k.size, k.size)
				y := must(gorgonia.Conv2d(channelsFirst(stock, "x", g.inputs, in), filter,
					tensor.Shape{k.size, k.size}, []int{k.size / 2, k.size / 2}, []int{k.stride, k.stride}, []int{1, 1}))
				y = must(gorgonia.MaxPool2D(y, tensor.Shape{3, 3}, []int{1, 1}, []int{2, 2}))
				difference := must(gorgonia.Sub(y, channelsFirst(stock, "targets", g.targets, a.output())))
				cost := must(gorgonia.Mean(must(gorgonia.Square(must(gorgonia.Ravel(difference))))))
				var wantLoss gorgonia.Value
				gorgonia.Read(cost, &wantLoss)
				gradients, err := gorgonia.Grad(cost, filter)
				if err != nil {
					t.Fatal(err)
				}
				if err := gorgonia.NewTapeMachine(stock).RunAll(); err != nil {
					t.Fatal(err)
				}
				checkNear(t, "loss", []float32{float32(loss)}, []float32{wantLoss.Data().(float32)}, 1e-5)
				checkNear(t, "gradient", c.wholeFilter(g.learnt[0].gradient(), k.size), floats(gradients[0].Value()), 1e-5)
			})
		}
	}
}

type valueGrad struct{ value, gradient []float32 }

func (v valueGrad) Value() gorgonia.Value         { return vector(v.value) }
func (v valueGrad) Grad() (gorgonia.Value, error) { return vector(v.gradient), nil }

func TestAdamMatchesTheStockSolver(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	g, _ := randomGraph(t, random, perceptron(150, 130, 3), Config{Loss: MeanSquaredError{}, Batch: 4})
	solver, stock := newAdam(g, 0), gorgonia.NewAdamSolver(gorgonia.WithLearnRate(0.01))
	want := slices.Clone(g.weights[0])
	for range 20 {
		fill(random, g.inputs)
		if _, err := solver.step(0.01); err != nil {
			t.Fatal(err)
		}
		if err := stock.Step([]gorgonia.ValueGrad{valueGrad{want, slices.Clone(g.learnt[0].gradient())}}); err != nil {
			t.Fatal(err)
		}
	}
	checkNear(t, "weights", g.weights[0], want, 1e-5)
}
