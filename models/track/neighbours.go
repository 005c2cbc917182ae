package track

import "math"

// The score sets a frame against a stranger who comes out of nowhere. A neighbour who keeps sending has better
// chances, so in two situations a frame that passes the test keeps no identity.
// Training leaves both out, since an identity teaches it nothing.
const (
	// leastLead is odds of 200 to 1, from the 0.5% of takeovers that are borne.
	leastLead = math.Ln2 + 2*math.Ln10
	// mostBreaks is the share that a device reaches if it always fails, while a neighbour who takes turns with it passes.
	mostBreaks = 0.5
)

// mayBeSwapped reports whether the frame could as well be another track's. Tracks swap where two channels cross.
func (r *Tracker) mayBeSwapped(o *Observation, own *Comparison) bool {
	for i := range o.Comparisons {
		if c := &o.Comparisons[i]; c != own && own.Score-c.Score < leastLead && r.isNeighbour(r.tracks[c.Slot], r.tracks[own.Slot]) {
			return true
		}
	}
	return false
}

// isNeighbour reports whether a track may be a second sender's who is on the air. A parent, a fork and
// a sibling are taken for the same sender's until the two have run side by side.
func (r *Tracker) isNeighbour(other, own *Track) bool {
	related := own.Continues(other.Origin.From) || other.Continues(own.Origin.From) || own.Origin.From != 0 && own.Origin.From == other.Origin.From
	return r.clock-other.Heard <= fallenSilent && (own.sideBySide(other) || !related)
}

// mostlyBreaks reports whether the sender moves too fast to follow. A neighbour who has its last channel then fits better than it does.
func (t *Track) mostlyBreaks() bool { return t.Breaks > mostBreaks }
