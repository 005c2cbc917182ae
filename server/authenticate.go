package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/phyauth/phyauth/api/alias"
	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server/internal/access"
	"github.com/phyauth/phyauth/server/internal/registry"
)

// authServiceDesc is the generated description, but for leaving Authenticate to read its own message.
func authServiceDesc() *grpc.ServiceDesc {
	desc := phyauthv1.AuthService_ServiceDesc
	desc.Methods = slices.Clone(desc.Methods)
	i := slices.IndexFunc(desc.Methods, func(method grpc.MethodDesc) bool { return method.MethodName == "Authenticate" })
	generated := desc.Methods[i].Handler
	desc.Methods[i].Handler = func(service any, ctx context.Context, _ func(any) error, interceptor grpc.UnaryServerInterceptor) (any, error) {
		return generated(service, ctx, func(any) error { return nil }, interceptor)
	}
	return &desc
}

func (s authService) Authenticate(ctx context.Context, _ *phyauthv1.AuthenticateRequest) (*phyauthv1.AuthenticateResponse, error) {
	inbox := access.OpenInbox(ctx)
	defer inbox.Close()
	wire, err := inbox.Next()
	if err != nil && !errors.Is(err, io.EOF) { // no message is refused as an empty one is
		return nil, err
	}
	call := &authentication{server: s.Server, allowance: inbox}
	defer call.recording.Close(s.registry)
	return call.answer(ctx, wire)
}

func (s authService) AuthenticateStream(stream phyauthv1.AuthService_AuthenticateStreamServer) error {
	inbox := access.OpenInbox(stream.Context())
	defer inbox.Close()
	call := &authentication{server: s.Server, allowance: inbox}
	defer call.recording.Close(s.registry)
	for {
		wire, err := inbox.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		response, err := call.answer(stream.Context(), wire)
		inbox.ReleaseMessage() // a caller that is slow to read must hold up no other
		if err != nil {
			response = &phyauthv1.AuthenticateResponse{Error: apierror.Proto(s.public(err))}
		}
		if err := stream.Send(response); err != nil {
			return err
		}
		// A live stream can go on elsewhere, while a recorded one would have to start again.
		if s.stopping.Err() != nil && !call.recorded {
			return errStopping
		}
	}
}

// authentication is the state of one call or stream.
type authentication struct {
	server    *Server
	allowance allowance
	// recorded stays set once a request has set it, so that no part of a recording is judged as live.
	recorded  bool
	recording registry.Recording
}

// allowance is what a caller may have the server hold and compute. [access.Inbox] explains it.
type allowance interface {
	ReserveVerdicts(count int) error
	BuildTables(build func() int) error
}

// answer judges an encoded request.
func (a *authentication) answer(ctx context.Context, wire []byte) (*phyauthv1.AuthenticateResponse, error) {
	request := &phyauthv1.AuthenticateRequest{}
	encoded, _, err := splitRequest(wire, request)
	if a.recorded = a.recorded || request.GetRecorded(); err != nil {
		return nil, err
	}
	start, err := a.check(request, len(encoded))
	if err != nil {
		return nil, err
	}
	device, err := a.server.registry.Find(ctx, request.GetDeviceId(), request.GetReceiverId())
	if err != nil {
		return nil, err
	}
	if err := a.allowance.ReserveVerdicts(len(encoded)); err != nil {
		return nil, err
	}
	frames := batchPool.Get().(*batch)
	defer frames.release()
	frames.reader.radio, frames.reader.receiver = device.Radio, request.GetReceiverId()
	if err := frames.check(encoded, len(wire), a.allowance); err != nil {
		return nil, err
	}
	judged := registry.Request{
		Frames: frames, Receiver: request.GetReceiverId(), Encoded: wire, Retriable: request.GetRequestId() != "",
		Context: verify.Context{Now: a.server.config.Now(), AllowPlace: request.GetAllowPlace(), Name: request.GetDeviceId()},
	}
	if a.recorded {
		err = a.recording.Judge(ctx, device, start, judged, &frames.judgement)
	} else {
		err = device.Judge(ctx, judged, &frames.judgement)
	}
	if err != nil {
		return nil, err
	}
	return a.server.respond(device.ID, &frames.judgement), nil
}

// check checks all of a request but its device and the frames' content, and says how a recording starts.
func (a *authentication) check(request *phyauthv1.AuthenticateRequest, frames int) (verify.Start, error) {
	if frames == 0 {
		return 0, apierror.New(apierror.InvalidRequest, "frames is empty; send at least one frame")
	}
	if err := cmp.Or(alias.CheckOptional("receiverId", request.GetReceiverId()), alias.CheckOptional("requestId", request.GetRequestId())); err != nil {
		return 0, err
	}
	switch start := request.GetRecordingStart(); {
	case start == phyauthv1.RecordingStart_RECORDING_START_UNSPECIFIED:
		return verify.Recorded, nil
	case !a.recorded:
		return 0, apierror.New(apierror.InvalidRequest, "recordingStart is set, but recorded is not; set both, or neither for live frames")
	case start == phyauthv1.RecordingStart_RECORDING_START_CONTINUES:
		return verify.RecordedContinues, nil
	case start == phyauthv1.RecordingStart_RECORDING_START_GENUINE:
		return verify.RecordedGenuine, nil
	default:
		return 0, apierror.New(apierror.InvalidRequest, "recordingStart is %d; choose RECORDING_START_CONTINUES or RECORDING_START_GENUINE, or omit it", start)
	}
}

// respond makes a new message each time, since gRPC's stats handlers may read one after it is sent.
func (s *Server) respond(deviceID string, judgement *registry.Judgement) *phyauthv1.AuthenticateResponse {
	response := &phyauthv1.AuthenticateResponse{
		DeviceId: deviceID, Decision: phyauthv1.Decision_DECISION_ACCEPT, Verdicts: make([]*phyauthv1.Verdict, len(judgement.Verdicts)),
	}
	var id [40]byte
	for i, verdict := range judgement.Verdicts {
		message := &phyauthv1.Verdict{
			Id:       string(judgement.AppendVerdictID(id[:0], i)),
			Decision: phyauthv1.Decision(verdict.Decision()), Reason: phyauthv1.Reason(verdict.Reason), Assurance: phyauthv1.Assurance(verdict.Assurance),
			Score: verdict.Score, Threshold: verdict.Threshold, ModelVersion: judgement.ModelVersion, NeedsProof: verdict.NeedsProof,
		}
		if verdict.NextFrameWithin > 0 {
			message.NextFrameWithin = durationpb.New(verdict.NextFrameWithin)
		}
		response.Verdicts[i] = message
		s.metrics.Verdict(message.Decision, message.Reason)
		if message.Decision != phyauthv1.Decision_DECISION_ACCEPT && response.Decision != phyauthv1.Decision_DECISION_REJECT {
			response.Decision = message.Decision
		}
	}
	return response
}
