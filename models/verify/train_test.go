package verify_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/nn"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/simulator/scenario"
)

func train(tb testing.TB, enrolment verify.Enrolment, options verify.Options) *verify.Model {
	tb.Helper()
	model, err := verify.Train(tb.Context(), enrolment, options)
	if err != nil {
		tb.Fatal(err)
	}
	return model
}

func marshal(t *testing.T, value interface{ MarshalBinary() ([]byte, error) }) []byte {
	t.Helper()
	blob, err := value.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return blob
}

// wantSameAfterStoring compares the verdicts on frames that continue the enrolment and on frames after a silence.
func wantSameAfterStoring(t *testing.T, model *verify.Model, network *verify.Network, c scenario.Case) {
	t.Helper()
	loaded, err := verify.UnmarshalModel(marshal(t, model), network)
	if err != nil {
		t.Fatal(err)
	}
	frames := slices.Concat(byTime(c.Legit[:10], c.Impostor[:10]), later(time.Hour, byTime(c.Legit[10:20], c.Impostor[10:20])...))
	if diff := cmp.Diff(judge(verify.NewSession(model, verify.Live), frames...), judge(verify.NewSession(loaded, verify.Live), frames...)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(model.Profiles(), loaded.Profiles()); diff != "" {
		t.Error(diff)
	}
}

func TestAStoredModelJudgesAsItDid(t *testing.T) {
	for _, c := range []staged{still(t), walking(t), cell(t)} {
		wantSameAfterStoring(t, c.model, nil, c.Case)
	}
}

func TestADamagedModelDoesNotLoad(t *testing.T) {
	blob := marshal(t, still(t).model)
	flipped := slices.Clone(blob)
	flipped[len(flipped)/2] ^= 1
	for _, damaged := range [][]byte{nil, blob[:len(blob)-1], flipped, marshal(t, verify.ShippedNetwork())} {
		if _, err := verify.UnmarshalModel(damaged, nil); !errors.Is(err, nn.ErrInvalidBundle) {
			t.Errorf("loading gave %v", err)
		}
	}
}

func TestTheSameFramesInAnyOrderGiveTheSameModel(t *testing.T) {
	c := still(t)
	reversed := slices.Clone(c.Enroll)
	slices.Reverse(reversed)
	if !bytes.Equal(marshal(t, train(t, verify.Enrolment{Frames: reversed}, verify.Options{})), marshal(t, c.model)) {
		t.Error("the models differ")
	}
}

func TestCalibrationSaysWhatAProfileIsWorth(t *testing.T) {
	if p := still(t).model.Profiles()[0]; !p.ExcludesNeighbours || p.MissRate+p.NeighbourAdmitRate+p.TrackMissRate > 0.01 {
		t.Errorf("at rest: %+v", p)
	}
	if p := walking(t).model.Profiles()[0]; p.ExcludesNeighbours || p.TrackMissRate > 0 {
		t.Errorf("walking: %+v", p)
	}
}

func TestEachReceiverAndLayoutGetsAProfile(t *testing.T) {
	c := stage(t, "wifi-layouts", scenario.Settings{"speed": "0", "enrolment": "1.5", "duration": "0.5"})
	hall := stage(t, "wifi-still", scenario.Settings{"receiver": "1", "enrolment": "1.5", "duration": "0.5"})
	inHall := func(frames []csi.Frame) []csi.Frame {
		frames = slices.Clone(frames)
		for i := range frames {
			frames[i].Receiver = "hall"
		}
		return frames
	}
	model := train(t, verify.Enrolment{Frames: slices.Concat(c.Enroll, inHall(hall.Enroll))}, verify.Options{})
	if len(model.Profiles()) != 4 {
		t.Fatalf("%d profiles, want 4", len(model.Profiles()))
	}
	session := verify.NewSession(model, verify.Live)
	wantReason(t, verify.TrackContinues, judge(session, byTime(c.Legit, inHall(hall.Legit))...)...)
	wantNoneAccepted(t, judge(verify.NewSession(model, verify.Live), hall.Legit...)...)
}

func TestAnchoredFramesTeachANewShape(t *testing.T) {
	c := still(t)
	moved := later(time.Hour, c.Impostor[:60]...)
	model := train(t, verify.Enrolment{Frames: c.Enroll, Anchored: moved}, verify.Options{})
	wantReason(t, verify.ProfileMatch, judge(verify.NewSession(model, verify.Live), later(2*time.Hour, c.Impostor[60:70]...)...)...)
}

func TestThePaperRecipeIsAThresholdAlone(t *testing.T) {
	c := still(t)
	accepted := map[float64]int{}
	for _, percentile := range []float64{80, 95} {
		model := train(t, verify.Enrolment{Frames: c.Enroll}, verify.Options{Recipe: verify.PaperRecipe, Percentile: percentile})
		session := verify.NewSession(model, verify.Live)
		for _, verdict := range judge(session, c.Enroll[:72]...) { // the nine tenths that it trained on
			if verdict.Reason == verify.WithinThreshold {
				accepted[percentile]++
			}
		}
		wantReason(t, verify.OverThreshold, judge(session, c.Impostor[:20]...)...)
		wantRefused(t, session, 1, c.Legit[0].Time)
		wantStanding(t, session, c.Legit[0].Time, verify.Untrained)
		wantSameAfterStoring(t, model, nil, c.Case)
	}
	if want := map[float64]int{80: 58, 95: 69}; !cmp.Equal(accepted, want) {
		t.Errorf("of 72 training frames %v are accepted, want %v", accepted, want)
	}
}

func TestTrainingSaysWhyItCannot(t *testing.T) {
	frames := still(t).Enroll
	silent := slices.Clone(frames)
	for i := range silent {
		silent[i].IQ = make([]complex64, len(silent[i].IQ))
	}
	withNulls := slices.Clone(frames)
	for i := range withNulls {
		withNulls[i] = withNulls[i].Clone()
		copy(withNulls[i].IQ, []complex64{30_000, -9000i})
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, try := range []struct {
		ctx     context.Context
		frames  []csi.Frame
		options verify.Options
		want    error
	}{
		{t.Context(), nil, verify.Options{}, verify.ErrTooFewFrames},
		{t.Context(), frames[:verify.MinFrames-1], verify.Options{}, verify.ErrTooFewFrames},
		{t.Context(), silent, verify.Options{}, verify.ErrTooFewFrames},
		{t.Context(), slices.Repeat(frames[:1], 30), verify.Options{Recipe: verify.PaperRecipe}, verify.ErrCheckFailed},
		{t.Context(), withNulls, verify.Options{}, verify.ErrCheckFailed},
		{t.Context(), frames, verify.Options{Recipe: 7}, verify.ErrInvalidOptions},
		{t.Context(), frames, verify.Options{Percentile: 0.9}, verify.ErrInvalidOptions},
		{cancelled, frames, verify.Options{}, context.Canceled},
	} {
		if _, err := verify.Train(try.ctx, verify.Enrolment{Frames: try.frames}, try.options); !errors.Is(err, try.want) {
			t.Errorf("got %v, want %v", err, try.want)
		}
	}
}
