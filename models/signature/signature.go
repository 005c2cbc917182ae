// Package signature reduces a frame to what is particular to its channel, and compares the results.
//
// A signature has lost the frame's gain, phase and timing offset, which the radios set anew for
// every packet, and its weak echoes count for more than in the frame, since those differ most from
// one place to the next. Two signatures differ by their mismatch: one minus their squared correlation.
package signature

import (
	"math"
	"slices"
	"sync"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/internal/kernel"
)

const (
	// maxStreams and maxTones bound the work for a frame of any shape.
	maxStreams = 64
	maxTones   = 2048
)

// Cells are the values of a signature, or of an average or prediction of signatures.
type Cells []complex64

// Dot is the real part of the inner product, over the length of c.
func (c Cells) Dot(other Cells) float64 {
	return float64(kernel.Dot(kernel.Floats(c), kernel.Floats(other)))
}

// Signature is the reduced form of one frame.
type Signature struct {
	// Cells have unit energy.
	Cells Cells
	// Levels describe the amplitudes alone, which outlast the faults that some chips have in phase.
	// They are real, and held in pairs so that one arithmetic serves them and the cells.
	Levels Cells
	// Noise is the part of the cells' energy which seems to be noise.
	Noise  float64
	Traits Traits
	// shifted holds the cells at other timing offsets, for a reducer that needs them, and scales normalise them.
	shifted, scales []float32
	// offsets are the delays that the latest search found, and products are what it worked out of that reference.
	offsets  []float64
	products []complex64
}

// A reducer is a way of making and aligning signatures.
type reducer interface {
	// size is the most cells that a signature has.
	size() int
	tableBytes() int
	// levelEdges says where each band of the levels starts, and where the last ends.
	levelEdges() [Bands + 1]int
	// reduce fills dst, with cells and noise at any one scale, from streams of unit energy, which it
	// may change. It reports false if they hold only noise.
	reduce(dst *Signature, streams []complex64, work *scratch) bool
	// split shares out among the bands what is left of the cells without a multiple of the reference.
	split(left float64, cells, reference Cells, multiple float32) Residual
	// search finds the frame's timing against the reference, and leaves it in the frame.
	search(frame *Signature, reference Cells)
	// align sets dst, with unit energy, to the frame's cells with the phases of that reference and a
	// share of its timing.
	align(dst Cells, frame *Signature, reference Cells, share float64)
	// advance is [Space.Advance].
	advance(step, newest Cells, work *scratch)
}

// A Space holds the signatures of frames that can be compared with each other. It never changes.
type Space struct {
	grid    Grid
	reducer reducer
	edges   [Bands + 1]int
}

// LevelSize is the length of a signature's levels.
func (s *Space) LevelSize() int { return (s.edges[Bands] + 1) / 2 }

// Size is the most cells that a signature has. One of an array has fewer if its frame has fewer ports.
func (s *Space) Size() int { return s.reducer.size() }

// TableBytes is about how much memory the space takes.
func (s *Space) TableBytes() int { return s.reducer.tableBytes() + 4*len(s.grid.Subcarriers) }

// Holds reports whether a signature can have so many cells.
func (s *Space) Holds(cells int) bool {
	most := s.Size()
	return cells == most || s.grid.IsArray() && cells > 0 && cells < most && cells%(most/mostPorts) == 0
}

// Grid describes the frames of the space.
func (s *Space) Grid() Grid { return s.grid }

type scratch struct {
	streams, first, second []complex64
	powers, levels         []float32
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Reduce sets dst to the signature of a frame on the space's grid, reusing dst's memory.
// It reports false for a frame that is all zeros, or all noise.
func (s *Space) Reduce(dst *Signature, frame *csi.Frame) bool {
	work := scratches.Get().(*scratch)
	defer scratches.Put(work)
	streams := s.grid.read(&work.streams, frame)
	clear(buffers.Resize(&dst.Levels, s.LevelSize()))
	if !normalise(streams) || !s.reducer.reduce(dst, streams, work) {
		return false
	}
	total := energy(dst.Cells)
	if !(total > 1e-20) {
		return false
	}
	kernel.Blend(dst.Cells, float32(1/math.Sqrt(total)), 0, dst.Cells)
	dst.Noise = min(max(dst.Noise/total, leastMismatch), 1)
	return true
}

// leastMismatch is what single precision can still resolve.
const leastMismatch = 1e-5

// Mismatch is 0 if the frame differs from the reference only in scale, phase and timing, and 1 if
// they are unrelated. It reads the ports that both have, and leaves those of the frame in aligned,
// with unit energy.
func (s *Space) Mismatch(frame *Signature, reference Cells, aligned *Cells) float64 {
	common := min(len(frame.Cells), len(reference))
	s.reducer.search(frame, reference[:common])
	s.reducer.align(buffers.Resize(aligned, common), frame, reference[:common], 1)
	return mismatch(aligned.Dot(reference), 1, energy(reference[:common]))
}

// MismatchBeyond is the mismatch of aligned cells and their reference, once a part that they may
// have in common is taken from both. If that leaves nothing of either, they count as unrelated.
func MismatchBeyond(aligned, reference, part Cells) float64 {
	reference, part = reference[:len(aligned)], part[:len(aligned)]
	norm := math.Sqrt(energy(part)) + 1e-30
	a, r := aligned.Dot(part)/norm, reference.Dot(part)/norm
	leftOfAligned, leftOfReference := energy(aligned)-a*a, energy(reference)-r*r
	if min(leftOfAligned, leftOfReference) < leastMismatch { // only rounding, which could pass for a perfect match
		return 1 - leastMismatch
	}
	return mismatch(aligned.Dot(reference)-a*r, leftOfAligned, leftOfReference)
}

func mismatch(product, energyA, energyB float64) float64 {
	product = max(product, 0)
	return min(max(1-product*product/max(energyA*energyB, 1e-12), leastMismatch), 1-leastMismatch)
}

// Align sets dst to the frame's cells with the phase and timing of the reference of its latest [Space.Mismatch],
// so that the two can be averaged. It keeps some of the frame's own timing, or a long run of averages would drift
// out of reach.
func (s *Space) Align(dst *Cells, frame *Signature, reference Cells) {
	s.reducer.align(buffers.Resize(dst, len(frame.Cells)), frame, reference, followShare)
}

const followShare = 0.85

// Advance turns the step that led to a sender's newest cells into the one that it is likely to take next.
func (s *Space) Advance(step, newest Cells) {
	work := scratches.Get().(*scratch)
	defer scratches.Put(work)
	s.reducer.advance(step, newest, work)
}

// normalise scales values of any finite size to unit energy, unless all are zero.
func normalise(values []complex64) bool {
	parts := kernel.Floats(values)
	total := energy(values)
	if !(total > 1e-20 && total < 1e30) {
		peak := max(slices.Max(parts), -slices.Min(parts))
		if peak == 0 {
			return false
		}
		for i := range parts {
			parts[i] /= peak
		}
		total = energy(values)
	}
	kernel.Blend(values, float32(1/math.Sqrt(total)), 0, values)
	return true
}

// row is the i-th run of so many values.
func row[E any](values []E, i, width int) []E { return values[i*width : (i+1)*width] }

func energy(values Cells) float64 { return values.Dot(values) }

func power(v complex64) float32 { return real(v)*real(v) + imag(v)*imag(v) }

// unit is the phase of v as a complex number, and 1 for zero.
func unit(v complex64) complex64 {
	re, im := float64(real(v)), float64(imag(v))
	magnitude := math.Sqrt(re*re + im*im)
	if magnitude == 0 {
		return 1
	}
	return complex(float32(re/magnitude), float32(im/magnitude))
}
