package server_test

import (
	"context"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/server"
	"github.com/phyauth/phyauth/server/internal/store"
)

func (r *replica) revoke(t *testing.T, device string) {
	must(r.Registry().RevokeDevice(t.Context(), &phyauthv1.RevokeDeviceRequest{DeviceId: device}))
}

func (r *replica) reinstate(t *testing.T, device string) {
	must(r.Registry().ReinstateDevice(t.Context(), &phyauthv1.ReinstateDeviceRequest{DeviceId: device}))
}

func (r *replica) delete(t *testing.T, device string) {
	must(r.Registry().DeleteDevice(t.Context(), &phyauthv1.DeleteDeviceRequest{DeviceId: device}))
}

func TestEachStandingIsAnsweredWatchedAndAudited(t *testing.T) {
	r, still := startFresh(t), stillCase(t)
	bob, eve := &air{frames: still.Legit}, &air{frames: still.Impostor}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	watch, stop := iter.Pull2(r.WatchStanding(ctx, "bob"))
	defer stop()
	becomes := func(want phyauthv1.StandingReason) {
		t.Helper()
		for seen := (*phyauthv1.GetStandingResponse)(nil); seen.GetReason() != want; {
			var err error
			seen, err, _ = watch()
			check(t, err)
		}
		r.wantStanding(t, "bob", want)
	}

	becomes(unknown)
	must(r.Enroll(t.Context(), phyauth.Enrolment{Device: "bob", Frames: still.Enroll}))
	becomes(untrained)
	must(r.Train(t.Context(), phyauth.Training{Device: "bob"}))
	becomes(neverAnchored)

	// Frames captured four seconds ago leave one second of standing.
	bob.last = time.Now().Add(-4 * time.Second)
	check(t, r.Anchor(t.Context(), "bob", r.hear(t, "bob", bob.follow(5)).Id))
	becomes(stale)
	r.prove(t, bob)
	becomes(anchored)
	must(r.Standing(t.Context(), "bob", "a key"))
	r.hear(t, "bob", eve.take(5))
	becomes(contested)
	must(r.Standing(t.Context(), "bob", "a key"))
	r.revoke(t, "bob")
	becomes(revoked)
	r.delete(t, "bob")
	becomes(unknown)

	var trail []string
	for _, event := range slices.Backward(all(t, r.AuditEvents(t.Context(), "bob"))) {
		trail = append(trail, event.Action+": "+event.Detail)
	}
	for _, want := range []string{
		"enroll: 100 frames", "train: job 1, default recipe: queued", "standing: stale: ", "standing: anchored", "key-granted: anchored: a key",
		"standing: contested: ", "key-withheld: contested: a key: ", "revoke: ", "delete: ",
	} {
		at := slices.IndexFunc(trail, func(entry string) bool { return strings.HasPrefix(entry, want) })
		if at < 0 {
			t.Fatalf("the trail goes on with %q, which lacks %q", trail, want)
		}
		trail = trail[at:]
	}
}

func TestOldAnchorsDoNotComeBack(t *testing.T) {
	location, still := store.Location{Dir: t.TempDir()}, stillCase(t)
	r, bob := start(t, location), &air{frames: still.Legit}
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	for name, interrupt := range map[string]func(){
		"revocation": func() {
			r.revoke(t, "bob")
			wantSame(t, r.hear(t, "bob", bob.take(1)).Reason, phyauthv1.Reason_REASON_REVOKED)
			wantSame(t, r.replay(t, "bob", still.Legit[:1])[0].Decision, reject)
			wantError(t, r.Anchor(t.Context(), "bob", ""), apierror.Revoked)
			wantError(t, errorOf(r.Train(t.Context(), phyauth.Training{Device: "bob"})), apierror.Revoked)
			r.reinstate(t, "bob")
		},
		"revocation with no frame meanwhile": func() { r.revoke(t, "bob"); r.reinstate(t, "bob") },
		"deletion":                           func() { r.delete(t, "bob"); enrolAndTrain(t, r.Client, "bob", still.Enroll) },
		"restart":                            func() { r.stop(); r = start(t, location) },
	} {
		t.Log(name)
		r.prove(t, bob)
		before := r.hear(t, "bob", bob.take(1))
		interrupt()
		r.wantStanding(t, "bob", neverAnchored)
		if after := r.hear(t, "bob", bob.take(12)); after.Assurance == phyauthv1.Assurance_ASSURANCE_ANCHORED {
			t.Errorf("after %s, a frame is still anchored", name)
		}
		wantError(t, r.Anchor(t.Context(), "bob", before.Id), apierror.AnchorRefused, "before a restart or a revocation")
		r.wantStanding(t, "bob", neverAnchored)
	}
}

func TestOnlyTheFirstSessionContinuesTheEnrolment(t *testing.T) {
	location, still := store.Location{Dir: t.TempDir()}, stillCase(t)
	r := start(t, location)
	// An enrolment that has only just ended.
	shift := time.Since(still.Legit[10].Time)
	for _, part := range [][]csi.Frame{still.Enroll, still.Legit} {
		for i := range part {
			part[i].Time = part[i].Time.Add(shift)
		}
	}
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	enrolAndTrain(t, r.Client, "carol", still.Enroll)
	r.hear(t, "bob", still.Legit[:10])
	if got := must(r.Standing(t.Context(), "bob", "")).Reason; got != anchored && got != stale {
		t.Errorf("a track that continues the enrolment is %v", got)
	}
	r.stop()
	r = start(t, location)
	for _, device := range []string{"bob", "carol"} {
		r.hear(t, device, still.Legit[:10])
		r.wantStanding(t, device, neverAnchored)
	}
}

func TestAVerdictAnchorsOnlyItsOwnDevice(t *testing.T) {
	r, still := startFresh(t), stillCase(t)
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	enrolAndTrain(t, r.Client, "carol", still.Enroll)
	bobs := r.hear(t, "bob", (&air{frames: still.Legit}).take(3))
	carols := r.hear(t, "carol", (&air{frames: still.Impostor}).take(3))
	for _, id := range []string{bobs.Id, "3", "-", "0-3", carols.Id[:len(carols.Id)-1] + "0", carols.Id + "00"} {
		wantError(t, r.Anchor(t.Context(), "carol", id), apierror.AnchorRefused)
	}
	r.wantStanding(t, "carol", neverAnchored)
}

func TestAStoppingServerEndsItsWatches(t *testing.T) {
	r := startFresh(t, func(config *server.Config) { config.DrainTimeout = time.Hour })
	watch := must(r.auth.WatchStanding(t.Context(), &phyauthv1.GetStandingRequest{DeviceId: "bob"}))
	must(watch.Recv())
	r.stop()
	wantSame(t, status.Code(errorOf(watch.Recv())), codes.Unavailable)
}

func TestAnIdleStreamCannotHoldUpTheStop(t *testing.T) {
	r := startFresh(t, func(config *server.Config) { config.DrainTimeout = time.Millisecond })
	stream := must(r.auth.AuthenticateStream(t.Context()))
	check(t, stream.Send(&phyauthv1.AuthenticateRequest{Recorded: true}))
	must(stream.Recv())
	r.stop()
	wantSame(t, status.Code(errorOf(stream.Recv())), codes.Unavailable)
}
