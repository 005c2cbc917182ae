package server

import (
	"context"
	"time"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/periodic"
)

const tracksInterval = 250 * time.Millisecond

func (s authService) ListTracks(ctx context.Context, request *phyauthv1.ListTracksRequest) (*phyauthv1.ListTracksResponse, error) {
	device, err := s.registry.Find(ctx, request.GetDeviceId(), request.GetReceiverId())
	if err != nil {
		return nil, err
	}
	return device.Tracks(ctx)
}

func (s authService) WatchTracks(request *phyauthv1.WatchTracksRequest, stream phyauthv1.AuthService_WatchTracksServer) error {
	ctx, cancel := s.untilStop(stream.Context())
	defer cancel()
	device, err := s.registry.Find(ctx, request.GetDeviceId(), request.GetReceiverId())
	if err != nil {
		return err
	}
	viewer := device.View()
	defer viewer.Close()
	for range periodic.Ticks(ctx, tracksInterval) {
		// It fails once the database is lost or the device is gone, and one enrolled anew is another.
		if current, err := s.registry.Find(ctx, device.ID, ""); err != nil || current != device {
			return err
		}
		glimpses := viewer.Glimpses()
		list, err := device.Tracks(ctx)
		if err != nil {
			return err
		}
		if err := stream.Send(&phyauthv1.WatchTracksResponse{List: list, Glimpses: glimpses}); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s authService) WatchFleet(_ *phyauthv1.WatchFleetRequest, stream phyauthv1.AuthService_WatchFleetServer) error {
	ctx, cancel := s.untilStop(stream.Context())
	defer cancel()
	return s.registry.WatchFleet(ctx, stream.Send)
}
