package server_test

import (
	"context"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/status"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/phyauthtest"
	"github.com/phyauth/phyauth/internal/servertest"
	"github.com/phyauth/phyauth/server"
	"github.com/phyauth/phyauth/server/internal/store"
	"github.com/phyauth/phyauth/simulator/scenario"
)

const (
	accept = phyauthv1.Decision_DECISION_ACCEPT
	reject = phyauthv1.Decision_DECISION_REJECT

	anchored      = phyauthv1.StandingReason_STANDING_REASON_ANCHORED
	unknown       = phyauthv1.StandingReason_STANDING_REASON_UNKNOWN
	untrained     = phyauthv1.StandingReason_STANDING_REASON_UNTRAINED
	neverAnchored = phyauthv1.StandingReason_STANDING_REASON_NEVER_ANCHORED
	stale         = phyauthv1.StandingReason_STANDING_REASON_STALE
	contested     = phyauthv1.StandingReason_STANDING_REASON_CONTESTED
	revoked       = phyauthv1.StandingReason_STANDING_REASON_REVOKED
)

// must is for calls whose failure is no subject of the test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// wantError fails the test unless err has the reason, its status code, and each part in its message.
func wantError(t *testing.T, err error, reason apierror.Reason, parts ...string) {
	t.Helper()
	if apierror.ReasonOf(err) != reason || status.Code(err) != apierror.Code(reason) {
		t.Fatalf("got error %v (%v), want %v", err, apierror.ReasonOf(err), reason)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("no %q in: %v", part, err)
		}
	}
}

func all[T any](t testing.TB, sequence iter.Seq2[T, error]) (items []T) {
	t.Helper()
	for item, err := range sequence {
		check(t, err)
		items = append(items, item)
	}
	return items
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// replica is a running server and a client of it.
type replica struct {
	*phyauth.Client
	server *server.Server
	auth   phyauthv1.AuthServiceClient
	stop   func()
}

func start(t testing.TB, location store.Location, changes ...func(*server.Config)) *replica {
	config := server.Config{DataDir: location.Dir, DatabaseURL: location.URL, Workers: 1}
	for _, change := range changes {
		change(&config)
	}
	opened, address, stop := servertest.Run(t, config)
	client := phyauthtest.Dial(t, address)
	return &replica{Client: client, server: opened, auth: phyauthv1.NewAuthServiceClient(client.Conn()), stop: stop}
}

func startFresh(t testing.TB, changes ...func(*server.Config)) *replica {
	return start(t, store.Location{Dir: t.TempDir()}, changes...)
}

func draw(t testing.TB, name string, seed uint64, settings scenario.Settings) scenario.Case {
	t.Helper()
	settings["duration"] = "1"
	drawn, err := scenario.Generate(name, seed, settings)
	check(t, err)
	return drawn
}

// stillCase is a small case, in the past, that any sound detector gets right.
func stillCase(t testing.TB) scenario.Case {
	return draw(t, "wifi-still", 1, scenario.Settings{"enrolment": "1", "tones": "56", "distance": "3", "los": "false"})
}

func enrolAndTrain(t testing.TB, client *phyauth.Client, device string, frames []csi.Frame) *phyauthv1.Model {
	t.Helper()
	check(t, errorOf(client.Enroll(t.Context(), phyauth.Enrolment{Device: device, Frames: frames})))
	model, err := client.Train(t.Context(), phyauth.Training{Device: device})
	check(t, err)
	return model
}

// startLongJob starts a paper-recipe job and leaves it once it runs.
func startLongJob(t testing.TB, client *phyauth.Client, device string) (id int64) {
	t.Helper()
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	_, err := client.Train(ctx, phyauth.Training{Device: device, Recipe: phyauthv1.Recipe_RECIPE_PAPER, Progress: func(job *phyauthv1.Job) {
		if id = job.Id; job.State == phyauthv1.JobState_JOB_STATE_RUNNING {
			leave()
		}
	}})
	if ctx.Err() == nil {
		t.Fatalf("the job was never seen to run: %v", err)
	}
	return id
}

// air hands out a sender's frames.
type air struct {
	frames []csi.Frame
	last   time.Time
}

// take returns frames that have only just been captured.
func (a *air) take(count int) []csi.Frame {
	if start := time.Now().Add(-time.Duration(count) * time.Millisecond); start.After(a.last) {
		a.last = start
	}
	return a.follow(count)
}

// follow returns frames that were captured right after the last ones, however long ago that was.
func (a *air) follow(count int) []csi.Frame {
	taken := slices.Clone(a.frames[:count])
	a.frames = a.frames[count:]
	for i := range taken {
		a.last = a.last.Add(time.Millisecond)
		taken[i].Time = a.last
	}
	return taken
}

// hear sends live frames, and returns the last verdict.
func (r *replica) hear(t *testing.T, device string, frames []csi.Frame) *phyauthv1.Verdict {
	t.Helper()
	response, err := r.Authenticate(t.Context(), device, frames, phyauth.Options{})
	check(t, err)
	return response.Verdicts[len(frames)-1]
}

// prove gives bob good standing, as a core network would.
func (r *replica) prove(t *testing.T, sender *air) {
	t.Helper()
	check(t, r.Anchor(t.Context(), "bob", r.hear(t, "bob", sender.take(5)).Id))
	r.hear(t, "bob", sender.follow(1))
	r.wantStanding(t, "bob", anchored)
}

func (r *replica) wantStanding(t *testing.T, device string, want phyauthv1.StandingReason) {
	t.Helper()
	got, err := r.Standing(t.Context(), device, "")
	check(t, err)
	if good := want == anchored; got.Reason != want || good != (got.Standing == phyauthv1.Standing_STANDING_GOOD) || good != (got.ValidUntil != nil) {
		t.Fatalf("the standing of %s is %v, want %v", device, got, want)
	}
}
