package track_test

import (
	"errors"
	"math"
	"testing"

	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/nn"
	"github.com/phyauth/phyauth/models/track"
)

func TestStoredNetworksScoreAsTheyDid(t *testing.T) {
	shipped := track.Shipped()
	file, err := shipped.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := track.UnmarshalNetworks(file)
	if err != nil {
		t.Fatal(err)
	}
	r, device := newRig(t), tracktest.NewSender(1)
	own, seen := r.Track(r.hear(30, device).Slot), r.compare(device)
	if f := &seen.Best().Features; loaded.Score(f) != shipped.Score(f) || loaded.Threshold() != shipped.Threshold() ||
		loaded.Credit() != shipped.Credit() || loaded.Assess(own.Outlook(seen)) != shipped.Assess(own.Outlook(seen)) {
		t.Error("the loaded networks differ")
	}
	if _, err := track.UnmarshalNetworks(file[:len(file)/2]); !errors.Is(err, nn.ErrInvalidBundle) {
		t.Errorf("half a file gave %v", err)
	}
}

func TestFeaturesThatAreNotNumbersAcceptNothing(t *testing.T) {
	r, device, shipped := newRig(t), tracktest.NewSender(1), track.Shipped()
	own, seen := r.Track(r.hear(30, device).Slot), r.compare(device)
	features, outlook := &seen.Best().Features, own.Outlook(seen)
	if shipped.Score(features) < shipped.Threshold() || shipped.Assess(outlook).Weakness > 0 {
		t.Fatalf("a rich, still channel has the score %g and the risk %+v", shipped.Score(features), shipped.Assess(outlook))
	}
	features.Vector()[0], outlook.Vector()[0] = float32(math.NaN()), float32(math.NaN())
	if score, risk := shipped.Score(features), shipped.Assess(outlook); !(score < tracktest.Unlike && risk.Weakness > 0 && risk.Crowding > 0) {
		t.Errorf("the score is %g and the risk %+v", score, risk)
	}
}
