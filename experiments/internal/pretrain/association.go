package pretrain

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/phyauth/phyauth/models/eval"
	"github.com/phyauth/phyauth/models/track"
)

// takeoverRate is the share of strangers' first frames that may continue a track, where senders differ at all.
// It is half the rate of takeovers that is borne, and later frames have the rest.
const takeoverRate = 0.0025

// mostCredit lets a safe channel take a quarter of the odds that the threshold asks for.
const mostCredit = 2 * math.Ln2

// The passes that a fit makes over its examples.
const associationPasses, riskPasses = 16, 30

// trainingThreshold serves until the real one is fitted.
const trainingThreshold = 1

// Association says how to train the tracker's networks.
type Association struct {
	// Surveys are recordings to train on, beside simulated worlds.
	Surveys []eval.Survey
	// Worlds is how many the largest round plays.
	Worlds int
	Seed   uint64
	// Progress, if set, is called after each round's play.
	Progress func(Round)
}

// A Round says how the networks of the round before fared on new worlds.
type Round struct {
	Number, Worlds, Examples int
	// Breaks is the share of the device's frames that continued no track, and Takeovers that of the tries that did.
	Breaks, Takeovers float64
}

func (r Round) String() string {
	return fmt.Sprintf("round %d: %d worlds, %d examples; %.2f%% of the device's frames broke its track, and %.3f%% of takeovers got in",
		r.Number, r.Worlds, r.Examples, 100*r.Breaks, 100*r.Takeovers)
}

// untrained lets the first round's tracker follow senders well enough to learn from.
type untrained struct{}

func (untrained) Score(f *track.Features) float64 {
	return min(6-2*float64(f.Surprise()), -2*float64(f.Residuals.Totals.Cells[0]))
}

func (untrained) Threshold() float64 { return 3 }

func (untrained) Credit() float64 { return 0 }

func (untrained) Learning() bool { return true }

func (untrained) Assess(*track.Outlook) track.Risk { return track.Risk{Weakness: -1} }

// Train trains in closed loop: each round plays new worlds with the networks so far, and fits them to the
// comparisons that their own tracker made. One seed gives one result on one instruction set.
func (a Association) Train(ctx context.Context) (*track.Networks, error) {
	for _, survey := range a.Surveys {
		if err := checkSurvey(survey); err != nil {
			return nil, err
		}
	}
	var (
		scorer   track.Scorer = untrained{}
		networks              = &track.Networks{
			Association: track.Classifier{Offset: logStrangerCost},
			Risk:        track.Classifier{Offset: -float32(math.Log(riskCost))},
			LeastScore:  trainingThreshold,
			InTraining:  true,
		}
		earlier = new(harvest)
		// Each round plays a share of the worlds.
		shares = []float64{0.03, 0.08, 0.2, 0.45, 1}
	)
	for number, share := range shares {
		fresh, err := a.playRound(ctx, plan{number: number, share: share, waver: true}, scorer)
		if err != nil {
			return nil, err
		}
		networks = new(*networks)
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error {
			return a.fit(ctx, &networks.Association, track.AssociationLayers(), &fresh.comparisons, &earlier.comparisons, associationPasses)
		})
		group.Go(func() error {
			return a.fit(ctx, &networks.Risk, track.RiskLayers(), &fresh.outlooks, &earlier.outlooks, riskPasses)
		})
		if err := group.Wait(); err != nil {
			return nil, err
		}
		if scorer = networks; number > 0 { // the first round's tracker was too unlike the later ones
			earlier = fresh
		}
	}
	return networks, a.calibrate(ctx, networks, len(shares))
}

// calibrate fits the threshold, and then the risk network to the strangers who pass that very threshold with the final scores.
func (a Association) calibrate(ctx context.Context, networks *track.Networks, rounds int) error {
	played, err := a.playRound(ctx, plan{number: rounds, share: 0.15}, networks)
	if err != nil {
		return err
	}
	networks.LeastScore = float32(played.tries.threshold(takeoverRate))
	// A flat world teaches the risk network one thing however long it is, and to miss one admits every frame.
	if played, err = a.playRound(ctx, plan{number: rounds + 1, share: 0.5, flat: 0.4, waver: true}, networks); err != nil {
		return err
	}
	networks.MostCredit = min(mostCredit, networks.LeastScore) // never under even odds
	networks.InTraining = false
	return a.fit(ctx, &networks.Risk, track.RiskLayers(), &played.outlooks, new(examples), riskPasses)
}

// A plan says what a round plays: a share of the worlds, of which a share are flat ones in place of the usual mix.
type plan struct {
	number      int
	share, flat float64
	waver       bool
}

func (a Association) playRound(ctx context.Context, p plan, scorer track.Scorer) (*harvest, error) {
	const fewestWorlds = 20
	played := make([]*harvest, max(int(p.share*float64(a.Worlds)), fewestWorlds))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range played {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			rng := rand.New(rand.NewPCG(a.Seed, uint64(p.number)<<32|uint64(i)))
			w, err := a.drawWorld(rng, p.flat)
			if err == nil {
				played[i] = play(rng, w, scorer, p.waver)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	all := gather(played)
	if a.Progress != nil {
		a.Progress(Round{p.number + 1, len(played), all.comparisons.count, float64(all.breaks) / float64(all.deviceFrames), all.tries.passing(scorer.Threshold())})
	}
	return all, nil
}

func (a Association) drawWorld(rng *rand.Rand, flat float64) (*world, error) {
	switch kind := rng.Float64(); {
	case chance(rng, flat):
		return flatWorld(rng), nil
	case kind < 0.21:
		return cellWorld(rng)
	case kind < 0.36:
		return walkWorld(rng), nil
	case kind < 0.69 && len(a.Surveys) > 0:
		return recordedWorld(rng, pick(rng, a.Surveys...)), nil
	default:
		return roomWorld(rng), nil
	}
}

// A try is a takeover's first frame: the score that it reached, and how much it counts.
type try struct{ score, weight float64 }

type tries []try

// passing is the share of the tries that reach a threshold.
func (all tries) passing(threshold float64) float64 {
	var passed, total float64
	for _, t := range all {
		if total += t.weight; t.score >= threshold {
			passed += t.weight
		}
	}
	return passed / max(total, math.SmallestNonzeroFloat64)
}

// threshold is the lowest that at most a share of the tries reach. It is never under even odds.
func (all tries) threshold(share float64) float64 {
	var allowed float64
	for _, t := range all {
		allowed += share * t.weight
	}
	slices.SortFunc(all, func(a, b try) int { return cmp.Compare(b.score, a.score) })
	for _, t := range all {
		if allowed -= t.weight; allowed < 0 {
			const justOver = 1e-4
			return max(t.score+justOver, 0)
		}
	}
	return trainingThreshold
}
