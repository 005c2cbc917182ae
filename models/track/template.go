package track

import (
	"cmp"
	"math"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/signature"
)

const (
	mostTemplates = 48
	// A template follows its track until that has had settledSteps to average out its noise.
	settledSteps = 32
)

// A template is the mean of a track at a time when its sender held one channel.
type template struct {
	cells, levels signature.Cells
	history
	// Share is of the enrolment's frames; while learning, their count.
	Share float64
}

func (p *Profile) nearestTemplate(levels signature.Cells) (nearest *template, distance float32) {
	distance = float32(math.Inf(1))
	for _, t := range p.templates {
		if d := p.space.LevelDistance(levels, t.levels); d < distance {
			nearest, distance = t, d
		}
	}
	return nearest, distance
}

// hold counts a track's newest frame for a template. Its mean makes a new one once that is further
// from all of them than its frames usually are from it.
func (p *Profile) hold(o *Observation, t *Track) {
	levels := t.levels.mean(&o.levels[slowMean])
	held, distance := p.nearestTemplate(levels)
	if float64(distance) > expOf(t.Residuals.Mean.Totals.Levels[slowMean]) {
		if held = new(template); len(p.templates) < mostTemplates {
			p.templates = append(p.templates, held)
		} else {
			held = slices.MinFunc(p.templates, byShare)
			held.Share, held.Steps = 0, 0
		}
	}
	if held.Share++; held.Steps < min(t.Steps, settledSteps) {
		held.levels, held.history = append(held.levels[:0], levels...), t.history
		t.cells.mean(&held.cells)
	}
}

func byShare(a, b *template) int { return cmp.Compare(a.Share, b.Share) }

// Match scores a frame against the nearest template, as it would against a track after a long gap, and
// returns by how much that clears the threshold. It reports false if there is no template. The
// frame's own track, from a step that did not begin it, tells a sender that stays from one that passes by.
func (p *Profile) Match(o *Observation, step Step) (surplus float64, ok bool) {
	t, _ := p.nearestTemplate(o.Levels)
	if t == nil || t.Risk.Weakness > 0 {
		return math.Inf(-1), false
	}
	c := t.compare(o)
	if i := slices.IndexFunc(o.Comparisons, func(c Comparison) bool { return c.Slot == step.Parent }); i >= 0 && step.Continuity != Began {
		c.meet(nil, &o.Comparisons[i], nil)
	}
	c.Score = p.scorer.Score(&c.Features)
	return c.Score - t.Risk.cost(false, 0) - p.scorer.Threshold(), true
}

// compare sets the observation's Template, but for its rival and its score.
func (t *template) compare(o *Observation) *Comparison {
	c := &o.Template
	c.measure(o, &forecast{t.cells, t.cells, t.cells}, &forecast{t.levels, t.levels, t.levels}, o.noTrend(), o.noTrend(), &t.history)
	c.Features.Track.IsTemplate, c.Features.Track.Share = 1, logWithin(t.Share, 1e-3, 1)
	return c
}

// Matches is the share of the frames that the templates know at first sight.
func (p *Profile) Matches(frames []csi.Frame) float64 {
	matched := 0
	p.eachMatch(frames, func(*template) { matched++ })
	return float64(matched) / float64(max(len(frames), 1))
}

// Pruned returns the profile with only the templates that know one of the frames. Those of a moving sender know none.
func (p *Profile) Pruned(frames []csi.Frame) *Profile {
	useful, pruned := map[*template]bool{}, *p
	p.eachMatch(frames, func(t *template) { useful[t] = true })
	pruned.templates = slices.DeleteFunc(slices.Clone(p.templates), func(t *template) bool { return !useful[t] })
	return &pruned
}

func (p *Profile) eachMatch(frames []csi.Frame, matched func(*template)) {
	for i := range frames {
		if o := Observe(p.space, &frames[i], 0); o != nil {
			o.describe(&p.cohort)
			if surplus, _ := p.Match(o, Step{}); surplus >= 0 {
				t, _ := p.nearestTemplate(o.Levels)
				matched(t)
			}
			o.Release()
		}
	}
}
