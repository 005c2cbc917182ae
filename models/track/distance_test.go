package track_test

import (
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/internal/tracktest"
)

func TestDistanceIsAShareOfTheEchoesUnlessTheCohortComesAsNear(t *testing.T) {
	device, elsewhere := tracktest.NewSender(1), tracktest.NewSender(2)
	near := device.Towards(elsewhere, 0.1)
	for name, c := range map[string]struct {
		sender      *tracktest.Sender
		cohort      [][]csi.Frame
		least, most float64
	}{
		"the device":           {device, nil, 0, 0.005},
		"a stranger":           {elsewhere, nil, 0.7, 3},
		"near":                 {near, bystanders(3), 0.01, 0.1},
		"as near to the other": {near, [][]csi.Frame{tracktest.Record(16, 0, device.Towards(elsewhere, 0.2))}, 0.11, 0.3},
	} {
		p := learn(tracktest.NewScorer(), tracktest.Record(40, 0, device), c.cohort...)
		r := resume(t, p, 0)
		seen := r.compare(c.sender)
		if got := r.Distance(seen, 0); got < c.least || got > c.most {
			t.Errorf("%s is at %.3f, want %g to %g", name, got, c.least, c.most)
		}
	}
}

func TestAPlaceIsHeldByNearnessAndByAScoreThatPassesOnAChannelThatCanTell(t *testing.T) {
	device := tracktest.NewSender(1)
	for _, c := range []struct {
		distance, score, risk float64
		want                  bool
	}{{0.1, tracktest.Threshold, -1, true}, {0.001, tracktest.Sure, -1, false}, {0.1, tracktest.Threshold - 0.1, -1, false}, {0.1, tracktest.Sure, 1, false}} {
		scorer := tracktest.NewScorer()
		scorer.Weakness = c.risk
		p := learn(scorer, tracktest.Record(40, 0, device))
		r := resume(t, p, 0)
		scorer.Template = c.score
		seen := r.compare(device.Towards(tracktest.NewSender(2), 0.1))
		if ofProfile, ofTrack := p.Holds(seen, c.distance), r.Holds(seen, 0, c.distance); ofProfile != c.want || ofTrack != c.want {
			t.Errorf("%+v: the profile says %t, and the track %t", c, ofProfile, ofTrack)
		}
	}
}
