package verify

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/internal/autoencoder"
	"github.com/phyauth/phyauth/models/nn"
)

// A scorer is a trained network. Its score is higher for a frame less like the device's.
type scorer interface {
	score(frame *csi.Frame) float64
	size() int
	store(b nn.Bundle)
}

// A place knows where a device enrolled: by its autoencoder for Wi-Fi, and by the DTRN for 5G.
type place struct {
	scorer
	placeBars
}

type placeBars struct {
	// A score up to Here comes from the place, and one over Elsewhere does not. Between them it cannot tell.
	Here, Elsewhere float64
}

// conclusive reports whether a frame from elsewhere is evidence against its sender. The DTRN knows
// a place across metres; an autoencoder loses it as soon as anything moves.
func (p *profile) conclusive() bool { return p.space.Grid().IsArray() }

// quickAutoencoder trains in a fraction of the paper's steps. The templates draw the fine line.
var quickAutoencoder = autoencoder.Config{LearningRate: 1e-3, MaxSteps: 200, Patience: 5}

// An autoencoder's bars are these quantiles of the synthetic impostors' scores.
const (
	hereQuantile      = 0.005
	elsewhereQuantile = 0.9
)

// learnPlace trains the network on all but the held-out frames, and sets its bars from the impostors' side.
func (p *profile) learnPlace(ctx context.Context, frames, neighbours, strangers []csi.Frame, model *Model, options Options) error {
	if p.space.Grid().IsArray() {
		return p.learnClaim(frames, neighbours, model, options)
	}
	training, heldOut := splitByTime(frames)
	network, err := trainAmplitudeNetwork(ctx, p.space.Grid(), training, quickAutoencoder, options)
	if err != nil {
		return err
	}
	near, far := scoresOf(network, neighbours), scoresOf(network, strangers)
	bars := placeBars{Here: quantile(far, hereQuantile)}
	bars.Elsewhere = max(bars.Here, quantile(near, elsewhereQuantile))
	p.place = &place{network, bars}
	p.report.Threshold, p.report.MissRate = bars.Here, 1-shareWithin(scoresOf(network, heldOut), bars.Here)
	p.report.NeighbourAdmitRate, p.report.ElsewhereAdmitRate = shareWithin(near, bars.Here), shareWithin(far, bars.Here)
	return nil
}

// scoresOf returns the scores in ascending order.
func scoresOf(network scorer, frames []csi.Frame) []float64 {
	scores := make([]float64, len(frames))
	for i := range frames {
		scores[i] = network.score(&frames[i])
	}
	slices.Sort(scores)
	return scores
}

func quantile(scores []float64, share float64) float64 {
	return stat.Quantile(share, stat.Empirical, scores, nil)
}

func shareWithin(scores []float64, bar float64) float64 {
	return stat.CDF(bar, stat.Empirical, scores, nil)
}
