package track_test

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/track"
)

func TestEachSenderKeepsATrackAndAnIdentityOfItsOwn(t *testing.T) {
	r, senders := newRig(t), []*tracktest.Sender{tracktest.NewSender(1), tracktest.NewSender(2), tracktest.NewSender(3)}
	var identities []track.Identity
	for _, sender := range senders {
		step := r.hear(1, sender)
		r.want(step, track.Began)
		identities = append(identities, r.Track(step.Slot).Identity())
	}
	for i := range 30 {
		own := i % len(senders)
		step := r.hear(1, senders[own])
		r.want(step, track.Continued)
		for other, identity := range identities {
			if r.Track(step.Slot).Continues(identity) != (other == own) || r.Track(step.Slot).Continues(0) {
				t.Fatalf("sender %d got the identity %d of %v", own, r.Track(step.Slot).Identity(), identities)
			}
		}
	}
}

func TestOnlyAScoreAtTheThresholdContinuesAnIdentity(t *testing.T) {
	for score, want := range map[float64]track.Continuity{
		tracktest.Threshold: track.Continued, tracktest.Threshold - 0.01: track.Doubted, tracktest.Doubtful: track.Doubted, tracktest.Unlike: track.Began,
	} {
		r, device := newRig(t), tracktest.NewSender(1)
		own := r.hear(10, device).Slot
		identity := r.Track(own).Identity()
		step := r.hearScoring(device, scores{own: score})
		r.want(step, want)
		if r.Track(step.Slot).Continues(identity) != (want == track.Continued) || step.Parent != own || (step.Surplus >= 0) != (want == track.Continued) {
			t.Errorf("a score of %g gave %+v and the identity %d", score, step, r.Track(step.Slot).Identity())
		}
		if parent := r.Track(own); want != track.Continued && (parent.Identity() != identity || parent.Frames != 10) {
			t.Errorf("a score of %g changed the track that it did not continue", score)
		}
	}
}

func TestEachFailedTryRaisesTheBarUntilTheTrackIsHeard(t *testing.T) {
	r, device := newRig(t), tracktest.NewSender(1)
	own := r.hear(10, device).Slot
	for tries := range 3 {
		if got, want := r.penalty(device, own), math.Log1p(float64(tries)); math.Abs(got-want) > 1e-9 {
			t.Errorf("%d tries cost %g, want %g", tries, got, want)
		}
		r.hear(1, tracktest.NewSender(10+tries))
	}
	if r.hear(1, device); r.penalty(device, own) != 0 {
		t.Error("the tries outlasted the track's own frame")
	}
}

func TestASenderOnItsOwnTrackMakesNoTries(t *testing.T) {
	r := newRig(t)
	device, twin := twins()
	own := r.hear(10, device).Slot
	other := r.hearScoring(twin, nil).Slot
	r.hearScoring(device, scores{own: tracktest.Sure})
	for range 6 {
		r.hearScoring(twin, scores{own: tracktest.Unlike, other: tracktest.Sure})
	}
	if penalty := r.penalty(device, own); penalty != 0 {
		t.Errorf("the device's next frame loses %g", penalty)
	}
}

func TestASilentTrackEndsIfAnotherHasTakenItsChannel(t *testing.T) {
	for share, want := range map[float64]int{0: 1, 0.06: 2} {
		r, device := newRig(t), tracktest.NewSender(1)
		own := r.hear(20, device).Slot
		r.hearScoring(device.Towards(tracktest.NewSender(2), share), nil)
		for i := range 20 {
			if r.hearScoring(device, scores{own: tracktest.Sure}); i < 8 && r.live() != 2 {
				t.Fatalf("the other track ended after %d frames", i+1)
			}
		}
		if r.live() != want {
			t.Errorf("a track %g of the way to another sender leaves %d, want %d", share, r.live(), want)
		}
	}
}

func TestATrackWithoutHistoryLearnsFromAnyRelatedFrame(t *testing.T) {
	for share, learns := range map[float64]bool{0.3: true, 1: false} {
		r, device := newRig(t), tracktest.NewSender(1)
		r.hear(1, device)
		step := r.hearScoring(device.Towards(tracktest.NewSender(2), share), nil)
		if r.want(step, track.Began); r.Track(step.Slot).Residuals.Count > 0 != learns {
			t.Errorf("a frame %g of the way to another sender: learned is %t", share, !learns)
		}
	}
}

func TestTheOutlookKnowsHowATracksFramesScore(t *testing.T) {
	for score, want := range map[float64]float64{tracktest.Sure: 0, tracktest.Threshold: 0.018} {
		r, device := newRig(t), tracktest.NewSender(1)
		r.scorer.Track = score
		own := r.Track(r.hear(20, device).Slot)
		if got := math.Exp(float64(own.Outlook(r.compare(device)).Overlap)); math.Abs(got-want) > 0.002 {
			t.Errorf("scores of %g give an overlap of %g, want %g", score, got, want)
		}
	}
}

func TestTheFirstFramesAfterAJumpAreOneTry(t *testing.T) {
	for frames, tries := range map[int]float64{1: 0, 4: 0, 6: 2} {
		r, device, goal := newRig(t), tracktest.NewSender(1), tracktest.NewSender(2)
		own := r.hear(10, device).Slot
		r.scorer.Track = tracktest.Doubtful
		for i := range frames {
			r.hear(1, device.Towards(goal, float64(i+1)/50))
		}
		if got, want := r.penalty(device.Towards(goal, float64(frames)/80), own), math.Log1p(tries); math.Abs(got-want) > 1e-9 {
			t.Errorf("%d frames cost %g, want %g", frames, got, want)
		}
	}
}

func TestNoLookingBackOnceTheTrackHasBeenHeardAgain(t *testing.T) {
	r := newRig(t)
	device, twin := twins()
	own := r.hear(10, device).Slot
	other := r.hearScoring(twin, nil).Slot
	looksBack := func() bool { return r.against(r.compare(twin), own).Features.Rival.IsSuccessor > 0 }
	if !looksBack() {
		t.Error("a track that began as the device fell silent is not its successor")
	}
	r.hearScoring(device, scores{own: tracktest.Sure})
	if r.hearScoring(twin, scores{other: tracktest.Sure}); looksBack() {
		t.Error("a track that runs beside the device is its successor")
	}
}

func TestARiskyChannelIsFollowedWithoutAnIdentity(t *testing.T) {
	r, device := newRig(t), tracktest.NewSender(1)
	r.scorer.Weakness = 1
	own := r.hear(1, device).Slot
	for range 10 {
		before, step := r.Track(own).Identity(), r.hear(1, device)
		if r.want(step, track.Followed); step.Slot != own || r.Track(own).Continues(before) || !r.Weak(r.Track(own)) {
			t.Fatalf("%+v left the identity %d after %d, and the risk %+v", step, r.Track(own).Identity(), before, r.Track(own).Risk)
		}
	}
}

func TestAWeakChannelStaysSoUntilItsRiskHasHalvedForLong(t *testing.T) {
	r, device := newRig(t), tracktest.NewSender(1)
	for _, phase := range []struct {
		risk   float64
		frames int
		want   track.Continuity
	}{{-0.3, 60, track.Continued}, {0.3, 60, track.Followed}, {-0.3, 400, track.Followed}, {-1, 40, track.Followed}, {-1, 60, track.Continued}} {
		r.scorer.Weakness = phase.risk
		r.want(r.hear(phase.frames, device), phase.want)
	}
}

func TestOneFrameDoesNotDecideTheRisk(t *testing.T) {
	for usual, want := range map[float64]track.Continuity{-1: track.Continued, 1: track.Followed} {
		r, device := newRig(t), tracktest.NewSender(1)
		r.scorer.Weakness = usual
		r.hear(30, device)
		r.scorer.Weakness = -2 * usual
		r.want(r.hear(1, device), want)
	}
}

func TestTheClosestTrackThatPassesTakesTheFrameAndMergesTheOther(t *testing.T) {
	r := newRig(t)
	device, twin := twins()
	older := r.hear(10, device).Slot
	newer := r.hearScoring(twin, nil).Slot
	first, second := r.Track(older).Identity(), r.Track(newer).Identity()
	step := r.hearScoring(twin, scores{older: tracktest.Sure + 1, newer: tracktest.Sure})
	merged := r.Track(step.Slot)
	if step.Slot != newer || step.Merged != 1<<older || r.live() != 1 {
		t.Fatalf("%+v left %d tracks", step, r.live())
	}
	if merged.Identity() != first || !merged.Continues(second) || merged.Frames != 12 || merged.Began != 1 {
		t.Errorf("the merged track has the identity %d and %d frames since frame %d", merged.Identity(), merged.Frames, merged.Began)
	}
}

func TestABreakEndsMergedIdentitiesToo(t *testing.T) {
	r, device := newRig(t), tracktest.NewSender(1)
	own := r.hear(10, device).Slot
	forked := r.Track(r.hearScoring(device, scores{own: tracktest.Doubtful}).Slot).Identity()
	own = r.hear(1, device).Slot
	if !r.Track(own).Continues(forked) {
		t.Fatal("the doubtful frame was not shown to be the device's")
	}
	if r.Track(r.hearScoring(device, scores{own: tracktest.Doubtful}).Slot).Continues(forked) {
		t.Error("an identity reached across the break")
	}
}

func TestALongTrackDoesNotInheritAnIdentityByOneLuckyFrame(t *testing.T) {
	for score, merges := range map[float64]bool{tracktest.Threshold + 2: false, tracktest.Threshold + 5: true} {
		r := newRig(t)
		device, twin := twins()
		own := r.hear(10, device).Slot
		identity, other := r.Track(own).Identity(), r.hearScoring(twin, nil).Slot
		for range 50 {
			r.hearScoring(twin, scores{other: tracktest.Sure})
		}
		step := r.hearScoring(twin, scores{own: score, other: tracktest.Sure})
		if r.Track(step.Slot).Continues(identity) != merges || (step.Merged != 0) != merges || r.live() != 1 {
			t.Errorf("a score of %g after 51 frames gave %+v and left %d tracks", score, step, r.live())
		}
	}
}

func TestSendersThatTakeTurnsAreNotMergedWhenTheirChannelsCross(t *testing.T) {
	for name, try := range map[string]struct {
		turns, alone int
		merges       bool
	}{
		"in turn until now":             {turns: 5},
		"the other has fallen silent":   {turns: 5, alone: 6, merges: true},
		"the other was a stray or two":  {turns: 1, merges: true},
		"one only came after the other": {alone: 2, merges: true},
	} {
		r := newRig(t)
		device, twin := twins()
		own, other := r.takeTurns(device, twin, try.turns)
		for range try.alone {
			r.hearScoring(twin, scores{other: tracktest.Sure})
		}
		if step := r.hearScoring(twin, scores{own: tracktest.Sure, other: tracktest.Sure}); (step.Merged != 0) != try.merges || (r.live() == 1) != try.merges {
			t.Errorf("%s: %+v left %d tracks", name, step, r.live())
		}
	}
}

func TestAForkCarriesOnTheTrendsOnlyIfItsFrameIsNear(t *testing.T) {
	device := tracktest.NewSender(1)
	for name, try := range map[string]struct {
		sender *tracktest.Sender
		score  float64
		steps  int64
	}{
		"in doubt":          {tracktest.NewSender(2), tracktest.Doubtful, 10},
		"unlike, but usual": {device, tracktest.Unlike, 10},
		"a jump":            {tracktest.NewSender(2), tracktest.Unlike, 0},
	} {
		r := newRig(t)
		own := r.hear(10, device).Slot
		fork := r.Track(r.hearScoring(try.sender, scores{own: try.score}).Slot)
		if fork.Steps != try.steps || fork.Frames != 1 || fork.Residuals.Count == 0 || fork.SpanOfThree() < track.Lifetime {
			t.Errorf("%s: %d steps, %d frames in %g s and %g residuals", name, fork.Steps, fork.Frames, fork.SpanOfThree(), fork.Residuals.Count)
		}
	}
}

func TestOneJumpAfterAnotherBecomesTheUsualStep(t *testing.T) {
	r, device, goal := newRig(t), tracktest.NewSender(1), tracktest.NewSender(2)
	usual := r.Track(r.hear(20, device).Slot).LevelResidual()
	first := r.Track(r.hearScoring(device.Towards(goal, 0.3), nil).Slot).LevelResidual()
	second := r.Track(r.hearScoring(device.Towards(goal, 0.6), nil).Slot).LevelResidual()
	if first != usual || second < 1.5*usual {
		t.Errorf("the usual residual went from %g to %g and %g", usual, first, second)
	}
}

func TestARunOfDoubtfulFramesKeepsItsLastTwo(t *testing.T) {
	r, device, goal := newRig(t), tracktest.NewSender(1), tracktest.NewSender(2)
	r.hear(10, device)
	r.scorer.Track = tracktest.Doubtful
	for i := range 12 {
		r.want(r.hear(1, device.Towards(goal, float64(i+1)/50)), track.Doubted)
	}
	if r.live() != 3 {
		t.Errorf("%d tracks are live, want the device's and two more", r.live())
	}
}

func TestAMovingChannelHasRangeAndLittlePatience(t *testing.T) {
	after := func(speed float64) (last *track.Track) {
		r, device, goal := newRig(t), tracktest.NewSender(1), tracktest.NewSender(2)
		r.scorer.Reach = math.Inf(1)
		for i := range 50 {
			last = r.Track(r.hear(1, device.Towards(goal, math.Sin(speed*float64(i)))).Slot)
		}
		return last
	}
	if still, moving := after(0), after(0.5); moving.Range <= 10*still.Range || still.Patience() < 2*moving.Patience() || moving.Patience() < tracktest.Interval {
		t.Errorf("the ranges are %g at rest and %g on the move, and the patience %g s and %g s", still.Range, moving.Range, still.Patience(), moving.Patience())
	}
}

func TestAFrameOutOfOrderTeachesNothing(t *testing.T) {
	r, device := newRig(t), tracktest.NewSender(1)
	own := r.Track(r.hear(10, device).Slot)
	residuals, newest := own.Residuals, own.Last()
	r.at -= 2.5 * tracktest.Interval
	if r.want(r.hear(1, device), track.Continued); own.Residuals != residuals || own.Last() != newest {
		t.Errorf("the track has %g residuals up to %g s, and had %g up to %g s", own.Residuals.Count, own.Last(), residuals.Count, newest)
	}
}

func TestACloneGoesItsOwnWay(t *testing.T) {
	r, device := newRig(t), tracktest.NewSender(1)
	r.hear(10, device)
	frame := device.Frame(1)
	features := func(tracker *track.Tracker) track.Features {
		seen := track.Observe(space, &frame, 1)
		tracker.Compare(seen)
		return seen.Best().Features
	}
	clone, before := r.Clone(), features(r.Tracker)
	if r.hear(10, device); features(clone) != before || features(r.Tracker) == before {
		t.Error("the clone changed with the tracker")
	}
}

// Whatever the scores, an identity names one live track, and a frame that is not shown to continue one has a new one.
func TestNoIdentityIsEverSharedOrUsedAgain(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		r, latest := newRig(t), track.Identity(0)
		device, twin := twins()
		for range 60 {
			r.scorer.Weakness = rapid.SampledFrom([]float64{-1, -1, 5}).Draw(rt, "risk")
			seen := r.compare(rapid.SampledFrom([]*tracktest.Sender{device, twin, tracktest.NewSender(int(latest) + 10)}).Draw(rt, "sender"))
			for i := range seen.Comparisons {
				seen.Comparisons[i].Score = rapid.SampledFrom([]float64{tracktest.Unlike, tracktest.Doubtful, tracktest.Threshold + 1, tracktest.Sure}).Draw(rt, "score")
			}
			step := r.Update(seen)
			if identity := r.Track(step.Slot).Identity(); (identity > latest) == (step.Continuity == track.Continued) {
				rt.Fatalf("%+v has the identity %d, after %d", step, identity, latest)
			}
			latest = max(latest, r.Track(step.Slot).Identity())
			for identity := range latest {
				holders := 0
				for _, live := range r.Live(r.at) {
					if live.Continues(identity + 1) {
						holders++
					}
				}
				if holders > 1 {
					rt.Fatalf("%d tracks have the identity %d", holders, identity+1)
				}
			}
		}
	})
}

func TestAChainOfDoubtfulStraysDoesNotDisplaceASilentSender(t *testing.T) {
	r, device := newRig(t), tracktest.NewSender(1)
	r.hear(20, device)
	r.scorer.Override = func(*track.Features, float64) float64 { return tracktest.Unlike }
	for place := range 500 {
		r.hear(1, tracktest.NewSender(2+place))
	}
	r.scorer.Override = nil
	r.want(r.hear(1, device), track.Continued)
}
