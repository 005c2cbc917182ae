package nn

import (
	"gorgonia.org/gorgonia"

	"github.com/phyauth/phyauth/internal/kernel"
)

type maxPool struct {
	window
	offsets [][]int // in the input, for each output pixel
}

func newMaxPool(w window) *maxPool {
	p := &maxPool{w, make([][]int, w.out.pixels())}
	for l := range w.links(1) {
		p.offsets[l.out] = append(p.offsets[l.out], l.in*w.in.Channels)
	}
	return p
}

func (p *maxPool) forward(y, x, _ []float32) {
	n := p.in.Channels
	for pixel, offsets := range p.offsets {
		kernel.Max(y[pixel*n:][:n], x, offsets)
	}
}

func (p *maxPool) backward(dx, dy, x, y []float32) {
	n := p.in.Channels
	for pixel, offsets := range p.offsets {
		kernel.Route(dx, dy[pixel*n:][:n], x, y[pixel*n:], offsets)
	}
}

func (p *maxPool) serve(*Network) forward { return p.forward }

func (p *maxPool) train(g *graph, inputs []*gorgonia.Node) *gorgonia.Node {
	return g.imageWise("max-pool", p.out.Size(), p.forward, p.backward, inputs[0])
}

type meanPool struct{ in Shape }

func (p meanPool) forward(y, x, _ []float32) {
	clear(y)
	for pixel := range p.in.pixels() {
		kernel.Axpy(y, 1/float32(p.in.pixels()), x[pixel*len(y):])
	}
}

func (p meanPool) backward(dx, dy, _, _ []float32) {
	for pixel := range p.in.pixels() {
		kernel.Axpy(dx[pixel*len(dy):][:len(dy)], 1/float32(p.in.pixels()), dy)
	}
}

func (p meanPool) serve(*Network) forward { return p.forward }

func (p meanPool) train(g *graph, inputs []*gorgonia.Node) *gorgonia.Node {
	return g.imageWise("mean-pool", p.in.Channels, p.forward, p.backward, inputs[0])
}

// imageWise adds a layer without weights that treats each image of a batch by
// itself, giving `size` values. backward adds to a dx that starts as zeros.
func (g *graph) imageWise(name string, size int, forward forward, backward func(dx, dy, x, y []float32), x *gorgonia.Node) *gorgonia.Node {
	y := g.op(name, g.batch*size, func(y []float32, in [][]float32) {
		for i := range g.batch {
			forward(share(y, i, g.batch), share(in[0], i, g.batch), nil)
		}
	})
	y.differentiate([]bool{true}, func(y, dy *gorgonia.Node) gorgonia.Nodes {
		dx := g.op(name+" gradient", x.Shape().TotalSize(), func(dx []float32, in [][]float32) {
			for i := range g.batch {
				image := func(batch []float32) []float32 { return share(batch, i, g.batch) }
				clear(image(dx))
				backward(image(dx), image(in[0]), image(in[1]), image(in[2]))
			}
		})
		return gorgonia.Nodes{dx.apply(dy, x, y)}
	})
	return y.apply(x)
}
