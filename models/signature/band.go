package signature

import (
	"slices"

	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/internal/timing"
)

// fineLagHz is the distance between the tones whose phases give the delay: far enough apart to
// stand out from noise, and near enough for echoes within 400 ns to add up.
const fineLagHz = 625e3

// band is the tones of a grid that are read.
type band struct {
	tones []int32
	ruler timing.Ruler
	// parts reads each of the grid's streams as two rows: its real parts, and its imaginary ones.
	parts *kernel.Plan
}

func newBand(grid Grid) band {
	tones := make([]int32, grid.tones())
	for i := range tones {
		tones[i] = grid.Subcarriers[i*grid.toneStep()]
	}
	parts := kernel.NewPlan(2*grid.streams(), 2, func(dst []kernel.Span, row int) []kernel.Span {
		return append(dst, kernel.Span{A: row/2*2*len(tones) + row%2, Len: len(tones)})
	})
	return band{tones, timing.NewRuler(tones, fineLagHz/grid.SpacingHz), parts}
}

// table has a row for each tone.
func (b band) table(columns int, at func(tone, column int) float64) kernel.Matrix {
	values := kernel.Aligned[float32](len(b.tones) * columns)
	for i := range values {
		values[i] = float32(at(i/columns, i%columns))
	}
	return kernel.Dense(values, len(b.tones), columns)
}

// project sets dst, which is [stream][part][column], to the product of the grid's streams and a table. That is half
// the work of a complex product.
func (b band) project(dst []float32, streams []complex64, table kernel.Matrix) {
	product := kernel.Operands[float32]{C: dst, A: kernel.Floats(streams), B: table.Data, CStride: table.Cols, BStride: table.Cols, Columns: table.Cols}
	product.Run(b.parts)
}

// offset is how many tone numbers the i-th tone lies above the first.
func (b band) offset(i int) float64 { return float64(b.tones[i] - b.tones[0]) }

// centre moves the streams' mean delay to zero.
func (b band) centre(streams []complex64, work *scratch) {
	ramp := buffers.Resize(&work.first, len(b.tones))
	b.ruler.Ramp(ramp, 1, -b.ruler.Slope(streams))
	for stream := range slices.Chunk(streams, len(ramp)) {
		kernel.Mul(stream, stream, ramp)
	}
}

// smooth reports whether so many groups of centred streams, with unit energy in all, hold a channel.
// Noise has no likeness from one tone to the next, and passes about once in a thousand frames.
func (b band) smooth(streams []complex64, groups int) bool {
	const logOfAThousand = 6.9
	likeness := float64(real(kernel.ConjDot(streams[1:], streams)))
	return len(b.tones) > 1 && likeness > 0 && likeness*likeness*float64(len(streams)) > logOfAThousand*float64(groups)
}

// peak is the position of the largest value, refined by a parabola through its neighbours.
func peak(values []float32) float64 {
	best := 0
	for i, value := range values {
		if value > values[best] {
			best = i
		}
	}
	if best == 0 || best == len(values)-1 {
		return float64(best)
	}
	before, at, after := float64(values[best-1]), float64(values[best]), float64(values[best+1])
	return float64(best) + (before-after)/(2*(before-2*at+after))
}
