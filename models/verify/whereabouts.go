package verify

import (
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/signature"
	"github.com/phyauth/phyauth/models/track"
)

// placeFrames is how many of the latest anchored frames mark the device's place.
const placeFrames = 32

// A sample is an array's latest frame without trust, for the DTRN to see if a proof follows.
type sample struct {
	frame csi.Frame
	track track.Identity
	at    float64
}

func (s *sample) size() int { return 8*cap(s.frame.IQ) + 4*cap(s.frame.Amplitude) }

func (l *link) keepSample(frame *csi.Frame, slot int, at float64) {
	if l.profile == nil || l.beliefs[slot].trust.trusted() || !l.space.Grid().IsArray() {
		if at-l.sample.at > maxVerdictAge.Seconds() {
			l.sample = sample{at: at}
		}
		return
	}
	copyFrame(&l.sample.frame, frame)
	l.sample.track, l.sample.at = l.tracker.Track(slot).Identity(), at
}

// checkPlaces passes a sender that has any of its tracks pass, since it may not have enrolled in every layout.
func (s *Session) checkPlaces(carriers []carrier, anchored []csi.Frame) (refusal error) {
	for _, c := range carriers {
		err := s.checkPlace(c, anchored)
		if err == nil {
			return nil
		}
		if refusal == nil || c.link.profile != nil {
			refusal = err
		}
	}
	return refusal
}

// checkPlace passes a track that is trusted already, which says more than its place would.
func (s *Session) checkPlace(c carrier, anchored []csi.Frame) error {
	l, isArray := c.link, c.link.space.Grid().IsArray()
	switch {
	case c.belief().trust.trusted():
		return nil
	case l.profile == nil || isArray && l.profile.place == nil:
		return refuse("the device has no known place at this receiver and layout; enrol it there, anchor it without samePlace, or mark it as mobile")
	case isArray && !c.track().Continues(l.sample.track):
		return refuse("the sender's place cannot be told, since another sender has been heard; challenge the device again")
	case isArray && l.profile.place.score(&l.sample.frame) <= l.profile.place.Here:
		return nil
	case !isArray && (c.belief().atPlace || s.isMarked(c, anchored)):
		return nil
	default:
		return refuse("the sender is not where the device was last anchored; if it has moved or its room has changed, anchor it without samePlace, or mark it as mobile")
	}
}

// isMarked reports whether a track is at the place of one of the latest anchored frames, which keep up with a room as it drifts.
func (s *Session) isMarked(c carrier, anchored []csi.Frame) bool {
	l := c.link
	marks := slices.DeleteFunc(slices.Concat(anchored, s.kept.frames), func(f csi.Frame) bool {
		return f.Receiver != l.receiver || !signature.GridOf(&f).Equal(l.space.Grid())
	})
	return slices.ContainsFunc(marks[max(len(marks)-placeFrames, 0):], func(mark csi.Frame) bool {
		seen := track.Observe(l.space, &mark, 0)
		if seen == nil {
			return false
		}
		defer seen.Release()
		l.tracker.Compare(seen)
		return l.tracker.Holds(seen, c.slot, similarDistance)
	})
}
