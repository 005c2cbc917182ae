package track

import (
	"math"

	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/signature"
)

// Features are all that a [Scorer] sees of a frame and a track. Their meaning depends on no layout,
// and on no sender's identity. Energies, counts and times are logs.
type Features struct {
	Residuals residuals
	// The rest of this group set those against the track's own history, and are zero without one.
	Excess                                                  residuals
	Deviation, OverPeak, OverPrevious, OverSlow, OverPaused totals

	// Rarity is about how unlikely a stranger is to come as close: in cells, across the trend, in levels, and in
	// the phases of an array's paths. A network is slow to learn such products and sums by itself.
	Rarity [4]float32

	Spread spreadFeatures
	Frame  frameFeatures
	Track  trackFeatures
	Rival  rivalFeatures
}

// Vector views the features as the network's input.
func (f *Features) Vector() []float32 { return numbers(f) }

// Surprise is by how many nats the mismatch to the prediction exceeds the track's usual one.
func (f *Features) Surprise() float32 { return f.Excess.Totals.Cells[prediction] }

// LevelSurprise is the same for its levels.
func (f *Features) LevelSurprise() float32 { return f.Excess.Totals.Levels[prediction] }

// IsTypical reports whether the frame is as close as the track's own may be, in its cells or in its levels.
func (f *Features) IsTypical() bool {
	const mostExcess = 2 // a factor of seven
	return min(f.Surprise(), f.LevelSurprise()) < mostExcess
}

// An Outlook is what a channel's power to tell senders apart is judged by: how rich it looks, how steady
// it is, how far it has changed, how its frames score, and how near the cohort comes.
type Outlook struct {
	Frame frameFeatures
	// Usual are the track's residuals, and Across and Noise their like.
	Usual          totals
	Across, Noise  float32
	Range, Overlap float32
	PathRarity     float32
	Spread         spreadFeatures
}

// Vector views the outlook as a network's input.
func (o *Outlook) Vector() []float32 { return numbers(o) }

// Outlook is that of the track, as of a frame of its own. The track must have had a step.
func (t *Track) Outlook(o *Observation) *Outlook {
	usual := &t.Residuals.Mean
	o.outlook = Outlook{
		Frame: o.common, Usual: usual.Totals, Across: usual.Across[1], Noise: usual.Noise,
		Range: logWithin(t.Range, leastEnergy, 1), Overlap: logWithin(t.Overlap, 1e-3, 1),
		PathRarity: o.common.pathRarity(usual.Totals.Cells[prediction]), Spread: t.Spread.describe(&usual.Totals),
	}
	return &o.outlook
}

type frameFeatures struct {
	Traits                                signature.Traits
	Streams, Bandwidth, IsArray, HasPhase float32
	Cohort                                cohortFeatures
}

// pathRarity is about the log odds against a neighbour, who has the same paths in other phases, coming within a mismatch.
// Each path after the first must agree in phase to the root of that over its share.
func (f *frameFeatures) pathRarity(logMismatch float32) (rarity float32) {
	for _, logShare := range f.Traits.Beyond {
		rarity += max(logShare-logMismatch, 0) / 2
	}
	return rarity
}

type trackFeatures struct {
	HasHistory, HasPaused, IsTemplate float32
	// Share is a template's part of the enrolment.
	Share float32
	// Youth and Freshness are one over its frames, and over the steps that its predictor has seen.
	Youth, Freshness, Frames float32
	// Range is how far its channel has been seen to change. What changes is the room's, and not the radio's.
	Range float32
	// Ports is the share of its ports that the frame has.
	Ports                                    float32
	Gap, GapOverMean, GapOverTypical, Stride float32
	// Early is how far before its usual time the frame comes, against how regular the sender is. A second sender's must.
	Early   float32
	Weights [trendCount]float32
}

// rivalFeatures are about the other track that predicted the frame best, and are zero if there is none.
type rivalFeatures struct {
	Exists, Frames float32
	// CellLead and LevelLead are how much better it predicted, and the excesses are over its own history.
	CellLead, LevelLead, CellExcess, LevelExcess float32
	// It was HeardSince this track, or it RanBeside it, or this track is its Successor.
	HeardSince, RanBeside, IsPredecessor float32
	// If it began as this track fell silent, the rest look back to that jump: its size against this
	// track's history, against the rival's step now, and whether the two go the same way, as in a fade.
	IsSuccessor, JumpScore, JumpExcess, JumpOverStep, Heading float32
	// The gains are how much better the rival does for carrying that jump on: in cells, in levels, and at any pace.
	CellGain, LevelGain, AcrossGain float32
}

// mostDegrees is as many as are believed: real echoes are never all independent.
const mostDegrees = 25

func flag(set bool) float32 {
	if set {
		return 1
	}
	return 0
}

func clamp(x, least, most float32) float32 { return min(max(x, least), most) }

// logWithin keeps a feature to the range that training covers.
func logWithin(x, least, most float64) float32 {
	return kernel.LogOf(float32(min(max(x, least), most)))
}

func subtract(dst, a, b []float32) {
	for i := range dst {
		dst[i] = a[i] - b[i]
	}
}

// describe sets the features that depend on the frame alone.
func (o *Observation) describe(others *cohort) {
	grid := o.space.Grid()
	span := float64(grid.Subcarriers[len(grid.Subcarriers)-1]-grid.Subcarriers[0]) * grid.SpacingHz
	o.common = frameFeatures{
		Traits: o.Traits, Streams: logWithin(float64(grid.Streams()), 1, 64), Bandwidth: logWithin(span/20e6, 0.2, 5),
		IsArray: flag(grid.IsArray()), HasPhase: flag(grid.HasPhase), Cohort: others.describe(o),
	}
	takeLogs(numbers(&o.common.Traits))
}

// measure sets all of a comparison's features but its rival's and its timing.
func (c *Comparison) measure(o *Observation, cells, levels *forecast, recent, slow signature.Cells, past *history) {
	f, model := &c.Features, &past.Residuals
	*f = Features{Frame: o.common, Track: trackFeatures{
		HasHistory: flag(model.Count > 0), HasPaused: flag(model.Pauses > 0), Freshness: 1 / float32(1+past.Steps),
		Range: logWithin(past.Range, leastEnergy, 1), Ports: logWithin(float64(len(o.Cells))/float64(len(cells[prediction])), 0.25, 4),
	}}
	c.Mismatch, o.measured = f.Residuals.measure(o, cells, levels, recent, slow), c
	dimensions, richness := float32(math.Sqrt(float64(min(o.Traits.Degrees, mostDegrees)))), signature.Residual{1: o.Traits.Levels[0], o.Traits.Levels[1], o.Traits.Levels[2]}
	f.Rarity = [...]float32{
		-dimensions * f.Residuals.Totals.Cells[prediction], -dimensions * f.Residuals.Across[1],
		dimensions * (logWithin(float64(richness.Shape())+past.Range, leastEnergy, 1) - f.Residuals.Totals.Levels[prediction]),
		f.Frame.pathRarity(f.Residuals.Totals.Cells[prediction]),
	}
	for i, rarity := range f.Rarity {
		f.Rarity[i] = clamp(rarity, -4, 16)
	}
	if f.Spread = past.Spread.describe(&f.Residuals.Totals); model.Count == 0 {
		return
	}
	now := numbers(&f.Residuals.Totals)
	subtract(numbers(&f.Excess), numbers(&f.Residuals), numbers(&model.Mean))
	subtract(numbers(&f.OverPeak), now, numbers(&model.Peak))
	subtract(numbers(&f.OverPrevious), now, numbers(&model.Previous))
	subtract(numbers(&f.OverSlow), now, numbers(&model.Slow))
	if f.Deviation = model.Deviation; model.Pauses > 0 {
		subtract(numbers(&f.OverPaused), now, numbers(&model.AfterPause))
	}
}

// compare sets a comparison's features, all but its rival's.
func (t *Track) compare(c *Comparison, o *Observation) {
	gap, stride := t.gap(o.at), t.stride(o.at)
	cells, levels := t.cells.forecast(&o.cells, stride), t.levels.forecast(&o.levels, stride)
	c.measure(o, &cells, &levels, t.cells.trends[fromRecent], t.cells.trends[fromUsual], &t.history)
	f := &c.Features.Track
	f.Youth, f.Frames = 1/float32(t.Frames), logWithin(float64(t.Frames), 1, 100)
	f.Gap, f.GapOverMean = logWithin(gap, 0.01, Lifetime), logWithin(gap/t.Interval, 0.02, 400)
	f.GapOverTypical, f.Stride = clamp(float32(math.Log(gap)-t.LogInterval), -4, 7), float32(trendScales(stride)[lastStep])
	f.Early = clamp(-f.GapOverTypical/float32(t.Irregularity+0.1), 0, 5)
	for i, weight := range t.cells.Weights {
		f.Weights[i] = clamp(float32(weight), -2, 2)
	}
}

// meet sets the features of a rival. A template has no track of its own.
func (c *Comparison) meet(own *Track, rival *Comparison, other *Track) {
	mine, its := &c.Features.Residuals.Totals, &rival.Features.Residuals.Totals
	const farBehind = 3 // in the sum of two logs
	if own != nil && rival.distance()-c.distance() > farBehind {
		return // so a second sender elsewhere changes nothing
	}
	f := &c.Features.Rival
	*f = rivalFeatures{
		Exists: 1, Frames: rival.Features.Track.Frames,
		CellLead:    clamp(mine.Cells[prediction]-its.Cells[prediction], -4, 5),
		LevelLead:   clamp(mine.Levels[prediction]-its.Levels[prediction], -4, 5),
		CellExcess:  clamp(rival.Features.Surprise(), -2, 5),
		LevelExcess: clamp(rival.Features.LevelSurprise(), -2, 5),
	}
	if own == nil {
		f.JumpOverStep = clamp(rival.lag(), -1, 4)
		return
	}
	f.HeardSince, f.RanBeside, f.IsPredecessor = flag(other.Heard > own.Heard), flag(own.RanBeside(other)), flag(own.succeeds(other))
	if other.succeeds(own) {
		across, step, jump := expOf(mine.Cells[lastFrame]), expOf(its.Cells[lastFrame]), expOf(other.Origin.Jump)
		f.IsSuccessor, f.JumpExcess, f.JumpOverStep = 1, clamp(other.Origin.Surprise, -1, 7), clamp(other.Origin.Jump-its.Cells[lastFrame], -3, 7)
		f.JumpScore, f.CellGain = clamp(other.Origin.Score, -8, 4), clamp(its.Cells[lastFrame]-its.Cells[prediction], -2, 3)
		f.LevelGain = clamp(its.Levels[lastFrame]-its.Levels[prediction], -2, 3)
		f.AcrossGain = clamp(its.Cells[lastFrame]-rival.Features.Residuals.Across[0], 0, 4)
		f.Heading = clamp(float32((across-step-jump)/(2*math.Sqrt(step*jump))), -1.5, 3) // by the law of cosines
	}
}

func expOf(log float32) float64 { return math.Exp(float64(log)) }
