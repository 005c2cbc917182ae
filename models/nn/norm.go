package nn

import (
	"math"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/phyauth/phyauth/internal/kernel"
)

// bias adds a constant to each channel, then applies an activation.
type bias struct {
	shift      *parameter
	activation Activation
	ones       []float32
}

func newBias(shift *parameter, activation Activation) *bias {
	return &bias{shift, activation, slices.Repeat([]float32{1}, shift.columns())}
}

func (b *bias) serve(n *Network) forward {
	shift, floor := n.weights[b.shift.index].values, b.activation.floor()
	return func(y, x, _ []float32) { kernel.Affine(y, x, b.ones, shift, nil, floor) }
}

func (b *bias) train(g *graph, inputs []*gorgonia.Node) *gorgonia.Node {
	m := newBatchMatrix(g, inputs[0], len(b.ones))
	y := g.op(b.shift.name, m.size(), func(y []float32, in [][]float32) {
		m.affine(y, in[0], b.ones, in[1], nil, b.activation)
	})
	y.differentiate([]bool{true, true}, func(y, dy *gorgonia.Node) gorgonia.Nodes {
		dx := m.activationGradient(b.activation, y, dy)
		dShift := g.op(b.shift.name+" gradient", m.columns, func(dShift []float32, in [][]float32) {
			sum, _ := m.moments(in[0], m.zeros, in[0], m.zeros)
			copy(dShift, sum)
		})
		return gorgonia.Nodes{dx, dShift.apply(dx)}
	})
	return y.apply(inputs[0], g.learn(b.shift))
}

// batchNorm is batch normalisation (Ioffe and Szegedy, 2015), fused with the
// addition of a shortcut and with an activation.
type batchNorm struct {
	affine, statistics *parameter
	activation         Activation
}

const varianceFloor = 1e-5

func halves(rows []float32) (first, second []float32) { return share(rows, 0, 2), share(rows, 1, 2) }

func inverseDeviation(variance float32) float32 {
	return 1 / float32(math.Sqrt(float64(max(variance, 0)+varianceFloor)))
}

// fold turns the normalisation and the learnt scale and shift into one scale and shift.
func fold(scale, shift, affine, statistics []float32) {
	gamma, beta := halves(affine)
	mean, variance := halves(statistics)
	for i := range scale {
		scale[i] = gamma[i] * inverseDeviation(variance[i])
		shift[i] = beta[i] - scale[i]*mean[i]
	}
}

func (b *batchNorm) serve(n *Network) forward {
	scale, shift := halves(kernel.Aligned[float32](2 * b.affine.columns()))
	fold(scale, shift, n.weights[b.affine.index].values, n.weights[b.statistics.index].values)
	floor := b.activation.floor()
	return func(y, x, shortcut []float32) { kernel.Affine(y, x, scale, shift, shortcut, floor) }
}

// normBatch is the state of a batchNorm in training.
type normBatch struct {
	*batchMatrix
	running, current []float32 // means, then variances
	scale, shift     []float32 // folded
	batches          int
}

func (b *batchNorm) train(g *graph, inputs []*gorgonia.Node) *gorgonia.Node {
	x, columns := inputs[0], b.affine.columns()
	n := &normBatch{batchMatrix: newBatchMatrix(g, x, columns), running: g.weights[b.statistics.index]}
	n.current = slices.Clone(n.running)
	n.scale, n.shift = halves(kernel.Aligned[float32](2 * columns))

	y := g.op(b.affine.name, n.size(), func(y []float32, in [][]float32) {
		if !g.frozen {
			n.measure(in[1])
		}
		fold(n.scale, n.shift, in[0], n.current)
		var shortcut []float32
		if len(in) > 2 {
			shortcut = in[2]
		}
		n.affine(y, in[1], n.scale, n.shift, shortcut, b.activation)
	})
	operands := append(gorgonia.Nodes{g.learn(b.affine)}, inputs...)
	y.differentiate(slices.Repeat([]bool{true}, len(operands)), func(y, dy *gorgonia.Node) gorgonia.Nodes {
		dSum := n.activationGradient(b.activation, y, dy)
		dAffine := g.op(b.affine.name+" gradient", 2*columns, n.affineGradient).apply(x, dSum)
		dx := g.op(b.affine.name+" input gradient", n.size(), n.inputGradient).apply(x, dSum, dAffine)
		return gorgonia.Nodes{dAffine, dx, dSum}[:len(operands)]
	})
	return y.apply(operands...)
}

// measure takes the batch's statistics, and moves the running ones toward them.
func (n *normBatch) measure(x []float32) {
	pivot := x[:n.columns] // near the mean, so that the variance does not cancel away
	sum, squares := n.moments(x, pivot, x, pivot)
	mean, variance := halves(n.current)
	runningMean, runningVariance := halves(n.running)
	rows := float32(n.rows)
	unbiased := rows / max(1, rows-1)
	// The average spans the last tenth of training, and at most some 30 batches.
	momentum := max(0.03, 10/float32(10+n.batches))
	n.batches++
	for i := range mean {
		offset := sum[i] / rows
		mean[i], variance[i] = pivot[i]+offset, max(0, squares[i]/rows-offset*offset)
		runningMean[i] += momentum * (mean[i] - runningMean[i])
		runningVariance[i] += momentum * (unbiased*variance[i] - runningVariance[i])
	}
}

func (n *normBatch) affineGradient(dAffine []float32, in [][]float32) {
	x, dy := in[0], in[1]
	mean, variance := halves(n.current)
	sum, dot := n.moments(dy, n.zeros, x, mean)
	dGamma, dBeta := halves(dAffine)
	for i := range dGamma {
		dGamma[i], dBeta[i] = dot[i]*inverseDeviation(variance[i]), sum[i]
	}
}

func (n *normBatch) inputGradient(dx []float32, in [][]float32) {
	x, dy := in[0], in[1]
	// What flows back through the batch's statistics is slope·x + offset.
	slope, offset := halves(n.sums[0])
	clear(n.sums[0])
	if !n.graph.frozen {
		dGamma, dBeta := halves(in[2])
		mean, variance := halves(n.current)
		for i := range slope {
			each := n.scale[i] / float32(n.rows)
			slope[i] = -each * dGamma[i] * inverseDeviation(variance[i])
			offset[i] = -each*dBeta[i] - slope[i]*mean[i]
		}
	}
	kernel.Affine(dx[:n.size()], x, slope, offset, nil, Linear.floor())
	kernel.Affine(dx[:n.size()], dy, n.scale, n.zeros, dx, Linear.floor())
}
