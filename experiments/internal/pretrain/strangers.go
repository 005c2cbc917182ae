package pretrain

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/kdtree"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/signature"
)

// A stranger is a sender drawn to resemble the device.
type stranger struct {
	send sender
	// weight is how much its frames count in training.
	weight float64
	// twinRatio is how many times the device's own residual a twin differs by: infinite for a forger, and zero for a sender from the world.
	twinRatio float64
}

// A candidate is one of the world's strangers, at one of its slots.
type candidate struct {
	send sender
	slot int
	seen signature.Signature
}

// A devicePast has distances between the device's levels: from frame to frame, and over its whole past.
type devicePast struct {
	residual, change float64
	// roughness is the log of how far its worst frames lie beyond its usual ones.
	roughness float64
}

func (d *drill) devicePast() (past devicePast) {
	var heard int64
	for slot, t := range d.tracker.Live(math.Inf(-1)) {
		if d.senders[slot] < firstImpostor && t.Heard > heard && t.Residuals.Count > 0 {
			heard, past = t.Heard, devicePast{t.LevelResidual(), t.Range, t.Roughness()}
		}
	}
	return past
}

func unevenness(seen *signature.Signature) float64 {
	return float64(seen.Traits.Levels[0] + seen.Traits.Levels[1] + seen.Traits.Levels[2])
}

// makeAlike may turn a recorded world into one whose senders hardly differ. A cohort can show that of any
// channel. Without one it is done only to a channel so flat that it could be the receiver's filter.
func (d *drill) makeAlike(frame *csi.Frame) bool {
	var seen signature.Signature
	if !d.space.Reduce(&seen, frame) {
		return false
	}
	couldBeFilter := unevenness(&seen)+3*float64(seen.Traits.Diversity) < logBetween(d.rng, 0.01, 0.08)
	if couldBeFilter && chance(d.rng, 0.35) || d.members > 2 && chance(d.rng, 0.12) {
		d.alike = logBetween(d.rng, 1e-5, 2e-2)
		d.stranger = func() sender { return d.lookAlike(echoes(d.rng, frame.Layout)) }
		d.bystander, d.members = d.stranger, min(d.members*3, drawMembers(d.rng)+d.members)
	}
	return d.alike > 0
}

func (d *drill) allAlike() bool { return d.flat || d.alike > 0 }

// lookAlike draws a sender of a world that was made alike.
func (d *drill) lookAlike(response []complex64) sender {
	return twinOf(d.device, response, max(d.alike, d.devicePast().change)*logBetween(d.rng, 0.4, 2.5))
}

// hardStranger draws a sender that resembles the device as it is in a slot, to send from that slot on.
func (d *drill) hardStranger(own *signature.Signature, slot int) *stranger {
	if d.alike > 0 {
		return &stranger{send: d.lookAlike(pick(d.rng, d.echoes...)), weight: 1}
	}
	// A twin that is further than this is an ordinary stranger.
	const farthestTwin, levelsPerPower = 0.08, 0.7
	past, ratio := d.devicePast(), logBetween(d.rng, 15, 400)
	if distance := past.residual * ratio; distance > 0 && distance < farthestTwin && chance(d.rng, d.twins) {
		return &stranger{twinOf(d.device, pick(d.rng, d.echoes...), distance/levelsPerPower), d.twinWeight(own, past, distance), ratio}
	}
	if grid := d.space.Grid(); grid.Rx > 1 && !grid.IsArray() && !d.flat && chance(d.rng, 0.08) {
		return d.forger(d.likestCandidate(own, slot).send, d.rng.IntN(grid.Rx))
	}
	return d.likestCandidate(own, slot)
}

// forger returns a stranger who has the device's channel at one receive antenna, as one with a single antenna can.
func (d *drill) forger(elsewhere sender, antenna int) *stranger {
	const weight = 0.5
	return &stranger{weight: weight, twinRatio: math.Inf(1), send: func(slot int) csi.Frame {
		frame, own := elsewhere(slot), d.device(slot)
		for tx, tones := 0, len(frame.Subcarriers); tx < frame.Tx; tx++ {
			if first := (tx*frame.Rx + antenna) * tones; frame.HasPhase() {
				copy(frame.IQ[first:], own.IQ[first:][:tones])
			} else {
				copy(frame.Amplitude[first:], own.Amplitude[first:][:tones])
			}
		}
		return frame
	}}
}

// twinWeight is high on a steady link, which can afford to be strict. On a rough one it follows how plausible
// the likeness is: less so where the channel is uneven, has been seen to change, or differs between antennas.
func (d *drill) twinWeight(own *signature.Signature, past devicePast, distance float64) float64 {
	const onSteady, onRough, leastShare = 1, 0.2, 0.35
	if past.roughness < 1 {
		return onSteady
	}
	plausible := max(2e-3+0.01*unevenness(own), 0.3*past.change, 0.04*float64(d.space.Grid().Streams()-1)*float64(own.Traits.Diversity))
	return onRough * min(max(distance/plausible, leastShare), 1)
}

// likestCandidate draws the likest candidates most often, and makes them count for so much less.
func (d *drill) likestCandidate(own *signature.Signature, slot int) *stranger {
	size := float64(len(d.pool))
	rank := min(math.Floor(logBetween(d.rng, 1, size+1)), size)
	likest, weight := d.ranked(own, int(rank)), math.Log(size+1)/(size*math.Log1p(1/rank))
	// Every sender that comes by is such a stranger, while a twin is a rare chance.
	const commonness = 8
	switch {
	case d.flat:
	case d.space.Grid().IsArray(): // these worlds are few, and have no twins
		weight *= 2 * commonness
	default:
		weight *= commonness
	}
	return &stranger{weight: weight, send: func(later int) csi.Frame {
		// It turns back at the end of its slots.
		own, last := likest.slot+later-slot, len(d.times)-1
		return likest.send(max(min(max(own, -own), 2*last-own), 0))
	}}
}

// ranked returns the candidate that is the n-th likest to a frame, counted from one.
func (d *drill) ranked(own *signature.Signature, n int) *candidate {
	distances := make(sortable, len(d.pool))
	for i, c := range d.pool {
		distances[i] = d.space.LevelDistance(own.Levels, c.seen.Levels)
	}
	// Selection shuffles at random, so it gets a copy, and a seed still repeats.
	selected := slices.Clone(distances)
	kdtree.Select(selected, n-1)
	return d.pool[slices.Index(distances, selected[n-1])]
}

type sortable []float32

func (s sortable) Len() int                         { return len(s) }
func (s sortable) Less(i, j int) bool               { return s[i] < s[j] }
func (s sortable) Swap(i, j int)                    { s[i], s[j] = s[j], s[i] }
func (s sortable) Slice(i, j int) kdtree.SortSlicer { return s[i:j] }
