// Package evaluate runs recipes and protocols over cases on disk, and averages them by set.
package evaluate

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/casedir"
	"github.com/phyauth/phyauth/models/eval"
	"github.com/phyauth/phyauth/models/track"
	"github.com/phyauth/phyauth/models/verify"
)

// Recipe is what is trained on a case's enrolment.
type Recipe string

// The recipes. The server has the first two; the third is the Wi-Fi paper's baseline.
const (
	Default Recipe = "default"
	Paper   Recipe = "paper"
	SVM     Recipe = "svm"
)

// Options say what to measure. Only Read is needed, and only for folders.
type Options struct {
	// Read loads a case's frames.
	Read func(casedir.Folder) (eval.Case, error)
	// Recipes defaults to all, but for the 5G paper's network, which trains for minutes.
	Recipes []Recipe
	// Protocols defaults to [eval.Protocols], and to the first of them for a recipe without tracks.
	Protocols  []eval.Protocol
	Plan       eval.Plan
	AllowPlace bool
	Percentile float64
	Seed       uint64
	// Scorer, if set, stands in for the tracker's shipped network.
	Scorer track.Scorer
	// Continues says that a test whose dates cannot place it comes right after the enrolment.
	Continues bool
	// Observe, if set, sees each case as it is finished, with a result for each of its runs. Calls overlap.
	Observe func(c *Case, frames eval.Case, results []eval.Result)
}

// Set is the cases of one folder.
type Set struct {
	Name  string  `json:"name"`
	Cases []*Case `json:"cases"`
	// Means has each recipe and protocol that any case was run under.
	Means []Run `json:"means"`
	// Places are a survey's. Each has a case with every other as its impostor.
	Places []string `json:"places,omitempty"`
}

// Case is what became of one case.
type Case struct {
	Name string `json:"name"`
	Path string `json:"path"`
	// Device and Impostor are places of a survey.
	Device   string `json:"device,omitempty"`
	Impostor string `json:"impostor,omitempty"`
	// Note says what was assumed of its times.
	Note string `json:"note,omitempty"`
	// Errors say why it could not be read, or a recipe could not be trained.
	Errors []string `json:"errors,omitempty"`
	Runs   []Run    `json:"runs"`
}

// Run is one recipe under one protocol.
type Run struct {
	Recipe   Recipe        `json:"recipe"`
	Protocol eval.Protocol `json:"protocol"`
	// Cases counts those that a mean covers.
	Cases int `json:"cases,omitempty"`
	eval.Summary
	// Worst has each rate of the case, among those of a mean, in which it is worst.
	Worst *eval.Rates `json:"worst,omitempty"`
	// Mistakes counts missed and admitted frames by their verdict's reason.
	Mistakes map[string]int `json:"mistakes"`
}

// Folders evaluates the cases, several at once. One that fails does not stop the others, so the only
// error is the context's.
func Folders(ctx context.Context, folders []casedir.Folder, options Options) ([]*Set, error) {
	var sets []*Set
	byPath := map[string]*Set{}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, folder := range folders {
		if byPath[folder.Set] == nil {
			byPath[folder.Set] = &Set{Name: folder.SetName()}
			sets = append(sets, byPath[folder.Set])
		}
		c := &Case{Name: folder.Name(), Path: folder.Path, Runs: []Run{}}
		byPath[folder.Set].Cases = append(byPath[folder.Set].Cases, c)
		group.Go(func() error { return c.evaluate(ctx, folder, options) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, set := range sets {
		set.Means = means(set.Cases)
	}
	return sets, nil
}

func (c *Case) evaluate(ctx context.Context, folder casedir.Folder, options Options) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	frames, err := options.Read(folder)
	if err != nil {
		c.Errors = append(c.Errors, err.Error())
		return nil
	}
	return c.run(ctx, c.place(frames, options.Continues), options, options.Train)
}

// A trainer is [Options.Train], or stands in for it.
type trainer func(context.Context, Recipe, eval.Case) (eval.Detector, error)

func (c *Case) run(ctx context.Context, frames eval.Case, options Options, train trainer) error {
	var results []eval.Result
	for _, recipe := range options.recipes(frames.Enroll[0].Radio) {
		detector, err := train(ctx, recipe, frames)
		if err != nil {
			c.Errors = append(c.Errors, fmt.Sprintf("%s recipe: %v", recipe, err))
			continue
		}
		for _, protocol := range options.protocols(recipe) {
			result, err := options.Plan.Run(ctx, detector, frames, protocol)
			if err != nil {
				return err
			}
			results = append(results, result)
			c.Runs = append(c.Runs, Run{Recipe: recipe, Protocol: protocol, Summary: result.Summary(), Mistakes: mistakes(result)})
		}
	}
	if options.Observe != nil {
		options.Observe(c, frames, results)
	}
	return ctx.Err()
}

// place puts the test after the enrolment, and notes what that assumed.
func (c *Case) place(frames eval.Case, continues bool) eval.Case {
	silence, assumed := eval.LongSilence, "after a long silence"
	if enrolled := frames.Enroll; continues {
		silence, assumed = enrolled[len(enrolled)-1].Time.Sub(enrolled[0].Time)/time.Duration(max(len(enrolled)-1, 1)), "at once"
	}
	placed, moved := frames.OnOneTimeline(silence)
	switch {
	case !placed.Legit[0].Time.Equal(frames.Legit[0].Time):
		c.Note = "no date puts the test after the enrolment, so it is taken to follow " + assumed
	case moved:
		c.Note = "no date puts the impostor after the enrolment, so it is taken to start with the device's test"
	}
	return placed
}

func (o Options) recipes(radio csi.Radio) []Recipe {
	switch {
	case len(o.Recipes) > 0:
		return distinct(o.Recipes)
	case radio == csi.NR:
		return []Recipe{Default, SVM}
	default:
		return []Recipe{Default, Paper, SVM}
	}
}

func (o Options) protocols(recipe Recipe) []eval.Protocol {
	switch {
	case len(o.Protocols) > 0:
		return distinct(o.Protocols)
	case recipe == Default:
		return eval.Protocols
	default:
		return []eval.Protocol{eval.Unaided}
	}
}

func distinct[T comparable](values []T) (once []T) {
	for _, value := range values {
		if !slices.Contains(once, value) {
			once = append(once, value)
		}
	}
	return once
}

// Train trains a recipe on a case's enrolment.
func (o Options) Train(ctx context.Context, recipe Recipe, c eval.Case) (eval.Detector, error) {
	training := verify.Options{Percentile: o.Percentile, Seed: o.Seed, Scorer: o.Scorer}
	switch recipe {
	case SVM:
		return eval.SVM(ctx, c)
	case Paper:
		training.Recipe = verify.PaperRecipe
	case Default:
	}
	return eval.Verifier(ctx, c, training, o.AllowPlace)
}

func mistakes(result eval.Result) map[string]int {
	byReason := map[string]int{}
	for _, judged := range result.Frames {
		if judged.Wrong() {
			byReason[phyauthv1.Reason(judged.Reason).String()]++
		}
	}
	return byReason
}

func means(cases []*Case) []Run {
	means := []Run{}
	var summaries [][]eval.Summary
	for _, c := range cases {
		for _, run := range c.Runs {
			i := slices.IndexFunc(means, run.SameSetup)
			if i < 0 {
				i = len(means)
				means, summaries = append(means, Run{Recipe: run.Recipe, Protocol: run.Protocol, Mistakes: map[string]int{}}), append(summaries, nil)
			}
			summaries[i] = append(summaries[i], run.Summary)
			for reason, count := range run.Mistakes {
				means[i].Mistakes[reason] += count
			}
		}
	}
	for i := range means {
		means[i].Cases, means[i].Summary, means[i].Worst = len(summaries[i]), eval.Mean(summaries[i]), new(eval.Worst(summaries[i]))
	}
	return means
}

// SameSetup reports whether two runs have one recipe and protocol.
func (r Run) SameSetup(other Run) bool {
	return r.Recipe == other.Recipe && r.Protocol == other.Protocol
}
