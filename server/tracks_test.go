package server_test

import (
	"context"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/server"
)

// watch returns a function that reads a stream until a message is as wanted.
func watch[M any](t *testing.T, open func(context.Context) iter.Seq2[M, error]) func(wanted func(M) bool) (M, error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	next, stop := iter.Pull2(open(ctx))
	t.Cleanup(func() { cancel(); stop() })
	return func(wanted func(M) bool) (M, error) {
		for {
			if message, err, more := next(); !more || err != nil || wanted(message) {
				return message, err
			}
		}
	}
}

func TestARivalIsNamedInTheReplyTheListTheTrailAndTheLog(t *testing.T) {
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	r, still := startFresh(t, func(config *server.Config) { config.Logger = slog.New(slog.NewTextHandler(log, nil)) }), stillCase(t)
	enrolAndTrain(t, r.Client, "bob", heardAt("hall", 0, still.Enroll))
	must(r.Registry().AddAlias(t.Context(), &phyauthv1.AddAliasRequest{DeviceId: "bob", Alias: "aa:bb:cc:dd:ee:ff"}))
	bob, eve := &air{frames: heardAt("hall", 0, still.Legit)}, &air{frames: heardAt("hall", 0, still.Impostor)}
	r.prove(t, bob)
	wantSame(t, must(r.Standing(t.Context(), "bob", "")).Cause == nil, true)
	for range 10 {
		eve.last = bob.last
		r.hear(t, "AA-BB-CC-DD-EE-FF", eve.follow(1))
		bob.last = eve.last
		r.hear(t, "bob", bob.follow(1))
	}

	cause := must(r.Standing(t.Context(), "bob", "a key")).Cause
	const summary, where = "a second sender is using its name", `, at "hall", as "aa:bb:cc:dd:ee:ff"`
	if cause.GetKind() != phyauthv1.CauseKind_CAUSE_KIND_SECOND_SENDER || cause.Summary != summary || cause.Frames < 8 || time.Since(cause.Since.AsTime()) > time.Minute {
		t.Fatalf("the cause is %v", cause)
	}
	tracks := must(r.Tracks(t.Context(), "aa:bb:cc:dd:ee:ff")).Tracks
	blamed := slices.IndexFunc(tracks, func(track *phyauthv1.Track) bool { return track.Id == cause.TrackId })
	if blamed < 1 || !tracks[blamed].Rival || tracks[blamed].Alias != cause.Alias || tracks[0].Trust != phyauthv1.Trust_TRUST_PROOF || tracks[0].Alias != "" {
		t.Errorf("the tracks are %v", tracks)
	}
	for _, want := range []string{`^contested: ` + summary + `, \d+ frames since 20\S+Z` + where, `^contested: a key: ` + summary + where} {
		eventually(t, want, func() bool {
			return slices.ContainsFunc(all(t, r.AuditEvents(t.Context(), "bob")), func(event *phyauthv1.AuditEvent) bool {
				return regexp.MustCompile(want).MatchString(event.Detail)
			})
		})
	}
	line := regexp.MustCompile(`WARN msg="a device is contested" device=bob reason=contested cause="second sender" receiver=hall alias=aa:bb:cc:dd:ee:ff since=\S+ frames=\d+`)
	eventually(t, "the line in the log", func() bool { return line.Match(must(os.ReadFile(log.Name()))) })
}

func TestAWatcherGlimpsesOnlyWhatComesWhileItWatches(t *testing.T) {
	r, still := startFresh(t), stillCase(t)
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	bob := &air{frames: still.Legit}
	r.prove(t, bob)
	until := watch(t, func(ctx context.Context) iter.Seq2[*phyauthv1.WatchTracksResponse, error] {
		return r.WatchTracks(ctx, "bob")
	})
	first := must(until(func(*phyauthv1.WatchTracksResponse) bool { return true }))
	wantSame(t, len(first.Glimpses), 0)

	r.hear(t, "bob", bob.follow(60)) // 60 ms of frames
	glimpses := must(until(func(m *phyauthv1.WatchTracksResponse) bool { return len(m.Glimpses) > 0 })).Glimpses
	if g := glimpses[0]; len(glimpses) != 2 || g.TrackId != first.List.Tracks[0].Id || g.Decision != accept || len(g.Levels) != 56 ||
		slices.Min(g.Levels) >= 0 || slices.Max(g.Levels) <= 0 {
		t.Errorf("the glimpses are %v", glimpses)
	}
	r.delete(t, "bob")
	wantError(t, errorOf(until(func(*phyauthv1.WatchTracksResponse) bool { return false })), apierror.UnknownDevice)
	wantError(t, errorOf(r.Tracks(t.Context(), "bob")), apierror.UnknownDevice)
}

func TestTheFleetFollowsEveryChange(t *testing.T) {
	r, still := startFresh(t), stillCase(t)
	until := watch(t, r.WatchFleet)
	becomes := func(want phyauthv1.StandingReason, aliases ...string) *phyauthv1.FleetEntry {
		return must(until(func(m *phyauthv1.WatchFleetResponse) bool {
			return len(m.Entries) == 1 && m.Entries[0].Reason == want && slices.Equal(m.Entries[0].Aliases, aliases)
		})).Entries[0]
	}
	must(r.Enroll(t.Context(), phyauth.Enrolment{Device: "bob", Frames: still.Enroll}))
	becomes(untrained)
	must(r.Train(t.Context(), phyauth.Training{Device: "bob"}))
	wantSame(t, becomes(neverAnchored).ChangeTime == nil, true)
	r.prove(t, &air{frames: still.Legit})
	becomes(anchored)
	r.hear(t, "bob", (&air{frames: still.Impostor}).take(5))
	wantSame(t, becomes(contested).Cause.GetFrames() >= 3, true)
	r.revoke(t, "bob")
	becomes(revoked)
	r.reinstate(t, "bob")
	must(r.Registry().AddAlias(t.Context(), &phyauthv1.AddAliasRequest{DeviceId: "bob", Alias: "sae-b"}))
	becomes(neverAnchored, "sae-b")
	r.delete(t, "bob")
	must(until(func(m *phyauthv1.WatchFleetResponse) bool { return slices.Equal(m.DeletedIds, []string{"bob"}) }))
}
