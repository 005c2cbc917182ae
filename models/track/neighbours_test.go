package track_test

import (
	"testing"

	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/track"
)

func TestAnIdentityEndsWhereASenderBesideItCouldHaveSentTheFrame(t *testing.T) {
	const own, narrow, wide = tracktest.Threshold + 1, 5, 5.5
	for name, try := range map[string]struct {
		turns, alone int
		lead         float64
		want         track.Continuity
	}{
		"he fails the test, but not by far": {turns: 5, lead: narrow, want: track.Followed},
		"he passes too":                     {turns: 5, lead: -3, want: track.Followed},
		"he is far behind":                  {turns: 5, lead: wide, want: track.Continued},
		"he has fallen silent":              {turns: 5, alone: 8, lead: narrow, want: track.Continued},
		"he was a stray or two":             {turns: 1, lead: narrow, want: track.Continued},
	} {
		r := newRig(t)
		device, twin := twins()
		slot, other := r.takeTurns(device, twin, try.turns)
		for range try.alone {
			r.hearScoring(device, scores{slot: tracktest.Sure})
		}
		identity := r.Track(slot).Identity()
		step := r.hearScoring(device, scores{slot: own, other: own - try.lead})
		if step.Slot != slot || step.Continuity != try.want || r.Track(slot).Continues(identity) != (try.want == track.Continued) {
			t.Errorf("%s: %+v", name, step)
		}
	}
}

func TestAYoungPieceOfAnotherSendersTrackIsANeighbourToo(t *testing.T) {
	r := newRig(t)
	device, twin := twins()
	slot := r.hear(10, device).Slot
	other := r.hearScoring(twin, nil).Slot
	r.hearScoring(twin, scores{other: tracktest.Sure})
	piece := r.hearScoring(twin, scores{other: tracktest.Doubtful}).Slot
	r.want(r.hearScoring(device, scores{slot: tracktest.Threshold + 2, piece: tracktest.Threshold - 1}), track.Followed)
}

func TestATrackThatMostlyBreaksKeepsNoIdentityUntilItHoldsAgain(t *testing.T) {
	r, device := newRig(t), tracktest.NewSender(1)
	slot := r.hear(30, device).Slot
	fail := func(frames int) {
		for range frames {
			slot = r.hearScoring(device, nil).Slot
		}
	}
	pass := func() track.Step { return r.hearScoring(device, scores{slot: tracktest.Sure}) }
	fail(2)
	r.want(pass(), track.Continued)
	fail(40)
	r.want(pass(), track.Followed)
	for range 7 {
		pass()
	}
	r.want(pass(), track.Continued)
}
