package server

import (
	"context"
	"time"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

// watchInterval is the longest that a watcher waits to hear of a renewal, of a name that has come to
// stand for another device, or of a lost database.
const watchInterval = 500 * time.Millisecond

func (s authService) Resolve(ctx context.Context, request *phyauthv1.ResolveRequest) (*phyauthv1.ResolveResponse, error) {
	if err := checkStoredAlias(request.GetAlias()); err != nil {
		return nil, err
	}
	device, err := s.registry.Find(ctx, request.GetAlias(), request.GetReceiverId())
	if err != nil {
		return nil, err
	}
	return &phyauthv1.ResolveResponse{DeviceId: device.ID}, nil
}

func (s authService) GetStanding(ctx context.Context, request *phyauthv1.GetStandingRequest) (*phyauthv1.GetStandingResponse, error) {
	response, _, err := s.standing(ctx, request)
	if err != nil {
		return nil, err
	}
	s.noteAnswer(ctx, request, response)
	return response, nil
}

func (s authService) WatchStanding(request *phyauthv1.GetStandingRequest, stream phyauthv1.AuthService_WatchStandingServer) error {
	ctx, cancel := s.untilStop(stream.Context())
	defer cancel()
	var sent *phyauthv1.GetStandingResponse
	for {
		response, changed, err := s.standing(ctx, request)
		if err != nil {
			return err
		}
		differs := response.Reason != sent.GetReason() || response.DeviceId != sent.GetDeviceId()
		if differs {
			s.noteAnswer(ctx, request, response)
		}
		if differs || response.Cause.GetKind() != sent.GetCause().GetKind() || !response.ValidUntil.AsTime().Equal(sent.GetValidUntil().AsTime()) {
			if err := stream.Send(response); err != nil {
				return err
			}
			sent = response
		}
		wait := watchInterval
		if response.ValidUntil != nil {
			wait = min(wait, response.ValidUntil.AsTime().Sub(s.config.Now())+time.Millisecond)
		}
		select {
		case <-changed:
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// standing also returns a channel that is closed when the answer may have changed, or nil.
func (s authService) standing(ctx context.Context, request *phyauthv1.GetStandingRequest) (*phyauthv1.GetStandingResponse, <-chan struct{}, error) {
	response := &phyauthv1.GetStandingResponse{Standing: phyauthv1.Standing_STANDING_BAD, Reason: phyauthv1.StandingReason_STANDING_REASON_UNKNOWN}
	device, err := s.registry.Find(ctx, request.GetDeviceId(), request.GetReceiverId())
	if apierror.ReasonOf(err) == apierror.UnknownDevice {
		return response, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	changed := device.Changed()
	standing, err := device.Standing(ctx)
	if err != nil {
		return nil, nil, err
	}
	return device.Answer(standing), changed, nil
}
