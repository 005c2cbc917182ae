package dtrn

import (
	"math"
	"math/bits"
	"math/cmplx"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/kernel"
)

// Strangers makes one frame from each of n senders elsewhere in the cell, with the layouts and the
// noise level of a UE's own frames.
func Strangers(rng *rand.Rand, like []csi.Frame, n int) ([]csi.Frame, error) {
	g, err := gridOf(like)
	if err != nil {
		return nil, err
	}
	transform, strangers := delayTransformOf(g), make([]csi.Frame, n)
	for i := range strangers {
		strangers[i] = transform.stranger(rng, like)
	}
	return strangers, nil
}

// stranger adds up a few echoes of the UE's frames, each late and turned to another direction.
// On any regular array, a phase that grows by equal steps every so many antennas turns every ray
// along one axis, so the geometry need not be known. The echoes' powers sum to 1, and so the noise
// that they carry keeps its level.
func (t *delayTransform) stranger(rng *rand.Rand, like []csi.Frame) csi.Frame {
	const (
		meanEchoSeconds = 60e-9
		leastStepTurns  = 0.15 // a smaller step would leave the echo where the UE is
	)
	layout := like[rng.IntN(len(like))].Layout
	stranger := csi.Frame{Layout: layout, IQ: make([]complex64, layout.Values())}
	values := len(t.tones)
	ramp, echo := make([]complex64, values), make([]complex64, values)

	powers := make([]float64, 3+rng.IntN(3))
	for i := range powers {
		powers[i] = rng.ExpFloat64()
	}
	for _, power := range powers {
		source := &like[rng.IntN(len(like))]
		gain, ok := unitGain(source.IQ)
		if !ok {
			continue
		}
		late := meanEchoSeconds*rng.ExpFloat64() - t.meanDelay(source.IQ)
		for i := range ramp {
			ramp[i] = complex64(cmplx.Rect(gain*math.Sqrt(power/floats.Sum(powers)), -2*math.Pi*t.hertz(i)*late))
		}
		stride := 1 << rng.IntN(max(1, bits.Len(uint(t.antennas/8))))
		step, phase := 2*math.Pi*(leastStepTurns+(1-2*leastStepTurns)*rng.Float64()), 2*math.Pi*rng.Float64()
		for stream := range layout.Streams() {
			from := stream % source.Streams() * values
			kernel.Mul(echo, source.IQ[from:from+values], ramp)
			turn := cmplx.Rect(1, phase+step*float64(stream%t.antennas/stride))
			kernel.Blend(stranger.IQ[stream*values:(stream+1)*values], 1, complex64(turn), echo)
		}
	}
	return stranger
}
