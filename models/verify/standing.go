package verify

import (
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/verify/internal/match"
)

// Standing says whether a device may have a key now, and if not, why.
type Standing int

// The standings. Only Good grants anything.
const (
	// Untrained: the model is of the paper recipe, which has no tracks.
	Untrained Standing = iota
	// NeverAnchored: the session has seen no anchored frame with a capture time of its own.
	NeverAnchored
	// Stale: the newest such frame is too old.
	Stale
	// Contested: a rival has used the device's name of late.
	Contested
	// Good: an anchored frame is fresh, and no rival is about.
	Good
)

// rivalFrames of other senders, within rivalWindow, are a rival.
const rivalFrames = 3

// In seconds.
const (
	// rivalWindow is how close together the frames of a rival are.
	rivalWindow = 2.0
	// freshFor is how long an anchored frame gives standing.
	freshFor = 5.0
	// contestedFor is how long a rival takes it away.
	contestedFor = 10.0
)

// Standing returns the device's standing and, if it is good, when it lapses unless a frame comes.
func (s *Session) Standing(now time.Time) (standing Standing, validUntil time.Time) {
	if s.model.recipe == PaperRecipe {
		return Untrained, time.Time{}
	}
	anchoredAt := never
	for _, l := range s.links {
		anchoredAt = max(anchoredAt, l.anchoredAt())
	}
	at := s.seconds(now)
	s.ripen(at)
	switch {
	case !s.witnessed || !s.everAnchored:
		return NeverAnchored, time.Time{}
	case at-s.lastRival() < contestedFor:
		return Contested, time.Time{}
	case at-anchoredAt > freshFor || anchoredAt-at > freshFor:
		return Stale, time.Time{}
	default:
		return Good, now.Add(duration(anchoredAt + freshFor - at)).Round(time.Microsecond)
	}
}

// anchoredAt is the capture time of the newest frame that gives standing.
func (l *link) anchoredAt() float64 {
	newest := l.presentAt
	for i := range l.beliefs {
		if held := &l.beliefs[i]; held.trust.assurance() == Anchored {
			newest = max(newest, held.timedAt)
		}
	}
	return newest + min(l.behind, 0) // no frame is newer than its arrival
}

// needsProof leaves out the frames for which a proof would change nothing: those of a weak channel, and those beside
// the anchored device, which are odd frames, a second sender's, or its own at another receiver or in another layout.
func (s *Session) needsProof(l *link, slot int, verdict Verdict, at float64) bool {
	switch {
	case verdict.Reason == WeakChannel:
		return false
	case !s.witnessed || verdict.Assurance == Anchored:
		return !s.witnessed
	}
	held := &l.beliefs[slot]
	if l.isAnchoredOnAir(at) { // three frames in a row may be the device's after a jump
		return held.trust.trusted() || l.cadence.between >= rivalFrames
	}
	return !slices.ContainsFunc(s.links, func(other *link) bool {
		// Where timing cannot tell the device from a clone, a proof must.
		return other.isAnchoredOnAir(l.onServer(at)-other.behind) && s.newest-other.anchoredAt() <= freshFor &&
			(held.trust.trusted() || l.relationTo(other) != match.Plausible)
	})
}

func (l *link) isAnchoredOnAir(at float64) bool {
	for slot, t := range l.tracker.Live(at) {
		if l.beliefs[slot].trust.assurance() == Anchored && t.OnAir(at) {
			return true
		}
	}
	return false
}

// witness notes what a live frame means for standing and for training.
func (s *Session) witness(frame *csi.Frame, held *belief, verdict Verdict, at float64) {
	if !csi.IsWallClock(frame.Time) || verdict.Reason == WeakChannel {
		return
	}
	held.timedAt = max(held.timedAt, at)
	if verdict.Assurance == Anchored {
		s.everAnchored = true
		if s.witnessed && held.trust != vouched && s.kept.wants(at) && s.newest-s.lastRival() >= contestedFor {
			s.kept.add(frame, at)
		}
	}
}
