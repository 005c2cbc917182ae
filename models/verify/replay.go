package verify

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/phyauth/phyauth/api/csi"
)

// A fingerprint stands for a frame's values. It is taken from their relative magnitudes, so a
// replay is known again with another gain, phase or timing, unless it has also been rounded anew.
type fingerprint uint64

// blankPrint is that of a frame with nothing to know it by.
const blankPrint fingerprint = 0

func fingerprintOf(frame *csi.Frame) fingerprint {
	const (
		sampled = 64
		// Dropping this many bits of a float64 leaves powers that are told apart to 0.1%: finer than
		// any radio's noise, and far coarser than rounding.
		droppedBits = 42
	)
	var powers [sampled]float64
	values, total := frame.Values(), 0.0
	count := min(values, sampled)
	// Multiples of the golden ratio fall on all tones and streams alike, whatever the shape.
	for i := range count {
		index := i
		if values > sampled {
			_, position := math.Modf(float64(i) * math.Phi)
			index = int(position * float64(values))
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

func (f fingerprints) contains(mark fingerprint) bool {
	_, found := slices.BinarySearch(f, mark)
	return found
}

// At least so many of the latest frames are remembered, and at most twice as many.
const (
	rememberedAccepted = 8192
	rememberedOthers   = 1024
)

// archived is the size of the sample of all accepted frames before those.
const archived = 8192

// replayMemory keeps accepted frames apart, so that a flood of others cannot push them out.
type replayMemory struct {
	accepted, others recentSet
	// archive has the least fingerprints of those that accepted has forgotten. They are hashes, so that is an even sample.
	archive fingerprints
}

func (r *replayMemory) contains(mark fingerprint) bool {
	return r.accepted.contains(mark) || r.others.contains(mark)
}

func (r *replayMemory) add(mark fingerprint, accepted bool) {
	if accepted {
		if forgotten := r.accepted.expiring(rememberedAccepted); forgotten != nil {
			all := slices.DeleteFunc(slices.Concat(r.archive, forgotten), func(f fingerprint) bool { return f == blankPrint })
			slices.Sort(all)
			r.archive = slices.Clone(all[:min(len(all), archived)])
		}
		r.accepted.add(mark, rememberedAccepted)
	} else {
		r.others.add(mark, rememberedOthers)
	}
}

func (r *replayMemory) size() int { return r.accepted.size() + r.others.size() + 8*len(r.archive) }

// recalls reports whether a frame is in the sample of old ones.
func (r *replayMemory) recalls(mark fingerprint) bool { return r.archive.contains(mark) }

// distrust answers an old frame's values with a new time. Most of that age are forgotten, so those around it may be
// replays too: no sender on the link keeps its trust, or gets any from the profile for a while.
func (s *Session) distrust(l *link, at float64) {
	for slot := range l.beliefs {
		l.beliefs[slot].trust.on(broke)
		l.beliefs[slot].claims = false
	}
	l.distrustedUntil = at + contestedFor
	s.contest(suspect{heardAt: s.newest})
}
