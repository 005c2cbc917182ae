package experiments

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/phyauth/phyauth/experiments/internal/pretrain"
	"github.com/phyauth/phyauth/internal/casedir"
	"github.com/phyauth/phyauth/internal/cli/input"
	"github.com/phyauth/phyauth/internal/cli/terminal"
	"github.com/phyauth/phyauth/models/dtrn"
	"github.com/phyauth/phyauth/models/nn"
)

type pretrainCommand struct {
	Out     string `help:"Train, and write the weights to this file." placeholder:"FILE"`
	Epochs  uint16 `help:"Epochs of 32,000 frames to train for." default:"250"`
	Seed    uint64 `help:"The same seed gives the same cells." default:"1"`
	Measure bool   `help:"Print error rates of the new network, or without --out of the shipped one."`
	UEs     uint16 `name:"ues" help:"UEs to measure on in each kind of cell." default:"200"`

	Tracker bool     `group:"Tracker" help:"Train the tracker's association network in place of the 5G one."`
	Survey  []string `group:"Tracker" help:"Recordings to train it on beside simulated ones, as evaluate --survey takes them." placeholder:"DIR"`
	Worlds  uint32   `group:"Tracker" help:"Worlds to play in the largest round; each takes about 550 kB of memory." default:"30000"`
}

func (c pretrainCommand) Run(ctx context.Context) (err error) {
	switch {
	case c.Tracker && (c.Out == "" || c.Measure):
		return errors.New("--tracker needs --out FILE; `phyauth evaluate --weights FILE` then measures it")
	case c.Tracker:
		return c.trainTracker(ctx)
	case len(c.Survey) > 0:
		return errors.New("--survey is for --tracker")
	case c.Out == "" && !c.Measure:
		return errors.New("give --out FILE to train, --measure to measure, or both")
	case c.Epochs < 1 || c.UEs < 2:
		return errors.New("--epochs must be at least 1, and --ues at least 2")
	}
	matcher := dtrn.Shipped()
	if c.Out != "" {
		if matcher, err = c.train(ctx); err != nil {
			return err
		}
	}
	if !c.Measure {
		return nil
	}
	return c.measure(ctx, matcher)
}

// checkOut fails on a bad path now and not after training. Weights already there stay until then.
func (c pretrainCommand) checkOut() error {
	file, err := os.OpenFile(c.Out, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	return file.Close()
}

func (c pretrainCommand) trainTracker(ctx context.Context) error {
	found, err := casedir.FindSurveys(c.Survey...)
	if err = cmp.Or(err, c.checkOut()); err != nil {
		return err
	}
	training := pretrain.Association{Worlds: int(c.Worlds), Seed: c.Seed, Progress: func(r pretrain.Round) { fmt.Fprintln(os.Stderr, r) }}
	for _, files := range found {
		survey, err := readSurvey(ctx, input.Flags{}, files)
		if err != nil {
			return err
		}
		training.Surveys = append(training.Surveys, survey)
	}
	network, err := training.Train(ctx)
	if err != nil {
		return err
	}
	weights, err := network.MarshalBinary()
	if err != nil {
		return err
	}
	return os.WriteFile(c.Out, weights, 0o644)
}

func (c pretrainCommand) train(ctx context.Context) (*dtrn.Matcher, error) {
	if err := c.checkOut(); err != nil {
		return nil, err
	}
	matcher, err := pretrain.Train(ctx, dtrn.Training{Seed: c.Seed, Epochs: int(c.Epochs), Progress: func(p nn.Progress) {
		fmt.Fprintf(os.Stderr, "epoch %d of %d: loss %.4f\n", p.Epoch, p.MaxEpochs, p.TrainingLoss)
	}})
	if err != nil {
		return nil, err
	}
	bundle := nn.NewBundle()
	matcher.Store(bundle)
	weights, err := bundle.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return matcher, os.WriteFile(c.Out, weights, 0o644)
}

func (c pretrainCommand) measure(ctx context.Context, matcher *dtrn.Matcher) error {
	trials := pretrain.Trials()
	table, bar := terminal.NewTable(os.Stdout), terminal.Progress("measuring", len(trials))
	table.Row("CELL", "MISSED", "OF WHICH REJECTED", "ADMITTED")
	for _, trial := range trials {
		outcome, err := pretrain.Measure(ctx, matcher, trial, int(c.UEs), c.Seed)
		if err != nil {
			return err
		}
		table.Row(trial.Name, outcome.Missed, outcome.Rejected.Errors, outcome.Admitted)
		_ = bar.Add(1)
	}
	return table.Flush()
}
