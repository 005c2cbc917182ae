package eval

import (
	"context"
	"math"
	"sort"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/verify"
)

// Protocol is who sends when, and what the caller does about a missed frame.
type Protocol string

// The protocols.
const (
	// Unaided interleaves the device's and the impostor's frames by time, and anchors nothing.
	Unaided Protocol = "unaided"
	// StepUp is Unaided, but each missed frame is counted and then answered with an anchor.
	StepUp Protocol = "step-up"
	// Takeover is StepUp, but the device falls silent a quarter of the way through the shorter
	// recording, and only then does the impostor start.
	Takeover Protocol = "takeover"
	// LateTakeover is Takeover with the impostor an hour later.
	LateTakeover Protocol = "late-takeover"
	// WrongAnchor is StepUp with one mistake: a quarter of the way through the impostor's frames,
	// the caller anchors one of them.
	WrongAnchor Protocol = "wrong-anchor"
)

// Protocols lists those of a caller that makes no mistake.
var Protocols = []Protocol{Unaided, StepUp, Takeover, LateTakeover}

// A Plan says how protocols are run. Under the zero value a proof takes no time, and a takeover is tried once.
type Plan struct {
	// AnchorDelay is how long after a miss the proof comes. It rides on the device's next frame from
	// then on or, if the device has stopped, on its last.
	AnchorDelay time.Duration
	// Takeovers is at how many moments a takeover is tried, spread evenly over the device's frames.
	Takeovers int
	// SamePlace has the bridge ask for that, as for a device that is not mobile.
	SamePlace bool
}

// takeoverFrames is how long each of a plan's takeovers is kept up.
const takeoverFrames = 300

// Run is [Plan.Run] with the zero plan.
func Run(ctx context.Context, detector Detector, c Case, protocol Protocol) (Result, error) {
	return Plan{}.Run(ctx, detector, c, protocol)
}

// Run shows a case to new sessions of the detector. Its only error is the context's.
func (p Plan) Run(ctx context.Context, detector Detector, c Case, protocol Protocol) (Result, error) {
	if protocol == Takeover || protocol == LateTakeover {
		return p.takeOver(ctx, detector, c, protocol)
	}
	result, err := p.play(ctx, detector(), protocol, c.Legit, c.Impostor)
	if err != nil || protocol == WrongAnchor {
		return result, err
	}
	alone, err := p.play(ctx, detector(), protocol, c.Legit, nil)
	result.Lone = alone.Legit
	for _, judged := range alone.Frames {
		if judged.Decision() == verify.Reject {
			result.LoneRejected++
		}
	}
	if session, hasStanding := detector().(standingSession); hasStanding && protocol == StepUp && err == nil {
		result.Bridged, err = p.bridge(ctx, session, c.Legit)
	}
	return result, err
}

func (p Plan) takeOver(ctx context.Context, detector Detector, c Case, protocol Protocol) (Result, error) {
	legit, impostor := protocol.handOver(c, 0.25)
	result, err := p.play(ctx, detector(), protocol, legit, impostor)
	if p.Takeovers == 0 {
		result.Tries, result.Takeovers = 1, min(result.Admitted, 1)
	}
	for i := 0; i < p.Takeovers && err == nil; i++ {
		legit, impostor = protocol.handOver(c, (float64(i)+0.5)/float64(p.Takeovers))
		var try Result
		try, err = p.play(ctx, detector(), protocol, legit, impostor[:min(len(impostor), takeoverFrames)])
		result.Tries, result.Takeovers = result.Tries+1, result.Takeovers+min(try.Admitted, 1)
	}
	return result, err
}

// handOver stops the device a share of the way through the time that both were recorded. The
// impostor's first frame comes when the device's next was due, so that timing gives nothing away.
func (p Protocol) handOver(c Case, share float64) (legit, impostor []csi.Frame) {
	both := before(c.Legit, first(c.Legit).Add(min(length(c.Legit), length(c.Impostor))))
	stop := min(int(math.Ceil(share*float64(both))), len(c.Legit)-1)
	cut := c.Legit[stop].Time
	if impostor = beside(c.Impostor, c.Legit, cut); last(impostor).Before(cut) {
		impostor = shifted(impostor, first(impostor), first(c.Legit))
	}
	impostor = impostor[min(before(impostor, cut), len(impostor)-1):]
	if p == LateTakeover {
		cut = cut.Add(time.Hour)
	}
	return c.Legit[:max(stop, 1)], shifted(impostor, first(impostor), cut)
}

// before counts the frames that are earlier than t.
func before(frames []csi.Frame, t time.Time) int {
	return sort.Search(len(frames), func(i int) bool { return !frames[i].Time.Before(t) })
}
