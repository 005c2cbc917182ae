package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/cmd/internal/trained"
	"github.com/phyauth/phyauth/internal/casedir"
	"github.com/phyauth/phyauth/internal/cli/connect"
	"github.com/phyauth/phyauth/internal/cli/input"
	"github.com/phyauth/phyauth/internal/cli/terminal"
	"github.com/phyauth/phyauth/internal/sample"
)

type receiverFlag struct {
	Receiver string `help:"The access point or gNB that measured the frames, if there are several." placeholder:"NAME"`
}

type enrollCommand struct {
	Device    string   `arg:"" help:"The device's name."`
	Files     []string `arg:"" help:"Captures of the device alone, in any format that inspect reads." name:"file" optional:""`
	Append    bool     `help:"Add to the frames of a device that is already enrolled."`
	Malicious []string `help:"Captures of attackers, for the 5G paper recipe." placeholder:"FILE" sep:"none"`
	Mobile    bool     `help:"The device may turn up anywhere, so a proof counts wherever its sender is."`
	NoTrain   bool     `help:"Only store the frames."`
	othersFlags
	trainingFlags
	receiverFlag
	Input input.Flags `embed:""`
	connect.Flags
}

// Validate is called by kong.
func (c *enrollCommand) Validate() error {
	if len(c.Files) == 0 && (!c.Append || len(c.OthersFrom) == 0) {
		return cmp.Or(checkDeviceFirst("enroll", c.Device), errors.New("name the device and its captures, as in `phyauth enroll bob FILE`"))
	}
	return c.trainingFlags.Validate()
}

func (c *enrollCommand) Run(ctx context.Context, client *phyauth.Client) error {
	if err := cmp.Or(checkDeviceFirst("enroll", c.Device), checkNoImpostor(c.Files)); err != nil {
		return err
	}
	enrolment, err := c.read(ctx)
	if err != nil {
		return err
	}
	bar := terminal.Progress("Enrolling", len(enrolment.Frames)+len(enrolment.Malicious))
	enrolment.Progress = func(frames int) { _ = bar.Add(frames) }
	stored, err := client.Enroll(ctx, enrolment)
	_ = bar.Clear()
	if apierror.ReasonOf(err) == apierror.AlreadyExists {
		return fmt.Errorf("%w\nadd --append, or run `phyauth devices delete DEVICE`", err)
	}
	if err != nil {
		return err
	}
	fmt.Printf("Enrolled %d frames; %s now has %d.\n", stored.GetFramesAdded(), terminal.Text(stored.GetDeviceId()), stored.GetFramesTotal())
	if len(enrolment.Others) > 0 {
		fmt.Printf("Other senders sampled for its cohort: %d.\n", len(enrolment.Others))
	}
	if c.Mobile {
		if err := client.SetMobile(ctx, stored.GetDeviceId(), true); err != nil {
			return fmt.Errorf("the frames are stored, but the device is neither mobile nor trained: %w", err)
		}
	}
	if c.NoTrain {
		return nil
	}
	if err := c.train(ctx, client, stored.GetDeviceId(), false); err != nil {
		return fmt.Errorf("the frames are stored, but training did not finish: %w", err)
	}
	return nil
}

func checkDeviceFirst(command, device string) error {
	if file, err := os.Stat(device); err == nil && !file.IsDir() && filepath.Ext(device) != "" {
		return fmt.Errorf("%s is a file; put the device's name first, as in `phyauth %s bob FILE`", device, command)
	}
	return nil
}

// checkNoImpostor catches `enroll bob case/*`, which would teach the model the impostor's channel.
func checkNoImpostor(paths []string) error {
	var own, foreign string
	for _, path := range paths {
		switch casedir.PartOf(path) {
		case "enroll", "legit":
			own = path
		case "impostor", "malicious", "others":
			foreign = path
		}
	}
	if own != "" && foreign != "" {
		return fmt.Errorf("by their names, %s and %s are of different senders; enrol the device's files alone", own, foreign)
	}
	return nil
}

func (c *enrollCommand) read(ctx context.Context) (enrolment phyauth.Enrolment, err error) {
	enrolment = phyauth.Enrolment{Device: c.Device, Append: c.Append}
	anySender := c.Input
	anySender.Source = ""
	if enrolment.Frames, err = c.Input.ReadEnrolment(ctx, c.Files, os.Stderr); err != nil {
		return enrolment, err
	}
	if enrolment.Others, err = c.readOthers(ctx, anySender, enrolment.Frames); err != nil {
		return enrolment, err
	}
	enrolment.Malicious, err = anySender.Read(ctx, c.Malicious, os.Stderr)
	for _, frames := range append([][]csi.Frame{enrolment.Frames, enrolment.Malicious}, enrolment.Others...) {
		for i := range frames {
			capture.SetReceiver(&frames[i], c.Receiver)
		}
	}
	return enrolment, err
}

// modelOwner names a device, or the shared network in its place.
type modelOwner struct {
	Device string `arg:"" help:"The device." optional:""`
	Shared bool   `help:"The shared 5G network, in place of a device."`
}

func (o modelOwner) check() error {
	if o.Shared == (o.Device != "") {
		return errors.New("name a device or give --shared, but not both")
	}
	return nil
}

type trainCommand struct {
	modelOwner
	trainingFlags
	connect.Flags
}

func (c *trainCommand) Run(ctx context.Context, client *phyauth.Client) error {
	if err := c.check(); err != nil {
		return err
	}
	return c.train(ctx, client, c.Device, c.Shared)
}

type trainingFlags struct {
	Recipe     string  `default:"default" enum:"default,paper" help:"default: tracks with a calibrated profile. paper: the published method."`
	Percentile float64 `help:"Threshold of the Wi-Fi paper recipe, as a percentile of training errors (default: 90)." placeholder:"P"`
	Seed       uint64  `help:"The same frames, cohort and seed give the same model." placeholder:"N"`
}

// Validate is called by kong.
func (f trainingFlags) Validate() error {
	if f.Percentile != 0 && f.Recipe != "paper" {
		return errors.New("--percentile needs --recipe paper; the default recipe calibrates its own thresholds")
	}
	return nil
}

var recipes = map[string]phyauthv1.Recipe{"default": phyauthv1.Recipe_RECIPE_DEFAULT, "paper": phyauthv1.Recipe_RECIPE_PAPER}

func (f trainingFlags) train(ctx context.Context, client *phyauth.Client, device string, shared bool) error {
	var job *phyauthv1.Job
	bar := terminal.Progress("Waiting for a worker", 1)
	model, err := client.Train(ctx, phyauth.Training{
		Device: device, Shared: shared, Recipe: recipes[f.Recipe], Percentile: f.Percentile, Seed: f.Seed,
		Progress: func(update *phyauthv1.Job) {
			if job = update; job.GetState() == phyauthv1.JobState_JOB_STATE_RUNNING {
				bar.Describe("Training")
				bar.ChangeMax(max(int(job.GetMaxEpochs()), 1))
			}
			_ = bar.Set(int(job.GetEpoch()))
		},
	})
	_ = bar.Clear()
	if err != nil && ctx.Err() != nil && job != nil {
		return fmt.Errorf("the job goes on in the server; `phyauth jobs cancel %d` stops it", job.GetId())
	}
	if err != nil {
		return err
	}
	trained.Print(model)
	for _, ue := range slices.Sorted(maps.Keys(job.GetSkipped())) {
		fmt.Printf("Skipped %s: %s\n", terminal.Text(ue), terminal.Text(job.GetSkipped()[ue]))
	}
	return nil
}

type othersFlags struct {
	Others     bool     `help:"Add the captures' other senders to the device's cohort, which shows how near a stranger comes. It goes with --source."`
	OthersFrom []string `help:"Add every sender of this capture, taken at the same receiver, to the cohort. With --append, the device's own files may be left out." placeholder:"FILE" sep:"none"`
}

// readOthers returns the frames of each sender that the flags name, given the device's own frames.
func (c *enrollCommand) readOthers(ctx context.Context, anySender input.Flags, own []csi.Frame) ([][]csi.Frame, error) {
	address := c.Input.Sender()
	if len(own) > 0 {
		address = own[0].Source
	}
	isDevice := func(sent []csi.Frame) bool { return sent[0].Source == address }

	var senders [][]csi.Frame
	if c.Others && len(c.Files) > 0 {
		frames, err := anySender.Read(ctx, c.Files, io.Discard) // reading the device's frames gave the notes
		if err != nil {
			return nil, err
		}
		if senders = slices.DeleteFunc(input.BySender(frames), isDevice); len(senders) == 0 {
			return nil, errors.New("--others found no other sender in the device's captures; name captures of other senders with --others-from FILE")
		}
	}
	for _, path := range c.OthersFrom {
		inFile, err := anySender.ReadSenders(ctx, []string{path})
		if err != nil {
			return nil, err
		}
		// A file of one sender may be the device's own radio, carried to another place.
		if len(inFile) > 1 {
			inFile = slices.DeleteFunc(inFile, isDevice)
		}
		senders = append(senders, inFile...)
	}
	var sampled []input.Other
	for _, sent := range senders {
		sampled = append(sampled, sample.Each(sent))
	}
	return input.ChooseOthers(sampled, own, os.Stderr), nil
}
