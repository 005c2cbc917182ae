package verify_test

import (
	"math"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/track"
	"github.com/phyauth/phyauth/models/verify"
)

// strict lets only a sender's own frames continue its track.
func (s *script) strict() *script {
	s.scorer.Reach, s.scorer.Template = 0.003, placeOnly
	return s
}

// twinOf differs from a sender by less than places do. Each number gives another.
func twinOf(sender *tracktest.Sender, number int) *tracktest.Sender {
	return sender.Towards(tracktest.NewSender(60+number), 0.1)
}

// sendUnevenly is send at a pace whose holes say nothing.
func (s *script) sendUnevenly(count int, sender *tracktest.Sender) {
	for i := range count {
		s.at += []float64{-0.009, 0.009, -0.009, -0.009, 0.018}[i%5]
		s.one(sender)
	}
}

func TestARivalOfAFewFramesASecondHidesOnlyWhereNothingCanTell(t *testing.T) {
	const added, inTurns, uneven = "added", "in the device's turns", "among uneven frames"
	for _, c := range []struct {
		share float64
		when  string
		want  verify.Standing
	}{
		{0.1, added, verify.Contested}, {0.1, inTurns, verify.Good}, {0.1, uneven, verify.Good},
		{0.25, added, verify.Contested}, {0.25, inTurns, verify.Good}, {0.25, uneven, verify.Contested},
		{0.35, added, verify.Contested}, {0.35, inTurns, verify.Contested}, {0.35, uneven, verify.Contested},
	} {
		for _, hertz := range []int{2, 5} {
			s := newScript(t).strict()
			rival := s.device.Towards(tracktest.NewSender(77), c.share)
			for range 4 {
				switch c.when {
				case added:
					s.send(100/hertz, s.device)
					wantNoneAccepted(t, s.interject(rival))
				case inTurns:
					s.send(100/hertz, s.device)
					wantNoneAccepted(t, s.one(rival))
				default:
					s.sendUnevenly(100/hertz, s.device)
					wantNoneAccepted(t, s.one(rival))
				}
			}
			s.one(s.device)
			if got, _ := s.Standing(tracktest.Time(s.at)); got != c.want {
				t.Errorf("%g of the way to a stranger, at %d Hz, %s: standing is %d, want %d", c.share, hertz, c.when, got, c.want)
			}
		}
	}
}

func TestASenderWhoIsRejectedHasNoExcuse(t *testing.T) {
	s := newScript(t).strict()
	s.send(20, s.device)
	wantReason(t, verify.OtherSender, last(s.send(60, s.device, s.device, s.device, s.odd())))
	s.wantStanding(verify.Contested)
}

// doubtAll puts every frame that would fail a track in doubt on it, if its mismatch is under a half.
func (s *script) doubtAll() { s.doubtWithin(1) }

func (s *script) doubtWithin(mostOdds float64) *script {
	s.scorer.Override = func(f *track.Features, score float64) float64 {
		if odds := f.Residuals.Totals.Cells; f.Track.IsTemplate == 0 && float64(odds[len(odds)-1]) < math.Log(mostOdds) {
			return max(score, tracktest.Doubtful)
		}
		return score
	}
	return s
}

func TestADeviceThatDriftsAwayInDoubtGoesStaleAndIsNoRival(t *testing.T) {
	s := newScript(t).strict()
	s.send(20, s.device)
	s.doubtAll()
	for step := range 20 {
		wantNoneAccepted(t, s.send(15, s.device.Towards(s.stranger, 0.3+float64(step)/25))...)
		s.wantStanding(verify.Good)
	}
	s.at += 2.1
	s.wantStanding(verify.Stale)
}

func TestAProofClearsTheTracksThatItsOwnForkedFrom(t *testing.T) {
	s := newScript(t).strict()
	s.send(20, s.device)
	s.send(5, s.stranger)
	s.doubtAll()
	proof := last(s.send(5, s.stranger.Towards(tracktest.NewSender(3), 0.3)))
	s.one(s.stranger)
	s.wantStanding(verify.Contested)
	s.anchor(proof)
	s.wantStanding(verify.Good)
}

func TestAJumpHasTimeForAProofIfItIsNearOrGoesOnWithTheNumbers(t *testing.T) {
	for name, want := range map[string]verify.Standing{"near": verify.Good, "numbered": verify.Good, "far": verify.Contested} {
		s := newScript(t).strict()
		sender, jumped := s.device, s.stranger
		if name == "near" {
			jumped = s.odd()
		}
		for i := range 60 {
			if s.at += tracktest.Interval; i == 20 {
				sender = jumped
			}
			frame := sender.Frame(s.at)
			if name == "numbered" {
				frame.Sequence = csi.Numbered(uint32(i))
			}
			judge(s.Session, frame)
		}
		s.wantStanding(want)
		s.send(120, jumped)
		s.wantStanding(verify.Contested)
	}
}

func TestAProofIsAskedForWhenTheDeviceReturnsToAnEarlierChannel(t *testing.T) {
	s := newScript(t).withoutProfile()
	s.send(20, s.device)
	s.anchor(last(s.send(20, s.stranger)))
	s.one(s.stranger)
	if back := s.send(3, s.device); back[1].NeedsProof || !back[2].NeedsProof {
		t.Errorf("the verdicts are %+v, want the third to need a proof", back)
	}
}

func TestASenderCannotPassForHisOwnOddFrames(t *testing.T) {
	variants := func(of *tracktest.Sender) (all []*tracktest.Sender) {
		for number := range 8 {
			all = append(all, twinOf(of, number))
		}
		return all
	}
	t.Run("in a pause of the device's", func(t *testing.T) {
		s := newScript(t).strict()
		s.send(20, s.device)
		s.at++
		s.send(2, s.stranger)
		s.send(8, variants(s.stranger)...)
		s.wantStanding(verify.Contested)
	})
	t.Run("at another receiver", func(t *testing.T) {
		a, first := newAir(t, "first"), clone("second", 1, 1.02)
		a.scorer.Reach = 0.003
		hearings := []*hearing{a.device("first", 0, 4), first}
		for i, variant := range variants(first.channel)[:3] {
			h := clone("second", 1.25+float64(i)/4, 1.265+float64(i)/4)
			h.channel, hearings = variant, append(hearings, h)
		}
		a.play(hearings...)
		a.wantContestBy(3)
	})
}

func TestATwinIsNoneOnceTheDeviceHasMoved(t *testing.T) {
	s := newScript(t).strict()
	rival := twinOf(s.device, 0)
	s.send(20, s.device)
	s.one(rival)
	s.anchor(last(s.send(5, s.stranger)))
	for range 3 {
		s.sendUnevenly(40, s.stranger)
		s.one(rival)
	}
	s.wantStanding(verify.Contested)
}

func TestNoProofClearsARivalWhoForkedFromItsTrack(t *testing.T) {
	s := newScript(t).strict().afterSilence()
	rival := s.device.Towards(s.stranger, 0.5)
	s.send(20, s.device)
	s.doubtAll()
	s.one(rival)
	s.scorer.Override = nil
	s.send(10, s.device, rival)
	for range 2 {
		s.anchor(last(s.send(5, s.device)))
		s.wantStanding(verify.Contested)
	}
}

func TestTheDevicesFramesClearNoRivalWhoForkedFromItsTrackAndKeepsNone(t *testing.T) {
	s := newScript(t).strict().afterSilence()
	s.scorer.Reach = 0.0007
	proof := last(s.send(20, s.device))
	s.doubtAll()
	s.one(s.device.Towards(s.stranger, 0.2))
	s.anchor(proof)
	for step := range 4 {
		s.send(30, s.device)
		s.interject(s.device.Towards(s.stranger, 0.2).Towards(tracktest.NewSender(40), 0.08*float64(step+1)))
	}
	s.one(s.device)
	s.wantStanding(verify.Contested)
}

const walkersStep = 0.1

// walker is the device after so many steps, each of which breaks its track and leaves it within walkersStep of what it was.
func (s *script) walker(steps int) *tracktest.Sender {
	const leg = 20
	from := s.device
	if steps >= leg {
		from = tracktest.NewSender(100 + steps/leg)
	}
	return from.Towards(tracktest.NewSender(101+steps/leg), float64(steps%leg)/leg)
}

func TestADeviceWhoseTrackKeepsBreakingKeepsItsStandingByWindows(t *testing.T) {
	s := newScript(t).strict().withoutProfile().doubtWithin(walkersStep)
	s.send(20, s.device)
	for step := 1; step < 300; step += 3 {
		s.send(4, s.walker(step))
		wantProof(t, s.proveWhile(false, 4, s.walker(step+1), s.walker(step+1), s.walker(step+2), s.walker(step+2)), "")
		s.wantStanding(verify.Good)
	}
}

func TestATrailOutlastsAMergeOfItsHead(t *testing.T) {
	s := newScript(t).strict().withoutProfile().doubtWithin(walkersStep)
	for step := range 40 {
		s.send(4, s.walker(step))
	}
	s.scoring(tracktest.Doubtful, near(s.walker(39)))
	s.send(10, s.walker(39))
	s.wantStanding(verify.Good)
}

func TestTwoSendersWhoseChannelsCrossPartAgain(t *testing.T) {
	s := newScript(t).strict().withoutProfile().doubtWithin(walkersStep)
	for step := range 40 {
		s.send(4, s.walker(step))
	}
	stays := s.walker(39)
	for step := range 20 {
		s.send(4, stays, s.walker(40+step))
	}
	s.wantStanding(verify.Contested)
}

func TestAProofTakesNoTrailThatItsTrackIsOnlySimilarTo(t *testing.T) {
	s := newScript(t).strict().withoutProfile()
	s.send(20, s.device)
	s.anchor(last(s.send(5, s.odd())))
	s.sendUnevenly(200, s.device)
	s.wantStanding(verify.Contested)
}

func TestTwinsAreNotAddedAmongFramesThatComeInBunches(t *testing.T) {
	s := newScript(t).strict().withoutProfile()
	for range 4 {
		for i := range 60 {
			if i%10 == 3 || i%10 == 4 {
				s.at -= 0.6 * tracktest.Interval
			}
			s.one(s.device)
		}
		s.interject(twinOf(s.device, 0))
	}
	s.one(s.device)
	s.wantStanding(verify.Good)
}

func TestNoProofClearsASimilarRivalWhoRanBesideTheDevice(t *testing.T) {
	s := newScript(t).strict().withoutProfile()
	for range 3 {
		s.send(50, s.device)
		s.interject(s.odd())
	}
	s.anchor(s.one(s.device))
	s.wantStanding(verify.Contested)
}

func TestAFrameThatIsLikeTheDeviceIsOnItsTrailThoughAnotherIsNearer(t *testing.T) {
	s := newScript(t).strict().withoutProfile()
	s.send(20, s.device)
	impostor := s.device.Towards(tracktest.NewSender(77), 0.36)
	wantProof(t, s.proveWhile(false, 6, mostly(impostor, s.odd())...), severalSenders)
}

func TestOddFramesOfAProfiledDeviceAreNoRivals(t *testing.T) {
	s := newScript(t).afterSilence()
	wantReason(t, verify.ProfileMatch, last(s.send(120, s.device)))
	s.strict()
	for number := range 3 {
		s.send(30, s.device)
		s.one(twinOf(s.device, number))
	}
	s.anchor(last(s.send(5, s.device)))
	s.wantStanding(verify.Good)
}

func TestAWindowMayHoldAnOddFrameOfAnotherMode(t *testing.T) {
	first, second := tracktest.NewSender(3), tracktest.NewSender(4)
	s := newScript(t, tracktest.Record(60, 0, first, second)...).strict()
	wantProof(t, s.proveWhile(false, 6, mostly(first, twinOf(second, 0))...), "")
}
