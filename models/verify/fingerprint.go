package verify

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/phyauth/phyauth/api/csi"
)

// A fingerprint stands for a frame's values. It is taken from their relative magnitudes, so a
// replay is known again with another gain, phase or timing, unless it has also been rounded anew.
type fingerprint uint64

// blankPrint is that of a frame with nothing to know it by.
const blankPrint fingerprint = 0

const sampled = 64

// samplePositions are multiples of the golden ratio, which fall on all tones and streams alike, whatever the shape.
var samplePositions = func() (positions [sampled]float64) {
	for i := range positions {
		_, positions[i] = math.Modf(float64(i) * math.Phi)
	}
	return positions
}()

func fingerprintOf(frame *csi.Frame) fingerprint {
	// Dropping this many bits of a float64 leaves powers that are told apart to 0.1%: finer than
	// any radio's noise, and far coarser than rounding.
	const droppedBits = 42
	var powers [sampled]float64
	values, total := frame.Values(), 0.0
	count := min(values, sampled)
	for i := range count {
		index := i
		if values > sampled {
			index = int(samplePositions[i] * float64(values))
		}
		powers[i] = frame.Power(index)
		total += powers[i]
	}
	if total == 0 {
		return blankPrint
	}
	var rounded [4 * sampled]byte
	for i, power := range powers[:count] {
		// The factor keeps simple ratios away from the edges between steps.
		binary.LittleEndian.PutUint32(rounded[4*i:], uint32(math.Float64bits(power*(math.Pi/total))>>droppedBits))
	}
	return fingerprint(xxhash.Sum64(rounded[:4*count]))
}

// fingerprints is a sorted list.
type fingerprints []fingerprint

func fingerprintsOf(parts ...[]csi.Frame) fingerprints {
	var all fingerprints
	for _, frames := range parts {
		for i := range frames {
			all = append(all, fingerprintOf(&frames[i]))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// contains first guesses the place twice from the size of the hash, since each step of a search waits on memory.
func (f fingerprints) contains(mark fingerprint) bool {
	const reach = 8
	if len(f) > 0 {
		place := f.expectedPlace(mark)
		place = min(max(2*place-f.expectedPlace(f[place]), 0), len(f)-1)
		if near := f[max(place-reach, 0):min(place+reach, len(f))]; near[0] <= mark && mark <= near[len(near)-1] {
			f = near
		}
	}
	_, found := slices.BinarySearch(f, mark)
	return found
}

func (f fingerprints) expectedPlace(mark fingerprint) int {
	place, _ := bits.Mul64(uint64(mark), uint64(len(f)))
	return int(place)
}
