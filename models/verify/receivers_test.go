package verify_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/track"
	"github.com/phyauth/phyauth/models/verify"
)

var skews = []float64{-5, -1.2, -0.1, 0, 0.7, 4.9, 5}

func TestTheDeviceHeardElsewhereNeitherContestsNorGainsTrust(t *testing.T) {
	hardships := map[string]hearing{"late": {delay: 0.9}, "in batches": {batch: 0.5}, "lossy": {loss: 0.5}, "drifting": {drift: 0.003}}
	for _, skew := range skews[:len(skews)-1] {
		hardships[fmt.Sprint("skewed by ", skew)] = hearing{skew: skew, delay: 0.05}
	}
	for name, hardship := range hardships {
		for _, unnumbered := range []bool{false, true} {
			for _, worse := range []string{"first", "second"} {
				if worse == "first" && hardship.skew != 0 {
					continue // its enrolment would be on another clock
				}
				t.Run(fmt.Sprintf("%s %s, unnumbered %t", worse, name, unnumbered), func(t *testing.T) {
					a := newAir(t, "first")
					both := map[string]*hearing{"first": a.device("first", 0, 5), "second": a.device("second", 1, 5)}
					h := both[worse]
					h.skew, h.drift, h.delay, h.batch, h.loss = hardship.skew, hardship.drift, hardship.delay, hardship.batch, hardship.loss
					both["first"].radio.unnumbered, both["second"].radio.unnumbered = unnumbered, unnumbered
					a.play(both["first"], both["second"])
					a.wantNoContest()
					wantNoneAccepted(t, a.verdicts[both["second"]]...)
				})
			}
		}
	}
}

func TestACloneElsewhereContestsWithinTwoSeconds(t *testing.T) {
	for _, skew := range skews {
		for _, unnumbered := range []bool{false, true} {
			a := newAir(t, "first")
			device, other := a.device("first", 0, 4), clone("second", 1, 4)
			other.skew, device.radio.unnumbered, other.radio.unnumbered = skew, unnumbered, unnumbered
			a.play(device, other)
			a.wantContestBy(3)
			if slices.ContainsFunc(a.verdicts[other], needsProof) {
				t.Error("the clone was asked for a proof")
			}
		}
	}
}

func TestACloneBesideTheDeviceHeardElsewhereContests(t *testing.T) {
	a := newAir(t, "first")
	a.play(a.device("first", 0, 5), a.device("second", 0, 5), clone("second", 2, 5))
	a.wantContestBy(4)
}

func TestACloneWithTheKeysContestsHoweverOftenItProvesItself(t *testing.T) {
	for _, enrolledAt := range [][]string{{"first"}, {"first", "second"}, {"elsewhere"}} {
		a := newAir(t, enrolledAt...)
		a.play(a.device("first", 0, 1))
		wantProof(t, a.prove("first"), "")
		a.contestedAt = 0
		other := clone("second", 0, 0)
		for at := 1.0; at < 6; at += 0.25 {
			other.from, other.until = at, at+0.25
			a.play(a.device("first", at, at+0.25), other)
			wantProof(t, a.prove("second"), "")
			if at >= 2.75 {
				a.wantContestBy(3)
			}
		}
	}
}

func TestACloneWithTheKeysCannotHideInTheDevicesPauses(t *testing.T) {
	for name, burst := range map[string]float64{"a frame every 3 s": 0.01, "bursts": 0.5} {
		t.Run(name, func(t *testing.T) {
			a, other := newAir(t, "first"), clone("second", 1, 2)
			a.play(a.device("first", 0, burst), other)
			wantProof(t, a.prove("second"), "")
			a.contestedAt = 0
			for at := 3.0; at < 10; at += 3 {
				other.from, other.until = at+1, at+2
				a.play(a.device("first", at, at+burst), other)
			}
			a.wantContestBy(7.1)
		})
	}
}

func TestAHandoverAndBackDoesNotContest(t *testing.T) {
	a := newAir(t, "first")
	a.play(a.device("first", 0, 2), a.device("second", 2, 2.8))
	wantProof(t, a.prove("second"), "")
	a.play(a.device("second", 2.8, 4), a.device("first", 4, 9))
	a.wantNoContest()
}

func TestAStrictPeriodWithoutNumbersTakesAProof(t *testing.T) {
	a := newAir(t, "first")
	periodic := func(receiver string, from, until float64) *hearing {
		h := a.device(receiver, from, until)
		h.radio = radio{seed: 1, unnumbered: true}
		return h
	}
	second := periodic("second", 0, 2)
	a.play(periodic("first", 0, 2), second)
	a.wantContestBy(2)
	if !last(a.verdicts[second]).NeedsProof {
		t.Error("no proof is asked for")
	}
	wantProof(t, a.prove("second"), "")
	a.contestedAt = 0
	a.play(periodic("first", 2, 5), periodic("second", 2, 5))
	a.wantNoContest()
}

func TestAProofAtOneReceiverLeavesTheDeviceAtAnother(t *testing.T) {
	a := newAir(t, "first")
	a.play(a.device("first", 0, 1), a.device("second", 0, 1))
	wantProof(t, a.prove("second"), "")
	wantProof(t, a.prove("first"), "")
	second := a.device("second", 1, 3)
	a.play(a.device("first", 1, 3), second)
	wantReason(t, verify.TrackContinues, a.verdicts[second]...)
	a.wantNoContest()
}

func TestAHandoverRaisesAChallengeAndItsProofCarriesStandingOn(t *testing.T) {
	for _, overlap := range []float64{0, 0.1, 1} {
		for _, byWindow := range []bool{true, false} {
			a := newAir(t, "first")
			second := a.device("second", 2-overlap, 2.8)
			a.play(a.device("first", 0, 2), second)
			if verdicts := a.verdicts[second]; !last(verdicts).NeedsProof || slices.ContainsFunc(verdicts[:int(100*overlap)], needsProof) {
				t.Fatal("a proof is needed just when the old link has fallen silent")
			}
			if byWindow {
				wantProof(t, a.prove("second"), "")
			} else {
				wantProof(t, a.Prove(verify.Proof{}, a.time()), "more than one track")
				wantProof(t, a.Prove(verify.Proof{Window: verify.Window{Receiver: "second"}}, a.time()), "")
			}
			a.play(a.device("second", 2.8, 9))
			a.wantNoContest()
		}
	}
}

func TestAnEchoNeverGainsTrust(t *testing.T) {
	// The device has enrolled there or not, and has a track there or not.
	for _, from := range []float64{0, 1, 1 + track.Lifetime} {
		for _, enrolledAt := range [][]string{{"first", "third"}, {"first", "second", "third"}} {
			a := newAir(t, enrolledAt...)
			a.play(a.device("first", 0, from), a.device("second", 0, min(from, 1)), a.device("third", 0, from))
			echo := clone("second", from, from+9)
			echo.radio, echo.delay = deviceRadio, 0.001
			a.play(a.device("first", from, from+3), a.device("third", from, from+3), echo)
			wantNoneAccepted(t, a.verdicts[echo]...)
			if standing, _ := a.Standing(a.time()); standing == verify.Good {
				t.Error("the echo keeps the standing good")
			}
		}
	}
}

// jump moves the device's channel at a receiver. The jump gets a score, and any smaller step is sure.
func (a *air) jump(score float64, receivers ...string) {
	for _, receiver := range receivers {
		a.channels[receiver] = a.channels[receiver].Towards(tracktest.NewSender(900), 0.1)
	}
	a.scorer.Override = func(f *track.Features, usual float64) float64 {
		switch {
		case f.Track.IsTemplate > 0 || f.Rival.CellLead > 0:
			return tracktest.Unlike
		case usual == tracktest.Sure && f.Surprise() > 1.5 && f.Track.Youth < 0.05:
			return score
		default:
			return usual
		}
	}
}

// playAll has the receivers report in their order, in batches if there is a length.
func (a *air) playAll(from, until, batch float64, receivers ...string) (verdicts [][]verify.Verdict) {
	var all []*hearing
	for i, receiver := range receivers {
		h := a.device(receiver, from, until)
		h.delay, h.batch, all = 0.0005*float64(i), batch, append(all, h)
	}
	a.play(all...)
	for _, h := range all {
		verdicts = append(verdicts, a.verdicts[h])
	}
	return verdicts
}

const narrowly = tracktest.Threshold - 2

func TestATrackSurvivesAFadeOnOneLink(t *testing.T) {
	for name, c := range map[string]struct {
		faded, missed int
		batch         float64
	}{
		"that reports last":              {faded: 1},
		"that reports first":             {faded: 0, missed: 1},
		"that reports first, in batches": {faded: 0, missed: 25, batch: 0.25},
	} {
		t.Run(name, func(t *testing.T) {
			receivers := []string{"first", "second"}
			a := newAir(t, receivers...)
			a.playAll(0, 1, c.batch, receivers...)
			a.jump(narrowly, receivers[c.faded])
			verdicts := a.playAll(1, 4, c.batch, receivers...)
			wantReason(t, verify.TrackContinues, verdicts[1-c.faded]...)
			wantReason(t, verify.Ambiguous, verdicts[c.faded][:c.missed]...)
			wantReason(t, verify.TrackContinues, verdicts[c.faded][c.missed:]...)
			a.wantNoContest()

			// What it borrowed does not last without the other.
			alone := a.playAll(4, 6, 0, receivers[c.faded])[0]
			wantNoneAccepted(t, alone[101:]...)
			if !last(alone).NeedsProof {
				t.Error("no proof is asked for")
			}
		})
	}
}

func TestNoOtherReceiverMakesUpForAClearBreakOrForOneOnEveryLink(t *testing.T) {
	receivers := []string{"first", "second", "third"}
	for score, broken := range map[float64][]string{tracktest.Threshold - 4.5: receivers[2:], narrowly: receivers} {
		a := newAir(t, receivers...)
		a.playAll(0, 1, 0, receivers...)
		a.jump(score, broken...)
		wantNoneAccepted(t, a.playAll(1, 3, 0, receivers...)[2]...)
	}
}

func TestTwoLinksThatAreOnlyJustWeakHoldEachOtherUp(t *testing.T) {
	for weakness, want := range map[float64]verify.Reason{0.7: verify.TrackContinues, 1: verify.WeakChannel} {
		receivers := []string{"first", "second", "third"}
		a := newAir(t, receivers...)
		a.playAll(0, 1, 0, receivers...)
		a.scorer.Weakness = weakness
		verdicts := a.playAll(1, 3, 0, receivers...)
		wantReason(t, verify.WeakChannel, verdicts[0][50:]...)
		wantReason(t, want, verdicts[2][50:]...)
	}
}

func TestUnrelatedTransmissionsLendNothing(t *testing.T) {
	a := newAir(t, "first", "second")
	unrelated := a.device("second", 0, 1)
	unrelated.radio = cloneRadio
	a.play(a.device("first", 0, 1), unrelated)
	a.jump(narrowly, "second")
	after := a.device("second", 1, 1.1)
	a.play(a.device("first", 1, 1.1), after)
	wantNoneAccepted(t, a.verdicts[after]...)
}

func TestAChanceMatchOnOneLinkAdmitsNobody(t *testing.T) {
	for lucky, admitted := range []int{1, 0} { // a verdict never waits for another receiver
		receivers := []string{"first", "second"}
		a := newAir(t, receivers...)
		a.playAll(0, 1, 0, receivers...)
		a.jump(tracktest.Threshold+1, receivers[lucky])
		a.channels[receivers[1-lucky]] = tracktest.NewSender(700)
		verdicts := a.playAll(1, 3, 0, receivers...)
		wantNoneAccepted(t, slices.Concat(verdicts[lucky][admitted:], verdicts[1-lucky])...)
	}
}

func TestAForkLosesWhatItBorrowedWhenTheDeviceGoesOn(t *testing.T) {
	a := newAir(t, "first", "second")
	a.playAll(0, 1, 0, "first", "second")
	device := a.channels["second"]
	a.jump(narrowly, "second")
	wantReason(t, verify.TrackContinues, a.playAll(1, 1.05, 0, "first", "second")[1]...)
	fork := a.device("second", 1.1, 2)
	a.channels["second"] = device
	a.play(a.device("first", 1.05, 2), a.device("second", 1.05, 2), fork)
	wantNoneAccepted(t, a.verdicts[fork]...)
}
