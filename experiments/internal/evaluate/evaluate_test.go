package evaluate_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/experiments/internal/evaluate"
	"github.com/phyauth/phyauth/internal/casedir"
	"github.com/phyauth/phyauth/models/eval"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// simulated stands in for reading files: a folder's path names its scenario.
func simulated(folder casedir.Folder) (eval.Case, error) {
	settings := scenario.Settings{"enrolment": "1", "duration": "1"}
	switch folder.Path {
	case "unreadable":
		return eval.Case{}, errors.New("damaged")
	case "short":
		folder.Path, settings["enrolment"] = "wifi-still", "0.05"
	case "nr-cell":
		settings["blocks"], settings["ports"] = "24", "1"
	}
	c, err := scenario.Generate(folder.Path, 1, settings)
	return eval.Case(c), err
}

func run(t *testing.T, options evaluate.Options, folders ...casedir.Folder) []*evaluate.Set {
	t.Helper()
	sets, err := evaluate.Folders(t.Context(), folders, options)
	if err != nil {
		t.Fatal(err)
	}
	return sets
}

func TestSetsHaveAMeanForEachRecipeAndProtocol(t *testing.T) {
	sets := run(t, evaluate.Options{Read: simulated},
		casedir.Folder{Set: "/a/lab", Path: "wifi-still"}, casedir.Folder{Set: "/b/lab", Path: "nr-cell"},
		casedir.Folder{Set: "/a/lab", Path: "unreadable"}, casedir.Folder{Set: "/a/lab", Path: "short"}, casedir.Folder{Set: "/a/lab", Path: "wifi-walking"})
	var got []string
	for i, set := range sets {
		for _, mean := range set.Means {
			got = append(got, fmt.Sprintf("%d %s %s: %d cases, %d frames", i, mean.Recipe, mean.Protocol, mean.Cases, mean.Counts.Legit))
			wrong := 0
			for _, count := range mean.Mistakes {
				wrong += count
			}
			if wrong != mean.Counts.Missed+mean.Counts.Admitted {
				t.Errorf("%+v explains %d mistakes", mean, wrong)
			}
		}
	}
	want := []string{
		"0 default unaided: 2 cases, 200 frames", "0 default step-up: 2 cases, 200 frames",
		"0 default takeover: 2 cases, 50 frames", "0 default late-takeover: 2 cases, 50 frames",
		"0 paper unaided: 2 cases, 200 frames", "0 svm unaided: 2 cases, 200 frames",
		"1 default unaided: 1 cases, 50 frames", "1 default step-up: 1 cases, 50 frames",
		"1 default takeover: 1 cases, 13 frames", "1 default late-takeover: 1 cases, 13 frames",
		"1 svm unaided: 1 cases, 50 frames",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	cases := sets[0].Cases
	if len(cases[1].Errors) != 1 || len(cases[2].Errors) != 3 || !strings.Contains(cases[2].Errors[0], "too few frames") {
		t.Errorf("the failed cases say %q and %q", cases[1].Errors, cases[2].Errors)
	}
	for _, still := range cases[0].Runs {
		if still.Rates.AUC < 0.99 || still.Counts.Admitted > 0 {
			t.Errorf("on a still link: %+v", still)
		}
	}
}

func TestAnUndatedTestContinuesOnlyIfSaidTo(t *testing.T) {
	undated := func(folder casedir.Folder) (eval.Case, error) {
		c, err := simulated(folder)
		for _, frames := range [][]csi.Frame{c.Enroll, c.Legit, c.Impostor} {
			for i := range frames {
				frames[i].Time = time.Unix(0, 0).Add(time.Duration(i) * 10 * time.Millisecond)
			}
		}
		return c, err
	}
	for continues, note := range map[bool]string{false: "long silence", true: "at once"} {
		var first eval.Judged
		options := evaluate.Options{
			Read: undated, Continues: continues, Recipes: []evaluate.Recipe{evaluate.Default}, Protocols: []eval.Protocol{eval.Unaided},
			Observe: func(_ *evaluate.Case, _ eval.Case, results []eval.Result) { first = results[0].Frames[0] },
		}
		c := run(t, options, casedir.Folder{Path: "wifi-walking"})[0].Cases[0]
		if first.Wrong() == continues || !strings.Contains(c.Note, note) {
			t.Errorf("with continues %v the first verdict is %+v, and the note %q", continues, first, c.Note)
		}
	}
}
