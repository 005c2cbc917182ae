package track

import (
	"math"
	"slices"

	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/signature"
)

// An Identity names a run of frames, each of which was shown to follow from those before it. Zero is none.
type Identity uint32

// A Track is what is known of one sender's channel.
type Track struct {
	// identities has its own first, and then the latest of those that were found to be the same sender.
	identities [5]Identity
	history
	cells, levels predictor
	// home is the mean of its levels over hundreds of frames.
	home  signature.Cells
	album album
	// tries counts the frames since its last that continued no track.
	tries int64
}

// history is all of a track but its vectors.
type history struct {
	// Frames counts its own frames, and Steps also those of the track that it forked from.
	Frames, Steps int64
	// Began and Heard number its first and its newest frame among all of the tracker's.
	Began, Heard int64
	timing
	Residuals residualModel
	Spread    spread
	// Range is the furthest that its levels have lately been from home.
	Range float64
	// Overlap is the share of its frames that score as strangers' may.
	Overlap float64
	// Breaks is the share of its recent frames that failed the test. A new track carries on that of the closest.
	Breaks float64
	// Risk is a running mean.
	Risk Risk
	// Margin is the cohort's, at its newest frame.
	Margin float32
	// Firm says whether its newest frame continued its identity.
	Firm bool
	// ForkedFrom is the track that it took its trends from, if any.
	ForkedFrom Identity
	Origin     origin
}

// origin is the jump that began a track, from the track that its first frame came closest to.
type origin struct {
	From                  Identity
	Jump, Surprise, Score float32
}

const (
	homeRate    = 0.002
	rangeMemory = 0.999
	riskRate    = 0.1
	overlapRate = 0.05
	breakRate   = 0.1
	// A gap is a pause if it is e² times the typical one.
	logPause = 2
)

// Identity changes whenever the track's continuity breaks.
func (t *Track) Identity() Identity { return t.identities[0] }

// Continues reports whether the track is shown to be the sender that had the identity.
func (t *Track) Continues(identity Identity) bool {
	return identity != 0 && slices.Contains(t.identities[:], identity)
}

// Established reports whether the track is more than a stray frame or two.
func (t *Track) Established() bool { return t.Frames >= int64(len(t.Recent)) }

// RanBeside reports whether each of the tracks has been heard since the other began.
func (t *Track) RanBeside(other *Track) bool { return t.Heard > other.Began && other.Heard > t.Began }

// sideBySide reports whether the tracks ran beside each other, and neither is a stray.
func (t *Track) sideBySide(other *Track) bool {
	return t.Established() && other.Established() && t.RanBeside(other)
}

// succeeds reports whether the track began with a jump from the other, which has been silent since.
func (t *Track) succeeds(other *Track) bool {
	return other.Continues(t.Origin.From) && other.Heard < t.Began
}

// start makes the track anew from one frame. A prior lends what a single frame cannot tell.
func (t *Track) start(o *Observation, prior *prior) {
	t.history = history{
		timing:    timing{Recent: [3]float64{o.at, longAgo, longAgo}, Interval: prior.Interval, LogInterval: prior.LogInterval, Irregularity: prior.Irregularity},
		Residuals: prior.Residuals, Spread: prior.Spread, Range: prior.Range, Overlap: prior.Overlap, Risk: prior.Risk,
	}
	t.cells.start(o.Cells, prior.Cells)
	t.levels.start(o.Levels, prior.Levels)
	t.home = append(t.home[:0], o.Levels...)
	t.album.count = 0
}

// fork makes the track anew from another and a frame that did not continue that one. A frame that
// is near carries on its trends, and any other only what is usual for it.
func (t *Track) fork(parent *Track, o *Observation, c *Comparison, near bool, scorer Scorer) {
	if near {
		t.copyFrom(parent)
		t.extend(o, c, scorer)
		t.ForkedFrom = parent.Identity()
	} else if t.start(o, new(parent.prior())); !parent.Firm && t.Residuals.Count > 0 {
		// One jump after another is the sender's new pace.
		t.Residuals.learn(&c.Features.Residuals, 1, false)
	}
	if !near || parent.Firm {
		t.Frames, t.Recent[1], t.Recent[2] = 0, longAgo, longAgo
		t.Origin = origin{parent.Identity(), c.Features.Residuals.Totals.Cells[lastFrame], c.Features.Surprise(), float32(c.Score)}
	}
}

func (t *Track) prior() prior {
	return prior{t.Residuals, t.Spread, t.cells.regression, t.levels.regression, t.Interval, t.LogInterval, t.Irregularity, t.Range, t.Overlap, t.Risk}
}

// copyFrom makes the track the same as another, in memory of its own.
func (t *Track) copyFrom(other *Track) {
	t.identities, t.history, t.tries = other.identities, other.history, other.tries
	t.cells.copyFrom(&other.cells)
	t.levels.copyFrom(&other.levels)
	t.home = append(t.home[:0], other.home...)
	t.album.copyFrom(&other.album)
}

// extend adds the frame of a comparison.
func (t *Track) extend(o *Observation, c *Comparison, scorer Scorer) {
	t.Steps++
	if o.at >= t.Last() { // a frame out of order is too late to teach anything
		t.learn(o, c)
		t.recall(o)
		t.Overlap += max(overlapRate, 1/float64(t.Residuals.Count)) * (1/(1+math.Exp(c.Score-1)) - t.Overlap)
		t.Risk.approach(scorer.Assess(t.Outlook(o)), max(riskRate, 1/float64(t.Residuals.Count)))
	}
	t.timing.learn(o.at, float64(t.Steps))
}

func (t *Track) learn(o *Observation, c *Comparison) {
	steps, stride := float64(t.Steps), t.stride(o.at)
	t.Residuals.learn(&c.Features.Residuals, float32(steps), c.Features.Track.GapOverTypical > logPause)

	if o.measured != c {
		o.space.Mismatch(&o.Signature, t.cells.predict(&o.cells[prediction], stride), &o.aligned)
	}
	o.measured = nil
	o.space.Align(&o.aligned, &o.Signature, o.cells[prediction])
	t.cells.learn(o.aligned, stride)
	o.space.Advance(t.cells.trends[lastStep], t.cells.newest)
	t.levels.learn(append(o.aligned[:0], o.Levels...), stride)

	rate := float32(max(homeRate, 1/(steps+1)))
	kernel.Blend(t.home, 1-rate, complex(rate, 0), o.Levels)
	t.Range = max(rangeMemory*t.Range, float64(o.space.LevelDistance(t.levels.mean(&o.levels[slowMean]), t.home)))
}

// absorb takes in the identities of another track of the same sender. The older one stays its own.
func (t *Track) absorb(other *Track) {
	all := append(append(make([]Identity, 0, 2*len(t.identities)), t.identities[:]...), other.identities[:]...)
	if other.Identity() < t.Identity() {
		all[0], all[len(t.identities)], t.Origin = other.Identity(), t.Identity(), other.Origin
	}
	slices.Sort(all[1:])
	slices.Reverse(all[1:])
	copy(t.identities[:], all)
	t.Frames, t.Began = t.Frames+other.Frames, min(t.Began, other.Began)
}

// Patience is how long the track can wait for its next frame. It takes the mismatch for motion,
// which grows with the square of time; on a still link it is noise, so each longer wait earns another.
func (t *Track) Patience() float64 {
	const bearableMismatch, leastStride = 0.1, 1.2
	return t.Interval * max(math.Sqrt(bearableMismatch/expOf(t.Residuals.Mean.Totals.Cells[prediction])), leastStride)
}

// LevelResidual is how far its frames' levels usually are from the prediction, lately or in the long run.
func (t *Track) LevelResidual() float64 {
	return expOf(max(t.Residuals.Mean.Totals.Levels[prediction], t.Residuals.Slow.Levels[prediction]))
}

// Roughness is the log of how far its worst frames' levels lie beyond the usual. A young track counts as rough.
func (t *Track) Roughness() float64 {
	return float64(t.Residuals.Peak.Levels[prediction] - t.Residuals.Slow.Levels[prediction] + 3/t.Residuals.Count)
}
