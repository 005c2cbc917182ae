package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/phyauth/phyauth/api/alias"
	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server/registry"
	"github.com/phyauth/phyauth/server/store"
)

func (s authService) Authenticate(ctx context.Context, request *phyauthv1.AuthenticateRequest) (*phyauthv1.AuthenticateResponse, error) {
	return (&hearing{server: s.Server}).hear(ctx, request)
}

func (s authService) AuthenticateStream(stream phyauthv1.AuthService_AuthenticateStreamServer) error {
	h := &hearing{server: s.Server}
	for {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		response, err := h.hear(stream.Context(), request)
		if err != nil {
			response = &phyauthv1.AuthenticateResponse{Error: apierror.Proto(s.public(err))}
		}
		if err := stream.Send(response); err != nil {
			return err
		}
		// A live stream can go on elsewhere, while a recorded one would have to start again.
		if s.stopping.Err() != nil && !h.recorded {
			return errStopping
		}
	}
}

// hearing is the state of one call or stream.
type hearing struct {
	server *Server
	// recorded stays set once a request has set it, so that no part of a recording is judged as live.
	recorded  bool
	recording registry.Recording
	answer    answer
}

// scratch is memory for one request. Streams share it, since most are idle at any moment.
type scratch struct {
	frames    []csi.Frame
	judgement registry.Judgement
}

var scratchPool = sync.Pool{New: func() any { return &scratch{} }}

// maxPooledBytes keeps one large request from holding on to its memory.
const maxPooledBytes = 4 << 20

// hear answers a request. The answer is valid until the next one.
func (h *hearing) hear(ctx context.Context, request *phyauthv1.AuthenticateRequest) (*phyauthv1.AuthenticateResponse, error) {
	now := time.Now()
	h.recorded = h.recorded || request.GetRecorded()
	start, err := h.check(request)
	if err != nil {
		return nil, err
	}
	device, err := h.server.registry.Find(ctx, request.GetDeviceId(), request.GetReceiverId())
	if err != nil {
		return nil, err
	}
	memory := scratchPool.Get().(*scratch)
	defer memory.release()
	if err := memory.read(request, device.Radio); err != nil {
		return nil, err
	}
	claim := registry.Claim{Frames: memory.frames, Context: verify.Context{Now: now, AllowPlace: request.GetAllowPlace(), Name: request.GetDeviceId()}, Request: request}
	if h.recorded {
		err = h.recording.Judge(ctx, device, start, claim, &memory.judgement)
	} else {
		err = device.Judge(ctx, claim, &memory.judgement)
	}
	if err != nil {
		return nil, err
	}
	response := h.answer.word(device.ID, &memory.judgement)
	for _, verdict := range response.Verdicts {
		h.server.metrics.Verdict(verdict.Decision, verdict.Reason)
	}
	return response, nil
}

// check checks all of a request but its device and the frames' content, and says how a recording starts.
func (h *hearing) check(request *phyauthv1.AuthenticateRequest) (verify.Start, error) {
	if len(request.GetFrames()) == 0 {
		return 0, apierror.New(apierror.InvalidRequest, "frames is empty; send at least one frame")
	}
	if err := cmp.Or(checkFrameCount(len(request.GetFrames())), alias.CheckOptional("receiverId", request.GetReceiverId()),
		alias.CheckOptional("requestId", request.GetRequestId())); err != nil {
		return 0, err
	}
	switch start := request.GetRecordingStart(); {
	case start == phyauthv1.RecordingStart_RECORDING_START_UNSPECIFIED:
		return verify.Recorded, nil
	case !h.recorded:
		return 0, apierror.New(apierror.InvalidRequest, "recordingStart is set, but recorded is not; set both, or neither for live frames")
	case start == phyauthv1.RecordingStart_RECORDING_START_CONTINUES:
		return verify.RecordedContinues, nil
	case start == phyauthv1.RecordingStart_RECORDING_START_GENUINE:
		return verify.RecordedGenuine, nil
	default:
		return 0, apierror.New(apierror.InvalidRequest, "recordingStart is %d; choose RECORDING_START_CONTINUES or RECORDING_START_GENUINE, or omit it", start)
	}
}

// read checks every frame, so that a bad one is found before any is judged.
func (m *scratch) read(request *phyauthv1.AuthenticateRequest, radio csi.Radio) error {
	buffers.Resize(&m.frames, len(request.GetFrames()))
	for i, message := range request.GetFrames() {
		if err := readFrame(&m.frames[i], message, "frames", i, radio, request.GetReceiverId()); err != nil {
			return err
		}
	}
	return nil
}

func (m *scratch) release() {
	var size int64
	for i := range m.frames {
		size += store.FrameBytes(&m.frames[i])
	}
	if size <= maxPooledBytes && len(m.frames) <= maxKeptVerdicts {
		scratchPool.Put(m)
	}
}
