package signature

import (
	"math"
	"slices"

	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/internal/kernel"
)

// Traits say how rich in echoes one frame looks. None is negative, and those that do not apply to its radio are zero.
type Traits struct {
	// Degrees are the effective degrees of freedom of the cells: how many a stranger would have to match.
	Degrees float32

	// Cells and Levels are the energy in each band but the first.
	Cells, Levels [Bands - 1]float32
	// OddCells and OddLevels are the energy that is antisymmetric about the band's centre, as a radio's
	// own filters seldom are and echoes often.
	OddCells, OddLevels float32
	// Diversity is how much the antennas' levels differ in shape. Without echoes they do not.
	Diversity float32

	// Directions and Delays are an array's effective counts of each.
	Directions, Delays float32
	// Scattered is the share of its signal that is beyond the strongest path, and NoiseFloor the noise's share of the frame.
	Scattered, NoiseFloor float32
	// Beyond are the shares of its cells that come from other directions than the first one, two, and so on.
	// A path leaks into many beams and taps, so only these tell two paths from ten.
	Beyond [4]float32
}

// describe takes each stream's sum of cosines before whitening, as [stream][part][order], and that of its log amplitudes.
func (c *chains) describe(coefficients, levels []float32) (traits Traits) {
	var meanLevels [mostOrders]float32
	for stream := range c.streams {
		var mirroredRe, mirroredIm float32
		own, res, ims := row(levels, stream, c.orders), row(coefficients, 2*stream, c.orders), row(coefficients, 2*stream+1, c.orders)
		for order, re := range res {
			im := ims[order]
			value := complex(re, im)
			traits.OddCells += power(value) / 2
			// The squares alternate in sign.
			mirroredRe, mirroredIm = re*re-im*im-mirroredRe, 2*re*im-mirroredIm
			if order%2 != 0 {
				traits.OddLevels += own[order] * own[order]
			}
			if order > 0 {
				traits.Cells[c.bandOf[order]-1] += power(value)
				traits.Levels[c.bandOf[order]-1] += own[order] * own[order]
				traits.Diversity += own[order] * own[order]
				meanLevels[order] += own[order]
			}
		}
		// This leaves what is antisymmetric about whichever phase leaves least.
		traits.OddCells -= sqrt(power(complex(mirroredRe, mirroredIm))) / 2
	}
	traits.OddCells = max(traits.OddCells, 0)
	traits.Diversity = max(traits.Diversity-kernel.Dot(meanLevels[:c.orders], meanLevels[:])/float32(c.streams), 0)
	return traits
}

// strongestPath is the energy of what may be a line of sight: all that comes from where each port's
// strongest tap does, in the taps that a path leaks into. The fewer the antennas, the less direction says.
func (a *array) strongestPath(paths []complex64, strongest int) (sum float32) {
	for port := range slices.Chunk(paths, a.taps*a.beams) {
		direction := row(port, strongest, a.beams)
		size := float32(energy(direction)) + 1e-20
		for tap := max(strongest-a.beams, 0); tap < min(strongest+a.beams+1, a.taps); tap++ {
			sum += power(kernel.ConjDot(direction, row(port, tap, a.beams))) / size
		}
	}
	return sum
}

// beyondDirections takes direction after direction out of a port's paths, each time that of the tap with the most left.
func (a *array) beyondDirections(port []complex64, work *scratch) [4]float32 {
	const least = 0.005
	shares := [4]float32{least, least, least, least}
	var all [mostTaps]float32
	left, total := all[:a.taps], float32(energy(port))+1e-20
	for tap := range left {
		left[tap] = float32(energy(row(port, tap, a.beams)))
	}
	directions, share := buffers.Resize(&work.second, len(shares)*a.beams), float32(1)
	for i := range min(len(shares), a.beams-1) {
		direction := row(directions, i, a.beams)
		copy(direction, row(port, slices.Index(left, slices.Max(left)), a.beams))
		for earlier := range slices.Chunk(directions[:i*a.beams], a.beams) {
			kernel.Blend(direction, 1, -kernel.ConjDot(earlier, direction), earlier)
		}
		normalise(direction)
		for tap := range left {
			along := power(kernel.ConjDot(direction, row(port, tap, a.beams)))
			left[tap], share = left[tap]-along, share-along/total
		}
		shares[i] = max(share, shares[i])
	}
	return shares
}

// participation is how many of the terms share their sum, in effect.
func participation(terms []float32) float32 {
	var sum float32
	for _, term := range terms {
		sum += term
	}
	return sum * sum / (kernel.Dot(terms, terms) + 1e-30)
}

// profileLevels sets amplitudes and logs to those of powers along one axis of an array, with the given sum.
func profileLevels(amplitudes, logs, powers []float32, total float32) {
	count := float32(len(powers))
	for i, p := range powers {
		amplitudes[i], logs[i] = sqrt(p/total), p*count/total+levelFloor
	}
	kernel.Log(logs, logs)
	for i, scale := 0, float32(0.5/math.Sqrt(float64(count))); i < len(logs); i++ {
		logs[i] *= scale
	}
}
