package source

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// simulated gives the frames that a simulator service makes in real time.
type simulated struct {
	stream  phyauthv1.SimulatorService_GenerateClient
	pending []*phyauthv1.Frame
}

// openSimulator takes simulator://HOST:PORT/SCENARIO?seed=1&part=legit, where any other key is a setting.
func openSimulator(ctx context.Context, name string, options Options) (record.Decoder, error) {
	address, err := url.Parse(name)
	if err != nil || address.Port() == "" || len(address.Path) < 2 {
		return nil, fmt.Errorf("%s: give simulator://HOST:PORT/SCENARIO, and after it perhaps ?seed=1&part=legit", name)
	}
	request, err := generateRequest(address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	request.RealTime = !options.AtOnce
	conn, err := grpc.NewClient(address.Host, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDisableServiceConfig())
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	stream, err := phyauthv1.NewSimulatorServiceClient(conn).Generate(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("no simulator answers at %s; start one with `phyauth simulator`: %w", address.Host, err)
	}
	return &simulated{stream: stream}, nil
}

func generateRequest(address *url.URL) (*phyauthv1.GenerateRequest, error) {
	query, err := url.ParseQuery(address.RawQuery)
	if err != nil {
		return nil, err
	}
	request := &phyauthv1.GenerateRequest{Scenario: address.Path[1:], Settings: map[string]*structpb.Value{}}
	if request.Seed, err = strconv.ParseUint(cmp.Or(query.Get("seed"), "0"), 10, 64); err != nil {
		return nil, fmt.Errorf("the seed %q is not a whole number", query.Get("seed"))
	}
	if request.Part = phyauthv1.Part(phyauthv1.Part_value["PART_"+strings.ToUpper(cmp.Or(query.Get("part"), "legit"))]); request.Part == 0 {
		return nil, fmt.Errorf("the part %q is unknown; give enrolment, legit, impostor or mixed", query.Get("part"))
	}
	for key := range query {
		if key != "seed" && key != "part" {
			request.Settings[key] = structpb.NewStringValue(query.Get(key))
		}
	}
	return request, nil
}

func (s *simulated) Next(frame *csi.Frame) error {
	for len(s.pending) == 0 {
		message, err := s.stream.Recv()
		if err != nil {
			return err
		}
		s.pending = message.GetFrames()
	}
	next := s.pending[0]
	s.pending, frame.Receiver = s.pending[1:], ""
	return frame.SetProto(next, csi.WiFi)
}
