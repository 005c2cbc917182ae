package verify_test

import (
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/verify"
)

func (s *script) wantStanding(want verify.Standing) {
	s.t.Helper()
	wantStanding(s.t, s.Session, tracktest.Time(s.at), want)
}

// odd returns a channel that fails the device's track, and keeps most of it.
func (s *script) odd() *tracktest.Sender { return s.device.Towards(tracktest.NewSender(77), 0.25) }

// interject judges a frame that takes none of the device's time.
func (s *script) interject(sender *tracktest.Sender) verify.Verdict {
	return judge(s.Session, sender.Frame(s.at+tracktest.Interval/2))[0]
}

func TestOnlyOddFramesInTheDevicesOwnTurnsDoNotContest(t *testing.T) {
	for name, c := range map[string]struct {
		near, added bool
		want        verify.Standing
	}{
		"near, in its turns":     {near: true, want: verify.Good},
		"near, and added":        {near: true, added: true, want: verify.Contested},
		"far, even in its turns": {want: verify.Contested},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t).withoutProfile()
			other := s.stranger
			if c.near {
				other = s.odd()
			}
			for range 3 {
				if s.send(50, s.device); c.added {
					wantNoneAccepted(t, s.interject(other))
				} else {
					wantNoneAccepted(t, s.one(other))
				}
			}
			s.one(s.device)
			s.wantStanding(c.want)
			s.send(200, s.device)
			s.wantStanding(c.want)
		})
	}
}

func TestHolesExcuseNothingAmongUnevenFramesUnlessTheirNumbersDo(t *testing.T) {
	for numbers, want := range map[string]verify.Standing{"none": verify.Contested, "the device's": verify.Good, "its own": verify.Contested, "guessed": verify.Contested} {
		s := newScript(t).withoutProfile()
		odd, next := s.odd(), uint32(4000)
		for i := range 200 {
			sender, number := s.device, next%csi.SequenceNumbers
			if i%50 == 25 {
				if sender = odd; numbers == "its own" {
					number = uint32(i)
				}
			}
			if sender == s.device || numbers == "the device's" {
				next++
			}
			s.at += []float64{0.001, 0.019, 0.001, 0.001, 0.028}[i%5]
			frame := sender.Frame(s.at)
			if numbers != "none" {
				frame.Sequence = csi.Numbered(number)
			}
			judge(s.Session, frame)
		}
		s.wantStanding(want)
	}
}

func TestAProofClearsTheTracksThatTheDeviceLeftBehind(t *testing.T) {
	for name, want := range map[string]verify.Standing{"one after another": verify.Good, "beside the old track": verify.Contested, "beside the new track": verify.Contested} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t).withoutProfile()
			s.send(20, s.device)
			s.send(5, s.stranger)
			if name == "beside the old track" {
				s.one(s.device)
			}
			s.send(5, tracktest.NewSender(3))
			moved := tracktest.NewSender(4)
			if s.one(moved); name == "beside the new track" {
				s.one(s.stranger)
			}
			proof := last(s.send(20, moved))
			s.wantStanding(verify.Contested)
			s.anchor(proof)
			s.wantStanding(want)
		})
	}
}

func TestNoRunOfProofsHidesASlowDevice(t *testing.T) {
	s := newScript(t).withoutProfile()
	for i := range 12 {
		// The attacker has the keys, and answers from a new channel between each two of the device's frames.
		s.at += 0.4
		s.one(s.device)
		attacker := tracktest.NewSender(20 + i)
		s.anchor(last(s.send(20, attacker)))
		if s.send(20, attacker); i >= 3 {
			s.wantStanding(verify.Contested)
		}
	}
}

func TestLateFramesContestUnlessTheyAreTheDevices(t *testing.T) {
	for _, own := range []bool{true, false} {
		a := newAir(t, "ap")
		late := clone("ap", 2, 2.1)
		if own {
			late = a.device("ap", 2, 2.1)
		}
		late.skew = -1.5
		a.play(a.device("ap", 0, 4), late)
		if wantReason(t, verify.Late, a.verdicts[late]...); own {
			a.wantNoContest()
		} else {
			a.wantContestBy(4)
		}
	}
}

func TestAReceiverWhoseClockIsSetBackStillTellsTheDeviceFromAClone(t *testing.T) {
	for _, own := range []bool{true, false} {
		a := newAir(t, "first", "second")
		late := clone("second", 1, 4)
		if own {
			late = a.device("second", 1, 4)
			late.channel = tracktest.NewSender(600)
		}
		late.skew = -3600
		a.play(a.device("first", 0, 4), a.device("second", 0, 1), late)
		if wantReason(t, verify.Late, a.verdicts[late]...); own {
			a.wantNoContest()
		} else {
			a.wantContestBy(3)
		}
	}
}

func TestWhatWasJudgedAtOneReceiverMakesNoOtherLate(t *testing.T) {
	a := newAir(t, "first", "second")
	a.Succeed(nil, verify.Judged{At: map[string]time.Time{"first": tracktest.Time(5), "second": tracktest.Time(0.5)}})
	verdicts := a.playAll(0, 1, 0, "first", "second")
	wantReason(t, verify.Late, append(verdicts[0], verdicts[1][:50]...)...)
	wantProof(t, a.prove("second"), "")
	a.playAll(1, 2, 0, "first", "second")
	wantStanding(t, a.Session, a.time(), verify.Good)
}

func TestOldValuesWithNewTimesEndTrustAndStanding(t *testing.T) {
	if testing.Short() {
		t.Skip("judges 60,000 frames")
	}
	// Past the memory of every frame, the first few of such a run may be among those forgotten.
	for sent, mostAccepted := range map[int]int{18_100: 0, 42_000: 20} {
		s := newScript(t)
		recording := tracktest.Record(600, 6, s.device)
		judge(s.Session, recording...)
		s.at = 6
		s.send(sent-len(recording), s.device)
		verdicts := judge(s.Session, later(tracktest.Time(s.at).Sub(tracktest.Epoch), recording...)...)
		wantNoneAccepted(t, verdicts[mostAccepted:]...)
		s.at += 6
		s.wantStanding(verify.Contested)
	}
}

func TestTwoSendersWithTheKeysGainNoStandingByProvingInTurn(t *testing.T) {
	s := newScript(t).withoutProfile()
	s.showIntruder(s.stranger)
	for range 10 {
		for _, sender := range []*tracktest.Sender{s.stranger, s.device} {
			s.send(10, s.device, s.stranger)
			s.anchor(last(s.send(50, sender)))
			s.wantStanding(verify.Contested)
		}
	}
	s.send(1000, s.device)
	s.wantStanding(verify.Good)
}
