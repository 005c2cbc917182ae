package verify

import (
	"context"
	"math/rand/v2"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/dtrn"
	"github.com/phyauth/phyauth/models/nn"
)

// claimNetwork scores a sounding by the shared DTRN, which is told whose it claims to be.
type claimNetwork struct {
	matcher *dtrn.Matcher
	claim   *dtrn.Claim
}

func (c claimNetwork) score(frame *csi.Frame) float64 { return c.matcher.Score(c.claim, frame) }
func (c claimNetwork) size() int                      { return c.claim.Size() }
func (c claimNetwork) store(b nn.Bundle)              { c.claim.Store(b) }

// learnClaim is learnPlace for 5G.
func (p *profile) learnClaim(frames, neighbours []csi.Frame, model *Model, options Options) error {
	model.network = options.Network.orShipped()
	claim, calibration, err := model.network.matcher.Enrol(frames, options.Seed)
	if err != nil {
		return fromDTRN(err)
	}
	p.place = &place{claimNetwork{model.network.matcher, claim}, placeBars{Here: calibration.Accept, Elsewhere: calibration.Reject}}
	p.report.Threshold, p.report.MissRate, p.report.ElsewhereAdmitRate = calibration.Accept, calibration.Missed.Share(), calibration.Admitted.Share()
	p.report.NeighbourAdmitRate = shareWithin(scoresOf(p.place, neighbours), calibration.Accept)
	return nil
}

// classNetwork scores a sounding by the paper's DTRN, in which the device is one class.
type classNetwork struct {
	classifier *dtrn.Classifier
	class      int
	// own is set if the classifier is the device's alone, and so is stored with its model.
	own bool
}

func (c classNetwork) score(frame *csi.Frame) float64 { return c.classifier.Score(c.class, frame) }

func (c classNetwork) size() int {
	if c.own {
		return c.classifier.Size()
	}
	return 0
}

func (c classNetwork) store(b nn.Bundle) {
	b.PutInt("class", c.class)
	if c.own {
		c.classifier.Store(b.Sub("classifier"))
	}
}

// learnClass gives a device its class in the shared classifier or, without one, trains the paper's
// two-way network for it alone.
func learnClass(ctx context.Context, set *trainingSet, malicious []csi.Frame, model *Model, options Options) (*profile, error) {
	network, own := options.Network, options.Network == nil
	if own {
		var err error
		if network, err = trainClassifier(ctx, [][]csi.Frame{set.all}, malicious, options); err != nil {
			return nil, err
		}
	} else {
		model.network = network
	}
	p, heldOut := set.newProfile(), network.classifier.HeldOut(set.class)
	p.place = &place{scorer: classNetwork{network.classifier, set.class, own}}
	neighbours, _ := trials(rand.New(rand.NewPCG(options.Seed, 0)), set.all)
	p.report.MissRate, p.report.ElsewhereAdmitRate = heldOut.Missed.Share(), heldOut.Admitted.Share()
	p.report.NeighbourAdmitRate = shareWithin(scoresOf(p.place, neighbours), p.place.Here)
	return p, nil
}

var errOtherNetwork = damaged("it was trained with another shared network")

func (m *Model) loadSoundingNetwork(b nn.Bundle) (scorer, error) {
	if m.recipe == DefaultRecipe {
		if m.network == nil || m.network.matcher == nil {
			return nil, errOtherNetwork
		}
		claim, err := dtrn.LoadClaim(b)
		return claimNetwork{m.network.matcher, claim}, err
	}
	if m.network == nil {
		classifier, err := dtrn.LoadClassifier(b.Sub("classifier"))
		return classNetwork{classifier: classifier, own: true}, err
	}
	if m.network.classifier == nil {
		return nil, errOtherNetwork
	}
	class, err := b.Int("class", 0, m.network.classifier.UEs()-1)
	return classNetwork{classifier: m.network.classifier, class: class}, err
}
