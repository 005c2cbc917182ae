package verify_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/simulator/scenario"
)

func mustAnchor(tb testing.TB, session *verify.Session, id verify.VerdictID, now time.Time) {
	tb.Helper()
	if err := session.Anchor(id, now); err != nil {
		tb.Fatal(err)
	}
}

func wantRefused(t *testing.T, session *verify.Session, id verify.VerdictID, now time.Time) {
	t.Helper()
	if err := session.Anchor(id, now); !errors.Is(err, verify.ErrAnchorRefused) {
		t.Fatalf("anchoring verdict %d gave %v, want a refusal", id, err)
	}
}

func wantStanding(t *testing.T, session *verify.Session, now time.Time, want verify.Standing) {
	t.Helper()
	if got, until := session.Standing(now); got != want || until.IsZero() == (got == verify.Good) {
		t.Fatalf("standing is %d until %v, want %d", got, until, want)
	}
}

func TestAnAnchorTakesTrustFromTheTrackBeside(t *testing.T) {
	c := still(t)
	session := verify.NewSession(c.model, verify.Live)
	for i := 0; i < 80; i += 20 {
		proven, other := c.Impostor, c.Legit
		if i%40 > 0 {
			proven, other = other, proven
		}
		mustAnchor(t, session, judge(session, proven[i])[0].ID, proven[i].Time)
		for j := i + 1; j < i+20; j++ {
			wantReason(t, verify.TrackContinues, judge(session, proven[j])...)
			wantNoneAccepted(t, judge(session, other[j])...)
		}
	}
}

func TestTheShapesOfASwitchingDeviceStopOustingEachOther(t *testing.T) {
	c := stage(t, "wifi-shapes", scenario.Settings{"enrolment": "2", "duration": "1", "gap": "1h", "drift": "10m"})
	session, anchors := verify.NewSession(c.model, verify.Live), 0
	for _, frame := range c.Legit {
		if verdict := judge(session, frame)[0]; verdict.Decision() != verify.Accept {
			mustAnchor(t, session, verdict.ID, frame.Time)
			anchors++
		}
	}
	if anchors < 3 || anchors > 9 {
		t.Errorf("three new shapes took %d anchors", anchors)
	}
}

func TestAnchorsThatProveNothingAreRefused(t *testing.T) {
	c := still(t)
	session := verify.NewSession(c.model, verify.Live)
	wantRefused(t, session, 0, c.Legit[0].Time)

	verdicts, now := judge(session, c.Legit[:100]...), c.Legit[99].Time
	wantRefused(t, session, last(verdicts).ID+1, now)
	wantRefused(t, session, last(verdicts).ID, now.Add(11*time.Second))
	wantRefused(t, session, 0, now.Add(11*time.Second))
	wantRefused(t, session, session.Judge(&c.Legit[99], verify.Context{Now: now}).ID, now)
	wantRefused(t, session, session.Judge(&c.Impostor[0], verify.Context{Now: now}).ID, now)

	// A verdict is old by capture time too, however fast the frames are sent.
	for i := 100; i < 600; i++ {
		session.Judge(&c.Legit[i], verify.Context{Now: c.Legit[600].Time})
	}
	wantRefused(t, session, last(verdicts).ID+3, c.Legit[600].Time)
}

func TestAnAnchorWithoutAVerdictNeedsOneSender(t *testing.T) {
	c := walking(t)
	legit, impostor := later(time.Hour, c.Legit...), later(time.Hour, c.Impostor...)
	session := verify.NewSession(c.model, verify.Live)
	wantNoneAccepted(t, judge(session, legit[:10]...)...)
	mustAnchor(t, session, 0, legit[9].Time)
	judge(session, byTime(legit[10:20], impostor[15:16])...)
	mustAnchor(t, session, 0, legit[19].Time)
	judge(session, byTime(legit[20:30], impostor[20:29])...)
	wantRefused(t, session, 0, legit[30].Time)

	// The proof may be a single frame, before or after the impostor's last.
	for _, proof := range []csi.Frame{legit[20], legit[50]} {
		session = verify.NewSession(c.model, verify.Live)
		judge(session, byTime(impostor[:40], []csi.Frame{proof})...)
		wantRefused(t, session, 0, legit[50].Time)
	}
}

func TestAnAnchorUndoesAFalseOneOnALayoutNeverEnrolled(t *testing.T) {
	c := still(t)
	impostor := slices.Clone(c.Impostor)
	for i := range impostor {
		impostor[i].SpacingHz++
	}
	session := verify.NewSession(c.model, verify.Live)
	mustAnchor(t, session, judge(session, impostor[0])[0].ID, impostor[0].Time)
	wantReason(t, verify.TrackContinues, judge(session, byTime(c.Legit[:100], impostor[1:100])...)...)
	mustAnchor(t, session, judge(session, c.Legit[100])[0].ID, c.Legit[100].Time)
	wantNoneAccepted(t, judge(session, impostor[101])...)

	judge(session, c.Legit[102:900]...)
	for _, kept := range session.TakeAnchored() {
		if kept.SpacingHz != c.Legit[0].SpacingHz {
			t.Fatal("the impostor's frames were kept for training")
		}
	}
}

func TestARivalCountsInAnyOrder(t *testing.T) {
	c := still(t)
	session := verify.NewSession(c.model, verify.Live)
	judge(session, c.Legit[:20]...)
	for _, i := range []int{18, 17, 16} {
		session.Judge(&c.Impostor[i], verify.Context{Now: c.Legit[19].Time})
	}
	wantStanding(t, session, c.Legit[19].Time, verify.Contested)
}

func TestStandingFollowsAnchoredFramesAndRivals(t *testing.T) {
	c := still(t)
	session := verify.NewSession(c.model, verify.Live)
	wantStanding(t, session, c.Legit[0].Time, verify.NeverAnchored)

	judge(session, c.Legit[:10]...)
	now := c.Legit[9].Time
	if _, until := session.Standing(now); until.Sub(now).Round(time.Millisecond) != 5*time.Second {
		t.Errorf("standing lasts %v", until.Sub(now))
	}
	wantStanding(t, session, now.Add(4900*time.Millisecond), verify.Good)
	wantStanding(t, session, now.Add(5100*time.Millisecond), verify.Stale)

	judge(session, c.Impostor[10:12]...)
	wantStanding(t, session, c.Impostor[11].Time, verify.Good)
	judge(session, c.Impostor[12])
	for _, frame := range c.Legit[13:500] {
		judge(session, frame)
		want := verify.Good
		if frame.Time.Sub(c.Impostor[12].Time) < 10*time.Second {
			want = verify.Contested
		}
		wantStanding(t, session, frame.Time, want)
	}
}

func TestALostDeviceWasNoRivalOnceItIsAnchored(t *testing.T) {
	c := walking(t)
	session := verify.NewSession(c.model, verify.Live)
	judge(session, c.Legit[:10]...)
	verdicts, now := judge(session, c.Legit[200:210]...), c.Legit[209].Time
	wantStanding(t, session, now, verify.Contested)
	mustAnchor(t, session, last(verdicts).ID, now)
	wantStanding(t, session, now, verify.Good)
}

func TestNoStandingWithoutAFreshTimeOfItsOwn(t *testing.T) {
	c := still(t)
	now := c.Legit[9].Time

	untimed := verify.NewSession(c.model, verify.Live)
	for _, frame := range c.Legit[:10] {
		arrival := frame.Time
		frame.Time = time.Time{}
		wantReason(t, verify.TrackContinues, untimed.Judge(&frame, verify.Context{Now: arrival}))
	}
	mustAnchor(t, untimed, 0, now)
	wantStanding(t, untimed, now, verify.NeverAnchored)

	// One frame from the distant past must not stop the session's clock.
	ancient, frame := verify.NewSession(c.model, verify.Live), c.Impostor[0]
	frame.Time = time.Date(2, 1, 1, 0, 0, 0, 0, time.UTC)
	ancient.Judge(&frame, verify.Context{Now: now})
	mustAnchor(t, ancient, last(judge(ancient, c.Legit[:10]...)).ID, now)
	wantStanding(t, ancient, now, verify.Good)
	wantStanding(t, ancient, now.Add(time.Minute), verify.Stale)
}

func TestAResumedSessionHasNoStandingUntilAnAnchor(t *testing.T) {
	c := still(t)
	session, now := verify.NewSession(c.model, verify.Resumed), c.Legit[9].Time
	verdicts := judge(session, c.Legit[:10]...)
	wantReason(t, verify.TrackContinues, verdicts...)
	wantStanding(t, session, now, verify.NeverAnchored)
	mustAnchor(t, session, last(verdicts).ID, now)
	wantStanding(t, session, now, verify.Good)
}

func TestAFloodNeitherDisplacesTheDeviceNorFillsMemory(t *testing.T) {
	c := stage(t, "wifi-flood", scenario.Settings{"enrolment": "1", "duration": "1"})
	session := verify.NewSession(c.model, verify.Live)
	flood := c.Impostor
	for _, frame := range c.Legit {
		for ; len(flood) > 0 && flood[0].Time.Before(frame.Time); flood = flood[1:] {
			attempt := flood[0]
			attempt.Receiver = []string{"", attempt.Time.String()}[len(flood)%2]
			judge(session, attempt)
		}
		wantReason(t, verify.TrackContinues, judge(session, frame)...)
	}
	if size := session.Size(); size > 2<<20 {
		t.Errorf("the session has grown to %d bytes", size)
	}
}
