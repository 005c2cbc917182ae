package track_test

import (
	"slices"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/track"
)

const firstBystander = 200

func bystanders(count int) (others [][]csi.Frame) {
	for i := range count {
		others = append(others, tracktest.Record(track.MemberFrames, 0, tracktest.NewSender(firstBystander+i)))
	}
	return others
}

// seenAmong returns the features of a sender's frame, under the first place's profile with the given cohort.
func seenAmong(t *testing.T, sender *tracktest.Sender, others ...[]csi.Frame) track.Features {
	p := learn(tracktest.NewScorer(), tracktest.Record(20, 0, tracktest.NewSender(1)), others...)
	return resume(t, p, 0).compare(sender).Best().Features
}

// nearby is a log distance that only a frame from the same place comes within.
const nearby = -7

func TestTheScorerSeesHowNearTheCohortComes(t *testing.T) {
	device, member := tracktest.NewSender(1), tracktest.NewSender(firstBystander)
	if none := seenAmong(t, device).Frame.Cohort; none.Exists != 0 {
		t.Errorf("no cohort is described as %+v", none)
	}
	if one := seenAmong(t, device, bystanders(1)...).Frame.Cohort; one.Exists != 1 || one.HasSpacing != 0 || one.Spacing != 0 || one.Nearest < nearby {
		t.Errorf("one far member is described as %+v", one)
	}
	three := seenAmong(t, member, bystanders(3)...).Frame.Cohort
	if three.Nearest > nearby || three.SecondNearest < nearby || three.Mean <= three.Nearest || three.HasSpacing != 1 || three.Spacing < nearby {
		t.Errorf("to a member's frame, three are described as %+v", three)
	}
	if alike := seenAmong(t, device, tracktest.Record(9, 0, member), tracktest.Record(9, 0, member)).Frame.Cohort; alike.Spacing > nearby {
		t.Errorf("two members on one channel are described as %+v", alike)
	}
}

func TestAMemberIsKnownAtItsStartAndAtItsEnd(t *testing.T) {
	start, end := tracktest.NewSender(2), tracktest.NewSender(3)
	for _, sender := range []*tracktest.Sender{start, end} {
		if got := seenAmong(t, sender, oneAfterAnother(20, start, end)).Frame.Cohort; got.Nearest > nearby {
			t.Errorf("the member is described as %+v", got)
		}
	}
}

func TestOfTooManyMembersTheNearestAreKept(t *testing.T) {
	device := tracktest.NewSender(1)
	others := append(bystanders(track.MostMembers+8), tracktest.Record(9, 0, device))
	if members := learn(tracktest.NewScorer(), tracktest.Record(20, 0, device), others...).Members(); members != track.MostMembers {
		t.Fatalf("%d members are kept", members)
	}
	if got := seenAmong(t, device, others...).Frame.Cohort; got.Nearest > nearby {
		t.Errorf("the cohort is described as %+v", got)
	}
}

func TestAMemberNeedsASignalOnTheDevicesGrid(t *testing.T) {
	others := bystanders(3)
	for i := range track.MemberFrames {
		clear(others[0][i].IQ)
		others[1][i].SpacingHz /= 4
	}
	if members := learn(tracktest.NewScorer(), tracktest.Record(20, 0, tracktest.NewSender(1)), slices.Concat(others, [][]csi.Frame{nil})...).Members(); members != 1 {
		t.Errorf("%d members are kept, want 1", members)
	}
}

func TestTracksAreAlikeIfNoOtherSenderComesAsNear(t *testing.T) {
	device, goal := tracktest.NewSender(1), tracktest.NewSender(2)
	for name, try := range map[string]struct {
		share  float64
		cohort *tracktest.Sender
		want   bool
	}{
		"very near, alone":             {0.02, nil, true},
		"near, alone":                  {0.1, nil, false},
		"near, and the cohort far":     {0.1, tracktest.NewSender(3), true},
		"near, and the cohort as near": {0.1, device.Towards(tracktest.NewSender(3), 0.05), false},
		"far, and the cohort further":  {0.5, tracktest.NewSender(3), false},
	} {
		var others [][]csi.Frame
		if try.cohort != nil {
			others = append(others, tracktest.Record(20, 0, try.cohort))
		}
		r := newRig(t)
		r.SetProfile(track.Learn(space, r.scorer, tracktest.Record(20, 0, device), nil, tracktest.Epoch, others))
		own := r.hear(5, device).Slot
		if other := r.hearScoring(device.Towards(goal, try.share), nil).Slot; r.Alike(own, other) != try.want {
			t.Errorf("%s: alike is %t", name, !try.want)
		}
	}
}
