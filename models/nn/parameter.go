package nn

import (
	"iter"
	"math/rand/v2"

	"github.com/phyauth/phyauth/internal/kernel"
)

// A parameter describes one tensor of an architecture's weights: a filter, which
// is served in 16 bits, or a few rows with a value for each channel.
type parameter struct {
	name  string
	index int   // in the architecture
	shape []int // as stored

	panels    *panels // a filter's layout in memory
	deviation float64 // of a filter's random starting values

	start []float32 // each row's starting value
}

func (p *parameter) columns() int { return p.shape[len(p.shape)-1] }

// initial returns the values that training starts from.
func (p *parameter) initial(random *rand.Rand) []float32 {
	if p.panels == nil {
		values := kernel.Aligned[float32](len(p.start) * p.columns())
		for i := range values {
			values[i] = p.start[i/p.columns()]
		}
		return values
	}
	values := kernel.Aligned[float32](p.panels.size())
	for run := range p.panels.runs() {
		for i := range run.length {
			values[run.packed+i] = float32(p.deviation * random.NormFloat64())
		}
	}
	return values
}

// panelWidth is the widest tile of the matrix kernel.
const panelWidth = 64

// panels lays a matrix out as strips of columns, one after another, so that the
// kernel reads a filter in sequence. The last strip is padded to whole vectors.
type panels struct{ rows, columns int }

// A panel is one strip: `columns` columns from `first`, whose rows start at `offset`, `stride` apart.
type panel struct{ first, columns, offset, stride int }

func wholeVectors(n int) int { return (n + 15) &^ 15 }

func (l panels) size() int  { return l.rows * wholeVectors(l.columns) }
func (l panels) count() int { return (l.columns + panelWidth - 1) / panelWidth }

func (l panels) panel(i int) panel {
	first := i * panelWidth
	columns := min(panelWidth, l.columns-first)
	return panel{first: first, columns: columns, offset: first * l.rows, stride: wholeVectors(columns)}
}

// view returns some rows of a panel of the matrix.
func (p panel) view(matrix []float32, firstRow, rows int) kernel.Matrix {
	return kernel.Strided(matrix[p.offset+firstRow*p.stride:], rows, p.columns, p.stride)
}

// A run is a stretch of values that is contiguous both in panels and in plain row order.
type run struct{ packed, plain, length int }

func (l panels) runs() iter.Seq[run] {
	return func(yield func(run) bool) {
		for i := range l.count() {
			p := l.panel(i)
			for row := range l.rows {
				if !yield(run{p.offset + row*p.stride, row*l.columns + p.first, p.columns}) {
					return
				}
			}
		}
	}
}
