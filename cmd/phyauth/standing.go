package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/cmd/internal/jsonl"
	"github.com/phyauth/phyauth/cmd/internal/program"
	"github.com/phyauth/phyauth/internal/causes"
	"github.com/phyauth/phyauth/internal/cli/connect"
	"github.com/phyauth/phyauth/internal/cli/terminal"
	"github.com/phyauth/phyauth/internal/enum"
)

type anchorCommand struct {
	Device    string    `arg:"" help:"The device, or an alias of it."`
	Verdict   string    `arg:"" help:"The verdict of the transmission that carried the proof. Without it, the only live track is taken." optional:""`
	From      time.Time `and:"window" help:"In place of a verdict, the start of a window in which the proof passed, as in 2030-01-02T15:04:05.2Z." placeholder:"TIME"`
	Until     time.Time `and:"window" help:"The window's end. Exactly one sender must have been heard in it." placeholder:"TIME"`
	SamePlace bool      `help:"Count the proof only if the sender is where the device was last anchored, or the device is mobile."`
	Receiver  string    `help:"The receiver of the window, or the gNB that an RNTI belongs to." placeholder:"NAME"`
	connect.Flags
}

func (c *anchorCommand) Run(ctx context.Context, client *phyauth.Client) error {
	proof := phyauth.Proof{VerdictID: c.Verdict, From: c.From, Until: c.Until, SamePlace: c.SamePlace}
	return confirm(client.At(c.Receiver).Prove(ctx, c.Device, proof), "Anchored %s.", c.Device)
}

type challengesCommand struct {
	Receiver *string `help:"Only devices that this receiver hears." placeholder:"NAME"`
	JSON     bool    `help:"Print JSON."`
	connect.Flags
}

func (c *challengesCommand) Run(ctx context.Context, client *phyauth.Client) error {
	challenges := client.WatchChallenges(ctx)
	if c.Receiver != nil {
		challenges = client.At(*c.Receiver).WatchChallenges(ctx)
	}
	for challenge, err := range challenges {
		if ctx.Err() != nil {
			break
		}
		if err == nil {
			err = c.print(challenge)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *challengesCommand) print(challenge *phyauth.Challenge) error {
	if c.JSON {
		return jsonl.Print(challenge)
	}
	name := strings.TrimSuffix(challenge.GetDeviceId()+"@"+challenge.GetReceiverId(), "@")
	_, err := fmt.Printf("%s  %s needs a proof (%s)\n", time.Now().Format(time.TimeOnly), terminal.Text(name), enum.Word(challenge.GetReason()))
	return err
}

type standingCommand struct {
	Device string `arg:"" help:"The device, or an alias of it."`
	Watch  bool   `help:"Print each change, until interrupted."`
	JSON   bool   `help:"Print JSON."`
	rntiReceiver
	connect.Flags
}

// exitBadStanding tells a script that the answer was no.
const exitBadStanding program.ExitCode = 3

func (*standingCommand) Help() string {
	return "The exit code is 0 only if the standing is good, and 3 if it is bad."
}

func (c *standingCommand) Run(ctx context.Context, client *phyauth.Client) error {
	if c.Watch {
		return c.watch(ctx, client)
	}
	standing, err := client.At(c.Receiver).Standing(ctx, c.Device, "")
	if err == nil {
		err = c.print("", standing)
	}
	if err == nil && standing.GetStanding() != phyauthv1.Standing_STANDING_GOOD {
		return exitBadStanding
	}
	return err
}

func (c *standingCommand) watch(ctx context.Context, client *phyauth.Client) error {
	var last *phyauthv1.GetStandingResponse
	for standing, err := range client.At(c.Receiver).WatchStanding(ctx, c.Device) {
		if ctx.Err() != nil {
			break
		}
		// A program needs each renewal of validUntil; a person needs only the changes.
		if err == nil && (c.JSON || standing.GetReason() != last.GetReason() || standing.GetCause().GetKind() != last.GetCause().GetKind()) {
			last, err = standing, c.print(time.Now().Format(time.TimeOnly+"  "), standing)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var standingReasons = map[phyauthv1.StandingReason]string{
	phyauthv1.StandingReason_STANDING_REASON_ANCHORED:       "it is on the air, with no rival",
	phyauthv1.StandingReason_STANDING_REASON_UNKNOWN:        "no device has this name or alias",
	phyauthv1.StandingReason_STANDING_REASON_UNTRAINED:      "it has no model of the default recipe; run `phyauth train`",
	phyauthv1.StandingReason_STANDING_REASON_NEVER_ANCHORED: "it needs live frames with capture times, and an anchor",
	phyauthv1.StandingReason_STANDING_REASON_STALE:          "its newest anchored frame is too old",
	phyauthv1.StandingReason_STANDING_REASON_CONTESTED:      "another sender is using its name",
	phyauthv1.StandingReason_STANDING_REASON_REVOKED:        "`phyauth devices reinstate` lifts that",
	phyauthv1.StandingReason_STANDING_REASON_REBUILDING:     "its model is outdated; `phyauth jobs` shows the rebuild",
}

func (c *standingCommand) print(prefix string, standing *phyauthv1.GetStandingResponse) error {
	if c.JSON {
		return jsonl.Print(standing)
	}
	_, err := fmt.Print(prefix, describeStanding(c.Device, standing))
	return err
}

func describeStanding(device string, standing *phyauthv1.GetStandingResponse) string {
	why := standingReasons[standing.GetReason()]
	if cause := standing.GetCause(); cause.GetSince() != nil {
		why = causes.Full(cause, time.Local)
	}
	return terminal.Text(fmt.Sprintf("%s: %s (%s): %s", device, enum.Word(standing.GetStanding()), enum.Word(standing.GetReason()), why)) + "\n"
}
