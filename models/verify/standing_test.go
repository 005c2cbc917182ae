package verify_test

import (
	"slices"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// judgeSkewed shows frames as they are captured, by a receiver whose clock is off.
func judgeSkewed(session *verify.Session, receiver string, skew time.Duration, frames ...csi.Frame) (verdicts []verify.Verdict) {
	for _, frame := range frames {
		now := frame.Time
		frame.Receiver, frame.Time = receiver, now.Add(skew)
		verdicts = append(verdicts, session.Judge(&frame, verify.Context{Now: now}))
	}
	return verdicts
}

// asUptime is the skew that gives a frame an uptime.
func asUptime(frame csi.Frame, uptime time.Duration) time.Duration {
	return time.Unix(0, 0).Add(uptime).Sub(frame.Time)
}

func TestThreeStraysWithinTwoSecondsContest(t *testing.T) {
	c := still(t)
	// Each comes from another room, so no two form a track.
	var strays []csi.Frame
	for seed := range uint64(3) {
		room, err := scenario.Generate("wifi-still", seed+2, scenario.Settings{"enrolment": "0.1", "duration": "0.1"})
		if err != nil {
			t.Fatal(err)
		}
		strays = append(strays, room.Legit[0])
	}
	for name, try := range map[string]struct {
		every     int
		receivers [3]string
		after     time.Duration
		want      verify.Standing
	}{
		"five a second":      {every: 8, want: verify.Contested},
		"at three receivers": {every: 8, receivers: [3]string{"a", "b", "c"}, after: 1600 * time.Millisecond, want: verify.Contested},
		"too far apart":      {every: 50, want: verify.Good},
	} {
		t.Run(name, func(t *testing.T) {
			session := verify.NewSession(c.model, verify.Live)
			for i, stray := range strays {
				own := c.Legit[i*try.every : (i+1)*try.every]
				judge(session, own...)
				stray.Time = last(own).Time.Add(time.Millisecond)
				wantStanding(t, session, stray.Time, verify.Good)
				wantNoneAccepted(t, judgeSkewed(session, try.receivers[i], 0, stray)...)
			}
			wantStanding(t, session, c.Legit[3*try.every].Time.Add(try.after), try.want)
		})
	}
}

func TestASlowImpostorWhoNeverKeepsHisPlaceContests(t *testing.T) {
	c := stage(t, "wifi-flood", scenario.Settings{"enrolment": "1", "duration": "3", "distance": "3", "impostor_rate": "5"})
	session := verify.NewSession(c.model, verify.Live)
	for _, frame := range byTime(c.Legit, c.Impostor) {
		if judge(session, frame); frame.Time.After(c.Impostor[3].Time) {
			wantStanding(t, session, frame.Time, verify.Contested)
		}
	}
}

func TestARivalContestsWhateverItsReceiversClock(t *testing.T) {
	c := still(t)
	for _, skew := range []time.Duration{-time.Hour, -1200 * time.Millisecond, 700 * time.Millisecond, time.Hour, asUptime(c.Legit[0], time.Minute)} {
		session := verify.NewSession(c.model, verify.Live)
		for i := range 10 {
			wantReason(t, verify.TrackContinues, judge(session, c.Legit[i])...)
			judgeSkewed(session, "hall", skew, c.Impostor[i])
		}
		judge(session, c.Legit[10:70]...)
		wantStanding(t, session, c.Legit[70].Time, verify.Contested)
		judge(session, c.Legit[70:500]...)
		wantStanding(t, session, c.Legit[500].Time, verify.Good)
	}
}

func TestASkewedReceiverKeepsItsDevice(t *testing.T) {
	c := still(t)
	for _, skew := range []time.Duration{-1200 * time.Millisecond, 700 * time.Millisecond} {
		session := verify.NewSession(c.model, verify.Live)
		judge(session, c.Legit[:10]...)
		mustAnchor(t, session, last(judgeSkewed(session, "hall", skew, c.Legit[10:20]...)).ID, c.Legit[19].Time)
		wantReason(t, verify.TrackContinues, judgeSkewed(session, "hall", skew, c.Legit[20:400]...)...)
		wantStanding(t, session, c.Legit[399].Time, verify.Good)
		wantStanding(t, session, c.Legit[399].Time.Add(5100*time.Millisecond), verify.Stale)
	}
}

func TestAnUptimeMayRestart(t *testing.T) {
	c := still(t)
	beforeReboot := asUptime(c.Enroll[0], time.Hour)
	for name, model := range map[string]*verify.Model{
		"enrolled on the old uptime": train(t, verify.Enrolment{Frames: later(beforeReboot, c.Enroll...)}, verify.Options{}),
		"enrolled with dates":        c.model,
	} {
		t.Run(name, func(t *testing.T) {
			session := verify.NewSession(model, verify.Live)
			for _, frames := range [][]csi.Frame{c.Legit[:300], c.Legit[300:600]} {
				skew := asUptime(frames[0], time.Second)
				verdicts := judgeSkewed(session, "", skew, frames[:20]...)
				wantReason(t, verify.ProfileMatch, verdicts[10:]...)
				mustAnchor(t, session, last(verdicts).ID, frames[19].Time)

				untimed := frames[20]
				untimed.Time = time.Time{}
				session.Judge(&untimed, verify.Context{Now: frames[20].Time})
				wantReason(t, verify.TrackContinues, judgeSkewed(session, "", skew, frames[21:]...)...)
			}
		})
	}
}

func TestAProofIsNeededOnlyWhereItWouldHelp(t *testing.T) {
	c := still(t)
	wantNeed := func(when string, want bool, verdicts ...verify.Verdict) {
		t.Helper()
		if i := slices.IndexFunc(verdicts, func(v verify.Verdict) bool { return v.NeedsProof != want }); i >= 0 {
			t.Errorf("%s, verdict %d is %+v", when, i, verdicts[i])
		}
	}
	session := verify.NewSession(c.model, verify.Resumed)
	verdicts := judge(session, c.Legit[:10]...)
	wantNeed("after a restart", true, verdicts...)
	mustAnchor(t, session, last(verdicts).ID, c.Legit[9].Time)
	wantNeed("once anchored", false, judge(session, c.Legit[10:20]...)...)
	wantNeed("beside a second sender", false, judge(session, byTime(c.Legit[20:60], c.Impostor[20:60])...)...)
	wantNeed("on a replay", false, judge(session, c.Legit[59])...)

	verdicts = judge(session, later(25*time.Second, c.Legit[60:80]...)...)
	wantReason(t, verify.ProfileMatch, last(verdicts))
	wantNeed("after a pause", true, verdicts...)
	wantNeed("in a recording", false, judge(verify.NewSession(c.model, verify.Recorded), c.Impostor[:5]...)...)
}
