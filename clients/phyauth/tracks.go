package phyauth

import (
	"context"
	"iter"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

// Tracks lists who has used a device's name of late, with its standing.
func (c *Client) Tracks(ctx context.Context, device string) (*phyauthv1.ListTracksResponse, error) {
	return c.At("").Tracks(ctx, device)
}

// Tracks is [Client.Tracks] for a device that may be named by its RNTI. It lists the tracks at all receivers.
func (r Receiver) Tracks(ctx context.Context, device string) (*phyauthv1.ListTracksResponse, error) {
	return ask(ctx, r, device, r.client.auth.ListTracks, &phyauthv1.ListTracksRequest{DeviceId: device, ReceiverId: r.id})
}

// WatchTracks yields a device's tracks four times a second, with glimpses of their channels. An error ends the sequence.
func (c *Client) WatchTracks(ctx context.Context, device string) iter.Seq2[*phyauthv1.WatchTracksResponse, error] {
	return func(yield func(*phyauthv1.WatchTracksResponse, error) bool) {
		if ctx, err := c.Route(ctx, device, ""); err != nil {
			yield(nil, err)
		} else {
			receive(ctx, c.auth.WatchTracks, &phyauthv1.WatchTracksRequest{DeviceId: device})(yield)
		}
	}
}

// WatchFleet yields every device's standing at one replica, and then the changes. An error ends the sequence.
func (c *Client) WatchFleet(ctx context.Context) iter.Seq2[*phyauthv1.WatchFleetResponse, error] {
	if c.router != nil {
		return func(yield func(*phyauthv1.WatchFleetResponse, error) bool) { yield(nil, ErrSeveralReplicas) }
	}
	return receive(ctx, c.auth.WatchFleet, &phyauthv1.WatchFleetRequest{})
}
