package eval_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/phyauth/phyauth/models/eval"
	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/verify"
)

func TestABridgeStatesTheRecordingsSilencesApartAndMayAskForThePlace(t *testing.T) {
	scorer, here, there := tracktest.NewScorer(), tracktest.NewSender(1), tracktest.NewSender(2)
	// The device jumps, and the recording has no frame for 2 s while its proof is due.
	c := eval.Case{
		Enroll:   tracktest.Record(50, 0, here),
		Legit:    slices.Concat(tracktest.Record(100, 1, here), tracktest.Record(3, 1.03, there), tracktest.Record(100, 4.02, there)),
		Impostor: tracktest.Record(10, 1, tracktest.NewSender(3)),
	}
	detector, err := eval.Verifier(t.Context(), c, verify.Options{Scorer: scorer}, false)
	if err != nil {
		t.Fatal(err)
	}
	for samePlace, want := range map[bool]eval.Bridged{
		false: {Seconds: 4.01, Good: 2.01, Unanswered: 1.8, Contested: 0.2, Proofs: 1},
		true:  {Seconds: 4.01, Good: 1.02, Unanswered: 1.8, Contested: 1.19, Proofs: 1, Refused: 1},
	} {
		result, err := eval.Plan{AnchorDelay: 200 * time.Millisecond, SamePlace: samePlace}.Run(t.Context(), detector, c, eval.StepUp)
		if diff := cmp.Diff(want, result.Bridged, cmpopts.EquateApprox(0, 0.015)); diff != "" || err != nil {
			t.Error(diff, err)
		}
	}
}

func TestABridgeCostsAJumpOneProofsTime(t *testing.T) {
	scorer, here, there := tracktest.NewScorer(), tracktest.NewSender(1), tracktest.NewSender(2)
	scorer.Template = tracktest.Unlike
	// The device comes back after a minute, and jumps 2 s later.
	c := eval.Case{
		Enroll:   tracktest.Record(50, 0, here),
		Legit:    append(tracktest.Record(200, 62, here), tracktest.Record(200, 64, there)...),
		Impostor: tracktest.Record(10, 62, tracktest.NewSender(3)),
	}
	detector, err := eval.Verifier(t.Context(), c, verify.Options{Scorer: scorer}, false)
	if err != nil {
		t.Fatal(err)
	}
	result, err := eval.Plan{AnchorDelay: 200 * time.Millisecond}.Run(t.Context(), detector, c, eval.StepUp)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(eval.Bridged{Seconds: 3.79, Good: 3.59, Contested: 0.2, Proofs: 1}, result.Bridged, cmpopts.EquateApprox(0, 0.015)); diff != "" {
		t.Error(diff)
	}
	if rates := result.Summary().Rates; !cmp.Equal([]float64{0.947, 15.8}, []float64{rates.Standing, rates.BridgeProofsPerMinute}, cmpopts.EquateApprox(0.01, 0)) {
		t.Errorf("%+v", rates)
	}
}
