// Package capturecmd is the capture command, which phyauth and phyauth-capture share.
package capturecmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/cmd/internal/forward"
	"github.com/phyauth/phyauth/cmd/internal/source"
	"github.com/phyauth/phyauth/internal/cli/connect"
	"github.com/phyauth/phyauth/internal/cli/input"
)

// Command forwards a source to a server.
type Command struct {
	Name string `arg:"" help:"A file, - for standard input, udp://:PORT, oai://HOST for a gNB, a serial port such as /dev/ttyUSB0, feitcsi://HOST or simulator://HOST:PORT/SCENARIO." name:"source"`

	Device   string        `help:"The device that every frame claims to be. Without it, each claims its sender's address or RNTI." placeholder:"NAME"`
	Receiver string        `help:"The access point or gNB that measures the frames, if there are several." placeholder:"NAME"`
	Frames   uint          `help:"Stop after so many frames." placeholder:"N"`
	Duration time.Duration `help:"Stop after this long, such as 30s." placeholder:"TIME"`

	JSON bool `help:"Print one verdict a line, in place of the summary."`
	input.Judging

	Enroll bool `group:"Enrolling" help:"Enrol the frames and train, once the source ends or you press Ctrl-C. It needs an admin's certificate."`
	Append bool `group:"Enrolling" help:"Add to the frames of a device that is already enrolled."`
	Others bool `group:"Enrolling" help:"Add the other senders that are heard to the device's cohort, which shows how near a stranger comes. It goes with --source."`

	Follow   bool     `group:"Sources" help:"Read what is added to a file from now on, as live frames."`
	Pace     bool     `group:"Sources" help:"Play a recording as fast as it was captured. It is still judged as a recording."`
	Recorded bool     `group:"Sources" help:"The pipe carries a recording."`
	Live     bool     `group:"Sources" help:"The pipe carries live frames, though they start with a burst."`
	Baud     int      `group:"Sources" help:"The serial port's speed (default: 921600)." placeholder:"N"`
	From     []string `group:"Sources" help:"Other machines or networks whose datagrams are taken, such as 192.168.1.0/24." placeholder:"ADDRESS"`
	FeitCSI  string   `group:"Sources" help:"What FeitCSI is to measure, as in --feitcsi='--frequency 5180 --format VHT'." name:"feitcsi" placeholder:"OPTIONS"`

	Input input.Flags `embed:""`
	connect.Flags
}

// Validate is called by kong.
func (c *Command) Validate() error {
	switch recorded := c.Recorded || c.Pace; {
	case c.Append && !c.Enroll:
		return errors.New("--append adds to an enrolment; pass --enroll too")
	case c.Others && (!c.Enroll || c.Input.Sender() == ""):
		return errors.New("--others enrols the senders beside the device; pass --enroll, and the device's address as --source")
	case recorded && (c.Live || c.Follow):
		return errors.New("--recorded and --pace are for recordings, and --live and --follow for live frames; give one kind")
	}
	return c.Judging.Validate()
}

// Run forwards until the source ends or ctx does.
func (c *Command) Run(ctx context.Context, client *phyauth.Client) error {
	if c.Enroll {
		return c.enroll(ctx, client)
	}
	return c.authenticate(ctx, client)
}

// forward opens the source, and shows totals while use runs.
func (c *Command) forward(ctx context.Context, config forward.Config, use func(context.Context, *forward.Forwarder) error) (forward.Totals, error) {
	display := newDisplay(os.Stderr, c.Enroll)
	options, err := c.sourceOptions(display.notify)
	if err != nil {
		return forward.Totals{}, err
	}
	if c.Duration > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, c.Duration)
		defer cancel()
	}
	from, err := source.Open(ctx, c.Name, options)
	if err != nil {
		return forward.Totals{}, err
	}
	defer from.Close()
	config.Device, config.Sender, config.Receiver, config.Limit = c.Device, c.Input.Sender(), c.Receiver, int(c.Frames)
	config.Options, config.Notify = c.Options(), display.notify
	forwarder := forward.New(from, config)
	defer display.show(forwarder.Totals)()
	err = use(ctx, forwarder)
	return forwarder.Totals(), err
}

func (c *Command) sourceOptions(notify func(string)) (source.Options, error) {
	options := source.Options{
		Options: c.Input.Options(), Follow: c.Follow, Pace: c.Pace, Baud: c.Baud, FeitCSI: c.FeitCSI, LeaveRadioOpen: !c.Enroll, Notify: notify,
	}
	options.OpenGrid = options.LeaveRadioOpen
	if c.Live {
		options.Pipe = source.Live
	} else if c.Recorded || c.Pace {
		options.Pipe = source.Recording
	}
	for _, text := range c.From {
		network, err := netip.ParsePrefix(text)
		if address, addressErr := netip.ParseAddr(text); addressErr == nil {
			network, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return options, fmt.Errorf("--from %s: give an IP address, or a network such as 192.168.1.0/24", text)
		}
		options.From = append(options.From, network)
	}
	return options, nil
}

func (c *Command) authenticate(ctx context.Context, client *phyauth.Client) error {
	var judged func([]forward.Result)
	summary := os.Stdout
	if c.JSON {
		judged, summary = verdictPrinter(), os.Stderr
	}
	totals, err := c.forward(ctx, forward.Config{Judged: judged}, func(ctx context.Context, forwarder *forward.Forwarder) error {
		return forwarder.Authenticate(ctx, client)
	})
	if totals.Read > 0 || err == nil {
		err = cmp.Or(err, printSummary(summary, totals))
	}
	return err
}
