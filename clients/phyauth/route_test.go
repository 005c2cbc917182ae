package phyauth_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/phyauthtest"
)

var oneFrame = []csi.Frame{{Amplitude: []float32{1, 2, 3}}}

// replica signs each answer with its own address. To it, "alias of X" names the device X.
type replica struct {
	phyauthv1.UnimplementedAuthServiceServer
	address string
	server  *grpc.Server
	streams atomic.Int32
}

func startReplica(t *testing.T, address string) *replica {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	r := &replica{address: listener.Addr().String(), server: grpc.NewServer(grpc.WaitForHandlers(true))}
	phyauthv1.RegisterAuthServiceServer(r.server, r)
	go func() { _ = r.server.Serve(listener) }()
	t.Cleanup(r.server.Stop)
	return r
}

func (r *replica) Resolve(_ context.Context, request *phyauthv1.ResolveRequest) (*phyauthv1.ResolveResponse, error) {
	if request.GetAlias() == "nobody" {
		return nil, apierror.New(apierror.UnknownDevice, "no such device")
	}
	return &phyauthv1.ResolveResponse{DeviceId: strings.TrimPrefix(request.GetAlias(), "alias of ")}, nil
}

func (r *replica) Authenticate(_ context.Context, request *phyauthv1.AuthenticateRequest) (*phyauthv1.AuthenticateResponse, error) {
	if request.GetDeviceId() == "nobody" {
		return &phyauthv1.AuthenticateResponse{Error: apierror.Proto(apierror.New(apierror.UnknownDevice, "no such device"))}, nil
	}
	return &phyauthv1.AuthenticateResponse{DeviceId: request.GetDeviceId(), Verdicts: []*phyauthv1.Verdict{{Id: r.address}}}, nil
}

func (r *replica) AuthenticateStream(stream phyauthv1.AuthService_AuthenticateStreamServer) error {
	r.streams.Add(1)
	for {
		request, err := stream.Recv()
		if err != nil {
			return nil //nolint:nilerr // the client has gone
		}
		response, _ := r.Authenticate(stream.Context(), request)
		if err := stream.Send(response); err != nil {
			return err
		}
	}
}

func (r *replica) GetStanding(context.Context, *phyauthv1.GetStandingRequest) (*phyauthv1.GetStandingResponse, error) {
	return &phyauthv1.GetStandingResponse{DeviceId: r.address}, nil
}

func startReplicas(t *testing.T) (replicas map[string]*replica, addresses []string) {
	t.Helper()
	running := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, running) })
	replicas = map[string]*replica{}
	for range 3 {
		r := startReplica(t, "127.0.0.1:0")
		replicas[r.address], addresses = r, append(addresses, r.address)
	}
	return replicas, addresses
}

// streamed returns the replica that answers a device's next request.
func streamed(stream *phyauth.Stream, device string) (string, error) {
	if err := stream.Send(device, oneFrame...); err != nil {
		return "", err
	}
	response, err := stream.Recv()
	if err != nil {
		return "", err
	}
	return response.GetVerdicts()[0].GetId(), nil
}

// awaitReplica sends until the answer comes from a replica that is wanted.
func awaitReplica(t *testing.T, stream *phyauth.Stream, device string, wanted func(string) bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		address, err := streamed(stream, device)
		if err == nil && wanted(address) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s is answered by %q, %v", device, address, err)
		}
	}
}

func TestEveryCallOfADeviceReachesOneReplica(t *testing.T) {
	replicas, addresses := startReplicas(t)
	core := phyauthtest.Dial(t, addresses...)
	slices.Reverse(addresses)
	gate := phyauthtest.Dial(t, addresses...)
	stream := core.Stream(t.Context(), phyauth.Options{})

	var devices []string
	for i := range 60 {
		devices = append(devices, fmt.Sprintf("gerät %d", i))
		if err := stream.Send("alias of "+devices[i], oneFrame...); err != nil {
			t.Fatal(err)
		}
	}
	stream.CloseSend()
	for _, device := range devices {
		fromStream, streamErr := stream.Recv()
		fromCall, callErr := core.Authenticate(t.Context(), device, oneFrame, phyauth.Options{})
		standing, standingErr := gate.Standing(t.Context(), "alias of "+device, "")
		if err := errors.Join(streamErr, callErr, standingErr); err != nil {
			t.Fatal(err)
		}
		if got := fromStream.GetDeviceId(); got != "alias of "+device {
			t.Fatalf("the answer for %s came in the turn of %s", got, device)
		}
		if a, b, c := fromStream.GetVerdicts()[0].GetId(), fromCall.GetVerdicts()[0].GetId(), standing.GetDeviceId(); a != b || b != c {
			t.Errorf("%s: stream at %s, call at %s, standing at %s", device, a, b, c)
		}
	}
	if _, err := stream.Recv(); !errors.Is(err, io.EOF) {
		t.Errorf("after the last answer: %v", err)
	}
	for _, r := range replicas {
		if got := r.streams.Load(); got != 1 {
			t.Errorf("%s served %d streams, want 1", r.address, got)
		}
	}
}

func TestAStreamOutlivesABadRequest(t *testing.T) {
	_, addresses := startReplicas(t)
	stream := phyauthtest.Dial(t, addresses...).Stream(t.Context(), phyauth.Options{})
	if _, err := streamed(stream, "nobody"); apierror.ReasonOf(err) != apierror.UnknownDevice {
		t.Errorf("an unknown device: %v", err)
	}
	if err := stream.Send("bob", csi.Frame{Receiver: "a"}, csi.Frame{Receiver: "b"}); apierror.ReasonOf(err) != apierror.InvalidRequest {
		t.Errorf("two receivers in one request: %v", err)
	}
	if _, err := streamed(stream, "bob"); err != nil {
		t.Error(err)
	}
}

func TestALiveStreamFollowsItsReplicaAwayAndBack(t *testing.T) {
	replicas, addresses := startReplicas(t)
	stream := phyauthtest.Dial(t, addresses...).Stream(t.Context(), phyauth.Options{})
	home, err := streamed(stream, "bob")
	if err != nil {
		t.Fatal(err)
	}
	replicas[home].server.Stop()
	awaitReplica(t, stream, "bob", func(address string) bool { return address != home })
	startReplica(t, home)
	awaitReplica(t, stream, "bob", func(address string) bool { return address == home })
}

func TestARecordedStreamNeverStartsAgain(t *testing.T) {
	replicas, addresses := startReplicas(t)
	options := phyauth.Options{Recorded: true, Start: phyauthv1.RecordingStart_RECORDING_START_GENUINE}
	stream := phyauthtest.Dial(t, addresses...).Stream(t.Context(), options)
	home, err := streamed(stream, "bob")
	if err != nil {
		t.Fatal(err)
	}
	replicas[home].server.Stop()
	for range 5 {
		if address, err := streamed(stream, "bob"); status.Code(err) != codes.Unavailable {
			t.Fatalf("answered by %q, %v", address, err)
		}
	}
}

func TestTLSIsTheDefault(t *testing.T) {
	client, err := phyauth.New(phyauth.Config{Servers: []string{startReplica(t, "127.0.0.1:0").address}})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if _, err := client.Standing(t.Context(), "bob", ""); !strings.Contains(fmt.Sprint(err), "handshake") {
		t.Errorf("a plaintext server gave %v", err)
	}
}
