package verify_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/simulator/scenario"
)

func around(frames []csi.Frame) verify.Window {
	return verify.Window{From: frames[0].Time, Until: last(frames).Time}
}

// wantProof expects a refusal with the given words, or for none an anchor.
func wantProof(t *testing.T, err error, refusal string) {
	t.Helper()
	if (err == nil) != (refusal == "") || err != nil && (!errors.Is(err, verify.ErrAnchorRefused) || !strings.Contains(err.Error(), refusal)) {
		t.Fatalf("the proof gave %v, want %q", err, refusal)
	}
}

func TestAWindowAnchorsItsOnlySender(t *testing.T) {
	c := still(t)
	legit, impostor := later(time.Hour, c.Legit[:100]...), later(time.Hour, c.Impostor[:100]...)
	session, now := verify.NewSession(c.model, verify.Resumed), legit[79].Time
	judge(session, byTime(legit[:10], impostor[5:6], legit[20:50], impostor[60:80])...)
	elsewhere := around(legit[30:40])
	elsewhere.Receiver = "hall"
	for refusal, windows := range map[string][]verify.Window{
		"more than one sender": {around(legit[:10]), around(legit[45:65])},
		"no sender":            {around(legit[12:18]), elsewhere},
		"too long ago":         {{From: now.Add(-11 * time.Second), Until: legit[2].Time}},
	} {
		for _, window := range windows {
			wantProof(t, session.Prove(verify.Proof{Window: window}, now), refusal)
		}
	}
	wantStanding(t, session, now, verify.NeverAnchored)

	// The impostor spoke last, but not in the window.
	wantProof(t, session.Prove(verify.Proof{Window: around(legit[30:40])}, now), "")
	wantNoneAccepted(t, judge(session, impostor[80])...)
	wantReason(t, verify.TrackContinues, judge(session, legit[81])...)
}

func TestAWindowAnchorsEveryKnownModeOfADeviceThatSwitches(t *testing.T) {
	c := stage(t, "wifi-shapes", scenario.Settings{"enrolment": "4", "duration": "2", "shapes": "2"})
	session, frames := verify.NewSession(c.model, verify.Resumed), later(time.Hour, c.Legit...)
	wantReason(t, verify.ProfileMatch, judge(session, frames[:150]...)[130:]...)
	wantProof(t, session.Prove(verify.Proof{Window: around(frames[130:150]), SamePlace: true}, frames[149].Time), "")
	wantReason(t, verify.TrackContinues, judge(session, frames[150:170]...)...)

	judge(session, byTime(frames[170:190], later(time.Hour, c.Impostor[180]))...)
	wantProof(t, session.Prove(verify.Proof{Window: around(frames[170:190])}, frames[189].Time), "more than one sender")
}

func TestASkewedClockHidesNoSenderFromAWindow(t *testing.T) {
	c := still(t)
	session := verify.NewSession(c.model, verify.Resumed)
	// The device's frames carry times before the window, and the impostor's then fall in it.
	judgeSkewed(session, "", -time.Second, later(time.Hour, slices.Concat(c.Legit[40:50], c.Impostor[80:90])...)...)
	wantProof(t, session.Prove(verify.Proof{Window: around(later(time.Hour, c.Legit[40:50]...))}, c.Legit[90].Time.Add(time.Hour)), "more than one sender")
}

func TestThePlaceKeepsUpWithAnAnchoredDevice(t *testing.T) {
	settings := scenario.Settings{"enrolment": "2", "duration": "6h", "rate": "20", "drift": "1h", "distance": "5"}
	c := stage(t, "wifi-still", scenario.Settings{"enrolment": "2", "duration": "1", "rate": "20", "drift": "1h", "distance": "5"})
	room, err := scenario.New("wifi-still", 1, settings)
	if err != nil {
		t.Fatal(err)
	}
	burst := func(part scenario.Part, elapsed time.Duration, count int) (frames []csi.Frame) {
		for frame := range room.Frames(part, scenario.Timeline{Origin: c.Enroll[0].Time, Elapsed: elapsed}) {
			if frames = append(frames, frame); len(frames) == count {
				break
			}
		}
		return frames
	}
	prove := func(frames, anchored []csi.Frame) error {
		session := verify.NewSession(c.model, verify.Resumed)
		wantNoneAccepted(t, judge(session, frames...)...)
		return session.Prove(verify.Proof{Window: around(frames), SamePlace: true, Anchored: anchored}, last(frames).Time)
	}

	session, frames := verify.NewSession(c.model, verify.Resumed), burst(scenario.Legit, 5*time.Hour, 300)
	mustAnchor(t, session, last(judge(session, frames[:10]...)).ID, frames[9].Time)
	judge(session, frames[10:]...)
	anchored, back := session.TakeAnchored(), 5*time.Hour+time.Minute

	wantProof(t, prove(burst(scenario.Legit, back, 5), nil), "not where")
	wantProof(t, prove(burst(scenario.Legit, back, 5), anchored), "")
	wantProof(t, prove(burst(scenario.Impostor, back, 5), anchored), "not where")
}

func TestAWindowWaitsForFramesWithoutADate(t *testing.T) {
	for name, stamp := range map[string]func(at float64) time.Time{
		"no time":   func(float64) time.Time { return time.Time{} },
		"an uptime": func(at float64) time.Time { return time.Unix(0, int64(1e9*at)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t).withoutProfile().afterSilence()
			arrive := func(sender *tracktest.Sender, after float64) {
				s.at += after
				frame := sender.Frame(0)
				frame.Time = stamp(s.at)
				s.Judge(&frame, verify.Context{Now: tracktest.Time(s.at)})
			}
			window := verify.Window{From: tracktest.Time(s.at), Until: tracktest.Time(s.at + 0.2)}
			arrive(s.stranger, 0.1)
			if arrive(s.stranger, 0.2); s.HasHeard(window) {
				t.Error("the device's answer may still be on its way")
			}
			arrive(s.device, 0.5)
			if arrive(s.stranger, 0.5); !s.HasHeard(window) {
				t.Error("it waits for over a second")
			}
			wantProof(t, s.Prove(verify.Proof{Window: window}, tracktest.Time(s.at)), "more than one sender")
		})
	}
}

func TestAWindowsAnchorIsTakenBackIfAnotherSendersFrameOfItComesLate(t *testing.T) {
	for _, answered := range []bool{true, false} {
		s := newScript(t).withoutProfile().afterSilence()
		window := verify.Window{From: tracktest.Time(s.at), Until: tracktest.Time(s.at + 0.2)}
		s.send(5, s.stranger)
		now := tracktest.Time(s.at + 2.2)
		wantProof(t, s.Prove(verify.Proof{Window: window}, now), "")
		delayed, want := s.stranger.Frame(s.at+0.05), verify.Good
		if answered {
			delayed, want = s.device.Frame(s.at+0.05), verify.Stale
		}
		s.Judge(&delayed, verify.Context{Now: now})
		wantStanding(t, s.Session, now, want)
		if s.at += 2.2; (s.one(s.stranger).Decision() == verify.Accept) == answered {
			t.Errorf("with the device's answer %t, the verdict is wrong", answered)
		}
	}
}
