package dtrn

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/internal/parallel"
	"github.com/phyauth/phyauth/models/internal/resnet"
	"github.com/phyauth/phyauth/models/nn"
)

// Training is what every way to train takes. The zero value will do.
type Training struct {
	Seed uint64
	// Epochs of 0 means the recipe's own number.
	Epochs   int
	Progress func(nn.Progress)
}

func (t Training) config(usualEpochs, epochSteps int) resnet.Config {
	return resnet.Config{
		Steps: cmp.Or(t.Epochs, usualEpochs) * epochSteps, EpochSteps: epochSteps,
		Seed: t.Seed, Progress: t.Progress,
	}
}

// PretrainingEpoch is the number of pairs in an epoch of [TrainMatcher].
const PretrainingEpoch = 32_000

const pairBatch = 32

// TrainMatcher trains on the pairs that next returns, half of them from elsewhere. It goes on from
// start, in smaller steps, or if that is nil makes a new network.
func TrainMatcher(ctx context.Context, start *Matcher, next func() (*Pair, error), t Training) (*Matcher, error) {
	config := t.config(1, PretrainingEpoch/pairBatch)
	config.Batch, config.LearningRate, config.WeightDecay = pairBatch, 2e-3, 0.05
	var network *resnet.Model
	var err error
	if start == nil {
		network, err = resnet.Train(ctx, matcherSpec, pairSource(next), config)
	} else {
		config.LearningRate /= 3
		network, err = start.network.Tune(ctx, pairSource(next), config)
	}
	if err != nil {
		return nil, err
	}
	return &Matcher{network}, nil
}

func pairSource(next func() (*Pair, error)) resnet.Source {
	return func(images []float32, labels []int) error {
		for i := range labels {
			pair, err := next()
			if err != nil {
				return err
			}
			pair.draw(images[i*matcherSpec.Input.Size():])
			labels[i] = samePlace
			if pair.Elsewhere {
				labels[i] = elsewhere
			}
		}
		return nil
	}
}

// Tuned is a tuned network, and how it and its predecessor did on the same held-out frames.
type Tuned struct {
	Matcher       *Matcher
	Before, After Figures
}

// NoWorse reports whether the new network may replace the old.
func (t Tuned) NoWorse() bool {
	wrong := func(f Figures) float64 { return f.Missed.Share() + f.Admitted.Share() }
	return t.After.Loss <= t.Before.Loss && wrong(t.After) <= wrong(t.Before)
}

const (
	// More UEs than this are sampled, which bounds the time and memory of tuning.
	tuningUEs = 128
	// tuningPairs is about how many pairs of each kind all UEs together give to each of the two sets.
	tuningPairs = 4096
)

// Tune adapts the network to a deployment. Each element of ues is one UE's frames on one grid, in
// time order: the first half makes its claim, the next quarter trains, and the last is held out.
// Senders elsewhere are the other UEs on that grid, and synthetic strangers.
func (m *Matcher) Tune(ctx context.Context, ues [][]csi.Frame, t Training) (Tuned, error) {
	rng := rand.New(rand.NewPCG(t.Seed, 1))
	training, heldOut, err := tuningSets(ctx, rng, buffers.Thin(ues, tuningUEs))
	if err != nil {
		return Tuned{}, err
	}
	// A few UEs must not undo what thousands have taught: the steps are small, and as few as the UEs.
	config := t.config(4, 5*min(len(ues), 40))
	config.Batch, config.LearningRate, config.FreezeStatistics = pairBatch, 5e-5, true
	config.Validate = func(network *resnet.Model) float64 { return figuresOn(network, heldOut).Loss }
	next := func() (*Pair, error) { return training[rng.IntN(len(training))], nil }
	network, err := m.network.Tune(ctx, pairSource(next), config)
	if err != nil {
		return Tuned{}, err
	}
	return Tuned{&Matcher{network}, figuresOn(m.network, heldOut), figuresOn(network, heldOut)}, nil
}

func tuningSets(ctx context.Context, rng *rand.Rand, ues [][]csi.Frame) (training, heldOut []*Pair, err error) {
	claims := make([]*Claim, len(ues))
	errs := parallel.Map(len(ues), func(i int) (err error) {
		if err = cmp.Or(ctx.Err(), checkEnrolment(ues[i])); err == nil {
			claims[i], err = NewClaim(ues[i][:len(ues[i])/2])
		}
		return err
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, nil, err
	}
	var thirdQuarters, lastQuarters [][]csi.Frame
	for _, frames := range ues {
		half, threeQuarters := len(frames)/2, len(frames)*3/4
		thirdQuarters, lastQuarters = append(thirdQuarters, frames[half:threeQuarters]), append(lastQuarters, frames[threeQuarters:])
	}
	training, heldOut = drawPairs(rng.Uint64(), claims, thirdQuarters), drawPairs(rng.Uint64(), claims, lastQuarters)
	if len(training) == 0 || len(heldOut) == 0 {
		return nil, nil, fmt.Errorf("%w: tuning needs a UE whose frames are not zero", ErrTooFewFrames)
	}
	return training, heldOut, nil
}

// drawPairs sets each claim against its own frames, and against as many from elsewhere.
func drawPairs(seed uint64, claims []*Claim, frames [][]csi.Frame) []*Pair {
	return slices.Concat(parallel.Map(len(claims), func(i int) (pairs []*Pair) {
		claim, rng := claims[i], rand.New(rand.NewPCG(seed, uint64(i)))
		for _, own := range buffers.Thin(frames[i], min(256, tuningPairs/len(claims))) {
			j := rng.IntN(len(claims))
			other := frames[j][rng.IntN(len(frames[j]))]
			if j == i || !claim.Fits(&other) || rng.IntN(4) == 0 {
				other = claim.transform.stranger(rng, frames[i])
			}
			here, away := NewPair(claim, somePorts(rng, own), false), NewPair(claim, somePorts(rng, other), true)
			if here != nil && away != nil {
				pairs = append(pairs, here, away)
			}
		}
		return pairs
	})...)
}

// somePorts keeps all of a frame's ports or fewer, so that tuning forgets no port count.
func somePorts(rng *rand.Rand, f csi.Frame) *csi.Frame {
	f.Tx = max(1, f.Tx>>rng.IntN(3))
	f.IQ = f.IQ[:f.Values()]
	return &f
}

func figuresOn(network *resnet.Model, pairs []*Pair) Figures {
	scores := parallel.Map(len(pairs), func(i int) float64 {
		w := matchWorks.Get().(*matchWork)
		defer matchWorks.Put(w)
		return scorePair(network, w, pairs[i])
	})
	var own, others []float64
	for i, score := range scores {
		if pairs[i].Elsewhere {
			others = append(others, score)
		} else {
			own = append(own, score)
		}
	}
	return figuresOf(own, others)
}
