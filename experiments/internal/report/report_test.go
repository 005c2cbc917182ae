package report

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/experiments/internal/evaluate"
	"github.com/phyauth/phyauth/internal/casedir"
	"github.com/phyauth/phyauth/models/eval"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/simulator/scenario"
)

func TestPageIsSelfContainedAndKeepsNamesAsText(t *testing.T) {
	const name = `<img src=x onerror="alert(1)">`
	drawn := New()
	sets, err := evaluate.Folders(t.Context(), []casedir.Folder{{Set: name, Path: name}, {Set: name, Path: "unreadable"}}, evaluate.Options{
		Observe: drawn.Draw, Recipes: []evaluate.Recipe{evaluate.Default, evaluate.SVM},
		Read: func(folder casedir.Folder) (eval.Case, error) {
			if folder.Path != name {
				return eval.Case{}, &os.PathError{Op: "open", Path: name, Err: os.ErrNotExist}
			}
			c, err := scenario.Generate("wifi-layouts", 1, scenario.Settings{"enrolment": "1", "duration": "1"})
			return eval.Case(c), err
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "report.html")
	if err := drawn.WriteFile(path, sets); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for pattern, want := range map[string]int{
		`<img src=x|<script|https?:|href=|NaN|Inf\b|ZgotmplZ`: 0,
		`&lt;img src=x`:            3, // the set, the case and the error
		`<path class="curve `:      2,
		`<path class="threshold"`:  5,
		`<path class="break"`:      1,
		`<img src="data:image/png`: 4,
	} {
		withoutPictures := regexp.MustCompile(`base64,[^"]*`).ReplaceAllString(string(text), "")
		if got := len(regexp.MustCompile(pattern).FindAllString(withoutPictures, -1)); got != want {
			t.Errorf("%s occurs %d times, want %d", pattern, got, want)
		}
	}
}

func TestTicksAreRound(t *testing.T) {
	for want, a := range map[string]axis{
		"-0.2 0 0.2 0.4":   {low: -0.25, high: 0.55, end: 100},
		"0.01 0.1 1":       {low: 0.004, high: 3, start: 100, logarithmic: true},
		"0 1000 2000 3000": {high: 3600, end: 100},
	} {
		var labels []string
		for _, mark := range a.ticks(20) {
			labels = append(labels, mark.Label)
		}
		if diff := cmp.Diff(want, strings.Join(labels, " ")); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestAnyScoresStayInTheChart(t *testing.T) {
	scores := rapid.OneOf(rapid.Float64Range(-1e30, 1e30), rapid.SampledFrom([]float64{0, 1, math.MaxFloat32, math.Inf(1)}))
	rapid.Check(t, func(t *rapid.T) {
		var result eval.Result
		at, threshold := time.Unix(0, 0), rapid.Float64Range(0, 10).Draw(t, "threshold")
		for _, score := range rapid.SliceOfN(scores, 1, 6).Draw(t, "scores") {
			at = at.Add(rapid.SampledFrom([]time.Duration{0, time.Millisecond, time.Hour}).Draw(t, "wait"))
			result.Frames = append(result.Frames, eval.Judged{Time: at, Verdict: verify.Verdict{Score: score, Threshold: threshold}})
		}
		drawn := scoreChart(evaluate.Run{}, result)
		for _, m := range drawn.Marks {
			if strings.ContainsAny(m.Path, "NIe-") {
				t.Fatalf("%s has the path %q", m.Class, m.Path)
			}
		}
		if ticks := len(drawn.XTicks) + len(drawn.YTicks); ticks > 25 {
			t.Fatalf("%d ticks", ticks)
		}
	})
}
