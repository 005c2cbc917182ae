package verify_test

import (
	"slices"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/simulator/scenario"
)

func legacy(h *hearing) *hearing {
	h.tones = 52
	return h
}

func TestTheDevicesOtherLayoutDoesNotContest(t *testing.T) {
	a := newAir(t, "ap")
	other := legacy(a.device("ap", 1, 1.05))
	a.play(a.device("ap", 0, 1), other, a.device("ap", 1.05, 4))
	a.wantNoContest()
	wantReason(t, verify.UnknownLayout, a.verdicts[other]...)
	if slices.ContainsFunc(a.verdicts[other], needsProof) {
		t.Error("a proof is asked for")
	}
}

func TestAnotherSendersOtherLayoutContests(t *testing.T) {
	for _, tones := range []int{52, 8} { // so few cannot be compared
		a, other := newAir(t, "ap"), clone("ap", 1, 1.05)
		other.tones = tones
		a.play(a.device("ap", 0, 4), other)
		a.wantContestBy(3)
	}
}

func TestAProofInAnotherLayoutDoesNotEndAContest(t *testing.T) {
	a, other := newAir(t, "ap"), legacy(clone("ap", 1, 1.2))
	a.play(a.device("ap", 0, 1), other)
	wantProof(t, a.prove("ap"), "")
	other.from, other.until = 1.2, 4
	a.play(a.device("ap", 1.2, 4), other)
	a.wantContestBy(3)
}

func TestAWindowTakesOneSenderInSeveralLayouts(t *testing.T) {
	for refusal, other := range map[string]func(*air) *hearing{
		"":                     func(a *air) *hearing { return legacy(a.device("new", 0.95, 0.98)) },
		"more than one sender": func(*air) *hearing { return legacy(clone("new", 0.95, 0.98)) },
	} {
		a := newAir(t, "ap")
		a.play(legacy(a.device("new", 0, 0.1)), a.device("new", 0.1, 0.95), other(a), a.device("new", 0.98, 1))
		wantProof(t, a.prove("new"), refusal)
		if refusal == "" {
			a.contestedAt = 0
			both := []*hearing{legacy(a.device("new", 1, 1.1)), a.device("new", 1.1, 4)}
			a.play(both...)
			wantReason(t, verify.TrackContinues, slices.Concat(a.verdicts[both[0]], a.verdicts[both[1]])...)
			a.wantNoContest()
		}
	}
}

// With the shipped networks, and tones of another spacing.
func TestLayoutsThatWereNeverEnrolledContestOnlyFromAnImpostor(t *testing.T) {
	c := stage(t, "wifi-still", scenario.Settings{"enrolment": "2", "duration": "1"})
	mixed, err := scenario.Generate("wifi-still", 1, scenario.Settings{"enrolment": "2", "duration": "4", "tones": "242,56,52"})
	if err != nil {
		t.Fatal(err)
	}
	session := verify.NewSession(c.model, verify.Live)
	judge(session, mixed.Legit[:200]...)
	wantStanding(t, session, mixed.Legit[200].Time, verify.Good)
	judge(session, byTime(mixed.Legit[200:], slices.DeleteFunc(mixed.Impostor[200:220], func(f csi.Frame) bool { return len(f.Subcarriers) != 52 }))...)
	wantStanding(t, session, last(mixed.Legit).Time, verify.Contested)
}

// newAirInLayouts has the device enrol with all tones, and through the given channel, if any, with so many of them.
func newAirInLayouts(t *testing.T, channel *tracktest.Sender, tones ...int) *air {
	a := newAir(t, "ap")
	var enrolment verify.Enrolment
	for _, count := range append(tones, 0) {
		h := a.device("ap", -0.5, 0)
		if h.tones = count; count > 0 && channel != nil {
			h.channel = channel
		}
		for _, r := range h.reports() {
			enrolment.Frames = append(enrolment.Frames, r.Frame)
		}
	}
	a.scorer.Template = tracktest.Sure
	a.Session = verify.NewSession(train(t, enrolment, verify.Options{Scorer: a.scorer, Brief: true}), verify.Live)
	a.scorer.Template = placeOnly
	return a
}

func TestAProofInAnEnrolledLayoutThatTheDeviceIsNotUsingContests(t *testing.T) {
	for _, layouts := range [][]int{{52}, {52, 48}} { // nor does he vouch for himself in a second one
		a := newAirInLayouts(t, nil, layouts...)
		a.play(a.device("ap", 0, 1))
		var others []*hearing
		for _, tones := range layouts {
			other := clone("ap", a.now+0.2, a.now+0.4)
			other.tones, others = tones, append(others, other)
			a.play(other)
			wantProof(t, a.prove("ap"), "")
		}
		a.contestedAt = 0
		for _, other := range others {
			other.from, other.until = 2, 5
		}
		a.play(append(others, a.device("ap", 2, 5))...)
		a.wantContestBy(4)
	}
}

func TestAMergeOfHisTracksEndsNoContestInAnotherLayout(t *testing.T) {
	a, other := newAirInLayouts(t, nil, 52), legacy(clone("ap", 0, 0.5))
	a.play(other)
	wantProof(t, a.prove("ap"), "")
	other.channel, other.from, other.until = near(other.channel), 0.5, 0.52
	(&script{scorer: a.scorer}).keepApart()
	a.play(other)
	a.scorer.Override, a.contestedAt, other.from, other.until = nil, 0, 0.52, 4
	a.play(other, a.device("ap", 1, 4))
	wantReason(t, verify.TrackContinues, last(a.verdicts[other]))
	a.wantContestBy(3)
}

func TestEnrolledLayoutsThatCannotBeComparedDoNotContestFromTheDevicesPlace(t *testing.T) {
	otherAntennas := tracktest.NewSender(7)
	a := newAirInLayouts(t, otherAntennas, 52)
	narrow := legacy(a.device("ap", 30, 30.2))
	narrow.channel = otherAntennas
	for _, h := range []*hearing{narrow, a.device("ap", 30.4, 30.6)} {
		a.play(h)
		wantProof(t, a.prove("ap"), "")
	}
	a.contestedAt, narrow.from, narrow.until = 0, 30.6, 34
	a.play(narrow, a.device("ap", 30.6, 34))
	a.wantNoContest()
}

func TestASendersOddFramesInAnotherLayoutSpoilAWindow(t *testing.T) {
	a, other := newAir(t, "ap"), legacy(clone("new", 0.1, 0.5))
	a.scorer.Reach = 0.003
	odd := legacy(clone("new", 0.95, 0.96))
	odd.channel = twinOf(other.channel, 0)
	a.play(a.device("new", 0, 1), other, odd)
	wantProof(t, a.prove("new"), severalSenders)
}
