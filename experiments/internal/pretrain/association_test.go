package pretrain

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/eval"
	"github.com/phyauth/phyauth/models/track"
)

// simulatedSurvey has four places of one room.
func simulatedSurvey() (survey eval.Survey) {
	for seed := uint64(0); ; seed++ {
		w := roomWorld(rand.New(rand.NewPCG(seed, 0)))
		if frame := w.device(0); !frame.HasPhase() || frame.Values() > 200 {
			continue
		}
		for _, name := range []string{"door", "desk", "shelf", "window"} {
			survey = append(survey, eval.Place{Name: name, Takes: [][]csi.Frame{w.frames(w.stranger(), 0, len(w.times))}})
		}
		return survey
	}
}

func trainSmall(t *testing.T, worlds int) (weights []byte, rounds []Round) {
	t.Helper()
	networks, err := Association{Surveys: []eval.Survey{simulatedSurvey()}, Worlds: worlds, Seed: 1, Progress: func(r Round) { rounds = append(rounds, r) }}.Train(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if weights, err = networks.MarshalBinary(); err != nil {
		t.Fatal(err)
	}
	return weights, rounds
}

func TestTrainingBeatsTheUntrainedScorer(t *testing.T) {
	if testing.Short() {
		t.Skip("plays hundreds of worlds")
	}
	weights, rounds := trainSmall(t, 800)
	if _, err := track.UnmarshalNetworks(weights); err != nil {
		t.Fatal(err)
	}
	// The very last round has many flat worlds, where every frame should break its track.
	if first, last := rounds[0], rounds[len(rounds)-2]; last.Takeovers > first.Takeovers/2 || last.Breaks > 0.5 {
		t.Errorf("from %v\nto %v", first, last)
	}
}

func TestOneSeedGivesTheSameTracker(t *testing.T) {
	first, _ := trainSmall(t, 1)
	if second, _ := trainSmall(t, 1); !bytes.Equal(first, second) {
		t.Error("two runs differ")
	}
}

func TestTrackerTrainingStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (Association{Worlds: 1000}).Train(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestASurveyThatCannotTeachIsRefusedByName(t *testing.T) {
	for want, spoil := range map[string]func(take []csi.Frame) []csi.Frame{
		"complex frames of one layout": func(take []csi.Frame) []csi.Frame { return append(take, withoutPhase(take[0])) },
		"a take of 3 frames":           func(take []csi.Frame) []csi.Frame { return take[:3] },
	} {
		survey := simulatedSurvey()
		survey[1].Takes[0] = spoil(survey[1].Takes[0])
		_, err := Association{Surveys: []eval.Survey{survey}, Worlds: 1}.Train(t.Context())
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "desk") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestTheFittedThresholdIsTheLowestThatKeepsTheRate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		all, share := make(tries, 500), rapid.Float64Range(0.001, 0.3).Draw(t, "share")
		for i := range all {
			all[i] = try{math.Round(100*(5+rng.NormFloat64())) / 100, rng.ExpFloat64()}
		}
		if threshold := all.threshold(share); all.passing(threshold) > share || all.passing(threshold-0.005) <= share {
			t.Errorf("%g pass at %g, and %g just under it", all.passing(threshold), threshold, all.passing(threshold-0.005))
		}
	})
}
