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

// These bound a [track.Tracker.Distance]. At most about one stranger in fifty comes within placeDistance.
const (
	placeDistance   = 0.1
	similarDistance = 3 * placeDistance
)

// liken sets an untrusted frame against the device's tracks. While those give no standing, any longer track stands
// in for them: its own frames are suspects, so its odd ones need not be.
func (j *judgement) liken() {
	held := j.held
	// An uninterrupted run keeps the likeness that it began with, since a device that moves soon leaves its old track behind.
	if held.atPlace = j.learned.Holds(j.seen, placeDistance); held.latest == j.latest && held.latest != 0 {
		return
	}
	like, to := unlike, track.Identity(0)
	if j.step.Continuity == track.Doubted && j.beliefs[j.step.Parent].latest == j.latest {
		like, to = j.beliefs[j.step.Parent].likeness, j.beliefs[j.step.Parent].likenedTo
	}
	for slot, t := range j.tracker.Live(j.at) {
		if slot == j.step.Slot || !j.beliefs[slot].isDevice() && (j.at-j.trustedAt <= freshFor || t.Frames <= j.sender.Frames) {
			continue
		}
		inDoubt := slices.ContainsFunc(j.seen.Comparisons, func(c track.Comparison) bool { return c.Slot == slot && c.InDoubt() })
		if distance := j.tracker.Distance(j.seen, slot); inDoubt || distance <= placeDistance {
			like, to = twin, t.Identity()
		} else if distance <= similarDistance && like != twin {
			like, to = similar, t.Identity()
		}
	}
	held.likeness, held.likenedTo = like, to
}
