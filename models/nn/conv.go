package nn

import (
	"gorgonia.org/gorgonia"

	"github.com/phyauth/phyauth/internal/kernel"
)

// conv is a convolution. Its filter is a matrix with a row for each tap and input
// channel, and a column for each output channel.
type conv struct {
	window
	filter *parameter
	layout panels
	single *kernel.Plan // for one image
	inner  bool         // whether its input needs a gradient
}

func newConv(w window, channels int, inner bool) *conv {
	w.out.Channels = channels
	c := &conv{window: w, layout: panels{w.taps() * w.in.Channels, channels}, inner: inner}
	c.single = c.forwardPlan(1)
	return c
}

func (c *conv) filterShape() []int {
	return []int{c.rows.taps, c.columns.taps, c.in.Channels, c.out.Channels}
}

// gather sorts the links of so many images into lists of spans.
func (c *conv) gather(images, lists int, sort func(link) (list int, span kernel.Span)) [][]kernel.Span {
	spans := make([][]kernel.Span, lists)
	for l := range c.links(images) {
		list, span := sort(l)
		spans[list] = append(spans[list], span)
	}
	return spans
}

func planOf(spans [][]kernel.Span) *kernel.Plan {
	return kernel.NewPlan(len(spans), 1, func(dst []kernel.Span, row int) []kernel.Span { return append(dst, spans[row]...) })
}

// forwardPlan multiplies the input by the filter.
func (c *conv) forwardPlan(images int) *kernel.Plan {
	n := c.in.Channels
	return planOf(c.gather(images, images*c.out.pixels(), func(l link) (int, kernel.Span) {
		return l.out, kernel.Span{A: l.in * n, B: l.tap * n, Len: n}
	}))
}

// inputPlan multiplies the output's gradient by the filter, transposed tap by tap.
func (c *conv) inputPlan(images int) *kernel.Plan {
	n := c.out.Channels
	return planOf(c.gather(images, images*c.in.pixels(), func(l link) (int, kernel.Span) {
		return l.in, kernel.Span{A: l.out * n, B: l.tap * n, Len: n}
	}))
}

// filterPlan multiplies the transposed input by the output's gradient.
func (c *conv) filterPlan(images int) *kernel.Plan {
	n := c.in.Channels
	taps := c.gather(images, c.taps(), func(l link) (int, kernel.Span) {
		return l.tap, kernel.Span{A: l.in * n, B: l.out, Len: 1}
	})
	return kernel.NewPlan(c.layout.rows, c.columns.stride*n, func(dst []kernel.Span, row int) []kernel.Span {
		for _, span := range taps[row/n] {
			span.A += row % n
			dst = append(dst, span)
		}
		return dst
	})
}

func convolve[T kernel.Weight](y, x []float32, filter []T, layout panels, plan *kernel.Plan) {
	for panel := range layout.count() {
		p := layout.panel(panel)
		operands := kernel.Operands[T]{
			C: y[p.first:], A: x, B: filter[p.offset:],
			CStride: layout.columns, BStride: p.stride, Columns: p.columns,
		}
		operands.Run(plan)
	}
}

func (c *conv) serve(n *Network) forward {
	filter := n.weights[c.filter.index].filter
	return func(y, x, _ []float32) { convolve(y, x, filter, c.layout, c.single) }
}

// groupPixels bounds the images that one plan covers, so that they stay in the cache.
const groupPixels = 512

// convBatch is a convolution over a batch, which it takes in equal groups of images.
type convBatch struct {
	*conv
	graph          *graph
	groups, images int
}

func (c *conv) train(g *graph, inputs []*gorgonia.Node) *gorgonia.Node {
	b := convBatch{conv: c, graph: g, images: max(1, min(g.batch, groupPixels/c.out.pixels()))}
	for g.batch%b.images != 0 {
		b.images--
	}
	b.groups = g.batch / b.images

	x, filter, plan := inputs[0], g.learn(c.filter), c.forwardPlan(b.images)
	y := g.op(c.filter.name, g.batch*c.out.Size(), func(y []float32, in [][]float32) {
		b.multiply(y, in[0], in[1], c.layout, plan)
	})
	y.differentiate([]bool{c.inner, true}, func(_, dy *gorgonia.Node) gorgonia.Nodes {
		if !c.inner {
			return gorgonia.Nodes{nil, b.filterGradient(x, dy)}
		}
		dx := b.inputGradient(filter, dy)
		return gorgonia.Nodes{dx, b.filterGradient(x, dy, dx)}
	})
	return y.apply(x, filter)
}

func (b convBatch) multiply(y, x, filter []float32, layout panels, plan *kernel.Plan) {
	for group := range b.groups {
		convolve(share(y, group, b.groups), share(x, group, b.groups), filter, layout, plan)
	}
}

func (b convBatch) inputGradient(filter, dy *gorgonia.Node) *gorgonia.Node {
	g, plan := b.graph, b.inputPlan(b.images)
	layout := panels{b.taps() * b.out.Channels, b.in.Channels}
	g.reserve(layout.size())
	return g.op(b.filter.name+" input gradient", g.batch*b.in.Size(), func(dx []float32, in [][]float32) {
		for task := range layout.count() * b.taps() {
			to, tap := layout.panel(task/b.taps()), task%b.taps()
			for i := range b.layout.count() {
				from := b.layout.panel(i)
				kernel.Transpose(to.view(g.scratch, tap*b.out.Channels+from.first, from.columns),
					from.view(in[0], tap*b.in.Channels+to.first, to.columns))
			}
		}
		b.multiply(dx, in[1], g.scratch, layout, plan)
	}).apply(filter, dy)
}

// filterGradient is off the path of the backward pass, so other cores can work it out and apply it meanwhile.
// Its operands are the input, the output's gradient, and any nodes that must have read the filter first.
func (b convBatch) filterGradient(operands ...*gorgonia.Node) *gorgonia.Node {
	g, plan := b.graph, b.filterPlan(b.images)
	return g.op(b.filter.name+" gradient", b.layout.size(), func(dw []float32, in [][]float32) {
		for panel := range b.layout.count() {
			p := b.layout.panel(panel)
			g.aside(g.batch*b.out.pixels()*b.layout.rows*p.columns, func() {
				for group := range b.groups {
					operands := kernel.Operands[float32]{
						C: dw[p.offset:], A: share(in[0], group, b.groups), B: share(in[1], group, b.groups)[p.first:],
						CStride: p.stride, BStride: b.out.Channels, Columns: p.columns, Add: group > 0,
					}
					operands.Run(plan)
				}
				g.update(b.filter, p.offset, dw[p.offset:][:b.layout.rows*p.stride])
			})
		}
	}).apply(operands...)
}
