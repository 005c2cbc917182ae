package nn

import (
	"gorgonia.org/gorgonia"

	"github.com/phyauth/phyauth/internal/kernel"
)

// bandSize is about how many values are summed apart, which keeps rounding errors small.
const bandSize = 4096

// batchMatrix treats a batch as a matrix with a row for each pixel and a column
// for each channel, and sums it in bands of rows.
type batchMatrix struct {
	graph         *graph
	rows, columns int
	zeros         []float32
	sums          [][]float32 // two rows for each band
}

func newBatchMatrix(g *graph, x *gorgonia.Node, columns int) *batchMatrix {
	size := x.Shape().TotalSize()
	m := &batchMatrix{graph: g, rows: size / columns, columns: columns, zeros: kernel.Aligned[float32](columns)}
	for range max(1, min(m.rows, size/bandSize)) {
		m.sums = append(m.sums, kernel.Aligned[float32](2*columns))
	}
	return m
}

func (m *batchMatrix) size() int { return m.rows * m.columns }

func (m *batchMatrix) affine(y, x, scale, shift, shortcut []float32, activation Activation) {
	kernel.Affine(y[:m.size()], x, scale, shift, shortcut, activation.floor())
}

// moments is kernel.Moments over the batch. Its results last until the next call.
func (m *batchMatrix) moments(x, xCentre, y, yCentre []float32) (sum, dot []float32) {
	for band := range m.sums {
		from, to := band*m.rows/len(m.sums)*m.columns, (band+1)*m.rows/len(m.sums)*m.columns
		clear(m.sums[band])
		sum, dot := halves(m.sums[band])
		kernel.Moments(sum, dot, x[from:to], xCentre, y[from:], yCentre)
	}
	for _, band := range m.sums[1:] {
		kernel.Axpy(m.sums[0], 1, band)
	}
	return halves(m.sums[0])
}

// activationGradient returns the gradient before an activation, given its output and the gradient of that.
func (m *batchMatrix) activationGradient(activation Activation, y, dy *gorgonia.Node) *gorgonia.Node {
	if activation == Linear {
		return dy
	}
	return m.graph.op("ReLU gradient", m.size(), func(dx []float32, in [][]float32) {
		kernel.Gate(dx[:m.size()], in[1], in[0])
	}).apply(y, dy)
}
