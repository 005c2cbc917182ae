package pretrain

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/simulator/nr"
)

// A receiver gives a cell the habits of other gNBs and simulators, so that the network does not
// come to depend on those of ours.
type receiver struct {
	rng *rand.Rand
	// whiteNoise stands for an estimator that does no filtering: its frames are the channel plus noise.
	whiteNoise bool
	chainGains []float32
}

func drawReceiver(rng *rand.Rand, layout csi.Layout) receiver {
	r := receiver{rng: rng, whiteNoise: rng.IntN(2) == 0, chainGains: make([]float32, layout.Rx)}
	imbalanceDB := pick(rng, 0, 0, 0.5, 2)
	for i := range r.chainGains {
		r.chainGains[i] = float32(math.Pow(10, imbalanceDB*rng.NormFloat64()/20))
	}
	return r
}

func (r receiver) sound(cell *nr.Cell, ue *nr.UE, n int, start, period time.Duration) []csi.Frame {
	frames := make([]csi.Frame, n)
	for i := range frames {
		frame := r.estimate(cell, ue, start+time.Duration(i)*period)
		values := len(frame.Subcarriers)
		for stream := range frame.Streams() {
			row := frame.IQ[stream*values:][:values]
			kernel.Blend(row, r.chainGains[stream%frame.Rx], 0, row)
		}
		frames[i] = frame
	}
	return frames
}

func (r receiver) estimate(cell *nr.Cell, ue *nr.UE, at time.Duration) csi.Frame {
	if !r.whiteNoise {
		return cell.Sound(at, ue)[0]
	}
	frame := cell.Channel(at, ue)
	r.addNoise(frame, math.Pow(10, -cell.Config().SNRdB/10))
	return frame
}

func (r receiver) addNoise(frame csi.Frame, power float64) {
	deviation, parts := math.Sqrt(power/2), kernel.Floats(frame.IQ)
	for i := range parts {
		parts[i] += float32(deviation * r.rng.NormFloat64())
	}
}
