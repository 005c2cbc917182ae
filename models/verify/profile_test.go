package verify_test

import (
	"slices"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/simulator/scenario"
)

func TestTheCohortIsOtherSendersAtTheSameReceiver(t *testing.T) {
	device := tracktest.NewSender(1)
	own, other := tracktest.Record(30, 0, device), func(place int) []csi.Frame { return tracktest.Record(16, 0, tracktest.NewSender(place)) }
	inHall := other(2)
	for i := range inHall {
		inHall[i].Receiver = "hall"
	}
	renamed := append(tracktest.Record(16, -1, device), own[5])
	enrolment := verify.Enrolment{Frames: own, Others: [][]csi.Frame{inHall, renamed, other(3), other(4)}}
	if report := train(t, enrolment, verify.Options{Scorer: tracktest.NewScorer()}).Profiles()[0]; report.Cohort != 2 {
		t.Errorf("the cohort has %d members, want 2", report.Cohort)
	}
}

func TestTheReportIsOfFramesThatTheProfileWasNotTaught(t *testing.T) {
	frames := slices.Concat(tracktest.Record(40, -0.1, tracktest.NewSender(1)), tracktest.Record(10, 0, tracktest.NewSender(2)))
	report := train(t, verify.Enrolment{Frames: frames}, verify.Options{Scorer: tracktest.NewScorer()}).Profiles()[0]
	if !report.ExcludesNeighbours || report.MissRate != 1 || report.TrackMissRate != 0.1 || report.WeakRate != 0 {
		t.Errorf("a device that jumped as its held-out frames began has the report %+v", report)
	}
}

func TestTemplatesThatMatchNeighboursAreDropped(t *testing.T) {
	for reach, kept := range map[float64]bool{0.01: true, 1e9: false} {
		scorer, device := tracktest.NewScorer(), tracktest.NewSender(1)
		scorer.Reach = reach
		model := train(t, verify.Enrolment{Frames: tracktest.Record(30, 0, device)}, verify.Options{Scorer: scorer})
		verdict := judge(verify.NewSession(model, verify.Live), device.Frame(3600))[0]
		if model.Profiles()[0].ExcludesNeighbours != kept || (verdict.Reason == verify.ProfileMatch) != kept {
			t.Errorf("a reach of %g gives the report %+v, and an hour later %+v", reach, model.Profiles()[0], verdict)
		}
	}
}

func TestAWeakChannelIsReportedAndKeepsNoTemplate(t *testing.T) {
	weak := tracktest.NewScorer()
	weak.Weakness = 1
	report := train(t, verify.Enrolment{Frames: tracktest.Record(30, 0, tracktest.NewSender(1))}, verify.Options{Scorer: weak}).Profiles()[0]
	if report.ExcludesNeighbours || report.WeakRate != 1 {
		t.Errorf("the report is %+v", report)
	}
}

func TestABriefModelCannotBeStored(t *testing.T) {
	if _, err := newScript(t).model.MarshalBinary(); err == nil {
		t.Error("it was")
	}
}

func TestOpenGroundIsWeakWithOrWithoutACohort(t *testing.T) {
	for _, others := range []string{"0", "8"} {
		c, err := scenario.Generate("wifi-open", 1, scenario.Settings{"enrolment": "1", "duration": "0.5", "others": others})
		if err != nil {
			t.Fatal(err)
		}
		model := train(t, verify.Enrolment{Frames: c.Enroll, Others: c.Others}, verify.Options{Brief: true})
		wantReason(t, verify.WeakChannel, judge(verify.NewSession(model, verify.Live), byTime(c.Legit, c.Impostor)...)...)
	}
}

// All of an impostor's frames get in where the risk network errs, and it may do so for one receiver's ripple in hundreds.
func TestNoReceiverMakesOpenGroundLookRich(t *testing.T) {
	if testing.Short() {
		t.Skip("trains 300 models")
	}
	for seed := uint64(1001); seed <= 1300; seed++ {
		c, err := scenario.Generate("wifi-open", seed, scenario.Settings{"enrolment": "3", "duration": "0.2"})
		if err != nil {
			t.Fatal(err)
		}
		model := train(t, verify.Enrolment{Frames: c.Enroll}, verify.Options{Brief: true})
		if slices.ContainsFunc(judge(verify.NewSession(model, verify.Live), c.Impostor...), func(v verify.Verdict) bool { return v.Decision() == verify.Accept }) {
			t.Errorf("seed %d admits the impostor", seed)
		}
	}
}
