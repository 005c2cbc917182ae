package track_test

import (
	"testing"

	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/signature"
	"github.com/phyauth/phyauth/models/track"
)

var space = func() *signature.Space {
	frame := tracktest.NewSender(0).Frame(0)
	return signature.GridOf(&frame).Space()
}()

// A rig shows a tracker one frame after another, at a steady pace.
type rig struct {
	*track.Tracker
	t      *testing.T
	scorer *tracktest.Scorer
	at     float64
}

func newRig(t *testing.T) *rig {
	scorer := tracktest.NewScorer()
	return &rig{Tracker: track.Blank(space, scorer).NewTracker(), t: t, scorer: scorer}
}

// compare sets the sender's next frame against the tracks.
func (r *rig) compare(sender *tracktest.Sender) *track.Observation {
	r.at += tracktest.Interval
	frame := sender.Frame(r.at)
	seen := track.Observe(space, &frame, r.at)
	r.Compare(seen)
	return seen
}

// hear returns the step of the last of so many frames, from the senders in turn.
func (r *rig) hear(count int, senders ...*tracktest.Sender) (step track.Step) {
	for i := range count {
		step = r.Update(r.compare(senders[i%len(senders)]))
	}
	return step
}

// scores are by slot.
type scores map[int]float64

// hearScoring gives one frame the scores, and finds it unlike every other track.
func (r *rig) hearScoring(sender *tracktest.Sender, given scores) track.Step {
	r.t.Helper()
	seen := r.compare(sender)
	for i := range seen.Comparisons {
		seen.Comparisons[i].Score = tracktest.Unlike
	}
	for slot, score := range given {
		r.against(seen, slot).Score = score
	}
	return r.Update(seen)
}

// takeTurns gives the device a track, and then the twin one of its own, and hears both so many times more.
func (r *rig) takeTurns(device, twin *tracktest.Sender, turns int) (own, other int) {
	r.t.Helper()
	own = r.hear(10, device).Slot
	other = r.hearScoring(twin, nil).Slot
	for range turns {
		r.hearScoring(device, scores{own: tracktest.Sure})
		r.hearScoring(twin, scores{other: tracktest.Sure})
	}
	return own, other
}

func (r *rig) against(seen *track.Observation, slot int) *track.Comparison {
	r.t.Helper()
	for i := range seen.Comparisons {
		if seen.Comparisons[i].Slot == slot {
			return &seen.Comparisons[i]
		}
	}
	r.t.Fatalf("the frame was not compared with slot %d", slot)
	return nil
}

// penalty is what the test takes off the score of the sender's next frame, against one track.
func (r *rig) penalty(sender *tracktest.Sender, slot int) float64 {
	r.t.Helper()
	c := r.against(r.compare(sender), slot)
	return c.Score - r.Statistic(c)
}

func (r *rig) live() (count int) {
	for range r.Live(r.at) {
		count++
	}
	return count
}

func (r *rig) want(step track.Step, continuity track.Continuity) {
	r.t.Helper()
	if step.Continuity != continuity {
		r.t.Fatalf("the step is %+v, want continuity %d", step, continuity)
	}
}

// twins differ by a few times their noise, so that each is compared with the other's track and is closer to its own.
func twins() (first, second *tracktest.Sender) {
	first = tracktest.NewSender(1)
	return first, first.Towards(tracktest.NewSender(2), 0.02)
}
