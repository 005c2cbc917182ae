package dtrn

import (
	"fmt"
	"math"
	"math/cmplx"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/internal/timing"
)

const (
	taps       = 32
	centreTap  = 10 // where a frame's mean delay is put
	tapSeconds = 40e-9
	// A wider band is cut into parts, so that every carrier is seen at about the taps' resolution.
	partHz = 20e6
	// Values this far apart share little of an estimator's noise, and still much of the channel.
	fineLagHz = 720e3
)

// A delayTransform takes frames of one grid from frequency to delay.
type delayTransform struct {
	grid
	ruler timing.Ruler
	parts []bandPart
}

type span struct{ from, to int }

type bandPart struct {
	span
	// toTaps is a tapered Fourier transform that keeps the power of white noise.
	toTaps kernel.Matrix
}

// transforms lets the claims of a cell share their transform, and so the processor's cache.
var transforms, _ = lru.New[string, *delayTransform](16)

func delayTransformOf(g grid) *delayTransform {
	key := fmt.Sprint(g)
	t, known := transforms.Get(key)
	if !known {
		t = newDelayTransform(g)
		transforms.Add(key, t)
	}
	return t
}

func newDelayTransform(g grid) *delayTransform {
	t := &delayTransform{grid: g, ruler: timing.NewRuler(g.tones, fineLagHz/g.spacingHz)}
	values, gapHz := len(g.tones), float64(t.ruler.Step())*g.spacingHz
	// Coarse groups of blocks repeat in delay; the taps then cover one repetition.
	step := min(tapSeconds, 1/gapHz/taps)
	parts := max(1, min(int(math.Ceil(float64(values)*gapHz/partHz)), values/8))
	for p := range parts {
		part := span{p * values / parts, (p + 1) * values / parts}
		n := part.to - part.from
		basis := make([]complex64, 0, n*taps)
		for i := range n {
			taper := math.Sqrt(2/float64(n+1)) * math.Sin(math.Pi*float64(i+1)/float64(n+1))
			for tap := range taps {
				basis = append(basis, complex64(cmplx.Rect(taper, 2*math.Pi*g.hertz(part.from+i)*step*float64(tap-centreTap))))
			}
		}
		t.parts = append(t.parts, bandPart{part, kernel.ComplexFactor(kernel.Aligned[float32](4*len(basis)), kernel.Complex(basis, n, taps, taps))})
	}
	return t
}

// meanDelay reads the phase slope across the band.
func (t *delayTransform) meanDelay(iq []complex64) (seconds float64) {
	return -t.ruler.Slope(iq) / (2 * math.Pi * t.spacingHz)
}

// unitGain is the factor that gives the values a mean power of 1. It fails for silence, and for
// values whose power float32 cannot hold.
func unitGain(iq []complex64) (gain float64, ok bool) {
	power := float64(real(kernel.ConjDot(iq, iq))) / float64(len(iq))
	return 1 / math.Sqrt(power), power > 1e-30 && power < 1e30
}

// work is the memory that transforming a frame needs.
type work struct {
	ramp, aligned, looks, beamed []complex64
	factor                       []float32
}

// looks returns a frame without its gain and timing offset, as one [antenna][tap] block for each
// part of the band and port. They live in w. There are none if the frame cannot be used.
func (t *delayTransform) looks(w *work, f *csi.Frame) []complex64 {
	if !t.fits(f) {
		return nil
	}
	gain, ok := unitGain(f.IQ)
	if !ok {
		return nil
	}
	values, streams := len(t.tones), f.Streams()
	buffers.Resize(&w.ramp, values)
	buffers.Resize(&w.aligned, len(f.IQ))
	buffers.Resize(&w.looks, len(t.parts)*streams*taps)
	t.ruler.Ramp(w.ramp, gain, -t.ruler.Slope(f.IQ))
	for start := 0; start < len(f.IQ); start += values {
		kernel.Mul(w.aligned[start:start+values], f.IQ[start:start+values], w.ramp)
	}
	for p, part := range t.parts {
		kernel.Gemm(kernel.Complex(w.looks[p*streams*taps:], streams, taps, taps),
			kernel.Complex(w.aligned[part.from:], streams, part.to-part.from, values), part.toTaps)
	}
	return w.looks
}
