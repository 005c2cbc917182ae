package pretrain

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/phyauth/phyauth/models/dtrn"
)

func TestEveryDrawnCellIsValidAndNoneIsOneCalledUnseen(t *testing.T) {
	trials := Trials()
	array, carrier := trials[3].Config.Array, trials[4].Config.Layout(1)
	rng := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		config := drawCell(rng)
		if err := config.Check(); err != nil {
			t.Fatal(err)
		}
		layout := config.Layout(1)
		if layout.Rx == array.Antennas() || layout.SpacingHz == carrier.SpacingHz && len(layout.Subcarriers) == len(carrier.Subcarriers) {
			t.Fatalf("training draws %s at %g Hz", layout.Shape(), layout.SpacingHz)
		}
	}
}

func TestOneSeedGivesTheSameBalancedPairs(t *testing.T) {
	var runs [2][]*dtrn.Pair
	for i := range runs {
		var err error
		if runs[i], err = simulatePairs(rand.New(rand.NewPCG(3, 0))); err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(runs[0], runs[1]) {
		t.Error("two runs differ")
	}
	if own := slices.DeleteFunc(runs[0], func(p *dtrn.Pair) bool { return p.Elsewhere }); 2*len(own) != len(runs[1]) {
		t.Errorf("%d of %d pairs are a UE's own", len(own), len(runs[1]))
	}
}

func TestOneEpochTeachesMostOfIt(t *testing.T) {
	if testing.Short() {
		t.Skip("numerically heavy")
	}
	matcher, err := Train(t.Context(), dtrn.Training{Seed: 1, Epochs: 1})
	if err != nil {
		t.Fatal(err)
	}
	trial := Trials()[1]
	outcome, err := Measure(t.Context(), matcher, trial, 8, 1)
	if err != nil || outcome.Missed.Trials != 8*trialFrames || outcome.Admitted.Trials != 8*7*trialFrames ||
		outcome.Missed.Share()+outcome.Admitted.Share() > 0.4 {
		t.Errorf("%+v, %v", outcome, err)
	}
}

func TestMeasureStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Measure(ctx, dtrn.Shipped(), Trials()[0], 2, 1); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
