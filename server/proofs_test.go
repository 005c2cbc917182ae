package server_test

import (
	"context"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/server/internal/store"
)

// proveByWindow sends frames while the call waits for their window to close.
func (r *replica) proveByWindow(t *testing.T, sender *air) error {
	t.Helper()
	time.Sleep(20 * time.Millisecond) // so that no earlier frame falls in the window
	proof, proved := phyauth.Proof{From: time.Now(), Until: time.Now().Add(300 * time.Millisecond), SamePlace: true}, make(chan error)
	go func() { proved <- r.At("").Prove(t.Context(), "bob", proof) }()
	sender.last = proof.From.Add(5 * time.Millisecond)
	r.hear(t, "bob", sender.follow(5))
	time.Sleep(time.Until(proof.Until) + 5*time.Millisecond)
	r.hear(t, "bob", sender.take(1))
	return <-proved
}

func TestAChallengeNamesADeviceUntilItsProof(t *testing.T) {
	r, still := startFresh(t), stillCase(t)
	bob := &air{frames: still.Legit}
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	for name, receiver := range map[string]string{"AABBCCDDEEFF": "", "rnti-1": "gnb-2"} {
		must(r.Registry().AddAlias(t.Context(), &phyauthv1.AddAliasRequest{DeviceId: "bob", Alias: name, ReceiverId: receiver}))
	}
	wantSame(t, r.hear(t, "bob", bob.take(12)).NeedsProof, true)
	watchFor := func(patience time.Duration, watch func(context.Context) iter.Seq2[*phyauth.Challenge, error]) (got []*phyauth.Challenge) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		for challenge, err := range watch(ctx) {
			if err == nil {
				got = append(got, challenge)
			}
		}
		return got
	}
	wantSame(t, len(watchFor(200*time.Millisecond, r.At("hall").WatchChallenges)), 0)
	// They are due at 0, 0.5 and 1.5 s, and next at 3.5 s.
	got := watchFor(3*time.Second, r.WatchChallenges)
	if len(got) < 2 || len(got) > 3 {
		t.Fatalf("3 s brought the challenges %v", got)
	}
	wantSame(t, got[0], &phyauth.Challenge{DeviceId: "bob", Aliases: []string{"aa:bb:cc:dd:ee:ff"}, Reason: phyauthv1.Reason_REASON_PROFILE_MATCH})

	check(t, r.proveByWindow(t, bob))
	r.wantStanding(t, "bob", anchored)
	wantSame(t, len(watchFor(200*time.Millisecond, r.WatchChallenges)), 0)
	wantSame(t, r.hear(t, "bob", bob.take(1)).NeedsProof, false)
}

func TestAProofFromElsewhereCountsOnlyForAMobileDevice(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location store.Location) {
		r, still := start(t, location), stillCase(t)
		eve := &air{frames: still.Impostor}
		enrolAndTrain(t, r.Client, "bob", still.Enroll)
		r.hear(t, "bob", eve.take(12))
		wantError(t, r.proveByWindow(t, eve), apierror.AnchorRefused, "not where", "mobile")
		r.wantStanding(t, "bob", neverAnchored)
		if !slices.ContainsFunc(all(t, r.AuditEvents(t.Context(), "bob")), func(e *phyauthv1.AuditEvent) bool {
			return e.Action == "refused" && strings.Contains(e.Detail, "not where")
		}) {
			t.Error("the refusal is not in the audit trail")
		}

		check(t, r.SetMobile(t.Context(), "bob", true))
		r.stop()
		r = start(t, location)
		wantSame(t, all(t, r.Devices(t.Context()))[0].Mobile, true)
		time.Sleep(20 * time.Millisecond)
		r.hear(t, "bob", eve.take(12))
		check(t, r.proveByWindow(t, eve))
		r.wantStanding(t, "bob", anchored)
	})
}

func TestABadWindowIsRefusedAtOnce(t *testing.T) {
	r, now := startFresh(t), time.Now()
	for part, proof := range map[string]phyauth.Proof{
		"give both":       {From: now},
		"give one":        {From: now, Until: now, VerdictID: "1-1"},
		"before from":     {From: now, Until: now.Add(-time.Second)},
		"over 5 s":        {From: now, Until: now.Add(time.Hour)},
		"synchronise the": {From: now.Add(time.Hour), Until: now.Add(time.Hour)},
	} {
		wantError(t, r.At("").Prove(t.Context(), "bob", proof), apierror.InvalidRequest, part)
	}
}
