package track_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/track"
)

// wander returns what the scorer sees of a sender whose channel is a mix of so many others, anew in each frame.
func wander(t *testing.T, ways int) track.Features {
	r, rng := newRig(t), rand.New(rand.NewPCG(1, 2))
	r.scorer.Reach = math.Inf(1)
	next := func() *tracktest.Sender {
		sender := tracktest.NewSender(0)
		for way := range ways {
			sender = sender.Towards(tracktest.NewSender(1+way), 0.1*rng.NormFloat64())
		}
		return sender
	}
	for range 100 {
		r.hear(1, next())
	}
	return r.compare(next()).Best().Features
}

func TestASendersPastShowsHowManyWaysItsChannelVaries(t *testing.T) {
	still, narrow, wide := wander(t, 0).Spread, wander(t, 1).Spread, wander(t, 12).Spread
	for i := range still.Mean {
		if still.Mean[i] > narrow.Mean[i]-1 || wide.Deviation[i] > narrow.Deviation[i]-0.5 || wide.Least[i] > narrow.Least[i] {
			t.Errorf("the spreads are %+v at rest, %+v along one way and %+v along twelve", still, narrow, wide)
		}
	}
}

func TestAFrameIsNotSetAgainstARecentPast(t *testing.T) {
	r, device := newRig(t), tracktest.NewSender(1)
	if early := r.Track(r.hear(10, device).Slot).Spread; early.Count > 0 {
		t.Errorf("ten frames gave a spread of %+v", early)
	}
	if later := r.Track(r.hear(10, device).Slot).Spread; later.Count == 0 {
		t.Error("twenty frames gave no spread")
	}
}

func TestASenderIsSetAgainstAPlaceLongAfterItHasLeft(t *testing.T) {
	spreadAfterMovingTo := func(place int) float32 {
		r := newRig(t)
		r.scorer.Reach = math.Inf(1)
		r.hear(30, tracktest.NewSender(1))
		return r.Track(r.hear(50, tracktest.NewSender(place)).Slot).Spread.Mean[0]
	}
	if stayed, moved := spreadAfterMovingTo(1), spreadAfterMovingTo(2); moved < stayed+2 {
		t.Errorf("its spread is %g if it stayed, and %g if it moved", stayed, moved)
	}
}
