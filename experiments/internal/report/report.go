// Package report writes an evaluation as one HTML file, which needs no script and no network.
package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"os"
	"sync"

	"github.com/phyauth/phyauth/experiments/internal/evaluate"
	"github.com/phyauth/phyauth/models/eval"
)

var (
	//go:embed page.html
	pageText string
	//go:embed page.css
	styleSheet string

	page = template.Must(template.New("page").Funcs(template.FuncMap{
		"severity": severity,
		"percent":  func(rate float64) string { return fmt.Sprintf("%.1f%%", 100*rate) },
	}).Parse(pageText))
)

// Report gathers the figures of cases as they finish, so that their frames need not be kept.
type Report struct {
	mu      sync.Mutex
	figures map[*evaluate.Case]*figures
	pairs   int
}

type figures struct {
	ROC      chart
	Scores   []chart
	HeatMaps []heatMap
}

// New returns a report without figures.
func New() *Report { return &Report{figures: map[*evaluate.Case]*figures{}} }

// Draw makes a case's figures. It fits [evaluate.Options.Observe].
func (r *Report) Draw(c *evaluate.Case, frames eval.Case, results []eval.Result) {
	if c.Impostor != "" && !r.admitPair(c) {
		return
	}
	drawn := &figures{
		ROC:      rocChart(c.Runs, results),
		HeatMaps: []heatMap{newHeatMap("Enrolment", frames.Enroll), newHeatMap("Device", frames.Legit), newHeatMap("Impostor", frames.Impostor)},
	}
	for i, run := range c.Runs {
		drawn.Scores = append(drawn.Scores, scoreChart(run, results[i]))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.figures[c] = drawn
}

// mostPairs of places get figures of their own. A survey has too many for all.
const mostPairs = 12

// admitPair reports whether a survey's case is drawn: only if its impostor passed.
func (r *Report) admitPair(c *evaluate.Case) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !c.Passing().Passes() || r.pairs == mostPairs {
		return false
	}
	r.pairs++
	return true
}

// severity is the class of a cell of the matrix.
func severity(p evaluate.Passing) string {
	const often = 0.01
	switch {
	case p.Case == nil:
		return "none"
	case p.Admitted > often:
		return "often"
	case p.Passes():
		return "rarely"
	default:
		return "never"
	}
}

// WriteFile writes the page, once every case has been drawn.
func (r *Report) WriteFile(path string, sets []*evaluate.Set) error {
	var text bytes.Buffer
	if err := page.Execute(&text, map[string]any{
		"Style": template.CSS(styleSheet), "Sets": sets, "Figures": r.figures, "Columns": evaluate.Columns,
		"ColourBar": colourBar(), "LowestDB": lowestDB, "HighestDB": highestDB,
	}); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o666)
}
