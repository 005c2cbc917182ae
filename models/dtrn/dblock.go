package dtrn

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"sync"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/nn"
)

const (
	imagePorts   = 4
	maxImageRows = 512
	// The paper's image has a row for each of 106 blocks, of which an SRS can sound 104.
	paperBlocks, paperSoundedBlocks = 106, 104
)

// A dBlock is the paper's Transformation and port-mapping layers. Its image has a row for each
// block, a column for each antenna's real and imaginary parts, and a channel for each of four ports.
type dBlock struct {
	*delayTransform
	// copiesPorts fills missing ports with noisy copies of those present, and not with zeros.
	copiesPorts bool
}

func checkImageSize(frames []csi.Frame) error {
	for i := range frames {
		if f := &frames[i]; f.Tx > imagePorts || len(f.Subcarriers) > maxImageRows {
			return fmt.Errorf("%w: a frame is %s, and the paper recipe takes at most %d ports and %d blocks", ErrLayout, f.Shape(), imagePorts, maxImageRows)
		}
	}
	return nil
}

func (d dBlock) shape() nn.Shape {
	rows := len(d.tones)
	if rows == paperSoundedBlocks {
		rows = paperBlocks
	}
	return nn.Shape{Height: rows, Width: 2 * d.antennas, Channels: imagePorts}
}

// refaded makes another sounding from the same place, so that a few seconds of training frames
// teach the place and not their own fades. Paths of different delay fade apart, so the channel
// some blocks away is another fade, and so is a sum of such channels.
func refaded(rng *rand.Rand, f csi.Frame) *csi.Frame {
	source, values := f.IQ, len(f.Subcarriers)
	f.IQ = make([]complex64, len(source))
	// Some frames only change phase, for the sake of a UE that never fades.
	terms, greatestShift := 3, values
	if rng.IntN(4) == 0 {
		terms, greatestShift = 1, 1
	}
	for port := range f.Tx {
		for range terms {
			turn, shift := complex64(cmplx.Rect(1, 2*math.Pi*rng.Float64())), rng.IntN(greatestShift)
			for antenna := range f.Rx {
				start := (port*f.Rx + antenna) * values
				to, from := f.IQ[start:start+values], source[start:start+values]
				kernel.Blend(to[:values-shift], 1, turn, from[shift:])
				kernel.Blend(to[values-shift:], 1, turn, from[:shift])
			}
		}
	}
	return &f
}

const copyNoiseLength = 1 << 14

// copyNoise, 20 dB under a frame's power, is a fixed table so that scores can be repeated.
var copyNoise = sync.OnceValue(func() *[copyNoiseLength]complex64 {
	rng := rand.New(rand.NewPCG(0, 0))
	var noise [copyNoiseLength]complex64
	for i := range noise {
		noise[i] = complex64(complex(rng.NormFloat64(), rng.NormFloat64()) * 0.1 / math.Sqrt2)
	}
	return &noise
})

// draw writes the image of a frame that fits, without its gain and timing offset. The copies take
// their noise from a place in the table.
func (d dBlock) draw(image []float32, f *csi.Frame, noiseStart int) (ok bool) {
	clear(image)
	gain, ok := unitGain(f.IQ)
	if !ok {
		return false
	}
	ports := f.Tx
	if d.copiesPorts {
		ports = imagePorts
	}
	values, delay, noise, next := len(d.tones), d.meanDelay(f.IQ), copyNoise(), noiseStart
	firstRow := (d.shape().Height - values) / 2
	for value := range values {
		turn := complex64(cmplx.Rect(gain, 2*math.Pi*d.hertz(value)*delay))
		for port := range ports {
			for antenna := range d.antennas {
				h := turn * f.IQ[(port%f.Tx*d.antennas+antenna)*values+value]
				if port >= f.Tx {
					h += noise[next%copyNoiseLength]
					next++
				}
				at := ((firstRow+value)*d.antennas+antenna)*2*imagePorts + port
				image[at], image[at+imagePorts] = real(h), imag(h)
			}
		}
	}
	return true
}
