package track

import (
	"sync"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/models/signature"
)

// An Observation is one frame on its way through a tracker. It brings its own working memory, so
// that thousands of devices taking turns share a few that stay in the cache.
type Observation struct {
	signature.Signature
	// Comparisons are set by [Tracker.Compare], and Template by [Profile.Match].
	Comparisons []Comparison
	Template    Comparison

	space   *signature.Space
	at      float64
	outlook Outlook
	// common holds the features that depend on no track.
	common         frameFeatures
	cells, levels  forecast
	aligned, zeros signature.Cells
	// measured is the latest comparison, whose forecasts those are.
	measured *Comparison
}

// A Comparison is a frame set against one track or template.
type Comparison struct {
	// Slot is the track's.
	Slot     int
	Features Features
	Score    float64
	// Mismatch is to the prediction.
	Mismatch float64
}

// distance weighs the cells and the levels alike, so that a fault in phase does not decide which track is closest.
func (c *Comparison) distance() float32 {
	return c.Features.Residuals.Totals.Cells[prediction] + c.Features.Residuals.Totals.Levels[prediction]
}

// lag is the log of how much worse the slow mean does than the prediction.
func (c *Comparison) lag() float32 {
	return c.Features.Residuals.Totals.Cells[slowMean] - c.Features.Residuals.Totals.Cells[prediction]
}

var observations = sync.Pool{New: func() any { return new(Observation) }}

// Observe reduces a frame of the space, captured at the given time. It returns nil for one without signal.
func Observe(space *signature.Space, frame *csi.Frame, at float64) *Observation {
	o := observations.Get().(*Observation)
	o.space, o.at, o.Comparisons = space, at, o.Comparisons[:0]
	if !space.Reduce(&o.Signature, frame) {
		o.Release()
		return nil
	}
	return o
}

// Release ends the use of the observation.
func (o *Observation) Release() { observations.Put(o) }

// Best is the comparison with the highest score, or nil if there is none.
func (o *Observation) Best() (best *Comparison) {
	for i := range o.Comparisons {
		if c := &o.Comparisons[i]; best == nil || c.Score > best.Score {
			best = c
		}
	}
	return best
}

func (o *Observation) noTrend() signature.Cells { return buffers.Resize(&o.zeros, len(o.Cells)) }
