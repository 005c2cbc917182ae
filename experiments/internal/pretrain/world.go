package pretrain

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"time"

	"github.com/phyauth/phyauth/api/csi"
)

// A sender makes the frame that it would send in a slot of its world. The frame has no time, and may be changed.
type sender func(slot int) csi.Frame

// A world is a device, and strangers that might send in its place.
type world struct {
	// times are those of the slots, in seconds. The first so many are the enrolment's.
	times    []float64
	enrolled int
	device   sender
	// stranger draws another sender at the same receiver.
	stranger func() sender
	// strangers is how many are worth drawing, to choose the likest from.
	strangers int
	// bystander draws a member of the cohort.
	bystander func() sender
	members   int
	// twins is the share of strangers that are made from the device's own frames.
	twins float64
	// recorded worlds may be made one in which all senders are alike.
	recorded bool
	// flat worlds have strangers that no channel tells from the device, and still ones a device that stays put.
	flat, still bool
}

// poolSize is how many Wi-Fi strangers are drawn. Only the likest have anything to teach, and small
// layouts, on which they come nearest, cost the least.
func poolSize(layout csi.Layout) int { return min(max(36_000/layout.Values(), 80), 700) }

var worldStart = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

func (w *world) frame(from sender, slot int) csi.Frame {
	frame := from(slot)
	frame.Time = worldStart.Add(time.Duration(w.times[slot] * float64(time.Second)))
	return frame
}

// frames returns a run of a sender's frames.
func (w *world) frames(from sender, first, count int) []csi.Frame {
	frames := make([]csi.Frame, count)
	for i := range frames {
		frames[i] = w.frame(from, (first+i)%len(w.times))
	}
	return frames
}

func chance(rng *rand.Rand, share float64) bool { return rng.Float64() < share }

func logBetween(rng *rand.Rand, least, most float64) float64 {
	return least * math.Pow(most/least, rng.Float64())
}

// sometimes is zero, or else between the two on a log scale.
func sometimes(rng *rand.Rand, share, least, most float64) float64 {
	if !chance(rng, share) {
		return 0
	}
	return logBetween(rng, least, most)
}

func gaussian(rng *rand.Rand) complex128 {
	return complex(rng.NormFloat64()/math.Sqrt2, rng.NormFloat64()/math.Sqrt2)
}

// drawSlots keeps most worlds short, since two worlds teach more than one of twice the length.
func drawSlots(rng *rand.Rand) int { return pick(rng, 80, 80, 80, 80, 120, 120, 260) }

func drawEnrolled(rng *rand.Rand, slots int) int {
	return int(between(rng, 0.25, 0.5) * float64(slots))
}

func drawMembers(rng *rand.Rand) int { return int(sometimes(rng, 0.55, 1, 33)) }

// absence is how long a device is away, if it is, between its enrolment and its test.
const absence = 1800

// drawTimes draws a sender's traffic: periodic or Poisson, perhaps in bursts, with lost frames and silences.
func drawTimes(rng *rand.Rand, slots int, interval float64) []float64 {
	var (
		poisson       = chance(rng, 0.3)
		jitter, loss  = sometimes(rng, 0.7, 0.005, 0.3), sometimes(rng, 0.5, 0.005, 0.2)
		pauses, pause = sometimes(rng, 0.5, 0.005, 0.3), logBetween(rng, 4, 1000)
		times         = make([]float64, slots)
	)
	for i := 1; i < slots; i++ {
		gap := math.Exp(jitter * rng.NormFloat64())
		switch {
		case chance(rng, pauses):
			gap = pause * logBetween(rng, 0.5, 2)
		case poisson:
			gap = rng.ExpFloat64()
		case chance(rng, loss):
			gap++
		case chance(rng, loss/4): // a retry
			gap *= logBetween(rng, 0.02, 0.5)
		}
		const longestSilence = 15
		times[i] = times[i-1] + min(gap*interval, longestSilence)
	}
	return times
}

// blurTimes spreads the slots evenly, as in a capture that kept no times. An absence stays.
func (w *world) blurTimes() {
	gap, times := (w.times[w.enrolled-1]-w.times[0])/float64(w.enrolled-1), make([]float64, len(w.times))
	for i := 1; i < len(times); i++ {
		if times[i] = times[i-1] + gap; w.times[i]-w.times[i-1] >= absence {
			times[i] += absence
		}
	}
	w.times = times
}

// wander draws a smooth function of time, with unit variance and about the given frequency.
func wander(rng *rand.Rand, hertz float64) func(seconds float64) float64 {
	var rates, phases [3]float64
	for i := range rates {
		rates[i], phases[i] = 2*math.Pi*hertz*rng.NormFloat64(), 2*math.Pi*rng.Float64()
	}
	return func(seconds float64) (sum float64) {
		for i := range rates {
			sum += math.Cos(rates[i]*seconds + phases[i])
		}
		return sum * math.Sqrt(2/float64(len(rates)))
	}
}

// travel draws how far a sender has gone by each slot, at about the given speed. It may set off late, and halts now and then.
func travel(rng *rand.Rand, times []float64, speed float64) []float64 {
	distances := make([]float64, len(times))
	if speed == 0 {
		return distances
	}
	setsOff, unevenness := int(between(rng, -1, 0.7)*float64(len(times))), pick(rng, 0, 0.3, 0.8)
	pace := wander(rng, logBetween(rng, 0.5, 5)/times[len(times)-1])
	for i := max(setsOff, 1); i < len(times); i++ {
		distances[i] = distances[i-1] + speed*max(1+unevenness*pace(times[i]), 0)*(times[i]-times[i-1])
	}
	return distances
}

// switching draws which of so many antennas or beams a sender uses in each slot.
func switching(rng *rand.Rand, slots, modes int) []int {
	if modes == 1 {
		return make([]int, slots)
	}
	used, changes, bias := make([]int, slots), pick(rng, 1, logBetween(rng, 0.01, 1)), pick(rng, 1, logBetween(rng, 1, 8))
	for i := 1; i < slots; i++ {
		if used[i] = used[i-1]; chance(rng, changes) {
			used[i] = int(float64(modes) * math.Pow(rng.Float64(), bias))
		}
	}
	return used
}

// echoes draws a response of a few weak paths for each stream of a layout, whose effect on amplitude
// has unit power about its mean. The rest may be no more than a delay, which counts for nothing.
func echoes(rng *rand.Rand, layout csi.Layout) []complex64 {
	const paths = 3
	tones, spread := len(layout.Subcarriers), pick(rng, 20e-9, 60e-9)
	response, path := make([]complex64, layout.Values()), make([]complex64, tones)
	for range paths {
		step, turn, at := cmplx.Rect(1, -2*math.Pi*spread*(0.2+rng.ExpFloat64())*layout.SpacingHz), complex128(1), layout.Subcarriers[0]
		var mean complex64
		for k, tone := range layout.Subcarriers {
			for ; at < tone; at++ {
				turn *= step
			}
			path[k], mean = complex64(turn), mean+complex64(turn)*complex(1/float32(tones), 0)
		}
		for first := 0; first < len(response); first += tones {
			gain := complex64(gaussian(rng))
			for k := range path {
				response[first+k] += gain * (path[k] - mean)
			}
		}
	}
	energy := 1e-20
	for _, v := range response {
		energy += float64(real(v)*real(v) + imag(v)*imag(v)/20)
	}
	for i, scale := 0, float32(math.Sqrt(float64(len(response))/energy)); i < len(response); i++ {
		response[i] *= complex(scale, 0)
	}
	return response
}

// besidePaths turns echoes of a whole channel into paths of their own, which fill its fades. That is how a
// room changes too, so only their size can tell a twin from the device.
func besidePaths(channel *csi.Frame, response []complex64) []complex64 {
	const deepestFade = 0.05
	tones := len(channel.Subcarriers)
	for first := 0; first < len(channel.IQ); first += tones {
		stream := channel.IQ[first:][:tones]
		var slope complex128
		power := math.SmallestNonzeroFloat32
		for k, h := range stream {
			if power += channel.Power(first+k) / float64(tones); k > 0 && channel.Subcarriers[k]-channel.Subcarriers[k-1] == channel.Subcarriers[2]-channel.Subcarriers[1] {
				slope += complex128(h) * cmplx.Conj(complex128(stream[k-1]))
			}
		}
		// The paths arrive with the channel's own, whatever the frame's timing.
		perTone := cmplx.Phase(slope) / float64(channel.Subcarriers[2]-channel.Subcarriers[1])
		for k, h := range stream {
			inverse := cmplx.Conj(complex128(h)) * cmplx.Rect(math.Sqrt(power)/(channel.Power(first+k)+deepestFade*power), perTone*float64(channel.Subcarriers[k]))
			response[first+k] *= complex64(inverse)
		}
	}
	return response
}

// twinOf returns a sender whose channel is another's, but for a response at the given power.
func twinOf(original sender, response []complex64, power float64) sender {
	size := complex(float32(math.Sqrt(power)), 0)
	return func(slot int) csi.Frame {
		frame := original(slot)
		for i := range frame.IQ {
			frame.IQ[i] *= 1 + size*response[i]
		}
		for i := range frame.Amplitude {
			frame.Amplitude[i] *= float32(cmplx.Abs(complex128(1 + size*response[i])))
		}
		return frame
	}
}

// remembered makes each of a sender's frames only once.
func remembered(from sender, slots int) sender {
	made := make([]*csi.Frame, slots)
	return func(slot int) csi.Frame {
		if made[slot] == nil {
			made[slot] = new(from(slot))
		}
		return made[slot].Clone()
	}
}

func withoutPhase(frame csi.Frame) csi.Frame {
	frame.Amplitude, frame.IQ = frame.AppendMagnitudes(nil), nil
	return frame
}
