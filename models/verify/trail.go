package verify

import (
	"slices"

	"github.com/phyauth/phyauth/models/track"
)

// likeness is how near an untrusted frame is to the device's, and so what it takes to count as one of its odd frames.
type likeness int8

const (
	// unlike frames never do.
	unlike likeness = iota
	// similar frames do if the device left room for them.
	similar
	// twin frames do unless it is known to have left none.
	twin
)

// These bound a [track.Tracker.Distance]. At most about one stranger in fifty comes within twinDistance.
const (
	twinDistance    = 0.1
	similarDistance = 3 * twinDistance
)

// A trail is frames that may be one sender's, since each is a twin of the one before. It outlasts the breaks of a
// track, and so gives no trust. Only its head, the latest, takes frames, so two senders whose channels cross part again.
type trail struct {
	number uint32
	// isDevices is set while it leads back to a track that is taken for the device's.
	isDevices bool
}

// A footing is how a track's latest frame lies to a trail.
type footing struct {
	trail    trail
	nearness likeness
	isHead   bool
}

func (f footing) likeness() likeness {
	if !f.trail.isDevices {
		return unlike
	}
	return f.nearness
}

func (l *link) newTrail() footing {
	l.trails++
	return footing{trail: trail{number: l.trails}, nearness: twin}
}

// liken finds the frame's trail.
func (j *judgement) liken() {
	held := j.held
	switch {
	case held.isDevice():
		if held.likeness() != twin {
			j.reviewTrails()
		}
	case held.latest != j.latest || held.latest == 0: // an uninterrupted run keeps its footing
		held.footing = j.nearestTrail()
	}
	if held.nearness == twin && !held.isHead {
		for slot := range j.beliefs {
			if other := &j.beliefs[slot]; other.trail.number == held.trail.number {
				other.isHead = other == held
			}
		}
	}
}

// nearestTrail tries the device's tracks and the heads of trails. Any likeness to the device's comes first.
func (j *judgement) nearestTrail() (best footing) {
	for slot := range j.beliefs {
		other := &j.beliefs[slot]
		gated := slices.IndexFunc(j.seen.Comparisons, func(c track.Comparison) bool { return c.Slot == slot })
		// A track that was scored may just have ended, since the frame showed it to be a piece of its own.
		atHand := gated >= 0 || j.tracker.Track(slot).Live(j.at) && (other.isDevice() || other.latest == j.latest)
		if !atHand || !other.isDevice() && !other.isHead {
			continue
		}
		found := footing{trail: other.trail, nearness: twin}
		if slot != j.step.Slot && (gated < 0 || !j.seen.Comparisons[gated].InDoubt()) {
			found.nearness = likenessAt(j.tracker.Distance(j.seen, slot))
		}
		if found.likeness() > best.likeness() || found.likeness() == best.likeness() && found.nearness > best.nearness {
			best = found
		}
	}
	if best.nearness == unlike {
		return j.newTrail()
	}
	return best
}

func likenessAt(distance float64) likeness {
	switch {
	case distance <= twinDistance:
		return twin
	case distance <= similarDistance:
		return similar
	default:
		return unlike
	}
}

// reviewTrails leaves to the device the trails of the tracks that are taken for its own.
func (l *link) reviewTrails() {
	for slot := range l.beliefs {
		if held := &l.beliefs[slot]; held.isDevice() && held.nearness != twin {
			held.footing = l.newTrail()
		}
	}
	for slot := range l.beliefs {
		own := &l.beliefs[slot].trail
		own.isDevices = slices.ContainsFunc(l.beliefs, func(other belief) bool { return other.isDevice() && other.trail.number == own.number })
	}
}
