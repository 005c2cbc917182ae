package verify_test

import (
	"strconv"
	"testing"

	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/track"
	"github.com/phyauth/phyauth/models/verify"
)

func TestALateAnchorDoesNotReachAcrossABreak(t *testing.T) {
	for name, score := range map[string]float64{"a jump": tracktest.Unlike, "a doubtful frame": tracktest.Doubtful} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t).withoutProfile()
			proof, impostor := last(s.send(5, s.device)), near(s.device)
			s.scoring(score, impostor)
			s.keepApart()
			wantNoneAccepted(t, s.send(10, impostor)...)
			s.anchor(proof)
			wantNoneAccepted(t, s.send(70, impostor)...)
		})
	}
}

func TestALateAnchorDoesNotReachAcrossAWeakSpell(t *testing.T) {
	s := newScript(t).withoutProfile()
	proof := s.one(s.device)
	s.scorer.Weakness = 30
	s.one(s.device)
	s.scorer.Weakness = -200
	s.send(3, s.device)
	wantRefused(t, s.Session, proof.ID, tracktest.Time(s.at))
	wantNoneAccepted(t, s.one(s.device))
}

func TestALateAnchorReachesAnUnbrokenTrack(t *testing.T) {
	s := newScript(t).afterSilence().withoutProfile()
	s.anchor(s.send(50, s.device)[0])
	wantReason(t, verify.TrackContinues, s.one(s.device))
}

func TestAProofClearsASecondSender(t *testing.T) {
	s := newScript(t)
	s.showIntruder(s.stranger)
	s.anchor(s.one(s.stranger))
	wantReason(t, verify.TrackContinues, s.one(s.stranger))
	wantNoneAccepted(t, s.one(s.device))
}

func TestAProofOnAnOddFrameOustsTheDeviceOnlyOnce(t *testing.T) {
	s := newScript(t).withoutProfile()
	s.anchor(s.one(tracktest.NewSender(10)))
	ousted := s.one(s.device)
	wantNoneAccepted(t, ousted)
	s.anchor(ousted)
	s.anchor(s.one(tracktest.NewSender(11)))
	wantReason(t, verify.TrackContinues, s.one(s.device))
}

func TestAProofOnOneFrameCountsInFullOnceItsTrackIsEstablished(t *testing.T) {
	s := newScript(t).afterSilence()
	wantReason(t, verify.ProfileMatch, s.send(110, s.device)...)
	s.withoutProfile().anchor(s.one(s.stranger))
	wantReason(t, verify.ProfileMatch, s.one(s.device))
	wantReason(t, verify.TrackContinues, s.send(2, s.stranger)...)
	wantNoneAccepted(t, s.one(s.device))
}

func TestAProofOnADoubtfulFrameSparesTheTrackThatItMayContinue(t *testing.T) {
	for frames, want := range map[int]verify.Decision{0: verify.Accept, 3: verify.Undecided} {
		s := newScript(t).withoutProfile()
		other := near(s.device)
		doubtful := s.scoring(tracktest.Doubtful, other)
		s.keepApart()
		s.send(frames, other) // which makes it a sender of its own
		if s.anchor(doubtful); s.one(s.device).Decision() != want {
			t.Errorf("after %d more frames the device's decision is not %d", frames, want)
		}
	}
}

func TestAProofSparesAsManyTracksAsTheDeviceHasModes(t *testing.T) {
	s := newScript(t, tracktest.Record(60, 0, tracktest.NewSender(3), tracktest.NewSender(4))...).afterSilence()
	a, b, c := tracktest.NewSender(5), tracktest.NewSender(6), tracktest.NewSender(7)
	s.send(12, a, b, c)
	for _, proved := range []*tracktest.Sender{a, b, c} {
		s.anchor(s.one(proved))
	}
	wantReason(t, verify.TrackContinues, s.send(2, b, c)...)
	wantNoneAccepted(t, s.one(a))

	// One that is off the air is no mode.
	s.at++
	s.anchor(s.one(a))
	wantNoneAccepted(t, s.send(2, b, c)...)
}

func TestARivalCountsAfterItsSlotIsTaken(t *testing.T) {
	s := newScript(t).withoutProfile()
	s.send(6, s.device, s.stranger)
	// Each of these is proved while it is still one frame, and so is never a rival.
	var place *tracktest.Sender
	for i := range track.Slots + 2 {
		place = tracktest.NewSender(10 + i)
		s.anchor(s.one(place))
		s.send(5, place)
	}
	wantReason(t, verify.TrackContinues, s.one(place))
	wantStanding(t, s.Session, tracktest.Time(s.at), verify.Contested)
}

func TestATrackThatMergesWithTheDevicesWasNoRival(t *testing.T) {
	s := newScript(t).withoutProfile()
	s.one(s.device)
	moved := near(s.device)
	s.keepApart()
	s.send(4, moved)
	wantStanding(t, s.Session, tracktest.Time(s.at), verify.Good)
	wantStanding(t, s.Session, tracktest.Time(s.at+5), verify.Stale)
	s.scorer.Override = nil
	wantReason(t, verify.TrackContinues, s.one(moved))
	wantStanding(t, s.Session, tracktest.Time(s.at), verify.Good)
}

func TestATrustedLinkOutlastsAFloodOfStrangeOnes(t *testing.T) {
	s := newScript(t)
	heardAt := func(receiver string, sender *tracktest.Sender) verify.Verdict {
		s.at += tracktest.Interval
		frame := sender.Frame(s.at)
		frame.Receiver = receiver
		return judge(s.Session, frame)[0]
	}
	s.anchor(heardAt("hall", s.device))
	for receiver := range 20 {
		heardAt(strconv.Itoa(receiver), s.stranger)
	}
	wantReason(t, verify.TrackContinues, heardAt("hall", s.device))
}

// variant returns a sender that differs from the device by less than senders do, and is on a track of its own.
func (s *script) variant() *tracktest.Sender {
	s.scorer.Override = func(f *track.Features, score float64) float64 {
		if f.Rival.CellLead > 0 || f.Surprise() > 0.7 && f.Track.Youth < 0.05 {
			return tracktest.Unlike
		}
		return score
	}
	return s.device.Towards(s.stranger, 0.035)
}

func TestTheDevicesVariantsStopOustingEachOther(t *testing.T) {
	for name, alike := range map[string]bool{"a variant": true, "a sender elsewhere": false} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t).withoutProfile()
			other, missed := s.variant(), 0
			if !alike {
				other = s.stranger
			}
			for i := range 60 {
				if verdict := s.one([]*tracktest.Sender{s.device, other}[i%2]); verdict.Decision() != verify.Accept {
					s.anchor(verdict)
					missed++
				}
			}
			if missed == 0 || missed <= 8 != alike {
				t.Errorf("%d of 60 frames were missed", missed)
			}
		})
	}
}

func TestAVariantOfTheDeviceIsNeverRejected(t *testing.T) {
	s := newScript(t).withoutProfile()
	variant := s.variant()
	s.send(100, s.device, variant)
	if s.suspectsIntruder() {
		t.Error("it was taken for a second sender")
	}
	s.showIntruder(s.stranger)
	if verdict := s.one(variant); verdict.Decision() != verify.Undecided {
		t.Errorf("beside a second sender it got %+v", verdict)
	}
}
