package pretrain

import (
	"math"

	"github.com/phyauth/phyauth/models/track"
)

// Training spends its effort near the thresholds by weighing the rare class up. A classifier's offset undoes that.
const (
	logStrangerCost = 3
	riskCost        = 30
)

// examples are the inputs of one network, with a weight for each output that is negative for the second class.
type examples struct {
	inputs, targets []float32
	count           int
}

func (e *examples) add(input []float32, weights ...float32) {
	e.inputs, e.targets, e.count = append(e.inputs, input...), append(e.targets, weights...), e.count+1
}

func (e *examples) addAll(other *examples) {
	e.inputs, e.targets, e.count = append(e.inputs, other.inputs...), append(e.targets, other.targets...), e.count+other.count
}

func (e *examples) row(i int) (input, target []float32) {
	width, outputs := len(e.inputs)/e.count, len(e.targets)/e.count
	return e.inputs[i*width:][:width], e.targets[i*outputs:][:outputs]
}

// A harvest is what drills yield: examples for both networks, and a tally of how the scorer fared.
type harvest struct {
	comparisons, outlooks examples
	deviceFrames, breaks  int
	tries                 tries
}

// gather joins harvests, in order.
func gather(all []*harvest) *harvest {
	sum, size := new(harvest), 0
	for _, h := range all {
		size += len(h.comparisons.inputs)
	}
	sum.comparisons.inputs = make([]float32, 0, size)
	for _, h := range all {
		sum.comparisons.addAll(&h.comparisons)
		sum.outlooks.addAll(&h.outlooks)
		sum.deviceFrames, sum.breaks, sum.tries = sum.deviceFrames+h.deviceFrames, sum.breaks+h.breaks, append(sum.tries, h.tries...)
	}
	return sum
}

// label keeps a frame's comparisons, and returns the best score that another sender's had on the
// device's tracks. A sender's tracks in other modes are neither class.
func (d *drill) label(r *run, o *track.Observation, from int, weight float64) (best float64) {
	const sameMode = 4
	best, closest := math.Inf(-1), 1.0
	for _, c := range o.Comparisons {
		if r.senders[c.Slot] == from {
			closest = min(closest, c.Mismatch)
		}
	}
	if from != theCaptor {
		weight = d.impostor.weight
	}
	for i := range o.Comparisons {
		c := &o.Comparisons[i]
		switch owner := r.senders[c.Slot]; {
		case owner != from && owner == theDevice:
			best = max(best, c.Score)
			d.keep(c, false, weight)
		case owner != from && from == theDevice:
			d.keep(c, false, weight)
		case owner != from: // two strangers may be one
		case from != theCaptor && !isJump(c) && (c.Mismatch <= sameMode*closest || c.Features.Rival.IsSuccessor > 0):
			d.keep(c, true, 1)
		}
	}
	return best
}

// isJump reports whether a sender's own frame is so far from its track that no takeover would look otherwise.
// Learning that devices jump would only lift the score of every stranger.
func isJump(c *track.Comparison) bool {
	const far, farSurprise = 0.03, 4
	if c.Features.Rival.IsSuccessor > 0 {
		return c.Mismatch > far && c.Features.Rival.JumpExcess > farSurprise
	}
	return c.Mismatch > far && c.Features.Surprise() > farSurprise
}

// match keeps a frame's comparison with the profile, once the enrolment's last channel is some way off.
// The sender is nil for the device.
func (d *drill) match(o *track.Observation, step track.Step, from *stranger, slot int, weight float64) {
	const (
		share = 0.3
		// A template stands for months, so strangers have more tries at it than at a track.
		strangerWeight, twinWeight = 3, 3
		farthestOwn                = 0.5
	)
	if soon := slot < (d.enrolled+len(d.times))/2 && d.times[slot]-d.times[d.enrolled-1] < absence; soon || !chance(d.rng, share) {
		return
	}
	if _, matched := d.profile.Match(o, step); !matched {
		return
	}
	streams, ratio := float64(d.space.Grid().Streams()), math.Exp(float64(o.Template.Features.LevelSurprise()))
	switch {
	case from == nil:
		if o.Template.Mismatch < farthestOwn && ratio < nearestTwin(streams) {
			d.keep(&o.Template, true, weight)
		}
	case from.twinRatio == 0:
		d.keep(&o.Template, false, weight*strangerWeight)
	case from.twinRatio >= nearestTwin(streams) && (streams < manyStreams || ratio >= nearestTwin(streams)):
		d.keep(&o.Template, false, weight*strangerWeight*twinWeight/max(streams-1, 1))
	}
}

// With manyStreams, a chance likeness in all of them is rare.
const manyStreams = 4

// nearestTwin parts a room that has changed from a twin, in multiples of a link's residual. Nothing else can.
func nearestTwin(streams float64) float64 {
	if streams >= manyStreams {
		return 40
	}
	return 25
}

// keep takes the comparisons that the scorer finds hard, and a few of the rest, which stand for all.
func (d *drill) keep(c *track.Comparison, same bool, weight float64) {
	const leastShare, heaviest, typical = 0.04, 500, 1.5
	margin, sign := c.Score-logStrangerCost, 1.0
	if !same {
		margin, sign, weight = -margin, -1, weight*math.Exp(logStrangerCost)
	}
	// Where all senders are alike no score can help, and that is for the other network to see.
	if !same && (d.allAlike() || d.still) && max(c.Features.Surprise(), c.Features.LevelSurprise()) < typical {
		return
	}
	if share := min(leastShare+2*weight/(1+math.Exp(margin)), 1); chance(d.rng, share) {
		d.comparisons.add(c.Features.Vector(), float32(sign*min(weight/share, heaviest)))
	}
}

// keepOutlook notes whether a stranger's first frame would have passed for the track that has just had one of the device's.
func (d *drill) keepOutlook(own *track.Observation, step track.Step, attempt try) {
	const (
		share = 0.3
		// Without a cohort nothing could show that senders are alike, so the doubt counts for more.
		aloneWeight = 3
	)
	t := d.tracker.Track(step.Slot)
	if t.Residuals.Count == 0 || step.Continuity == track.Began {
		return
	}
	if own.Best().Score >= d.threshold && !d.tracker.Weak(t) && !d.allAlike() {
		d.tries = append(d.tries, attempt)
	}
	weight := float32(attempt.weight)
	switch {
	case attempt.score >= d.threshold && d.allAlike() && d.members == 0:
		weight *= riskCost * aloneWeight
	case attempt.score >= d.threshold:
		weight *= riskCost
	case chance(d.rng, share):
		weight /= -share
	default:
		return
	}
	crowding := weight
	if d.allAlike() { // no stranger passes by chance there
		crowding = 0
	}
	d.outlooks.add(t.Outlook(own).Vector(), weight, crowding)
}
