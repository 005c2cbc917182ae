package verify

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/internal/autoencoder"
	"github.com/phyauth/phyauth/models/signature"
)

// leastThreshold is an error that only frames without any noise stay under.
const leastThreshold = 1e-9

// learnThreshold trains the Wi-Fi paper's autoencoder, and takes a percentile of its training errors.
func learnThreshold(ctx context.Context, set *trainingSet, options Options) (*profile, error) {
	p := set.newProfile()
	network, err := trainAmplitudeNetwork(ctx, set.grid, set.all, autoencoder.Config{}, options)
	if err != nil {
		return nil, err
	}
	training, heldOut := autoencoder.Split(set.all)
	threshold := quantile(scoresOf(network, training), options.Percentile/100)
	if !(threshold > leastThreshold) || math.IsInf(threshold, 0) {
		return nil, fmt.Errorf("%w: the frames of shape %s are all alike, so there is no threshold; enrol measured frames", ErrCheckFailed, p.report.Layout.Shape())
	}
	neighbours, strangers := trials(rand.New(rand.NewPCG(options.Seed, 0)), set.all)
	p.place = &place{network, placeBars{threshold, threshold}}
	p.report.Threshold, p.report.MissRate = threshold, 1-shareWithin(scoresOf(network, heldOut), threshold)
	p.report.NeighbourAdmitRate = shareWithin(scoresOf(network, neighbours), threshold)
	p.report.ElsewhereAdmitRate = shareWithin(scoresOf(network, strangers), threshold)
	return p, nil
}

// judgeByThreshold is the whole of a verdict under the paper recipe.
func (m *Model) judgeByThreshold(frame *csi.Frame) Verdict {
	known, unenrolled := m.lookUp(frame.Receiver, signature.GridOf(frame))
	if known == nil {
		return unjudged(unenrolled)
	}
	verdict := Verdict{Reason: OverThreshold, Score: min(known.place.score(frame), math.MaxFloat32), Threshold: known.place.Here}
	if verdict.Score <= verdict.Threshold {
		verdict.Reason = WithinThreshold
	}
	return verdict
}
