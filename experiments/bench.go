package experiments

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/experiments/internal/bench"
	"github.com/phyauth/phyauth/internal/cli/connect"
	"github.com/phyauth/phyauth/internal/cli/input"
)

type benchCommand struct {
	Radio    input.Radio   `default:"wifi" help:"wifi or nr."`
	Devices  int           `default:"8" help:"Devices that take turns. Each is trained first."`
	Callers  int           `default:"2" help:"Streams, or unary callers, side by side."`
	Unary    bool          `help:"Make one call a frame, in place of streaming."`
	Rate     float64       `help:"Requests offered each second (default: half of the capacity, which is measured first)." placeholder:"N"`
	Duration time.Duration `default:"10s" help:"How long to offer them."`
	Training bool          `help:"Keep a model in training meanwhile."`
	JSON     bool          `help:"Print JSON."`
	Server   connect.Flags `embed:""`
}

func (*benchCommand) Help() string {
	return "It starts a server of its own, unless --server is on the command line. Its devices are deleted afterwards."
}

func (c *benchCommand) Run(ctx context.Context, parsed *kong.Context) (err error) {
	config := bench.Config{
		Radio: csi.Radio(c.Radio), Devices: c.Devices, Callers: c.Callers, Unary: c.Unary,
		Rate: c.Rate, Duration: c.Duration, Training: c.Training, Progress: os.Stderr,
	}
	if err := config.Check(); err != nil {
		return err
	}
	// PHYAUTH_SERVER, left in a shell, must not put a server in use under load.
	if !slices.ContainsFunc(parsed.Path, func(step *kong.Path) bool { return step.Flag != nil && step.Flag.Name == "server" }) {
		child, startErr := bench.StartServer(c.Server.Plaintext)
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, child.Close()) }()
		c.Server = connect.Flags{Server: []string{child.Address}, Data: child.DataDir, Plaintext: c.Server.Plaintext}
	}
	client, err := c.Server.ProvideClient()
	if err != nil {
		return err
	}
	defer client.Close()
	report, err := bench.Run(ctx, client, config)
	if err != nil {
		return err
	}
	if c.JSON {
		return json.NewEncoder(os.Stdout).Encode(report)
	}
	_, err = fmt.Print(report)
	return err
}
