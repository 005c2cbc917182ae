// Package simulator serves the scenarios over gRPC.
package simulator

import (
	"cmp"
	"context"
	"iter"
	"strconv"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/periodic"
	"github.com/phyauth/phyauth/simulator/scenario"
)

const (
	// messageBytes is where a message is cut. No frame is over 2.2 MB, so none reaches 4 MB.
	messageBytes    = 1 << 20
	maxStreams      = 64
	maxDeviceID     = 256
	defaultDeviceID = "bob"
)

var errBusy = apierror.New(apierror.Overloaded, "%d scenarios are being simulated, which is the limit; try again when one has ended", maxStreams)

type service struct {
	phyauthv1.UnimplementedSimulatorServiceServer
	streams   *semaphore.Weighted
	timelines *timelines
}

func (s *service) ListScenarios(_ context.Context, request *phyauthv1.ListScenariosRequest) (*phyauthv1.ListScenariosResponse, error) {
	response := &phyauthv1.ListScenariosResponse{}
	if request.GetScenario() == "" {
		for _, info := range scenario.List() {
			response.Scenarios = append(response.Scenarios, describe(info))
		}
		return response, nil
	}
	if !s.streams.TryAcquire(1) {
		return nil, errBusy
	}
	defer s.streams.Release(1)
	drawn, err := draw(request)
	if err != nil {
		return nil, err
	}
	detail := describe(drawn.Info)
	for _, setting := range drawn.Settings {
		detail.Settings = append(detail.Settings, &phyauthv1.ScenarioSetting{
			Name: setting.Name, Value: setting.Value, Allowed: setting.Allowed, Help: setting.Help,
		})
	}
	for _, ue := range drawn.UEs() {
		detail.Ues = append(detail.Ues, &phyauthv1.ScenarioUe{
			Impostor: ue.Impostor, Ports: uint32(ue.Ports), AzimuthDegrees: ue.AzimuthDegrees, Metres: ue.Metres, SinrDb: ue.SINRdB,
		})
	}
	response.Scenarios = append(response.Scenarios, detail)
	return response, nil
}

func describe(info scenario.Info) *phyauthv1.Scenario {
	return &phyauthv1.Scenario{Name: info.Name, Summary: info.Summary, Radio: phyauthv1.Radio(info.Radio)}
}

func (s *service) Generate(request *phyauthv1.GenerateRequest, stream grpc.ServerStreamingServer[phyauthv1.GenerateResponse]) error {
	if !s.streams.TryAcquire(1) {
		return errBusy
	}
	defer s.streams.Release(1)
	drawn, err := draw(request)
	if err != nil {
		return err
	}
	part, timeline := scenario.Part(request.GetPart()), scenario.Past
	switch size := len(request.GetDeviceId()); {
	case size > maxDeviceID:
		return apierror.New(apierror.LimitExceeded, "deviceId has %d bytes, and the limit is %d; shorten it", size, maxDeviceID)
	case part < scenario.Enrolment || part > scenario.Malicious:
		return apierror.New(apierror.InvalidRequest, "part is %v; set PART_ENROLMENT, PART_LEGIT, PART_IMPOSTOR or PART_MIXED", request.GetPart())
	case part == scenario.Malicious && !drawn.KnowsImpostors():
		return apierror.New(apierror.InvalidRequest, `no impostor is known during this enrolment; add "settings":{"known_impostors":true}`)
	}
	if request.GetRealTime() {
		timeline = s.timelines.join(drawn.Key(), part, time.Now())
	}
	out := batcher{stream: stream, deviceID: cmp.Or(request.GetDeviceId(), defaultDeviceID)}
	return out.send(drawn.Frames(part, timeline), drawn.Streamed(), request.GetRealTime())
}

// scenarioRequest is what both calls say of a scenario.
type scenarioRequest interface {
	GetScenario() string
	GetSeed() uint64
	GetSettings() map[string]*structpb.Value
}

func draw(request scenarioRequest) (*scenario.Scenario, error) {
	settings := scenario.Settings{}
	for name, value := range request.GetSettings() {
		switch kind := value.GetKind().(type) {
		case *structpb.Value_StringValue:
			settings[name] = kind.StringValue
		case *structpb.Value_NumberValue:
			settings[name] = strconv.FormatFloat(kind.NumberValue, 'f', -1, 64)
		case *structpb.Value_BoolValue:
			settings[name] = strconv.FormatBool(kind.BoolValue)
		default:
			return nil, apierror.New(apierror.InvalidRequest, `setting %.40q must be a number, a string or a boolean; write a list as "1,2"`, name)
		}
	}
	drawn, err := scenario.New(request.GetScenario(), request.GetSeed(), settings)
	if err != nil {
		return nil, apierror.New(apierror.InvalidRequest, "%v", err)
	}
	return drawn, nil
}

// batcher gathers frames into messages.
type batcher struct {
	stream   grpc.ServerStreamingServer[phyauthv1.GenerateResponse]
	deviceID string
	frames   []*phyauthv1.Frame
	bytes    int
}

// send streams one receiver's frames. If paced, none leaves before its time, and none waits for a later one.
func (b *batcher) send(frames iter.Seq[csi.Frame], receiver string, paced bool) error {
	for frame := range frames {
		if frame.Receiver != receiver {
			continue
		}
		if paced && time.Until(frame.Time) > 0 {
			if err := b.flush(); err != nil {
				return err
			}
			ctx := b.stream.Context()
			if periodic.Sleep(ctx, time.Until(frame.Time)); ctx.Err() != nil {
				return status.FromContextError(ctx.Err()).Err()
			}
		}
		message := frame.Proto()
		b.frames = append(b.frames, message)
		if b.bytes += proto.Size(message); b.bytes >= messageBytes {
			if err := b.flush(); err != nil {
				return err
			}
		}
	}
	return b.flush()
}

func (b *batcher) flush() error {
	if len(b.frames) == 0 {
		return nil
	}
	message := &phyauthv1.GenerateResponse{DeviceId: b.deviceID, Frames: b.frames}
	b.frames, b.bytes = nil, 0
	return b.stream.Send(message)
}
