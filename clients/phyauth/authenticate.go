package phyauth

import (
	"context"
	"slices"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

// Options say how frames are judged. The zero value is right for live frames.
type Options struct {
	// AllowPlace accepts a frame that only comes from where the device enrolled, as a neighbour's does.
	AllowPlace bool
	// Recorded judges frames apart, from the end of enrolment. They touch no live track, standing
	// or training data, so they can be judged again; their verdicts cannot be anchored.
	Recorded bool
	// Start says how recorded frames follow the enrolment.
	Start phyauthv1.RecordingStart
	// RequestID makes one call of [Client.Authenticate] safe to repeat for 10 s: with the same frames and id it gets
	// the same answer. Give every transmission a new one, or its replay is accepted too. A [Stream] ignores it.
	RequestID string
}

func (o Options) request(device string, frames []csi.Frame) (*phyauthv1.AuthenticateRequest, error) {
	if len(frames) == 0 {
		return nil, apierror.New(apierror.InvalidRequest, "there are no frames to judge; give at least one")
	}
	receiver := frames[0].Receiver
	if slices.ContainsFunc(frames, func(frame csi.Frame) bool { return frame.Receiver != receiver }) {
		return nil, apierror.New(apierror.InvalidRequest, "the frames come from several receivers; make one request for each")
	}
	return &phyauthv1.AuthenticateRequest{
		DeviceId: device, Frames: encode(frames), ReceiverId: receiver,
		AllowPlace: o.AllowPlace, Recorded: o.Recorded, RecordingStart: o.Start,
	}, nil
}

// Authenticate judges frames of one receiver, oldest first, that claim to come from a device.
// The response's decision is ACCEPT only if every frame is accepted.
func (c *Client) Authenticate(ctx context.Context, device string, frames []csi.Frame, options Options) (*phyauthv1.AuthenticateResponse, error) {
	request, err := options.request(device, frames)
	if err != nil {
		return nil, err
	}
	request.RequestId = options.RequestID
	return ask(ctx, c.At(request.GetReceiverId()), device, c.auth.Authenticate, request)
}
