package server_test

import (
	"slices"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

func heardAt(receiver string, skew time.Duration, frames []csi.Frame) []csi.Frame {
	frames = slices.Clone(frames)
	for i := range frames {
		frames[i].Receiver, frames[i].Time = receiver, frames[i].Time.Add(skew)
	}
	return frames
}

func TestAReceiverThatIsAheadMakesNoOtherLate(t *testing.T) {
	r, still := startFresh(t), stillCase(t)
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	bob := &air{frames: still.Legit}
	r.hear(t, "bob", heardAt("hall", 4*time.Second, bob.take(10)))
	r.revoke(t, "bob")
	r.reinstate(t, "bob")
	wantSame(t, r.hear(t, "bob", bob.take(20)).Reason, phyauthv1.Reason_REASON_PROFILE_MATCH)
	wantSame(t, r.hear(t, "bob", heardAt("hall", 0, bob.take(1))).Reason, phyauthv1.Reason_REASON_LATE)
}

func TestAnAnchorAtTheNewReceiverEndsAHandover(t *testing.T) {
	r, still := startFresh(t), stillCase(t)
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	bob := &air{frames: still.Legit}
	check(t, r.Anchor(t.Context(), "bob", r.hear(t, "bob", bob.take(20)).Id))
	r.hear(t, "bob", heardAt("gnb-2", 0, bob.follow(20)))
	check(t, r.At("gnb-2").Anchor(t.Context(), "bob", ""))
	wantSame(t, r.hear(t, "bob", heardAt("gnb-2", 0, bob.follow(1))).Reason, phyauthv1.Reason_REASON_TRACK_CONTINUES)
	r.wantStanding(t, "bob", anchored)
}
