package server_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/server"
)

func TestARequestGetsTheSameVerdictsHoweverItIsRead(t *testing.T) {
	r, still := startFresh(t, func(config *server.Config) { config.Limits.MessageBytes = 4 << 20 }), stillCase(t)
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	padded := func(bytes int) *phyauthv1.AuthenticateRequest {
		request := &phyauthv1.AuthenticateRequest{DeviceId: "bob", Recorded: true}
		for _, frame := range slices.Concat(still.Legit[:50], still.Impostor[50:100]) {
			frame.Source = strings.Repeat("x", bytes/100)
			request.Frames = append(request.Frames, frame.Proto())
		}
		return request
	}
	want := must(r.auth.Authenticate(t.Context(), padded(0)))
	wantSame(t, want.Verdicts[0].Decision, accept)
	for _, options := range [][]grpc.CallOption{nil, {grpc.UseCompressor(gzip.Name)}} {
		for _, bytes := range []int{0, 1 << 20, 3 << 20} {
			wantSame(t, must(r.auth.Authenticate(t.Context(), padded(bytes), options...)), want)
		}
		wantError(t, errorOf(r.auth.Authenticate(t.Context(), padded(5<<20), options...)), apierror.LimitExceeded, "4194304 bytes")
	}
	wantError(t, errorOf(r.auth.Authenticate(t.Context(), &phyauthv1.AuthenticateRequest{DeviceId: strings.Repeat("x", 1<<20)})), apierror.LimitExceeded, "besides its frames")
}

func TestRecordingsShareOneBudgetAndGiveItBack(t *testing.T) {
	r, still := startFresh(t, withoutCache), stillCase(t)
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	ctx, leave := context.WithCancel(t.Context())
	first := r.Stream(ctx, phyauth.Options{Recorded: true})
	check(t, first.Send("bob", still.Legit[0]))
	must(first.Recv())
	second := func() error {
		return errorOf(r.AuthenticateRecording(t.Context(), "bob", still.Legit, phyauth.Options{}))
	}
	wantError(t, second(), apierror.Overloaded, "quarter of the server's cache")
	leave()
	eventually(t, "the budget to be free", func() bool { return second() == nil })
}

func TestStandingAndAliasesLapseByTheServersClock(t *testing.T) {
	var ahead atomic.Int64
	start := time.Now()
	r, still := startFresh(t, func(config *server.Config) {
		config.Now = func() time.Time { return start.Add(time.Duration(ahead.Load())) }
	}), stillCase(t)
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	must(r.Registry().AddAlias(t.Context(), &phyauthv1.AddAliasRequest{DeviceId: "bob", Alias: "fleeting", Ttl: durationpb.New(time.Hour)}))
	bob := &air{frames: still.Legit, last: start}
	check(t, r.Anchor(t.Context(), "bob", r.hear(t, "bob", bob.follow(5)).Id))
	r.hear(t, "bob", bob.follow(1))
	r.wantStanding(t, "fleeting", anchored)

	ahead.Store(int64(2 * time.Hour))
	r.wantStanding(t, "bob", phyauthv1.StandingReason_STANDING_REASON_STALE)
	r.wantStanding(t, "fleeting", phyauthv1.StandingReason_STANDING_REASON_UNKNOWN)
}
