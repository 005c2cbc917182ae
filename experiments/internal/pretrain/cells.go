package pretrain

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/dtrn"
	"github.com/phyauth/phyauth/simulator/nr"
)

// A panel is rows, columns and polarisations.
type panel [3]int

func (p panel) on(array nr.Array) nr.Array {
	array.Rows, array.Columns, array.CrossPolarised = p[0], p[1], p[2] == 2
	return array
}

// What cells are drawn from. An entry that is repeated is more common.
var (
	panels = []panel{
		{4, 4, 2}, {4, 4, 2}, {4, 4, 2}, {4, 4, 2}, {2, 8, 2}, {2, 8, 2}, {1, 16, 2}, {4, 8, 1}, {1, 32, 1}, {8, 2, 2},
		{4, 8, 2}, {8, 8, 1}, {2, 4, 2}, {1, 8, 2}, {4, 4, 1}, {1, 4, 2}, {2, 2, 2}, {1, 8, 1},
		{1, 2, 2}, {1, 4, 1}, {1, 1, 2}, {1, 2, 1}, {1, 1, 1},
	}
	// A carrier is subcarrier spacing in kHz, blocks, and blocks per value.
	carriers = [][3]int{
		{15, 106, 1}, {15, 106, 1}, {15, 106, 1}, {15, 106, 1}, {15, 106, 2}, {15, 106, 4}, {15, 52, 1}, {15, 52, 1}, {15, 25, 1},
		{15, 12, 1}, {30, 24, 1}, {30, 51, 1}, {30, 51, 1}, {30, 51, 2}, {30, 106, 1}, {30, 106, 2}, {30, 133, 4}, {30, 273, 2}, {30, 273, 16},
	}
	profiles = []nr.Profile{nr.CDLA, nr.CDLB, nr.CDLC, nr.CDLC, nr.CDLC, nr.CDLC, nr.CDLD, nr.CDLE}
	speeds   = []float64{0, 0.3, 3, 3, 3, 3, 10, 30, 100}
)

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func between(rng *rand.Rand, least, most float64) float64 { return least + (most-least)*rng.Float64() }

// around is log-normal, within a factor either way of the median and mostly within its root.
func around(rng *rand.Rand, median, factor float64) float64 {
	return median * math.Pow(factor, max(-1, min(rng.NormFloat64()/2.5, 1)))
}

func drawCell(rng *rand.Rand) nr.Config {
	c := nr.DefaultConfig()
	c.Array = pick(rng, panels...).on(nr.Array{
		Isotropic: rng.IntN(3) == 0, SpacingWavelengths: pick(rng, 0.5, 0.5, 0.7), DowntiltDegrees: between(rng, 0, 12),
	})
	carrier := pick(rng, carriers...)
	c.SubcarrierHz, c.Blocks, c.BlocksPerValue, c.Comb = 1e3*float64(carrier[0]), carrier[1], carrier[2], pick(rng, 2, 4)
	c.Profile = pick(rng, profiles...)
	// A shared table is the rarer kind, since many of its UEs cannot be told apart at all.
	if rng.IntN(6) > 0 {
		c.Scattering = nr.OwnClusters
	}
	c.DelaySpread = time.Duration(around(rng, 110, 8))
	c.Clusters, c.AzimuthSpreadDegrees = pick(rng, 4, 8, 12, 20, 20, 24), around(rng, 24, 4)
	c.SpeedKmh, c.SNRdB = pick(rng, speeds...), pick(rng, between(rng, -6, 10), between(rng, 0, 6), between(rng, 5, 30))
	return c
}

const (
	uesPerCell = 8
	// Each UE is tested on this many later frames, and each claim on as many of other UEs.
	laterFrames = 24
)

// simulatePairs enrols some UEs in a new cell, and sets each claim against later frames.
func simulatePairs(rng *rand.Rand) (pairs []*dtrn.Pair, err error) {
	config, seed := drawCell(rng), rng.Uint64()
	cell, cellErr := nr.NewCell(config, seed)
	config.SNRdB += 3 * rng.NormFloat64()
	laterCell, laterErr := nr.NewCell(config, seed)
	if err := errors.Join(cellErr, laterErr); err != nil {
		return nil, err
	}
	gNB := drawReceiver(rng, config.Layout(1))
	claims, later := make([]*dtrn.Claim, uesPerCell), make([][]csi.Frame, uesPerCell)
	for i := range claims {
		ue, err := cell.NewUE(nr.Spec{ID: uint64(i)})
		if err != nil {
			return nil, err
		}
		enrolment := gNB.sound(cell, ue, pick(rng, 8, 16, 24, 48, 48, 96), 0, pick[time.Duration](rng, 10, 20, 20, 80, 500)*time.Millisecond)
		if claims[i], err = dtrn.NewClaim(enrolment); err != nil {
			return nil, err
		}
		// The UE comes back as it was, and then a step away, held otherwise and with any ports.
		changed, err := laterCell.NewUE(nr.Spec{ID: uint64(i + uesPerCell), Near: ue, Metres: rng.Float64(), TurnDegrees: 20 * rng.NormFloat64()})
		if err != nil {
			return nil, err
		}
		later[i] = slices.Concat(
			gNB.sound(cell, ue, laterFrames/2, time.Minute, 1700*time.Millisecond),
			gNB.sound(laterCell, changed, laterFrames/2, time.Hour, 1700*time.Millisecond))
	}
	for i, claim := range claims {
		for n := range laterFrames {
			other := later[(i+1+n%(uesPerCell-1))%uesPerCell][rng.IntN(laterFrames)]
			// Noise with no channel in it is from nobody's place.
			if n == 0 {
				other.IQ = make([]complex64, len(other.IQ))
				gNB.addNoise(other, 1)
			}
			pairs = append(pairs, dtrn.NewPair(claim, &later[i][n], false), dtrn.NewPair(claim, &other, true))
		}
	}
	return pairs, nil
}
