package experiments

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/phyauth/phyauth/experiments/internal/evaluate"
	"github.com/phyauth/phyauth/experiments/internal/report"
	"github.com/phyauth/phyauth/internal/casedir"
	"github.com/phyauth/phyauth/internal/cli/input"
	"github.com/phyauth/phyauth/internal/cli/terminal"
	"github.com/phyauth/phyauth/models/eval"
	"github.com/phyauth/phyauth/models/track"
)

type evaluateCommand struct {
	Dirs        []string          `arg:"" name:"dir" help:"A case (a folder with enroll, legit and impostor files), or any tree of cases. With --survey, a survey or any tree of them."`
	Survey      bool              `help:"Set each place against every other: PLACE/TAKE folders, a folder of one file for each place, or one capture with several senders."`
	Takeovers   uint16            `help:"Try each takeover at this many moments." placeholder:"N"`
	AnchorDelay time.Duration     `help:"The proof comes this long after the miss, as in 200ms." placeholder:"TIME"`
	Recipe      []evaluate.Recipe `help:"Only these recipes: default, paper, svm. The 5G paper recipe runs only if named." enum:"default,paper,svm" placeholder:"RECIPE"`
	Protocol    []eval.Protocol   `help:"Only these protocols: unaided, step-up, takeover, late-takeover, wrong-anchor. The last runs only if named." enum:"unaided,step-up,takeover,late-takeover,wrong-anchor" placeholder:"PROTOCOL"`
	StepUp      bool              `help:"Anchor each missed frame, as a caller would. Short for --protocol step-up."`
	SamePlace   bool              `help:"Measure standing for a device that is not mobile, whose proofs count only from its place. 5G needs --allow-place too."`
	AllowPlace  bool              `help:"Accept frames that only come from the enrolled place."`
	Continues   bool              `help:"A test without dates comes right after its enrolment."`
	Percentile  float64           `help:"Threshold of the Wi-Fi paper recipe, as a percentile of training errors (default: 90)." placeholder:"P"`
	Seed        uint64            `help:"Seed of the training."`
	Weights     trackerWeights    `help:"Track with the network that pretrain --tracker wrote, in place of the shipped one." placeholder:"FILE"`
	JSON        bool              `help:"Print every case's runs and each set's means as JSON."`
	Report      string            `help:"Also write a report with ROC curves, scores and heat maps." placeholder:"FILE.html"`
	input.Flags
}

// trackerWeights is a flag that names a file of them.
type trackerWeights struct{ scorer track.Scorer }

func (w *trackerWeights) UnmarshalText(path []byte) error {
	file, err := os.ReadFile(string(path))
	if err != nil {
		return err
	}
	w.scorer, err = track.UnmarshalNetworks(file)
	return err
}

func (c evaluateCommand) Run(ctx context.Context) error {
	if c.AnchorDelay < 0 {
		return fmt.Errorf("--anchor-delay is %v; give 0 or more", c.AnchorDelay)
	}
	if c.Report != "" && !strings.HasSuffix(strings.ToLower(c.Report), ".html") {
		return fmt.Errorf("--report is %s; name a file that ends in .html", c.Report)
	}
	if _, err := os.Stat(filepath.Dir(c.Report)); err != nil {
		return fmt.Errorf("--report needs a folder that exists: %w", err)
	}
	if c.StepUp {
		c.Protocol = slices.Insert(c.Protocol, 0, eval.StepUp)
	}
	page, run := report.New(), c.cases
	if c.Survey {
		run = c.surveys
	}
	sets, err := run(ctx, page)
	if err != nil {
		return err
	}
	if c.JSON {
		err = json.NewEncoder(os.Stdout).Encode(map[string]any{"sets": sets})
	} else {
		err = printSets(sets)
	}
	if c.Report != "" {
		err = errors.Join(err, page.WriteFile(c.Report, sets))
	}
	return errors.Join(err, caseFailures(sets))
}

// options calls finished after each case.
func (c evaluateCommand) options(page *report.Report, finished func()) evaluate.Options {
	return evaluate.Options{
		Recipes: c.Recipe, Protocols: c.Protocol, Plan: eval.Plan{AnchorDelay: c.AnchorDelay, Takeovers: int(c.Takeovers), SamePlace: c.SamePlace},
		AllowPlace: c.AllowPlace, Percentile: c.Percentile, Seed: c.Seed, Continues: c.Continues, Scorer: c.Weights.scorer,
		Observe: func(done *evaluate.Case, frames eval.Case, results []eval.Result) {
			if c.Report != "" {
				page.Draw(done, frames, results)
			}
			finished()
		},
	}
}

func (c evaluateCommand) cases(ctx context.Context, page *report.Report) ([]*evaluate.Set, error) {
	folders, err := casedir.Find(c.Dirs...)
	if err != nil {
		return nil, err
	}
	bar := terminal.Progress("evaluating", len(folders))
	options := c.options(page, func() { _ = bar.Add(1) })
	options.Read = func(folder casedir.Folder) (eval.Case, error) { return c.read(ctx, folder) }
	sets, err := evaluate.Folders(ctx, folders, options)
	return sets, errors.Join(err, bar.Finish())
}

func (c evaluateCommand) surveys(ctx context.Context, page *report.Report) (sets []*evaluate.Set, err error) {
	found, err := casedir.FindSurveys(c.Dirs...)
	if err != nil {
		return nil, err
	}
	for _, files := range found {
		survey, err := readSurvey(ctx, c.Flags, files)
		if err != nil {
			return nil, err
		}
		bar := terminal.Progress(terminal.Text(files.Name()), len(survey)*(len(survey)-1))
		set, err := evaluate.Survey(ctx, files.Name(), survey, c.options(page, func() { _ = bar.Add(1) }))
		if err := errors.Join(err, bar.Finish()); err != nil {
			return nil, err
		}
		sets = append(sets, set)
	}
	return sets, nil
}

// read loads a case. --source picks the device's frames, since an impostor may use any address.
func (c evaluateCommand) read(ctx context.Context, folder casedir.Folder) (eval.Case, error) {
	var frames eval.Case
	var err error
	if frames.Enroll, err = c.ReadDevice(ctx, folder.Enroll, os.Stderr); err != nil {
		return frames, err
	}
	// As on a server, files that name no radio have the device's.
	c.Radio = input.Radio(frames.Enroll[0].Radio)
	if frames.Legit, err = c.ReadDevice(ctx, folder.Legit, os.Stderr); err != nil {
		return frames, err
	}
	c.Source = ""
	if frames.Impostor, err = c.Read(ctx, folder.Impostor, os.Stderr); err != nil {
		return frames, err
	}
	if frames.Malicious, err = c.Read(ctx, folder.Malicious, os.Stderr); err != nil {
		return frames, err
	}
	frames.Others, err = c.ReadSenders(ctx, folder.Others)
	return frames, err
}

// caseFailures prints the cases' notes, and returns their errors as one.
func caseFailures(sets []*evaluate.Set) error {
	var failures []string
	for _, set := range sets {
		for _, c := range set.Cases {
			if c.Note != "" {
				fmt.Fprintf(os.Stderr, "%s: %s\n", terminal.Text(c.Path), c.Note)
			}
			for _, message := range c.Errors {
				failures = append(failures, terminal.Text(c.Path)+": "+message)
			}
		}
	}
	if len(failures) == 0 {
		return nil
	}
	// A place that cannot be trained fails in the same words against every impostor.
	return errors.New(strings.Join(slices.Compact(failures), "\n"))
}
