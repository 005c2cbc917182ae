package capturecmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/phyauth/phyauth/api/alias"
	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/cmd/internal/forward"
	"github.com/phyauth/phyauth/cmd/internal/trained"
	"github.com/phyauth/phyauth/internal/cli/input"
	"github.com/phyauth/phyauth/internal/cli/terminal"
)

var errUnnamed = errors.New("the frames name no sender; name the device with --device")

func (c *Command) enroll(ctx context.Context, client *phyauth.Client) error {
	named := cmp.Or(c.Device, c.Input.Sender())
	if err := cmp.Or(alias.CheckOptional("--device", c.Device), alias.CheckOptional("--receiver", c.Receiver), c.checkDevice(ctx, client, named)); err != nil {
		return err
	}
	ctx, capturing := context.WithoutCancel(ctx), ctx // the first Ctrl-C only ends the capture
	var config forward.Config
	if named == "" {
		config.Check = checkFirstSender(func(sender string) error { return c.checkDevice(ctx, client, sender) })
	}
	var bystanders input.Bystanders
	if c.Others {
		config.Other = bystanders.Add
	}
	frames, err := c.collect(capturing, config)
	if err != nil {
		return err
	}
	device := cmp.Or(named, frames[0].Source)
	if device == "" {
		return errUnnamed
	}
	others := input.ChooseOthers(bystanders.Senders(), frames, os.Stderr)
	stored, err := client.Enroll(ctx, phyauth.Enrolment{Device: device, Frames: frames, Others: others, Append: c.Append})
	if err != nil {
		return err
	}
	fmt.Printf("Enrolled %d frames; %s now has %d.\n", stored.GetFramesAdded(), terminal.Text(stored.GetDeviceId()), stored.GetFramesTotal())
	if c.Others { // finding none is no reason to lose a live capture
		fmt.Printf("Other senders sampled for its cohort: %d.\n", len(others))
	}
	model, err := client.Train(ctx, phyauth.Training{Device: stored.GetDeviceId()})
	if err != nil {
		return fmt.Errorf("the frames are stored, but: %w", err)
	}
	trained.Print(model)
	return nil
}

// collect returns at least one frame, and all of one sender.
func (c *Command) collect(ctx context.Context, config forward.Config) ([]csi.Frame, error) {
	recording := make([][]csi.Frame, 1)
	totals, err := c.forward(ctx, config, func(_ context.Context, forwarder *forward.Forwarder) (err error) {
		recording[0], err = forwarder.Collect(ctx)
		return err
	})
	input.NoteSkipped(os.Stderr, c.Name, totals.Skipped)
	if err := cmp.Or(err, input.KeepOneSender(recording, os.Stderr)); err != nil {
		return nil, err
	}
	frames := capture.Merge(recording...)
	if len(frames) == 0 {
		return nil, fmt.Errorf("there is nothing to enrol: %d frames came, and none was the chosen sender's", totals.Read)
	}
	return frames, nil
}

// checkDevice finds out before a long capture, not after it, whether the server will take it.
func (c *Command) checkDevice(ctx context.Context, client *phyauth.Client, device string) error {
	if rnti := alias.Canonical(device); alias.IsRNTI(rnti) {
		return fmt.Errorf("%s lasts only as long as a connection; give the device a lasting name, such as its SUPI, as in --device NAME --source %[1]s", rnti)
	}
	const anyName = "-" // for a device whose name is not known yet, only the server and the caller's role are checked
	_, err := client.Registry().GetDevice(ctx, &phyauthv1.GetDeviceRequest{DeviceId: cmp.Or(device, anyName)})
	switch {
	case err == nil && device != "" && !c.Append:
		return fmt.Errorf("%s is enrolled already; pass --append to add to its frames", device)
	case apierror.ReasonOf(err) == apierror.UnknownDevice:
		return nil
	default:
		return err
	}
}

// checkFirstSender checks the address that the device will be named after, as soon as a frame has one.
func checkFirstSender(check func(sender string) error) func(*csi.Frame) error {
	const mostUnnamed = 1000 // acknowledgements have no address, but never come alone for so long
	checked, unnamed := false, 0
	return func(frame *csi.Frame) error {
		if checked {
			return nil
		}
		if checked = frame.Source != ""; checked {
			return check(frame.Source)
		}
		if unnamed++; unnamed == mostUnnamed {
			return errUnnamed
		}
		return nil
	}
}
