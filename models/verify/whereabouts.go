package verify

import (
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/signature"
	"github.com/phyauth/phyauth/models/track"
)

const (
	// placeFrames is how many of the latest anchored frames mark the device's place: enough for one that switches antennas.
	placeFrames = 8
	// placeShare narrows an autoencoder's bar. That is set on made-up rooms, and real rooms of one home are more alike.
	placeShare = 0.5
)

// A sample is a link's latest frame without trust, for the place network to see if a proof follows.
type sample struct {
	frame csi.Frame
	track track.Identity
	at    float64
}

func (s *sample) size() int { return 8*cap(s.frame.IQ) + 4*cap(s.frame.Amplitude) }

func (l *link) keepSample(frame *csi.Frame, slot int, at float64) {
	if l.profile == nil || l.beliefs[slot].trust.trusted() {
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
		err := s.checkPlace(c.link, c.slot, anchored)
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
func (s *Session) checkPlace(l *link, slot int, anchored []csi.Frame) error {
	const override = "; if it has moved, anchor it without samePlace, or mark it as mobile"
	switch {
	case l.beliefs[slot].trust.trusted():
		return nil
	case l.profile == nil || l.profile.place == nil:
		return refuse("the device has no known place at this receiver and layout; enrol it there, anchor it without samePlace, or mark it as mobile")
	case !l.tracker.Track(slot).Continues(l.sample.track):
		return refuse("the sender's place cannot be told, since another sender has been heard; challenge the device again")
	}
	marks := slices.DeleteFunc(slices.Concat(anchored, s.kept.frames), func(f csi.Frame) bool {
		return f.Receiver != l.receiver || !f.Time.After(s.model.end) || !signature.GridOf(&f).Equal(l.space.Grid())
	})
	if !l.profile.place.holds(&l.sample.frame, marks[max(len(marks)-placeFrames, 0):]) {
		return refuse("the sender is not where the device was last anchored" + override)
	}
	return nil
}

// holds reports whether a frame comes from the place. A room drifts, so an autoencoder is centred on each of the
// marks in turn, if there are any. The DTRN knows a place by what does not drift.
func (p *place) holds(frame *csi.Frame, marks []csi.Frame) bool {
	network := p.scorer
	enrolled, ok := network.(*amplitudeNetwork)
	if !ok {
		return network.score(frame) <= p.Here
	}
	if len(marks) == 0 {
		return enrolled.score(frame) <= placeShare*p.Here
	}
	return slices.ContainsFunc(marks, func(mark csi.Frame) bool {
		centred := *enrolled
		centred.mean = enrolled.read(nil, &mark)
		return centred.score(frame) <= placeShare*p.Here
	})
}
