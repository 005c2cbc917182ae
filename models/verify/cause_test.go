package verify_test

import (
	"slices"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// An utterance is a frame and the name that it comes under.
type utterance struct {
	csi.Frame
	name string
}

func under(name string, frames []csi.Frame) (said []utterance) {
	for _, frame := range frames {
		said = append(said, utterance{frame, name})
	}
	return said
}

// between keeps the frames of a span of the test, in seconds.
func between(from, until float64, frames []csi.Frame) []csi.Frame {
	return slices.DeleteFunc(slices.Clone(frames), func(f csi.Frame) bool {
		at := f.Time.Sub(scenario.Past.Origin).Seconds()
		return at < from || at >= until
	})
}

func hearAll(session *verify.Session, parts ...[]utterance) (end time.Time) {
	all := slices.Concat(parts...)
	slices.SortStableFunc(all, func(a, b utterance) int { return a.Time.Compare(b.Time) })
	for i := range all {
		session.Judge(&all[i].Frame, verify.Context{Now: all[i].Time, Name: all[i].name})
	}
	return last(all).Time
}

func TestABadStandingNamesItsCause(t *testing.T) {
	brief := func(name string, more scenario.Settings) staged {
		more["enrolment"], more["duration"], more["rate"] = "2", "7", "40"
		return stage(t, name, more)
	}
	room, clone := still(t), brief("wifi-clone", scenario.Settings{"speed": "0"})
	roaming, open := brief("wifi-roaming", scenario.Settings{"speed": "0", "dwell": "3", "overlap": "0"}), brief("wifi-open", scenario.Settings{})
	flood := brief("wifi-flood", scenario.Settings{"impostor_rate": "100", "distance": "3"})
	for name, c := range map[string]struct {
		staged
		start            verify.Start
		device, impostor []csi.Frame
		alias            string
		wait             time.Duration
		want             verify.CauseKind
		receiver         string
	}{
		"an attacker":     {staged: room, device: between(0, 3, room.Legit), impostor: between(1, 3, room.Impostor), want: verify.CauseSecondSender},
		"one who is gone": {staged: room, device: between(0, 8, room.Legit), impostor: between(1, 3, room.Impostor), want: verify.CauseSecondSender},
		"a flood":         {staged: flood, device: between(0, 3, flood.Legit), impostor: between(1, 3, flood.Impostor), want: verify.CauseSecondSender},
		"a stale RNTI":    {staged: room, device: between(0, 3, room.Legit), impostor: between(1, 3, room.Impostor), alias: "rnti-0x4601", want: verify.CauseStaleAlias},
		"a clone":         {staged: clone, device: between(0, 5, clone.Legit), impostor: between(1, 5, clone.Impostor), want: verify.CauseClone, receiver: "ap2"},
		"a handover":      {staged: roaming, device: between(0, 5.5, roaming.Legit), want: verify.CauseHandover, receiver: "ap2"},
		"a takeover":      {staged: room, device: between(0, 1, room.Legit), impostor: between(1, 4, room.Impostor), want: verify.CauseTrackLost},
		"a weak link":     {staged: open, device: open.Legit, want: verify.CauseWeakLink},
		"a restart":       {staged: room, start: verify.Resumed, device: between(0, 2, room.Legit), want: verify.CauseUnproven},
		"a silence":       {staged: room, device: between(0, 1, room.Legit), wait: time.Minute, want: verify.CauseSilent},
	} {
		t.Run(name, func(t *testing.T) {
			session := verify.NewSession(c.model, c.start)
			if c.start == verify.Resumed {
				session.Succeed(nil, verify.Judged{Anywhere: scenario.Past.Origin})
			}
			now := hearAll(session, under("bob", c.device), under(c.alias, c.impostor)).Add(c.wait)
			if standing, _ := session.Standing(now); standing == verify.Good {
				t.Fatal("the standing is good")
			}
			cause := session.Cause(now)
			if cause.Kind != c.want || cause.Receiver != c.receiver {
				t.Fatalf("the cause is %+v, want kind %d at %q", cause, c.want, c.receiver)
			}
			if sent := len(c.impostor); sent > 0 && (cause.Name != c.alias || int(cause.Frames) < sent*8/10 || int(cause.Frames) > sent*11/10 ||
				cause.First.Sub(c.impostor[0].Time).Abs() > time.Second/2) {
				t.Errorf("the cause is %+v, want %d frames under %q since %v", cause, sent, c.alias, c.impostor[0].Time)
			}
		})
	}
}

func TestADeviceThatWasAwayForAWhileIsNoAttacker(t *testing.T) {
	room := still(t)
	elsewhere := between(1, 4, room.Legit)
	for i := range elsewhere {
		elsewhere[i].Receiver = "ap2"
	}
	session := verify.NewSession(room.model, verify.Live)
	now := hearAll(session, under("", between(0, 1, room.Legit)), under("", elsewhere), under("", between(4, 7, room.Legit)))
	if cause := session.Cause(now); cause.Kind != verify.CauseHandover && cause.Kind != verify.CauseTrackLost {
		t.Errorf("the cause is %+v", cause)
	}
}

func TestTwoSendersWithNoProofAreStillTwo(t *testing.T) {
	room := still(t)
	session := verify.NewSession(room.model, verify.Resumed)
	session.Succeed(nil, verify.Judged{Anywhere: scenario.Past.Origin})
	now := hearAll(session, under("", between(0, 3, room.Legit)), under("", between(0, 3, room.Impostor)))
	if cause := session.Cause(now); cause.Kind != verify.CauseSecondSender {
		t.Errorf("the cause is %+v", cause)
	}
}

func TestFramesThatJoinNoTrackAreACause(t *testing.T) {
	room := still(t)
	for want, c := range map[verify.CauseKind]struct {
		frames []csi.Frame
		early  time.Duration
	}{verify.CauseReplay: {frames: room.Enroll[:5]}, verify.CauseClock: {room.Legit[:5], time.Hour}} {
		session, now := verify.NewSession(room.model, verify.Live), last(c.frames).Time.Add(-c.early)
		for i := range c.frames {
			session.Judge(&c.frames[i], verify.Context{Now: now})
		}
		if cause := session.Cause(now); cause.Kind != want || cause.Frames != 5 {
			t.Errorf("the cause is %+v, want 5 frames of kind %d", cause, want)
		}
	}
}

func TestSendersAreListedUntilTheirTracksEnd(t *testing.T) {
	room := still(t)
	session := verify.NewSession(room.model, verify.Live)
	now := hearAll(session, under("bob", between(0, 3, room.Legit)), under("other", between(1, 3, room.Impostor)))
	established := func() []verify.Sender {
		return slices.DeleteFunc(session.Senders(now), func(s verify.Sender) bool { return s.Frames < 10 })
	}
	senders := established()
	if len(senders) != 2 {
		t.Fatalf("the senders are %+v, want two", senders)
	}
	device, rival := senders[0], senders[1]
	if device.Trust != verify.FromEnrolment || device.Name != "bob" || device.Rival || !device.OnAir || device.Rate < 30 || device.Rate > 50 || device.Layout != "1x2x242" {
		t.Errorf("the device is %+v", device)
	}
	if rival.Trust != verify.SecondSender || rival.Name != "other" || !rival.Rival || *rival.Mismatch < 5**device.Mismatch {
		t.Errorf("the rival is %+v", rival)
	}

	verdict := judge(session, between(3, 4, room.Impostor)[0])[0]
	if err := session.Anchor(verdict.ID, now); err != nil || verdict.Sender != rival.ID {
		t.Fatal(err, verdict)
	}
	if senders = established(); senders[0].ID != rival.ID || senders[0].Trust != verify.FromProof || senders[1].Trust != verify.Ousted {
		t.Errorf("after the rival's proof, the senders are %+v", senders)
	}
	if senders = session.Senders(now.Add(time.Minute)); len(senders) > 0 {
		t.Errorf("a minute later, the senders are %+v", senders)
	}
}
