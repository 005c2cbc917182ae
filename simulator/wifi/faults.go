package wifi

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
)

// FaultConfig describes what cheap chips do to some packets and not to others. Its zero value does nothing.
type FaultConfig struct {
	// GainSteps is the share of the time that gain control is on another stage, whose filter differs
	// by a ripple of StepRippleDB. A stage is kept for StepSeconds, or for one packet if that is zero.
	GainSteps, StepRippleDB, StepSeconds float64
	// ChainJitterDB is the deviation of each chain's gain, from packet to packet.
	ChainJitterDB float64
	// Interference is the share of packets that another sender's drown, at up to InterferenceDB of their power.
	// Half of those lose only a part of the band.
	Interference, InterferenceDB float64
	// Smoothing is the share of each tone that the chip replaces by its neighbours' mean, which hides its noise.
	Smoothing float64
	// Image is the amplitude at which I/Q imbalance mirrors the band.
	Image float64
	// WarpRadians is the deviation of a curve in phase across the band.
	WarpRadians float64
	// PhaseSteps is the share of packets whose upper half of the band is turned by up to StepRadians.
	PhaseSteps, StepRadians float64
}

// Faults are those of one chip, set to one layout.
type Faults struct {
	config FaultConfig
	// steps holds the other stage's filter for each receive chain.
	steps [][]complex128
	seed  uint64
}

// NewFaults draws a chip's faults.
func NewFaults(config FaultConfig, layout csi.Layout, rng *rand.Rand) *Faults {
	f := &Faults{config: config, seed: rng.Uint64()}
	for range layout.Rx {
		f.steps = append(f.steps, NewFilter(0, config.StepRippleDB, rng).Response(layout))
	}
	return f
}

// Apply changes the complex values of a packet that came at a time in seconds.
func (f *Faults) Apply(frame *csi.Frame, seconds float64, rng *rand.Rand) {
	c, tones := f.config, len(frame.Subcarriers)
	if c == (FaultConfig{}) {
		return
	}
	stage, warp := rng.Float64(), c.WarpRadians*rng.NormFloat64()
	if c.StepSeconds > 0 {
		stage = rand.New(rand.NewPCG(f.seed, uint64(int64(math.Floor(seconds/c.StepSeconds))))).Float64()
	}
	upper := complex64(1)
	if rng.Float64() < c.PhaseSteps {
		upper = complex64(cis(c.StepRadians * (2*rng.Float64() - 1)))
	}
	for rx, step := range f.steps {
		gain := float32(math.Sqrt(fromDB(c.ChainJitterDB * rng.NormFloat64())))
		for tx := range frame.Tx {
			stream := frame.IQ[(tx*frame.Rx+rx)*tones:][:tones]
			for k := range stream {
				x := float64(2*k)/float64(tones) - 1
				if stream[k] *= complex(gain, gain*float32(warp*x*x)); stage < c.GainSteps {
					stream[k] *= complex64(step[k])
				}
				if x >= 0 {
					stream[k] *= upper
				}
			}
		}
	}
	for stream := range slices.Chunk(frame.IQ, tones) {
		for low, high := 0, tones-1; low < high && c.Image != 0; low, high = low+1, high-1 {
			a, b, image := stream[low], stream[high], float32(c.Image)
			stream[low], stream[high] = a+complex(image*real(b), -image*imag(b)), b+complex(image*real(a), -image*imag(a))
		}
	}
	if rng.Float64() < c.Interference {
		width := min(1+rng.IntN(2*tones), tones)
		addNoise(frame, c.InterferenceDB-20*rng.Float64(), rng.IntN(tones-width+1), width, rng)
	}
	for stream := range slices.Chunk(frame.IQ, tones) {
		for k, below := 1, stream[0]; k < tones-1 && c.Smoothing != 0; k++ {
			below, stream[k] = stream[k], stream[k]+complex(float32(c.Smoothing), 0)*((below+stream[k+1])/2-stream[k])
		}
	}
}

// AddNoise adds white noise at so many decibels of the frame's mean power.
func AddNoise(frame *csi.Frame, decibels float64, rng *rand.Rand) {
	addNoise(frame, decibels, 0, len(frame.Subcarriers), rng)
}

func addNoise(frame *csi.Frame, decibels float64, firstTone, tones int, rng *rand.Rand) {
	var energy float64
	for i := range frame.IQ {
		energy += frame.Power(i)
	}
	deviation := math.Sqrt(energy / float64(len(frame.IQ)) * fromDB(decibels) / 2)
	for stream := range slices.Chunk(frame.IQ, len(frame.Subcarriers)) {
		for k := firstTone; k < firstTone+tones; k++ {
			stream[k] += complex(float32(deviation*rng.NormFloat64()), float32(deviation*rng.NormFloat64()))
		}
	}
}
