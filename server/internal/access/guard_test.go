package access

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/pki"
	"github.com/phyauth/phyauth/internal/pki/pkitest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// echo answers with the caller's name. A call for the device "slow" lasts until it is cancelled,
// and one for "stuck" a minute, whatever its caller does.
type echo struct {
	phyauthv1.UnimplementedAuthServiceServer
	handled atomic.Int64
}

func (e *echo) handle(request *phyauthv1.AuthenticateRequest) {
	e.handled.Add(1)
	if request.GetDeviceId() == "stuck" {
		time.Sleep(time.Minute)
	}
}

func (e *echo) Authenticate(ctx context.Context, request *phyauthv1.AuthenticateRequest) (*phyauthv1.AuthenticateResponse, error) {
	e.handle(request)
	if request.GetDeviceId() == "slow" {
		<-ctx.Done()
	}
	return &phyauthv1.AuthenticateResponse{DeviceId: Caller(ctx)}, nil
}

func (e *echo) AuthenticateStream(stream phyauthv1.AuthService_AuthenticateStreamServer) error {
	for {
		request, err := stream.Recv()
		if err != nil {
			return err
		}
		e.handle(request)
		if err := stream.Send(&phyauthv1.AuthenticateResponse{}); err != nil {
			return err
		}
	}
}

func (*echo) WatchStanding(_ *phyauthv1.GetStandingRequest, stream phyauthv1.AuthService_WatchStandingServer) error {
	<-stream.Context().Done()
	return stream.Context().Err()
}

// guarded is a real gRPC server with TLS, on an in-memory network so that it can run on a fake clock.
type guarded struct {
	*Guard
	t         testing.TB
	authority pkitest.Authority
	network   *bufconn.Listener
	service   echo

	reporting sync.Mutex
	refusals  []Refusal
}

func start(t testing.TB, limits Limits, first ...grpc.ServerOption) *guarded {
	g := &guarded{t: t, authority: pkitest.New(t), network: bufconn.Listen(1 << 16)}
	listening := must(pki.ServerTLS(g.authority.Server(), slog.New(slog.DiscardHandler)))
	g.Guard = New(Config{TLS: listening, Limits: limits, Refused: func(refusal Refusal) {
		g.reporting.Lock()
		defer g.reporting.Unlock()
		g.refusals = append(g.refusals, refusal)
	}})
	server := grpc.NewServer(append(first, g.ServerOptions()...)...)
	phyauthv1.RegisterAuthServiceServer(server, &g.service)
	go func() { _ = server.Serve(g.network) }()
	t.Cleanup(server.Stop)
	return g
}

func (g *guarded) dial(config *tls.Config) *grpc.ClientConn {
	conn := must(grpc.NewClient("passthrough:///localhost", grpc.WithTransportCredentials(credentials.NewTLS(config)),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return g.network.DialContext(ctx) })))
	g.t.Cleanup(func() { conn.Close() })
	return conn
}

func (g *guarded) client(name string, role pki.Role) phyauthv1.AuthServiceClient {
	return phyauthv1.NewAuthServiceClient(g.dial(g.authority.Client(pki.Request{Name: name, Role: role})))
}

func authenticate(ctx context.Context, client phyauthv1.AuthServiceClient, device string) error {
	_, err := client.Authenticate(ctx, &phyauthv1.AuthenticateRequest{DeviceId: device})
	return err
}

func exchange(stream phyauthv1.AuthService_AuthenticateStreamClient) error {
	_ = stream.Send(&phyauthv1.AuthenticateRequest{}) // Recv has the status
	_, err := stream.Recv()
	return err
}

func wantReason(t *testing.T, what string, err error, want apierror.Reason) {
	t.Helper()
	if apierror.ReasonOf(err) != want || (err == nil) != (want == 0) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func TestTheTableKnowsWhichMethodsStream(t *testing.T) {
	for method, rule := range rules {
		name := protoreflect.FullName(strings.ReplaceAll(method[1:], "/", "."))
		described := must(protoregistry.GlobalFiles.FindDescriptorByName(name)).(protoreflect.MethodDescriptor)
		if rule.stream != (described.IsStreamingClient() || described.IsStreamingServer()) {
			t.Errorf("%s: stream is %v", method, rule.stream)
		}
	}
}

func TestWhatTheTableOmitsIsDeniedAndReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Limits{})
		wantReason(t, "a gate", authenticate(t.Context(), g.client("edge", pki.Gate), ""), apierror.PermissionDenied)
		wantReason(t, "an SAE", authenticate(t.Context(), g.client("bob", pki.SAE), ""), apierror.PermissionDenied)
		conn := g.dial(g.authority.Client(pki.Request{Name: "root", Role: pki.Admin}))
		wantReason(t, "an unlisted method", conn.Invoke(t.Context(), "/other.Service/Call", &phyauthv1.Error{}, &phyauthv1.Error{}), apierror.PermissionDenied)
		if handled := g.service.handled.Load(); handled != 0 {
			t.Errorf("%d refused calls were handled", handled)
		}
		synctest.Wait()
		if len(g.refusals) != 3 || g.refusals[0].Caller != "edge" || g.refusals[0].Method != phyauthv1.AuthService_Authenticate_FullMethodName {
			t.Errorf("reported %+v", g.refusals)
		}
		if name := must(g.client("gnb", pki.Core).Authenticate(t.Context(), &phyauthv1.AuthenticateRequest{})).GetDeviceId(); name != "gnb" {
			t.Errorf("the caller is %q", name)
		}
	})
}

func TestAWithdrawnCertificateEndsItsStreams(t *testing.T) {
	for name, withdraw := range map[string]func(*guarded){
		"revoked": func(g *guarded) { g.Revoke(g.authority.Serial("gnb")) },
		"expired": func(*guarded) { time.Sleep(time.Minute + time.Millisecond) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := start(t, Limits{})
				identity := g.authority.Client(pki.Request{Name: "gnb", Role: pki.Core, Lifetime: time.Minute})
				client, other := phyauthv1.NewAuthServiceClient(g.dial(identity)), g.client("other", pki.Core)
				busy, idle := must(client.AuthenticateStream(t.Context())), must(client.AuthenticateStream(t.Context()))
				watch := must(client.WatchStanding(t.Context(), &phyauthv1.GetStandingRequest{}))
				bystander := must(other.AuthenticateStream(t.Context()))
				wantReason(t, "before", exchange(busy), 0)

				withdraw(g)
				wantReason(t, "a busy stream", exchange(busy), apierror.Unauthenticated)
				_, err := watch.Recv()
				wantReason(t, "a watch", err, apierror.Unauthenticated)
				wantReason(t, "a new call", authenticate(t.Context(), client, ""), apierror.Unauthenticated)
				if _, err := idle.Recv(); status.Code(err) != codes.Unavailable {
					t.Errorf("an idle stream: %v", err)
				}
				if authenticate(t.Context(), phyauthv1.NewAuthServiceClient(g.dial(identity)), "") == nil {
					t.Error("a new connection was served")
				}
				if handled := g.service.handled.Load(); handled != 1 {
					t.Errorf("%d messages were handled, want 1", handled)
				}
				wantReason(t, "another caller", exchange(bystander), 0)
			})
		})
	}
}

func TestRateRefusesCallsAndSlowsStreams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Limits{Rate: 10})
		client := g.client("gnb", pki.Core)
		for range 10 {
			wantReason(t, "within the rate", authenticate(t.Context(), client, ""), 0)
		}
		wantReason(t, "a second connection of the caller", authenticate(t.Context(), g.client("gnb", pki.Core), ""), apierror.Overloaded)

		stream := must(g.client("other", pki.Core).AuthenticateStream(t.Context()))
		began := time.Now()
		for range 29 {
			wantReason(t, "a stream over the rate", exchange(stream), 0)
		}
		if paced := time.Since(began).Round(100 * time.Millisecond); paced != 2*time.Second {
			t.Errorf("20 messages past the burst took %v of the fake clock", paced)
		}
		wantReason(t, "later", authenticate(t.Context(), client, ""), 0)
	})
}

func TestOverloadIsRefusedAndPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Limits{Calls: 2, ServerCalls: 3, Streams: 1, MessageBytes: 100})
		first, second := g.client("first", pki.Capture), g.client("second", pki.Core)
		flood, endFlood := context.WithCancel(t.Context())
		hold := func(client phyauthv1.AuthServiceClient) {
			go func() { _ = authenticate(flood, client, "slow") }()
			synctest.Wait()
		}
		hold(first)
		hold(first)
		wantReason(t, "over the caller's calls", authenticate(t.Context(), first, ""), apierror.Overloaded)
		hold(second)
		wantReason(t, "over the server's calls", authenticate(t.Context(), second, ""), apierror.Overloaded)
		wantReason(t, "an admin", authenticate(t.Context(), g.client("root", pki.Admin), ""), 0)
		wantReason(t, "one stream", exchange(must(first.AuthenticateStream(flood))), 0)
		wantReason(t, "two streams", exchange(must(first.AuthenticateStream(flood))), apierror.Overloaded)

		endFlood()
		for range 5 {
			synctest.Wait()
			wantReason(t, "a call afterwards", authenticate(t.Context(), first, ""), 0)
		}
		wantReason(t, "a stream afterwards", exchange(must(first.AuthenticateStream(t.Context()))), 0)
		if err := authenticate(t.Context(), first, strings.Repeat("x", 101)); status.Code(err) != codes.ResourceExhausted {
			t.Errorf("a large message: %v", err)
		}
	})
}

func TestAbandonedWorkCountsUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Limits{Calls: 1, Streams: 1})
		client := g.client("gnb", pki.Core)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_ = must(client.AuthenticateStream(ctx)).Send(&phyauthv1.AuthenticateRequest{DeviceId: "stuck"})
		_ = authenticate(ctx, client, "stuck")
		synctest.Wait()
		wantReason(t, "a call meanwhile", authenticate(t.Context(), client, ""), apierror.Overloaded)
		wantReason(t, "a stream meanwhile", exchange(must(client.AuthenticateStream(t.Context()))), apierror.Overloaded)
		time.Sleep(time.Minute)
		wantReason(t, "a call afterwards", authenticate(t.Context(), client, ""), 0)
		wantReason(t, "a stream afterwards", exchange(must(client.AuthenticateStream(t.Context()))), 0)
	})
}

func TestWorkPastItsDeadlineIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Limits{}, grpc.ChainUnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
			time.Sleep(2 * time.Second) // as a busy server's queue would
			return next(ctx, request)
		}))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := authenticate(ctx, g.client("gnb", pki.Core), "")
		time.Sleep(time.Minute)
		if handled := g.service.handled.Load(); handled != 0 || status.Code(err) != codes.DeadlineExceeded {
			t.Errorf("handled %d calls, and answered %v", handled, err)
		}
	})
}

type endlessStream struct{ grpc.ServerStream }

func (endlessStream) RecvMsg(any) error { return nil }
func (endlessStream) SendMsg(any) error { return nil }

// BenchmarkStreamMessage is what the guard adds to one request and its response.
func BenchmarkStreamMessage(b *testing.B) {
	stream := guardedStream{endlessStream{}, b.Context(), &connection{caller: newCaller(identity{}, Limits{Rate: 1e9})}}
	b.ReportAllocs()
	for b.Loop() {
		_, _ = stream.RecvMsg(nil), stream.SendMsg(nil)
	}
}
