package verify_test

import (
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/track"
	"github.com/phyauth/phyauth/models/verify"
)

// A script plays senders to a session at a steady pace, under a scorer whose scores it sets.
type script struct {
	*verify.Session
	t      *testing.T
	scorer *tracktest.Scorer
	model  *verify.Model
	at     float64
	// device is enrolled, unless the script was given frames. The stranger is somewhere else.
	device, stranger *tracktest.Sender
}

// placeOnly is a template's score that passes samePlace, but not the profile, which charges for [newScorer]'s risk.
const placeOnly = tracktest.Threshold

func newScorer() *tracktest.Scorer {
	scorer := tracktest.NewScorer()
	scorer.Weakness += 0.1
	return scorer
}

// newScript starts as the enrolment ends, at time zero.
func newScript(t *testing.T, enrolment ...csi.Frame) *script {
	s := &script{t: t, scorer: newScorer(), device: tracktest.NewSender(1), stranger: tracktest.NewSender(2)}
	if enrolment == nil {
		enrolment = tracktest.Record(50, 0, s.device)
	}
	s.model = train(t, verify.Enrolment{Frames: enrolment}, verify.Options{Scorer: s.scorer, Brief: true})
	s.Session = verify.NewSession(s.model, verify.Live)
	return s
}

// withoutProfile leaves continuity as the only way to be accepted.
func (s *script) withoutProfile() *script {
	s.scorer.Template = tracktest.Unlike
	return s
}

// afterSilence lets every track end.
func (s *script) afterSilence() *script {
	s.at += 2 * track.Lifetime
	return s
}

// send judges so many frames, from the senders in turn.
func (s *script) send(count int, senders ...*tracktest.Sender) (verdicts []verify.Verdict) {
	for i := range count {
		s.at += tracktest.Interval
		verdicts = append(verdicts, judge(s.Session, senders[i%len(senders)].Frame(s.at))...)
	}
	return verdicts
}

func (s *script) one(sender *tracktest.Sender) verify.Verdict { return s.send(1, sender)[0] }

// scoring judges one frame, with the given score for each track that it is near.
func (s *script) scoring(score float64, sender *tracktest.Sender) verify.Verdict {
	usual := s.scorer.Track
	defer func() { s.scorer.Track = usual }()
	s.scorer.Track = score
	return s.one(sender)
}

func (s *script) anchor(verdict verify.Verdict) {
	s.t.Helper()
	mustAnchor(s.t, s.Session, verdict.ID, tracktest.Time(s.at))
}

// showIntruder has a sender take turns with the device until it is rejected.
func (s *script) showIntruder(sender *tracktest.Sender) {
	s.t.Helper()
	wantReason(s.t, verify.OtherSender, last(s.send(framesToShowAnIntruder, s.device, sender)))
}

// suspectsIntruder reports whether a frame from a new place is rejected.
func (s *script) suspectsIntruder() bool {
	return s.one(tracktest.NewSender(1000+int(s.at/tracktest.Interval))).Reason == verify.OtherSender
}

// near returns a sender that the gate lets through to the given one's track, but is closer to a track of its own.
func near(sender *tracktest.Sender) *tracktest.Sender {
	return sender.Towards(tracktest.NewSender(998), 0.05)
}

// keepApart makes each frame unlike all tracks but the closest, and unlike a long track unless it is usual there.
func (s *script) keepApart() {
	s.scorer.Override = func(f *track.Features, score float64) float64 {
		if f.Track.IsTemplate == 0 && (f.Rival.CellLead > 0 || f.Surprise() > 1.5 && f.Track.Youth < 0.05) {
			return tracktest.Unlike
		}
		return score
	}
}
