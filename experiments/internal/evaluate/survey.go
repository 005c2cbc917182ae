package evaluate

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/models/eval"
)

// Survey evaluates each place as the device against each other as the impostor. Unless recipes are
// named it runs the default one. Its only error is the context's.
func Survey(ctx context.Context, name string, survey eval.Survey, options Options) (*Set, error) {
	if len(options.Recipes) == 0 {
		options.Recipes = []Recipe{Default}
	}
	set, rivals := &Set{Name: name}, len(survey)-1
	set.Cases = make([]*Case, len(survey)*rivals)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for device, place := range survey {
		set.Places = append(set.Places, place.Name)
		group.Go(func() error { return runPlace(ctx, name, survey, device, set.Cases[device*rivals:][:0], options) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	set.Means = means(set.Cases)
	return set, nil
}

// runPlace appends the cases of one device to a slice that has room for them.
func runPlace(ctx context.Context, name string, survey eval.Survey, device int, cases []*Case, options Options) error {
	trained := map[Recipe]eval.Detector{}
	train := func(ctx context.Context, recipe Recipe, c eval.Case) (_ eval.Detector, err error) {
		if trained[recipe] == nil || recipe == Default { // only that one has a cohort, which differs with the impostor
			trained[recipe], err = options.Train(ctx, recipe, c)
		}
		return trained[recipe], err
	}
	for impostor, other := range survey {
		if impostor == device {
			continue
		}
		own := survey[device].Name
		c := &Case{Name: other.Name + " as " + own, Path: name + "/" + own, Device: own, Impostor: other.Name, Runs: []Run{}}
		cases = append(cases, c)
		if err := c.run(ctx, survey.Case(device, impostor), options, train); err != nil {
			return err
		}
	}
	return nil
}

// A Row says how one place of a survey fares as the device, under the first recipe.
type Row struct {
	Place string
	// Shown is its mean under step-up, or else under the first protocol.
	Shown Run
	// Weak is the share of its frames there that got WEAK_CHANNEL.
	Weak float64
	// Impostors has an entry for each place, its own included.
	Impostors []Passing
}

// Passing is how well an impostor passes for a device, under the protocols that suit it best.
type Passing struct {
	// Case is nil on the diagonal, and for a device that could not be trained.
	Case             *Case
	Admitted         float64
	Tries, Takeovers int
}

// Passes reports whether any of the impostor's frames was accepted.
func (p Passing) Passes() bool { return p.Admitted > 0 || p.Takeovers > 0 }

func (p Passing) String() string {
	if p.Tries == 0 {
		return percent(p.Admitted) + " admitted"
	}
	return fmt.Sprintf("%s admitted, %d of %d takeovers", percent(p.Admitted), p.Takeovers, p.Tries)
}

// Passing sums up the runs of the case's first recipe.
func (c *Case) Passing() (passing Passing) {
	for _, run := range c.Runs {
		if run.Recipe == c.Runs[0].Recipe {
			passing = Passing{c, max(passing.Admitted, run.Rates.Admitted), passing.Tries + run.Counts.Tries, passing.Takeovers + run.Counts.Takeovers}
		}
	}
	return passing
}

// Matrix says who can pass for whom in a survey.
func (s *Set) Matrix() []Row {
	rows, rivals := make([]Row, len(s.Places)), len(s.Places)-1
	for device, place := range s.Places {
		row, cases := &rows[device], s.Cases[device*rivals:][:rivals]
		row.Place = place
		for _, c := range cases {
			row.Impostors = append(row.Impostors, c.Passing())
		}
		row.Impostors = slices.Insert(row.Impostors, device, Passing{})
		if runs := means(cases); len(runs) > 0 {
			row.Shown = runs[max(slices.IndexFunc(runs, Run{Recipe: runs[0].Recipe, Protocol: eval.StepUp}.SameSetup), 0)]
			row.Weak = float64(row.Shown.Mistakes[phyauthv1.Reason_REASON_WEAK_CHANNEL.String()]) / float64(row.Shown.Counts.Legit)
		}
	}
	return rows
}
