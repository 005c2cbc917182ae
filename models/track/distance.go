package track

import (
	"math"

	"github.com/phyauth/phyauth/models/signature"
)

// memberDistance is the least distance of a frame that is as near to a member of the cohort. A receiver's own
// ripple passes for echoes, and only a cohort shows that all senders share it.
const memberDistance = 0.2

// Distance is how far a compared frame lies from the mean of a slot's track, as a share of the energy of its echoes. Strangers
// come about equally near by this on flat channels and on rich ones. It is a geometric mean over the cells and the
// levels, since a chip's fault in phase or in gain moves only one of them. An array has no such measure of its echoes,
// and is infinitely far.
func (r *Tracker) Distance(o *Observation, slot int) float64 {
	if o.space.Grid().IsArray() {
		return math.Inf(1)
	}
	t := r.tracks[slot]
	return o.distanceTo(t.cells.mean(&o.cells[slowMean]), t.levels.mean(&o.levels[slowMean]))
}

// Holds reports whether a compared frame is at the place of the nearest template: within a distance of it, and
// scoring as its sender's would, on a channel that can tell.
func (p *Profile) Holds(o *Observation, distance float64) bool {
	t, _ := p.nearestTemplate(o.Levels)
	return t != nil && p.isAt(o, t, distance)
}

// Holds is [Profile.Holds] for the mean of a slot's track. It goes by the enrolment's residuals, and not by the track's, which its sender could inflate.
func (r *Tracker) Holds(o *Observation, slot int, distance float64) bool {
	t, prior := r.tracks[slot], &r.profile.prior
	held := template{history: history{Steps: settledSteps, Residuals: prior.Residuals, Spread: prior.Spread, Range: prior.Range, Risk: t.Risk}, Share: 1}
	held.cells, held.levels = t.cells.mean(&o.cells[slowMean]), t.levels.mean(&o.levels[slowMean])
	return r.profile.isAt(o, &held, distance)
}

func (p *Profile) isAt(o *Observation, t *template, distance float64) bool {
	return !o.space.Grid().IsArray() && t.Risk.Weakness <= 0 && o.distanceTo(t.cells, t.levels) <= distance &&
		p.scorer.Score(&t.compare(o).Features) >= p.scorer.Threshold()
}

func (o *Observation) distanceTo(cells, levels signature.Cells) float64 {
	o.measured = nil // its forecasts and timing are overwritten
	c, l, apart := o.Traits.Cells, o.Traits.Levels, float64(o.space.LevelDistance(o.Levels, levels)+leastEnergy)
	distance := math.Sqrt(o.space.Mismatch(&o.Signature, cells, &o.aligned) * apart / float64(c[0]+c[1]+c[2]) / float64(l[0]+l[1]+l[2]))
	if others := &o.common.Cohort; others.Exists > 0 {
		return max(distance, memberDistance*apart/expOf(others.Nearest))
	}
	return distance
}

// InDoubt reports whether the frame may be the track's next, whether or not that is shown.
func (c *Comparison) InDoubt() bool { return c.Score > doubtScore }
