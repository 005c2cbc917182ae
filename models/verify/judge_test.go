package verify_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/track"
	"github.com/phyauth/phyauth/models/verify"
)

func TestADoubtfulFrameIsAmbiguousUntilTheNextSettlesIt(t *testing.T) {
	s := newScript(t).withoutProfile()
	for range 3 {
		wantReason(t, verify.Ambiguous, s.scoring(tracktest.Doubtful, near(s.device)))
	}
	wantReason(t, verify.TrackContinues, s.send(5, near(s.device))...)
}

func TestDoubtEndsWhenTheDevicesTrackIsHeardAgainOrGoesOffTheAir(t *testing.T) {
	for name, end := range map[string]func(*script){
		"heard again": func(s *script) { wantReason(t, verify.TrackContinues, s.one(s.device)) },
		"off the air": func(s *script) { s.at++ },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t).withoutProfile()
			other := near(s.device)
			wantReason(t, verify.Ambiguous, s.scoring(tracktest.Doubtful, other))
			s.keepApart()
			wantReason(t, verify.Ambiguous, s.send(3, other)...)
			end(s)
			wantReason(t, verify.TrackLost, s.one(other))
		})
	}
}

func TestAChannelThatTurnsWeakLosesItsTrust(t *testing.T) {
	s := newScript(t).withoutProfile()
	s.scorer.Weakness = 30
	wantReason(t, verify.WeakChannel, s.send(3, s.device)...)
	s.scorer.Weakness = -2000
	wantReason(t, verify.TrackLost, s.send(3, s.device)...)
}

func TestNoAnchorMakesAWeakChannelAcceptable(t *testing.T) {
	s := newScript(t).withoutProfile()
	s.scorer.Weakness = 30
	for range 5 {
		verdict := s.one(s.device)
		wantReason(t, verify.WeakChannel, verdict)
		s.anchor(verdict)
	}
}

func TestATrackInAnEndedOnesSlotInheritsNoTrust(t *testing.T) {
	s := newScript(t).afterSilence()
	wantReason(t, verify.TrackLost, s.send(5, s.stranger)...)
}

func TestTheScoreRanksFramesOnBothSidesOfTheThreshold(t *testing.T) {
	s := newScript(t)
	sure, barely := s.one(s.device), s.scoring(tracktest.Threshold+1, s.device)
	closer, further := s.one(s.device.Towards(s.stranger, 0.3)), s.one(tracktest.NewSender(3))
	scores := []float64{sure.Score, barely.Score, sure.Threshold, closer.Score, further.Score}
	if !slices.IsSorted(scores) || len(slices.Compact(slices.Clone(scores))) < len(scores) {
		t.Errorf("the scores are %v", scores)
	}
}

func TestTheNextFrameIsDueBeforeStandingLapses(t *testing.T) {
	s := newScript(t)
	var verdict verify.Verdict
	for range 20 {
		s.at++
		verdict = s.one(s.device)
	}
	if verdict.NextFrameWithin < 2*time.Second {
		t.Errorf("a still device's next frame is due in %v", verdict.NextFrameWithin)
	}
	wantStanding(t, s.Session, tracktest.Time(s.at).Add(verdict.NextFrameWithin), verify.Good)
}

func TestAWiFiPlaceNetworkRejectsNobody(t *testing.T) {
	c := still(t)
	for _, frame := range later(time.Hour, walking(t).Impostor[:100]...) {
		wantReason(t, verify.TrackLost, verify.NewSession(c.model, verify.Live).Judge(&frame, verify.Context{Now: frame.Time, AllowPlace: true}))
	}
}

func TestAMatchToTheProfileMustLastItsProbation(t *testing.T) {
	for frames, want := range map[int]verify.Reason{90: verify.TrackLost, 110: verify.ProfileMatch} {
		s := newScript(t).afterSilence()
		wantReason(t, verify.ProfileMatch, s.send(frames, s.device)...)
		wantReason(t, want, s.withoutProfile().send(3, s.device)...)
	}
}

func TestProbationOutlastsNoiseAndNotALastingShortfall(t *testing.T) {
	s := newScript(t).afterSilence()
	s.send(20, s.device)
	s.scorer.Template = tracktest.Threshold - 2.5
	wantReason(t, verify.ProfileMatch, s.send(2, s.device)...)
	wantNoneAccepted(t, s.send(2, s.device)...)
}

func TestANewModelPutsOnlyTheProfilesTrustOnProbationAgain(t *testing.T) {
	for frames, want := range map[int]verify.Reason{90: verify.TrackLost, 110: verify.ProfileMatch} {
		s := newScript(t).afterSilence()
		s.send(200, s.device)
		s.SetModel(s.model)
		wantReason(t, verify.ProfileMatch, s.send(frames, s.device)...)
		wantReason(t, want, s.withoutProfile().one(s.device))
	}
	s := newScript(t)
	s.one(s.device)
	s.SetModel(s.model)
	wantReason(t, verify.TrackContinues, s.withoutProfile().one(s.device))
}

func TestAMergeDoesNotCutProbationShort(t *testing.T) {
	s := newScript(t)
	s.one(s.device)
	s.afterSilence().send(30, s.device)
	s.keepApart()
	moved := near(s.device)
	wantNoneAccepted(t, s.one(moved))
	s.scorer.Override = nil
	wantReason(t, verify.ProfileMatch, s.send(2, moved)...)
	wantReason(t, verify.TrackLost, s.withoutProfile().one(moved))
}

func TestTheProfileAdmitsNobodyWhileTheDeviceIsOnTheAir(t *testing.T) {
	former, present := tracktest.NewSender(3), tracktest.NewSender(4)
	s := newScript(t, slices.Concat(tracktest.Record(50, -0.5, former), tracktest.Record(50, 0, present))...)
	wantReason(t, verify.TrackContinues, s.one(present))
	wantReason(t, verify.TrackLost, s.send(40, former)...)
	wantStanding(t, s.Session, tracktest.Time(s.at), verify.Contested)
	s.at += 0.2
	wantReason(t, verify.ProfileMatch, s.one(former))
	wantStanding(t, s.Session, tracktest.Time(s.at), verify.Good)
}

func TestTheProfileKnowsEachModeOfASwitchingDevice(t *testing.T) {
	modes := []*tracktest.Sender{tracktest.NewSender(3), tracktest.NewSender(4), tracktest.NewSender(5)}
	s := newScript(t, tracktest.Record(90, 0, modes...)...)
	wantReason(t, verify.TrackContinues, s.send(9, modes...)...)
	wantReason(t, verify.ProfileMatch, s.afterSilence().send(9, modes...)...)
}

// narrowMatch clears the threshold after six failed attempts at the profile, and not after seven.
const narrowMatch = tracktest.Threshold + 2

func TestFailedAttemptsAtTheProfileRaiseTheBarForAWhile(t *testing.T) {
	for _, try := range []struct {
		attempts int
		wait     float64
		want     verify.Reason
	}{{5, 0, verify.ProfileMatch}, {8, 0, verify.TrackLost}, {8, 60, verify.ProfileMatch}} {
		s := newScript(t).afterSilence()
		s.scorer.Template = narrowMatch
		for i := range try.attempts {
			s.one(tracktest.NewSender(10 + i))
		}
		s.at += try.wait
		wantReason(t, try.want, s.one(s.device))
	}
}

func TestEachFrameOfATrackIsATryAtTheProfile(t *testing.T) {
	for frames, want := range map[int]verify.Reason{1: verify.ProfileMatch, 3: verify.TrackLost} {
		s := newScript(t).afterSilence().withoutProfile()
		s.scorer.Reach = math.Inf(1)
		s.send(frames, s.stranger)
		s.scorer.Template = narrowMatch
		wantReason(t, want, s.one(s.stranger))
	}
}

func TestFramesWhileTheDeviceIsOnTheAirAreTriesAtTheProfileToo(t *testing.T) {
	s := newScript(t).withoutProfile()
	s.send(10, s.device)
	s.send(20, s.stranger)
	s.at++
	s.scorer.Override = func(f *track.Features, score float64) float64 {
		if f.Track.IsTemplate > 0 {
			return narrowMatch
		}
		return score
	}
	wantNoneAccepted(t, s.one(s.stranger))
}

func TestABreakDoesNotClearASendersTriesAtTheProfile(t *testing.T) {
	s := newScript(t).afterSilence().withoutProfile()
	s.scorer.Track, s.scorer.Reach = tracktest.Doubtful, math.Inf(1)
	for i := range 10 {
		s.one(s.device.Towards(s.stranger, 0.02*float64(i)))
	}
	s.scorer.Template = narrowMatch
	wantNoneAccepted(t, s.one(s.device.Towards(s.stranger, 0.2)))
}

func TestASecondSenderStaysRejectedUntilItHasOutlastedTheDevice(t *testing.T) {
	s := newScript(t)
	s.showIntruder(s.stranger)
	for range int(track.Lifetime) - 1 {
		s.at++
		wantReason(t, verify.OtherSender, s.one(s.stranger))
	}
	s.at += 2
	wantReason(t, verify.TrackLost, s.one(s.stranger))
}

func TestNeitherABreakNorTheProfileClearsASecondSender(t *testing.T) {
	s := newScript(t)
	s.showIntruder(s.stranger)
	s.at++
	s.scorer.Override = func(f *track.Features, score float64) float64 {
		return max(score, tracktest.Unlike+100*float64(f.Track.IsTemplate))
	}
	wantReason(t, verify.OtherSender, s.one(s.stranger), s.scoring(tracktest.Doubtful, s.stranger))
}

func TestASecondSenderGainsNothingByMergingWithTheDevicesTrack(t *testing.T) {
	s := newScript(t).withoutProfile()
	other := s.device.Towards(s.stranger, 0.08)
	s.keepApart()
	s.showIntruder(other)
	proof := s.one(s.device)
	s.send(10, other)
	s.scorer.Override = nil
	between := s.device.Towards(s.stranger, 0.03)
	wantReason(t, verify.OtherSender, s.send(3, between)...)
	wantRefused(t, s.Session, proof.ID, tracktest.Time(s.at))
	wantNoneAccepted(t, s.send(3, between)...)
}

func TestADeviceThatJumpsBesideAnIntruderIsNotBranded(t *testing.T) {
	s, jumped := newScript(t), tracktest.NewSender(3)
	s.showIntruder(s.stranger)
	wantReason(t, verify.TrackLost, last(s.send(60, jumped)))
}

func TestADoubtfulFrameIsNotRejectedBesideAnIntruder(t *testing.T) {
	s := newScript(t)
	s.showIntruder(s.stranger)
	wantReason(t, verify.Ambiguous, s.scoring(tracktest.Doubtful, s.device))
}
