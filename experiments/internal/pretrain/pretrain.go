// Package pretrain builds the DTRN that phyauth ships, from simulated cells alone, and measures it
// on UEs that it has never seen.
package pretrain

import (
	"context"
	"math/rand/v2"

	"github.com/phyauth/phyauth/models/dtrn"
	"github.com/phyauth/phyauth/models/nn"
)

// poolPairs, of 4 KB each, is enough for a batch to mix 250 cells.
const poolPairs = 3 * dtrn.PretrainingEpoch

// A stage is some epochs in which each simulated pair is used about so many times.
type stage struct{ epochs, usesPerPair int }

// Train trains a new network on a stream of ever new cells. One seed gives one network on one
// instruction set.
func Train(ctx context.Context, t dtrn.Training) (matcher *dtrn.Matcher, err error) {
	// Simulating a pair costs five times as much as training on it, so pairs are reused. The network
	// then learns some by heart, so the last fifth of the epochs reuses them less.
	total, done := max(t.Epochs, 1), 0
	for i, s := range []stage{{total - total/5, 6}, {total / 5, 2}} {
		if s.epochs == 0 {
			break
		}
		pairs, training := &pool{rng: rand.New(rand.NewPCG(t.Seed, uint64(i))), usesPerPair: s.usesPerPair}, t
		training.Epochs, training.Progress = s.epochs, func(p nn.Progress) {
			done++
			if p.Epoch, p.MaxEpochs = done, total; t.Progress != nil {
				t.Progress(p)
			}
		}
		if matcher, err = dtrn.TrainMatcher(ctx, matcher, pairs.next, training); err != nil {
			return nil, err
		}
	}
	return matcher, nil
}

// A pool holds the newest pairs, and deals them at random.
type pool struct {
	rng                      *rand.Rand
	pairs                    []*dtrn.Pair
	usesPerPair, made, dealt int
}

func (p *pool) next() (*dtrn.Pair, error) {
	const headStart = dtrn.PretrainingEpoch / 8
	for p.made < headStart+p.dealt/p.usesPerPair {
		pairs, err := simulatePairs(p.rng)
		if err != nil {
			return nil, err
		}
		for _, pair := range pairs {
			if len(p.pairs) < poolPairs {
				p.pairs = append(p.pairs, pair)
			} else {
				p.pairs[p.made%poolPairs] = pair
			}
			p.made++
		}
	}
	p.dealt++
	return p.pairs[p.rng.IntN(len(p.pairs))], nil
}
