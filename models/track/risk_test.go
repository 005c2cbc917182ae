package track_test

import (
	"math"
	"testing"

	"github.com/phyauth/phyauth/models/internal/tracktest"
)

func TestARiskyChannelRaisesTheBarAndACrowdedOneSooner(t *testing.T) {
	const moving, weak = 0.01, 0.05
	for _, c := range []struct{ pace, degrees, risk, factor float64 }{
		{0, 3, 0.002, 1}, {0, 3, 0.01, 4}, {0, 3, 0.9, 20}, {moving, 10, 0.002, 1},
		{moving, 3, 0.00004, 1}, {moving, 3, 0.0005, 10}, {moving, 3, 0.01, 20},
	} {
		r, from, to := newRig(t), tracktest.NewSender(1), tracktest.NewSender(2)
		r.scorer.Weakness = math.Log(c.risk / weak)
		var slot int
		for i := range 60 {
			slot = r.hear(1, from.Towards(to, c.pace*float64(i))).Slot
		}
		next := r.against(r.compare(from.Towards(to, c.pace*60)), slot)
		next.Features.Frame.Traits.Degrees = float32(math.Log(c.degrees))
		if got := math.Exp(next.Score - r.Statistic(next)); math.Abs(got-c.factor) > 1e-6 {
			t.Errorf("%+v: it asks for %g times the odds", c, got)
		}
		if r.Corroborated = true; c.risk < 0.0025 && r.Statistic(next) != next.Score {
			t.Errorf("%+v: it asks for more though other receivers follow the sender", c)
		}
	}
}
