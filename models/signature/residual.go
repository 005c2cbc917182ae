package signature

import (
	"math/cmplx"
	"slices"

	"github.com/phyauth/phyauth/internal/kernel"
)

// Bands is how many parts a difference is told in. For Wi-Fi they go from the mean gain to the
// longest echoes: noise fills them evenly, a gain step falls in the first, and another place in the middle.
const Bands = 4

// A Residual is the energy of a difference, in each band.
type Residual [Bands]float32

// Sum is the whole energy.
func (r Residual) Sum() float32 { return r[0] + r.Shape() }

// Shape leaves out the first band, and so each antenna's gain.
func (r Residual) Shape() float32 { return r[1] + r[2] + r[3] }

// CellResidual compares cells that [Space.Mismatch] has aligned with any reference. It sums to their mismatch.
func (s *Space) CellResidual(aligned, reference Cells) Residual {
	reference = reference[:len(aligned)]
	product, size := max(aligned.Dot(reference), 0), energy(reference)+1e-20
	return s.reducer.split(mismatch(product, 1, size), aligned, reference, float32(product/size))
}

// LevelResidual compares two signatures' levels.
func (s *Space) LevelResidual(a, b Cells) (residual Residual) {
	for band := range residual {
		residual[band] = s.levelDistance(a, b, band, band+1)
	}
	return residual
}

// LevelDistance is the Shape of the level residual, and costs less.
func (s *Space) LevelDistance(a, b Cells) float32 { return s.levelDistance(a, b, 1, Bands) }

func (s *Space) levelDistance(a, b Cells, fromBand, toBand int) float32 {
	from, to := s.edges[fromBand], s.edges[toBand]
	return kernel.SquaredDistance(kernel.Floats(a)[from:to], kernel.Floats(b)[from:to])
}

// A StreamResidual is the log of a difference, in the stream where that is least and as a mean over all.
type StreamResidual struct{ Least, Mean float32 }

// ByStream sets each stream against its own part of a prediction: aligned cells by the odds of their mismatch, and
// levels by their distance. A fade upsets one antenna at a time and a takeover all of them, which a sum of the
// differences would hide. An array's antennas count as one stream.
func (s *Space) ByStream(aligned, cells, levels, expectedLevels Cells) (ofCells, ofLevels StreamResidual) {
	streams := s.grid.streams()
	if s.grid.IsArray() {
		streams = 1
	}
	var all [2 * maxStreams]float32
	odds, distances := all[:streams], all[streams:2*streams]
	for i, width := 0, len(aligned)/streams; i < streams; i++ {
		own, other := Cells(row(aligned, i, width)), Cells(row(cells, i, width))
		left := mismatch(own.Dot(other), energy(own), energy(other))
		odds[i], distances[i] = float32(left/max(1-left, 1e-3)), leastMismatch/10
	}
	own, other := kernel.Floats(levels), kernel.Floats(expectedLevels)
	for first := s.edges[1]; first < s.edges[Bands]; first += streams {
		for i := range distances {
			difference := own[first+i] - other[first+i]
			distances[i] += float32(streams) * difference * difference
		}
	}
	kernel.Log(all[:2*streams], all[:2*streams])
	return summarise(odds), summarise(distances)
}

func summarise(logs []float32) StreamResidual {
	r := StreamResidual{Least: slices.Min(logs)}
	for _, log := range logs {
		r.Mean += log / float32(len(logs))
	}
	return r
}

// MismatchAcross returns the mismatch of aligned cells to a reference once any complex multiple of the
// first direction is allowed for, and once that of both is. A sender errs mostly along the way that it is going.
func MismatchAcross(aligned, reference, first, second Cells) (left [2]float32) {
	// A Cholesky factor of the Gram matrix takes each vector's share out of those after it.
	vectors := [...]Cells{reference, first, second, aligned}
	var gram [len(vectors)][len(vectors)]complex128
	for i := range len(vectors) - 1 {
		for j := i; j < len(vectors); j++ {
			gram[i][j] = complex128(kernel.ConjDot(vectors[i][:len(aligned)], vectors[j]))
		}
	}
	const frame, faintest = len(vectors) - 1, 1e-8
	gram[frame][frame] = 1
	for pivot := range frame {
		scale := complex(1/(max(real(gram[pivot][pivot]), 0)+faintest), 0)
		for i := pivot + 1; i < len(vectors); i++ {
			for j := i; j < len(vectors); j++ {
				gram[i][j] -= cmplx.Conj(gram[pivot][i]) * gram[pivot][j] * scale
			}
		}
		if pivot > 0 {
			left[pivot-1] = float32(max(real(gram[frame][frame]), leastMismatch))
		}
	}
	return left
}
