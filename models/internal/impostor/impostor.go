// Package impostor makes up the frames of other senders from a device's own, so that thresholds can
// be set from the impostor's side without one being recorded.
package impostor

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/cmplxs"
	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/phyauth/phyauth/api/csi"
)

// A Forge makes frames of one shape. It is not safe for concurrent use.
type Forge struct {
	rng             *rand.Rand
	tones, antennas *fourier.CmplxFFT
}

// NewForge prepares for frames with the layout's tones and receive antennas.
func NewForge(rng *rand.Rand, layout csi.Layout) *Forge {
	return &Forge{rng: rng, tones: newFFT(len(layout.Subcarriers)), antennas: newFFT(layout.Rx)}
}

// newFFT is for at least n values: more if n has a large prime factor, whose square would be the cost.
func newFFT(n int) *fourier.CmplxFFT {
	const largestFactor = 100
	for ; ; n++ {
		rest := n
		for factor := 2; factor < largestFactor; factor++ {
			for rest%factor == 0 {
				rest /= factor
			}
		}
		if rest == 1 {
			return fourier.NewCmplxFFT(n)
		}
	}
}

// Neighbour returns what a sender a few wavelengths from the frame's would send: the same echoes,
// as strong, with other phases.
func (f *Forge) Neighbour(like *csi.Frame) csi.Frame {
	// An array's antennas share each echo's phase, so there the echoes are told apart by direction too.
	isArray := like.Radio == csi.NR && like.HasPhase()
	tones, taps := len(like.Subcarriers), f.tones.Len()
	values, block := make([]complex128, like.Values()), make([]complex128, f.antennas.Len()*taps)
	for port := range like.Tx {
		clear(block)
		first := port * like.Rx * tones
		for i := range like.Rx * tones {
			if like.HasPhase() {
				block[i/tones*taps+i%tones] = complex128(like.IQ[first+i])
			} else {
				block[i/tones*taps+i%tones] = complex(float64(like.Amplitude[first+i]), 0)
			}
		}
		f.transform(block, isArray, (*fourier.CmplxFFT).Coefficients)
		for i := range block {
			block[i] *= cmplx.Rect(1, 2*math.Pi*f.rng.Float64())
		}
		f.transform(block, isArray, (*fourier.CmplxFFT).Sequence)
		for antenna := range like.Rx {
			copy(values[first+antenna*tones:][:tones], block[antenna*taps:])
		}
	}
	return frameOf(values, like)
}

// transform applies one direction of the FFT along each antenna's tones and, for an array, across the antennas.
func (f *Forge) transform(block []complex128, isArray bool, apply func(fft *fourier.CmplxFFT, dst, src []complex128) []complex128) {
	taps := f.tones.Len()
	for stream := range slices.Chunk(block, taps) {
		apply(f.tones, stream, stream)
	}
	if !isArray {
		return
	}
	column := make([]complex128, f.antennas.Len())
	for tap := range taps {
		for antenna := range column {
			column[antenna] = block[antenna*taps+tap]
		}
		for antenna, v := range apply(f.antennas, column, column) {
			block[antenna*taps+tap] = v
		}
	}
}

// Indoors returns a frame with the layout of the given one, from a sender anywhere in a building.
func (f *Forge) Indoors(like *csi.Frame) csi.Frame {
	const (
		echoes                  = 12
		leastSpread, mostSpread = 15e-9, 100e-9
	)
	spread, tones := leastSpread+(mostSpread-leastSpread)*f.rng.Float64(), len(like.Subcarriers)
	values, response := make([]complex128, like.Values()), make([]complex128, tones)
	for range echoes {
		delay := spread * f.rng.ExpFloat64()
		for i, tone := range like.Subcarriers {
			response[i] = cmplx.Rect(1, -2*math.Pi*delay*float64(tone)*like.SpacingHz)
		}
		for start := 0; start < len(values); start += tones {
			cmplxs.AddScaled(values[start:start+tones], complex(f.rng.NormFloat64(), f.rng.NormFloat64()), response)
		}
	}
	return frameOf(values, like)
}

// frameOf gives the values unit energy and the kind of another frame.
func frameOf(values []complex128, like *csi.Frame) csi.Frame {
	cmplxs.ScaleReal(1/max(cmplxs.Norm(values, 2), math.SmallestNonzeroFloat32), values)
	frame := csi.Frame{Layout: like.Layout, Receiver: like.Receiver}
	if like.HasPhase() {
		frame.IQ = make([]complex64, len(values))
	} else {
		frame.Amplitude = make([]float32, len(values))
	}
	for i := range frame.IQ {
		frame.IQ[i] = complex64(values[i])
	}
	for i := range frame.Amplitude {
		frame.Amplitude[i] = float32(cmplx.Abs(values[i]))
	}
	return frame
}
