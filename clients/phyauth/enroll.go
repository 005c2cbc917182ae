package phyauth

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/sample"
)

// A server keeps at most so much of one device's enrolment.
const (
	MaxEnrolmentFrames = 100_000
	MaxEnrolmentBytes  = 1 << 30
)

// Enrolment holds frames known to come from one device.
type Enrolment struct {
	Device string
	Frames []csi.Frame
	// Malicious frames are an attacker's, for the 5G paper recipe.
	Malicious []csi.Frame
	// Others are other senders at the same receiver, one slice each, oldest frame first. With the receiver's enrolled
	// devices they are the cohort, which shows how near a stranger comes. Only the first and last 8 frames of each
	// layout are sent, without their address. With Append they may come alone, and replace those sent before.
	Others [][]csi.Frame
	// Append adds to the frames of a known device.
	Append bool
	// Progress, if set, is told how many of Frames and Malicious each message carried.
	Progress func(frames int)
}

// Enroll stores an enrolment of any size, whole or not at all. Train then makes a model of it.
func (c *Client) Enroll(ctx context.Context, enrolment Enrolment) (*phyauthv1.EnrollResponse, error) {
	if len(enrolment.Frames)+len(enrolment.Malicious) == 0 && (!enrolment.Append || len(enrolment.Others) == 0) {
		return nil, apierror.New(apierror.InvalidRequest, "the enrolment has no frames; give it those of the device")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.auth.Enroll(ctx)
	if err != nil {
		return nil, err
	}
	// io.EOF means that the server has ended the call, and its answer says why.
	if err := enrolment.send(stream); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return stream.CloseAndRecv()
}

func (e *Enrolment) send(stream phyauthv1.AuthService_EnrollClient) error {
	for _, part := range []struct {
		frames            []csi.Frame
		malicious, others bool
	}{{frames: e.Frames}, {frames: e.Malicious, malicious: true}, {frames: e.sampleOthers(), others: true}} {
		for batch := range batches(part.frames) {
			request := &phyauthv1.EnrollRequest{DeviceId: e.Device, Frames: encode(batch), ReceiverId: batch[0].Receiver, Append: e.Append, Malicious: part.malicious}
			if part.others {
				request.Frames, request.Others = nil, request.Frames
			}
			if err := stream.Send(request); err != nil {
				return err
			}
			if e.Progress != nil && !part.others {
				e.Progress(len(batch))
			}
		}
	}
	return nil
}

func (e *Enrolment) sampleOthers() (frames []csi.Frame) {
	for i, sender := range e.Others {
		for _, frame := range sample.Of(sender) {
			frame.Source = strconv.Itoa(i)
			frames = append(frames, frame)
		}
	}
	return frames
}

// Training names a device, or the shared 5G network, and says how to train it.
type Training struct {
	Device string
	Shared bool
	Recipe phyauthv1.Recipe
	// Percentile of the training errors is the threshold of the Wi-Fi paper recipe. It defaults to 90.
	Percentile float64
	// The same frames, cohort and Seed give the same model.
	Seed uint64
	// Progress, if set, is told of each step of the job.
	Progress func(*phyauthv1.Job)
}

// Train returns the new model once it serves. If ctx ends first, the job goes on.
func (c *Client) Train(ctx context.Context, training Training) (*phyauthv1.Model, error) {
	var model *phyauthv1.Model
	for update, err := range receive(ctx, c.auth.Train, &phyauthv1.TrainRequest{
		DeviceId: training.Device, Shared: training.Shared, Recipe: training.Recipe, Percentile: training.Percentile, Seed: training.Seed,
	}) {
		if err != nil {
			return nil, err
		}
		if training.Progress != nil {
			training.Progress(update.GetJob())
		}
		model = update.GetModel()
	}
	return model, nil
}
