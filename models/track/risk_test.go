package track_test

import (
	"math"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/signature"
	"github.com/phyauth/phyauth/models/track"
)

func TestTheBarFollowsTheRiskButNotCrowdingIfOtherReceiversFollow(t *testing.T) {
	for _, c := range []struct{ weakness, crowding, alone, corroborated float64 }{
		{0.2, 0.5, 4, 4}, {18, 0.5, 20, 20}, {0.04, 10, 10, 1}, {0.2, 2, 4, 4}, {0.2, 300, 20, 4},
		{0.04, 0.5, 0.8, 0.8}, {0.001, 0.5, 0.5, 0.5}, {0.001, 0.001, 1 / math.E, 1 / math.E},
	} {
		r, device := newRig(t), tracktest.NewSender(1)
		r.scorer.Risk = track.Risk{Weakness: math.Log(c.weakness), Crowding: math.Log(c.crowding)}
		slot := r.hear(60, device).Slot
		next := r.against(r.compare(device), slot)
		for corroborated, want := range map[bool]float64{false: c.alone, true: c.corroborated} {
			r.Corroborated = corroborated
			if got := math.Exp(next.Score - r.Statistic(next)); math.Abs(got-want) > 1e-6 {
				t.Errorf("%+v: it asks for %g times the odds, want %g", c, got, want)
			}
		}
	}
}

func TestAnArrayGetsNoCredit(t *testing.T) {
	scorer, device := tracktest.NewScorer(), tracktest.NewSender(1)
	scorer.Risk = track.Risk{Weakness: -10, Crowding: -10}
	sounding := func(at float64) *csi.Frame {
		frame := device.Frame(at)
		frame.Radio = csi.NR
		return &frame
	}
	array := signature.GridOf(sounding(0)).Space()
	tracker := track.Blank(array, scorer).NewTracker()
	for i := range 10 {
		at := float64(i) * tracktest.Interval
		seen := track.Observe(array, sounding(at), at)
		if tracker.Compare(seen); i > 1 && tracker.Statistic(seen.Best()) != seen.Best().Score {
			t.Fatalf("a score of %g counts as %g", seen.Best().Score, tracker.Statistic(seen.Best()))
		}
		tracker.Update(seen)
	}
}
