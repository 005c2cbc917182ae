package track_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/nn"
	"github.com/phyauth/phyauth/models/track"
)

func learn(scorer track.Scorer, frames []csi.Frame, others ...[]csi.Frame) *track.Profile {
	return track.Learn(space, scorer, frames, nil, tracktest.Epoch, others)
}

// oneAfterAnother records so many frames of each sender, ending at time zero.
func oneAfterAnother(count int, senders ...*tracktest.Sender) (frames []csi.Frame) {
	for i, sender := range senders {
		frames = append(frames, tracktest.Record(count, -float64((len(senders)-1-i)*count)*tracktest.Interval, sender)...)
	}
	return frames
}

func resume(t *testing.T, p *track.Profile, end float64) *rig {
	return &rig{Tracker: p.Resume(end), t: t, at: end}
}

func knows(p *track.Profile, sender *tracktest.Sender) bool {
	return p.Matches(tracktest.Record(5, 100, sender)) == 1
}

func TestAProfileKnowsTheChannelsThatWereHeld(t *testing.T) {
	first, second, stray := tracktest.NewSender(1), tracktest.NewSender(2), tracktest.NewSender(3)
	frames := oneAfterAnother(50, first, second)
	frames[20] = stray.Frame(-0.79)
	p := learn(tracktest.NewScorer(), frames)
	if p.Templates() != 2 || !knows(p, first) || !knows(p, second) || knows(p, stray) {
		t.Errorf("%d templates know the senders: %t, %t, and the stray: %t", p.Templates(), knows(p, first), knows(p, second), knows(p, stray))
	}
}

func TestATemplateAveragesOutTheNoise(t *testing.T) {
	device := tracktest.NewSender(1)
	frames := tracktest.Record(50, 0, device)
	mismatch := func(p *track.Profile) (sum float64) {
		for _, frame := range tracktest.Record(50, 1, device) {
			seen := track.Observe(space, &frame, 0)
			p.Match(seen, track.Step{})
			sum += seen.Template.Mismatch
		}
		return sum
	}
	if young, settled := mismatch(learn(tracktest.NewScorer(), frames[:3])), mismatch(learn(tracktest.NewScorer(), frames)); settled > 0.9*young {
		t.Errorf("frames differ by %g from a template of 50, and by %g from one of 3", settled, young)
	}
}

func TestASettledTemplateDoesNotFollowADrift(t *testing.T) {
	start, goal := tracktest.NewSender(1), tracktest.NewSender(2)
	frames := make([]csi.Frame, 1500)
	for i := range frames {
		frames[i] = start.Towards(goal, 0.2*float64(i)/float64(len(frames))).Frame(float64(i-len(frames)) * tracktest.Interval)
	}
	scorer := tracktest.NewScorer()
	scorer.Reach = 0.005
	if p := learn(scorer, frames); !knows(p, start) || !knows(p, start.Towards(goal, 0.2)) {
		t.Errorf("%d templates know where it started: %t", p.Templates(), knows(p, start))
	}
}

func TestTheLeastHeldTemplateMakesRoom(t *testing.T) {
	home, visited := tracktest.NewSender(1), make([]*tracktest.Sender, 60)
	for i := range visited {
		visited[i] = tracktest.NewSender(10 + i)
	}
	p := learn(tracktest.NewScorer(), slices.Concat(tracktest.Record(50, -3, home), oneAfterAnother(5, visited...)))
	if p.Templates() != 48 || !knows(p, home) || !knows(p, visited[59]) {
		t.Errorf("%d templates know the place held longest: %t, and the last: %t", p.Templates(), knows(p, home), knows(p, visited[59]))
	}
}

func TestATemplateOfARiskyChannelMatchesNothing(t *testing.T) {
	scorer, device := tracktest.NewScorer(), tracktest.NewSender(1)
	scorer.Weakness = 1
	if p := learn(scorer, tracktest.Record(50, 0, device)); p.Templates() == 0 || knows(p, device) {
		t.Errorf("%d templates know the device: %t", p.Templates(), knows(p, device))
	}
}

func TestATemplateOfANearlyWeakChannelAsksForMore(t *testing.T) {
	for risk, want := range map[float64]bool{-5: true, -0.1: false} {
		scorer, device := tracktest.NewScorer(), tracktest.NewSender(1)
		scorer.Weakness, scorer.Template = risk, tracktest.Threshold+1
		if got := knows(learn(scorer, tracktest.Record(20, 0, device)), device); got != want {
			t.Errorf("at a risk of %g the profile knows the device: %t", risk, got)
		}
	}
}

func TestATemplateIsScoredWithItsShareAndTheFramesOwnTrack(t *testing.T) {
	device := tracktest.NewSender(1)
	p := learn(tracktest.NewScorer(), tracktest.Record(400, 0, device, tracktest.NewSender(2), tracktest.NewSender(3), tracktest.NewSender(4)))
	r := &rig{Tracker: p.NewTracker(), t: t}
	r.hear(1, tracktest.NewSender(5))
	for _, hasTrack := range []bool{false, true} {
		seen := r.compare(device)
		surplus, _ := p.Match(seen, r.Update(seen))
		f := seen.Template.Features
		if share := math.Exp(float64(f.Track.Share)); surplus != tracktest.Sure-tracktest.Threshold || math.Abs(share-0.25) > 0.02 || (f.Rival.Exists > 0) != hasTrack {
			t.Errorf("the surplus is %g, the share %g and the rival %+v", surplus, share, f.Rival)
		}
	}
}

func TestPruningKeepsTheTemplatesThatKnowAFrame(t *testing.T) {
	kept, dropped := tracktest.NewSender(1), tracktest.NewSender(2)
	whole := learn(tracktest.NewScorer(), oneAfterAnother(50, dropped, kept))
	pruned := whole.Pruned(tracktest.Record(9, 0, kept, tracktest.NewSender(3), dropped.Towards(tracktest.NewSender(3), 0.4)))
	if pruned.Templates() != 1 || !knows(pruned, kept) || !knows(whole, dropped) {
		t.Errorf("%d of %d templates are left", pruned.Templates(), whole.Templates())
	}
}

func TestLaterFramesAddTemplatesAndNoTrack(t *testing.T) {
	device, moved, stray := tracktest.NewSender(1), tracktest.NewSender(2), tracktest.NewSender(3)
	later := append(tracktest.Record(20, 5, moved), stray.Frame(6))
	p := track.Learn(space, tracktest.NewScorer(), tracktest.Record(50, 0, device), later, tracktest.Epoch, nil)
	r := resume(t, p, 0)
	if r.want(r.hear(1, moved), track.Began); !knows(p, moved) || knows(p, stray) {
		t.Errorf("the profile knows the later sender: %t, and the stray: %t", knows(p, moved), knows(p, stray))
	}
}

func TestModesAreTheTracksThatRunSideBySide(t *testing.T) {
	a, b, c := tracktest.NewSender(1), tracktest.NewSender(2), tracktest.NewSender(3)
	withStrays := tracktest.Record(300, 0, a)
	for i := 20; i < len(withStrays); i += 50 {
		stray := tracktest.NewSender(i)
		withStrays[i].IQ, withStrays[i+2].IQ = stray.Frame(0).IQ, stray.Frame(0).IQ
	}
	for name, try := range map[string]struct {
		frames    []csi.Frame
		modes     int
		switching float64
	}{
		"one channel":       {tracktest.Record(300, 0, a), 1, 0},
		"three in turn":     {tracktest.Record(300, 0, a, b, c), 3, 1},
		"runs of two":       {tracktest.Record(300, 0, a, a, b, b), 2, 0.5},
		"one after another": {oneAfterAnother(20, a, b, c), 1, 0},
		"strays in pairs":   {withStrays, 1, 0.06},
		"two for a moment":  {slices.Concat(tracktest.Record(8, -10, a, b), tracktest.Record(1000, 0, a)), 1, 0},
	} {
		if p := learn(tracktest.NewScorer(), try.frames); p.Modes() != try.modes || math.Abs(p.Switching(0)-try.switching) > 0.02 {
			t.Errorf("%s: %d modes and switching of %.2f, want %d and %.2f", name, p.Modes(), p.Switching(0), try.modes, try.switching)
		}
	}
}

// lenient lets tracks go on whose frames hardly fit.
type lenient struct{ *tracktest.Scorer }

func (lenient) Threshold() float64 { return 0 }

func TestTracksThatHardlyHoldTheirFramesAreNoModes(t *testing.T) {
	frames := tracktest.Record(300, 0, tracktest.NewSender(1), tracktest.NewSender(2))
	for score, want := range map[float64]int{tracktest.Sure: 2, 1.5: 1} {
		scorer := lenient{tracktest.NewScorer()}
		scorer.Track = score
		if p := track.Learn(space, scorer, frames, nil, tracktest.Epoch, nil); p.Modes() != want || p.Switching(0) < 0.9 {
			t.Errorf("scores of %g give %d modes and switching of %.2f, want %d modes", score, p.Modes(), p.Switching(0), want)
		}
	}
}

func TestWithAllModesKnownOnlyNovelTracksCountAsSwitching(t *testing.T) {
	a, b := tracktest.NewSender(1), tracktest.NewSender(2)
	steady := learn(tracktest.NewScorer(), tracktest.Record(300, 0, a, b))
	restless := learn(tracktest.NewScorer(), slices.Concat(tracktest.Record(200, -1, a, b), tracktest.Record(100, 0, a, tracktest.NewSender(3))))
	if steady.Switching(1) < 0.9 || steady.Switching(2) != 0 || math.Abs(restless.Switching(restless.Modes())-0.25) > 0.02 {
		t.Errorf("the rates are %g with a mode unknown, %g with none, and %g with a late one", steady.Switching(1), steady.Switching(2), restless.Switching(restless.Modes()))
	}
}

func TestTwoTracksOnNearlyOneChannelAreOneMode(t *testing.T) {
	scorer, device := tracktest.NewScorer(), tracktest.NewSender(1)
	// After a first break, each frame continues the track that did not have the last.
	scorer.Override = func(f *track.Features, score float64) float64 {
		if f.Rival.HeardSince > 0 || f.Rival.Exists == 0 && f.Track.Youth > 0.2 {
			return score
		}
		return tracktest.Unlike
	}
	if p := learn(scorer, tracktest.Record(200, 0, device)); p.Switching(0) < 0.9 || p.Modes() != 1 {
		t.Errorf("switching of %.2f gave %d modes", p.Switching(0), p.Modes())
	}
}

func TestOnlyTheTracksOnTheAirAtTheEndAreResumed(t *testing.T) {
	a, b, other := tracktest.NewSender(1), tracktest.NewSender(2), tracktest.NewSender(3)
	for name, try := range map[string]struct {
		frames []csi.Frame
		other  track.Continuity
	}{
		"in turn to the end":  {tracktest.Record(60, 0, other, a), track.Continued},
		"left for another":    {slices.Concat(tracktest.Record(30, -0.1, other), tracktest.Record(10, 0, a)), track.Began},
		"in turn, long since": {slices.Concat(tracktest.Record(60, -2, other, a), tracktest.Record(200, 0, a)), track.Began},
		"an odd last frame":   {append(tracktest.Record(30, -tracktest.Interval, a), other.Frame(0)), track.Continued},
		"two strays":          {tracktest.Record(12, 0, a, b, a, b, other, a), track.Began},
	} {
		t.Run(name, func(t *testing.T) {
			const end = 1000
			p := learn(tracktest.NewScorer(), try.frames)
			for range 2 { // one tracker changes nothing for the next
				r := resume(t, p, end)
				r.want(r.hear(1, a), track.Continued)
				r.want(r.hear(1, other), try.other)
			}
		})
	}
}

func TestAResumedTrackerHasNoTriesAndUsesNoIdentityAgain(t *testing.T) {
	a, b := tracktest.NewSender(1), tracktest.NewSender(2)
	frames := tracktest.Record(60, 0, b, a)
	frames[58] = tracktest.NewSender(3).Frame(-tracktest.Interval)
	r := resume(t, learn(tracktest.NewScorer(), frames), 0)
	if penalty := r.penalty(b, 0); penalty != 0 {
		t.Errorf("a stray in the enrolment still costs %g", penalty)
	}
	if identity := r.Track(r.hear(1, tracktest.NewSender(4)).Slot).Identity(); r.Track(0).Continues(identity) || r.Track(1).Continues(identity) {
		t.Errorf("a stranger has the device's identity %d", identity)
	}
}

func TestANewTrackExpectsWhatTheEnrolmentShowed(t *testing.T) {
	p := learn(tracktest.NewScorer(), tracktest.Record(50, 0, tracktest.NewSender(1)))
	r := &rig{Tracker: p.NewTracker(), t: t}
	if first := r.Track(r.hear(1, tracktest.NewSender(2)).Slot); math.Abs(first.Interval-tracktest.Interval) > 1e-6 || first.Residuals.Count == 0 {
		t.Errorf("it expects a frame every %g s, and has %g residuals", first.Interval, first.Residuals.Count)
	}
}

func TestLossesTellAWeakChannelFromALostTrack(t *testing.T) {
	scorer, device := tracktest.NewScorer(), tracktest.NewSender(1)
	p, frames := learn(scorer, tracktest.Record(50, 0, device)), tracktest.Record(10, 0.1, device)
	frames[3] = tracktest.NewSender(2).Frame(0.04)
	clear(frames[6].IQ)
	if lost, weak := p.Losses(frames, tracktest.Epoch); lost != 0.2 || weak != 0.1 {
		t.Errorf("with a stray and a silent frame in ten, %g are lost and %g weak", lost, weak)
	}
	scorer.Weakness = 100
	if lost, weak := p.Losses(frames, tracktest.Epoch); lost != 1 || weak != 1 {
		t.Errorf("on a risky channel %g are lost and %g weak", lost, weak)
	}
}

func stored(t *testing.T, p *track.Profile) nn.Bundle {
	t.Helper()
	b := nn.NewBundle()
	if err := p.Store(b); err != nil {
		t.Fatal(err)
	}
	return b
}

func TestAStoredProfileSeesEveryFrameAsItDid(t *testing.T) {
	scorer, senders := tracktest.NewScorer(), []*tracktest.Sender{tracktest.NewSender(1), tracktest.NewSender(2), tracktest.NewSender(3)}
	p := learn(scorer, tracktest.Record(100, 0, senders[:2]...), bystanders(3)...)
	loaded, err := track.LoadProfile(stored(t, p), space, scorer)
	if err != nil {
		t.Fatal(err)
	}
	type outcome struct {
		step            track.Step
		identity        track.Identity
		heard           int64
		track, template track.Features
	}
	frames := tracktest.Record(12, 0.12, senders...)
	replay := func(p *track.Profile) (outcomes []outcome) {
		for _, tracker := range []*track.Tracker{p.Resume(0), p.NewTracker()} {
			for i := range frames {
				seen := track.Observe(space, &frames[i], float64(i+1)*tracktest.Interval)
				tracker.Compare(seen)
				got := outcome{step: tracker.Update(seen)}
				if p.Match(seen, got.step); seen.Best() != nil {
					got.track = seen.Best().Features
				}
				got.identity, got.heard, got.template = tracker.Track(got.step.Slot).Identity(), tracker.Track(got.step.Slot).Heard, seen.Template.Features
				outcomes = append(outcomes, got)
			}
		}
		return outcomes
	}
	if !slices.Equal(replay(p), replay(loaded)) || loaded.Modes() != p.Modes() || loaded.Switching(0) != p.Switching(0) || loaded.Size() != p.Size() {
		t.Error("the loaded profile differs")
	}
}

func TestAProfileThatDoesNotFitDoesNotLoad(t *testing.T) {
	scorer := tracktest.NewScorer()
	p := learn(scorer, tracktest.Record(50, 0, tracktest.NewSender(1)))
	fields, err := stored(t, p).Bytes("fields")
	if err != nil {
		t.Fatal(err)
	}
	for _, damage := range [][2]string{{`"Members":0`, `"Members":-1`}, {`"Members":0`, `"Members":1`}, {`"Size":`, `"Size":-`}, {`{`, `[`}} {
		b := stored(t, p)
		b.PutBytes("fields", []byte(strings.Replace(string(fields), damage[0], damage[1], 1)))
		if _, err := track.LoadProfile(b, space, scorer); !errors.Is(err, nn.ErrInvalidBundle) {
			t.Errorf("with %s for %s, loading gave %v", damage[1], damage[0], err)
		}
	}
	narrower := space.Grid()
	narrower.Rx--
	if _, err := track.LoadProfile(stored(t, p), narrower.Space(), scorer); !errors.Is(err, nn.ErrInvalidBundle) {
		t.Errorf("on another grid, loading gave %v", err)
	}
}
