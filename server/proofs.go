package server

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/phyauth/phyauth/api/alias"
	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server/internal/access"
	"github.com/phyauth/phyauth/server/internal/audit"
	"github.com/phyauth/phyauth/server/internal/registry"
)

// longestWindow leaves time to wait for a window's frames before its first are forgotten.
const longestWindow = 5 * time.Second

func (s authService) Anchor(ctx context.Context, request *phyauthv1.AnchorRequest) (*phyauthv1.AnchorResponse, error) {
	window, err := readWindow(request, s.config.Now())
	if err != nil {
		return nil, err
	}
	device, err := s.registry.Find(ctx, request.GetDeviceId(), request.GetReceiverId())
	if err != nil {
		return nil, err
	}
	event := audit.Event{Action: audit.Anchor, Caller: access.Caller(ctx), Device: device.ID, Detail: cmp.Or(request.GetVerdictId(), "the only live track")}
	if !window.Until.IsZero() {
		event.Detail = fmt.Sprintf("the only sender at receiver %q in a window of %s", window.Receiver, window.Until.Sub(window.From).Round(time.Millisecond))
	}
	if err = device.Anchor(ctx, registry.Proof{VerdictID: request.GetVerdictId(), Window: window, SamePlace: request.GetSamePlace()}); err != nil {
		event.Action, event.Detail = audit.Refused, "Anchor: "+apierror.Proto(s.public(err)).GetMessage()
	}
	s.audit.Record(event)
	return &phyauthv1.AnchorResponse{DeviceId: device.ID}, err
}

// readWindow returns one without times for a request that has none.
func readWindow(request *phyauthv1.AnchorRequest, now time.Time) (verify.Window, error) {
	if request.GetFrom() == nil && request.GetUntil() == nil {
		return verify.Window{Receiver: request.GetReceiverId()}, nil
	}
	window := verify.Window{Receiver: request.GetReceiverId(), From: request.GetFrom().AsTime(), Until: request.GetUntil().AsTime()}
	var fault string
	switch {
	case !request.GetFrom().IsValid() || !request.GetUntil().IsValid() || window.Until.IsZero():
		fault = "from or until is missing or no valid time; give both"
	case request.GetVerdictId() != "":
		fault = "both verdictId and a window are set; give one of them"
	case window.Until.Before(window.From):
		fault = "until is before from; swap them"
	case window.Until.Sub(window.From) > longestWindow:
		fault = "the window is over 5 s long; give only the time that the proof took"
	case window.From.Sub(now) > time.Second:
		fault = "from is ahead of the server's clock; synchronise the clocks"
	default:
		return window, alias.CheckOptional("receiverId", window.Receiver)
	}
	return verify.Window{}, apierror.New(apierror.InvalidRequest, "%s", fault)
}

func (s authService) WatchChallenges(request *phyauthv1.WatchChallengesRequest, stream phyauthv1.AuthService_WatchChallengesServer) error {
	if err := alias.CheckOptional("receiverId", request.GetReceiverId()); err != nil {
		return err
	}
	// The stream is silent while all is well, so its header shows that it is open.
	if err := stream.SendHeader(nil); err != nil {
		return err
	}
	ctx, cancel := s.untilStop(stream.Context())
	defer cancel()
	return s.registry.WatchChallenges(ctx, request.ReceiverId, func(challenge registry.Challenge) error {
		return stream.Send(&phyauthv1.WatchChallengesResponse{
			DeviceId: challenge.Device.ID, Aliases: challenge.Device.Aliases(challenge.Receiver),
			ReceiverId: challenge.Receiver, Reason: phyauthv1.Reason(challenge.Reason),
		})
	})
}
