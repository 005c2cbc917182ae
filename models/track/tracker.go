package track

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

const (
	// Slots is the most tracks that a tracker holds.
	Slots = 16
	// Lifetime is how long a track outlasts its last frame, in seconds.
	Lifetime = 20.0
	// A frame is scored against at most mostCandidates, within gateWidth times the nearest one's distance.
	mostCandidates = 3
	gateWidth      = 30
	// A track is at its least likely once longUnheard frames have passed it by.
	longUnheard = 64
	// The first lookBack frames after a jump are one try, whose score sums up the evidence of all so far.
	lookBack = 4
	// A track has fallen silent once so many frames have passed it by.
	fallenSilent = 2 * lookBack
	// Neither of these bears on an identity. A frame is in doubt if it scores over doubtScore. One
	// that does not is taken for a jump, which no trend outlasts, if it is over jumpSurprise.
	doubtScore   = -3
	jumpSurprise = 3
)

// A Tracker shares out one name's frames among its tracks. It is not safe for concurrent use.
type Tracker struct {
	// Corroborated says that other receivers follow the same sender, so that crowding costs nothing.
	Corroborated bool

	profile *Profile
	// A track without an identity is a free slot.
	tracks []*Track
	latest Identity
	// clock counts the frames.
	clock int64
}

// Continuity is the outcome of the sequential test on one frame.
type Continuity int8

// The outcomes.
const (
	// Began: the frame is like no track, and starts one.
	Began Continuity = iota
	// Doubted: it may be a track's next, but that is not shown. It forks the track under a new
	// identity, which later frames may yet show to be the old one.
	Doubted
	// Followed: it is a track's next, but so might a stranger's frame be. The track gets a new identity.
	Followed
	// Continued: it continues an identity.
	Continued
)

// A Step says what became of a frame.
type Step struct {
	Continuity Continuity
	// Slot holds the frame's track. Parent is that of the track that it continued or came closest to, or -1.
	Slot, Parent int
	// Merged has a bit for the slot of each other track that the frame showed to be the same sender, and so ended.
	Merged uint16
	// Surplus is by how much its score cleared the threshold.
	Surplus float64
}

// SetProfile makes the tracks carry on under what another enrolment taught of their space.
func (r *Tracker) SetProfile(p *Profile) { r.profile = p }

// Compare scores a frame against the nearest live tracks, and changes none.
func (r *Tracker) Compare(o *Observation) {
	o.describe(&r.profile.cohort)
	r.gate(o)
	// The likeliest comes last, so that its prediction and timing are at hand if the frame continues it.
	for i := len(o.Comparisons) - 1; i >= 0; i-- {
		c := &o.Comparisons[i]
		r.tracks[c.Slot].compare(c, o)
	}
	for i := range o.Comparisons {
		c := &o.Comparisons[i]
		if rival := o.closest(c); rival != nil {
			c.meet(r.tracks[c.Slot], rival, r.tracks[rival.Slot])
		}
		c.Score = r.profile.scorer.Score(&c.Features)
	}
}

// gate chooses the tracks by their levels, which need no alignment. Among like tracks it prefers those heard last.
func (r *Tracker) gate(o *Observation) {
	type candidate struct {
		slot           int
		distance, rank float64
	}
	candidates, nearest := make([]candidate, 0, Slots), math.Inf(1)
	for slot, t := range r.Live(o.at) {
		distance := float64(o.space.LevelDistance(o.Levels, t.levels.newest)) + leastEnergy
		// Coming closer than a track's own frames usually do is luck.
		distance = max(distance, expOf(t.Residuals.Mean.Totals.Levels[lastFrame])*float64(flag(t.Residuals.Count > 0)))
		candidates, nearest = append(candidates, candidate{slot, distance, distance * math.Sqrt(float64(min(r.clock+1-t.Heard, longUnheard)))}), min(nearest, distance)
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.rank, b.rank) })
	o.Comparisons = slices.Grow(o.Comparisons[:0], mostCandidates)
	for _, c := range candidates {
		if n := len(o.Comparisons); n < mostCandidates && c.distance <= gateWidth*nearest {
			o.Comparisons = o.Comparisons[:n+1]
			o.Comparisons[n].Slot = c.slot
		}
	}
}

// closest is the comparison that predicted the frame best, other than the given one.
func (o *Observation) closest(except *Comparison) (closest *Comparison) {
	for i := range o.Comparisons {
		if c := &o.Comparisons[i]; c != except && (closest == nil || c.distance() < closest.distance()) {
			closest = c
		}
	}
	return closest
}

// Statistic is what the test sets against the threshold: a score, shared among the tries that a stranger has had at the track.
func (r *Tracker) Statistic(c *Comparison) float64 {
	t := r.tracks[c.Slot]
	return c.Score - math.Log1p(float64(max(t.tries-int64(c.Features.Rival.IsSuccessor)*lookBack, 0))) - t.Risk.cost(r.Corroborated, r.profile.credit)
}

func (r *Tracker) surplus(c *Comparison) float64 {
	return r.Statistic(c) - r.profile.scorer.Threshold()
}

// Update gives a frame that has been compared to its track.
func (r *Tracker) Update(o *Observation) Step {
	if r.clock++; r.clock%longUnheard == 0 {
		r.release(o.at)
	}
	step, continued := r.tryToContinue(o)
	if !continued {
		for i := range o.Comparisons {
			r.tracks[o.Comparisons[i].Slot].tries++
		}
		step = r.branch(o)
	}
	t := r.tracks[step.Slot]
	if step.Parent >= 0 {
		t.Breaks = r.tracks[step.Parent].Breaks
	}
	if continued && (r.Weak(t) || t.mostlyBreaks() && !r.profile.scorer.Learning()) {
		step.Continuity = Followed
	}
	t.Breaks += breakRate * (float64(flag(!continued)) - t.Breaks)
	if step.Continuity != Continued {
		r.latest++
		t.identities = [len(t.identities)]Identity{r.latest}
	}
	if t.Frames == 0 {
		t.Began = r.clock
	}
	t.Frames, t.Heard, t.Firm, t.Margin, t.tries = t.Frames+1, r.clock, continued, o.common.Cohort.margin(), 0
	return step
}

// tryToContinue gives the frame to the closest track that passes the test. Any other that passes ends
// there. It is the same sender's if it also passes with each frame of the closest counted as a try at it.
// If the two ran side by side, nothing says which sender is left, so neither identity goes on.
func (r *Tracker) tryToContinue(o *Observation) (step Step, continued bool) {
	var closest *Comparison
	passed := make([]*Comparison, 0, mostCandidates)
	for i := range o.Comparisons {
		if c := &o.Comparisons[i]; r.surplus(c) >= 0 {
			if passed = append(passed, c); closest == nil || c.distance() < closest.distance() {
				closest = c
			}
		}
	}
	if closest == nil {
		return step, false
	}
	step = Step{Continuity: Continued, Slot: closest.Slot, Parent: closest.Slot, Surplus: r.surplus(closest)}
	if !r.profile.scorer.Learning() && r.mayBeSwapped(o, closest) {
		step.Continuity = Followed
	}
	t := r.tracks[step.Slot]
	t.extend(o, closest, r.profile.scorer)
	for _, c := range passed {
		other := r.tracks[c.Slot]
		sideBySide := t.sideBySide(other)
		// Two senders whose channels cross are heard in turn until just now, and both go on.
		const justNow = 4
		if c == closest || sideBySide && r.clock-min(t.Heard, other.Heard) <= justNow {
			continue
		}
		if other.tries = max(other.tries, t.Frames); r.surplus(c) >= 0 {
			step.Merged |= 1 << c.Slot
			t.absorb(other)
			if sideBySide {
				step.Continuity = Followed
			}
		}
		clear(other.identities[:])
	}
	r.endDuplicates(o, closest)
	return step, true
}

// endDuplicates ends the tracks that foresaw a frame as well as its own did, and have had none for a while.
// Such a track is a piece of the same sender's, and as a rival it would lower every score from now on.
func (r *Tracker) endDuplicates(o *Observation, own *Comparison) {
	const asWell = 1 // in the sum of two logs
	for i := range o.Comparisons {
		c := &o.Comparisons[i]
		if other := r.tracks[c.Slot]; c != own && r.clock-other.Heard > fallenSilent && c.distance()-own.distance() < asWell {
			clear(other.identities[:])
		}
	}
}

// branch gives a new track and identity to a frame that continues none. The closest track lends what one
// frame cannot tell, and stays as it was, in case the frame was a stranger's or an odd one.
func (r *Tracker) branch(o *Observation) Step {
	step, closest := Step{Continuity: Began, Parent: -1}, o.closest(nil)
	if closest == nil {
		step.Slot = r.freeSlot(o.at, -1)
		r.tracks[step.Slot].start(o, &r.profile.prior)
	} else {
		if step.Parent, step.Surplus = closest.Slot, r.surplus(closest); closest.Score > doubtScore {
			step.Continuity = Doubted
		}
		parent := r.tracks[closest.Slot]
		near := step.Continuity == Doubted || !closest.isJump()
		// A run of doubtful frames keeps its last two, which is enough to part two senders that take turns.
		step.Slot = slices.IndexFunc(r.tracks, func(t *Track) bool { return near && !parent.Firm && !t.Firm && t.Continues(parent.ForkedFrom) })
		if step.Slot < 0 {
			step.Slot = r.freeSlot(o.at, closest.Slot)
		}
		r.tracks[step.Slot].fork(parent, o, closest, near, r.profile.scorer)
	}
	return step
}

// isJump goes by the track's history. One that has none yet must learn it from a frame that is related at all.
func (c *Comparison) isJump() bool {
	const unrelated = 0.7
	if c.Features.Track.HasHistory == 0 {
		return c.Mismatch > unrelated
	}
	return c.Features.Surprise() >= jumpSurprise
}

// freeSlot finds an ended track, or room for another, or else the track that matters least.
func (r *Tracker) freeSlot(at float64, spared int) int {
	least := -1
	for slot, t := range r.tracks {
		if !t.Live(at) {
			return slot
		}
		// The newest are spared too, or two new senders would oust each other for ever.
		if slot != spared && r.clock-t.Heard > Slots/2 && (least < 0 || t.worth() < r.tracks[least].worth()) {
			least = slot
		}
	}
	if len(r.tracks) == Slots {
		return least
	}
	r.tracks = append(r.tracks, new(Track))
	return len(r.tracks) - 1
}

// release frees the memory of tracks that ended some time ago. Until then, the next fork is likely to want it.
func (r *Tracker) release(at float64) {
	for _, t := range r.tracks {
		if !t.Live(at) && r.clock-t.Heard > longUnheard {
			*t = Track{history: t.history}
		}
	}
}

// worth is the number of its last frame, moved on for a real sender, so that a flood of strays is slow to displace it.
func (t *Track) worth() int64 {
	const perFrame, mostFrames = 50, 100
	return t.Heard + int64(flag(t.Firm))*perFrame*min(t.Frames, mostFrames)
}

// Live reports whether a frame at this time could continue the track.
func (t *Track) Live(at float64) bool { return t.Identity() != 0 && at-t.Last() <= Lifetime }

// Track returns the track in a slot that a step has named.
func (r *Tracker) Track(slot int) *Track { return r.tracks[slot] }

// Weak reports whether the track's channel cannot tell senders apart: strangers would pass the test.
func (r *Tracker) Weak(t *Track) bool { return t.Risk.Weakness > 0 }

// Alike reports whether the tracks in two slots differ by less than senders do, as one sender's do across a step in gain.
func (r *Tracker) Alike(slot, other int) bool {
	a, b := r.tracks[slot], r.tracks[other]
	return float64(r.profile.space.LevelDistance(a.levels.newest, b.levels.newest)) < expOf(min(a.Margin, b.Margin))
}

// Live yields the slot of each track that a frame at this time could continue, and the track.
func (r *Tracker) Live(at float64) iter.Seq2[int, *Track] {
	return func(yield func(int, *Track) bool) {
		for slot, t := range r.tracks {
			if t.Live(at) && !yield(slot, t) {
				return
			}
		}
	}
}

// Clone returns a tracker with the same tracks in the same slots, which shares nothing with r that changes.
func (r *Tracker) Clone() *Tracker {
	clone := *r
	clone.tracks = make([]*Track, len(r.tracks))
	for slot, t := range r.tracks {
		if clone.tracks[slot] = new(Track); t.Identity() != 0 {
			clone.tracks[slot].copyFrom(t)
		}
	}
	return &clone
}
