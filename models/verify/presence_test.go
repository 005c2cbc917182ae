package verify_test

import (
	"testing"

	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/track"
	"github.com/phyauth/phyauth/models/verify"
)

const severalSenders = "more than one sender"

// proveWhile proves by the window in which the senders take turns for so many frames.
func (s *script) proveWhile(samePlace bool, count int, senders ...*tracktest.Sender) error {
	from := tracktest.Time(s.at + tracktest.Interval/2)
	s.send(count, senders...)
	return s.Prove(verify.Proof{Window: verify.Window{From: from, Until: tracktest.Time(s.at)}, SamePlace: samePlace}, tracktest.Time(s.at))
}

// mostly is a sender's turns, with one of another among them.
func mostly(sender, other *tracktest.Sender) []*tracktest.Sender {
	return []*tracktest.Sender{sender, sender, sender, sender, other, sender}
}

func TestAWindowWithOddFramesGivesStandingAndNoTrust(t *testing.T) {
	s := newScript(t).strict().afterSilence()
	odd := twinOf(s.device, 0)
	wantProof(t, s.proveWhile(true, 24, mostly(s.device, odd)...), "")
	verdicts := s.send(490, s.device)
	wantNoneAccepted(t, append(verdicts, s.one(odd))...)
	if s.wantStanding(verify.Good); !last(verdicts).NeedsProof {
		t.Error("no further proof is asked for")
	}
	s.send(20, s.device)
	s.wantStanding(verify.Stale)
}

func TestAWindowWithOddFramesCountsFromItsEnd(t *testing.T) {
	s := newScript(t).strict().afterSilence()
	window := verify.Window{From: tracktest.Time(s.at), Until: tracktest.Time(s.at + 0.06)}
	s.send(6, mostly(s.device, twinOf(s.device, 0))...)
	s.send(510, s.device)
	wantProof(t, s.Prove(verify.Proof{Window: window}, tracktest.Time(s.at)), "")
	s.wantStanding(verify.Stale)
}

func TestAWindowWithOddFramesIsRefusedElsewhereAndOnAWeakChannel(t *testing.T) {
	s := newScript(t).strict().afterSilence()
	wantProof(t, s.proveWhile(true, 6, mostly(s.stranger, twinOf(s.stranger, 0))...), "not where")

	s.afterSilence().send(10, s.device)
	s.scorer.Weakness = 1
	s.send(30, s.device)
	wantProof(t, s.proveWhile(false, 6, s.device), severalSenders)
}

func TestTheDevicesAnswerIsNoOddFrameOfALoudImpostor(t *testing.T) {
	for _, trusted := range []bool{true, false} {
		s := newScript(t).strict()
		if s.send(20, s.device); !trusted {
			s.afterSilence()
		}
		wantProof(t, s.proveWhile(false, 6, mostly(s.stranger, twinOf(s.device, 0))...), severalSenders)
	}
}

func TestOddFramesOfHisOwnHideNoClone(t *testing.T) {
	s := newScript(t).strict()
	s.send(20, s.device)
	s.at += 6
	wantProof(t, s.proveWhile(false, 6, mostly(s.stranger, twinOf(s.stranger, 0))...), "")
	for range 3 {
		wantNoneAccepted(t, append(s.send(40, s.stranger), s.one(s.device))...)
	}
	s.wantStanding(verify.Contested)
}

func TestAWindowTakesUnprovedModesOnlyFromTheDevicesPlace(t *testing.T) {
	first, second := tracktest.NewSender(3), tracktest.NewSender(4)
	for refusal, modes := range map[string][]*tracktest.Sender{
		"":             {twinOf(first, 0), twinOf(second, 1)},
		severalSenders: {twinOf(first, 0), tracktest.NewSender(5)},
	} {
		s := newScript(t, tracktest.Record(60, 0, first, second)...).strict().afterSilence()
		s.scorer.Override = func(f *track.Features, score float64) float64 {
			if f.Track.IsTemplate > 0 {
				return placeOnly
			}
			return score
		}
		wantProof(t, s.proveWhile(false, 20, modes...), refusal)
		if wantNoneAccepted(t, s.send(200, modes...)...); refusal == "" {
			s.wantStanding(verify.Good)
		}
	}
}

func TestOddFramesOfHisOwnHideNoCloneInThePausesOfAnotherReceiver(t *testing.T) {
	a, other := newAir(t, "first"), clone("second", 1, 2)
	a.scorer.Reach = 0.003
	odd := clone("second", 1.95, 1.96)
	odd.channel = twinOf(other.channel, 0)
	a.play(a.device("first", 0, 0.5), other, odd)
	wantProof(t, a.prove("second"), "")
	a.contestedAt = 0
	for at := 3.0; at < 10; at += 3 {
		other.from, other.until = at+1, at+2
		a.play(a.device("first", at, at+0.5), other)
	}
	a.wantContestBy(7.1)
}

func TestAWindowWithOddFramesLeavesATrustedTrackAsItIs(t *testing.T) {
	s := newScript(t).strict()
	s.send(20, s.device)
	odd := twinOf(s.device, 0)
	wantProof(t, s.proveWhile(false, 6, mostly(odd, s.device)...), "")
	wantReason(t, verify.TrackContinues, s.one(s.device))

	// Nor does a frame of the window that comes late take that back.
	late := twinOf(s.device, 1).Frame(s.at - 0.03)
	s.Judge(&late, verify.Context{Now: tracktest.Time(s.at)})
	wantReason(t, verify.TrackContinues, s.one(s.device))

	// Nor does a window that holds only some of its modes.
	first, second := tracktest.NewSender(3), tracktest.NewSender(4)
	s = newScript(t, tracktest.Record(60, 0, first, second)...).strict()
	wantProof(t, s.proveWhile(false, 1, first), "")
	wantProof(t, s.proveWhile(false, 7, first, first, first, twinOf(first, 0), first, first, twinOf(first, 1)), "")
	wantReason(t, verify.TrackContinues, s.send(2, first, second)...)
}

func TestAWindowMayHoldTwoTracksThatAreLikeTheDevicesLast(t *testing.T) {
	s := newScript(t).strict()
	s.send(20, s.device)
	s.at += 4
	wantProof(t, s.proveWhile(false, 6, mostly(twinOf(s.device, 0), twinOf(s.device, 1))...), "")
	s.at += 4
	s.wantStanding(verify.Good)
}

func TestAPresumptionEndsWithAProofOnAnotherTrack(t *testing.T) {
	s := newScript(t).strict().afterSilence()
	wantProof(t, s.proveWhile(false, 6, mostly(s.device, twinOf(s.device, 0))...), "")
	s.send(20, s.device)
	s.anchor(last(s.send(5, s.stranger)))
	s.send(50, s.device)
	s.wantStanding(verify.Contested)
}

func TestAProofOnOneModeSparesAPresumedOther(t *testing.T) {
	first, second := tracktest.NewSender(3), tracktest.NewSender(4)
	s := newScript(t, tracktest.Record(60, 0, first, second)...).strict().afterSilence()
	wantProof(t, s.proveWhile(true, 20, first, second), "")
	wantProof(t, s.proveWhile(true, 3, first), "")
	s.send(100, first, second)
	s.wantStanding(verify.Good)
}

func TestASecondSenderIsNeverPresumed(t *testing.T) {
	s := newScript(t).strict()
	s.showIntruder(s.stranger)
	s.at += 11
	wantProof(t, s.proveWhile(false, 6, mostly(s.stranger, twinOf(s.stranger, 0))...), "")
	s.send(5, s.stranger)
	s.wantStanding(verify.Contested)
}
