package pretrain

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/eval"
	"github.com/phyauth/phyauth/simulator/wifi"
)

// A view makes one survey into many: it picks antennas and tones, and passes every sender through the same other radio.
type view struct {
	from, layout csi.Layout
	tx, rx       []int
	firstTone    int
	// mirrored reverses the band, which leaves a channel with the same echoes.
	mirrored, amplitudeOnly bool
	filter                  []complex128
	faults                  *wifi.Faults
	noiseDB                 float64
}

func drawView(rng *rand.Rand, from csi.Layout) *view {
	v := &view{from: from, layout: from, mirrored: chance(rng, 0.5), amplitudeOnly: chance(rng, 0.06), noiseDB: math.Inf(-1)}
	v.layout.Tx, v.layout.Rx = pick(rng, from.Tx, 1+rng.IntN(from.Tx)), pick(rng, from.Rx, from.Rx, 1, 1+rng.IntN(from.Rx))
	v.tx, v.rx = rng.Perm(from.Tx), rng.Perm(from.Rx)
	if tones := len(from.Subcarriers); chance(rng, 0.15) {
		kept := int(between(rng, 0.6, 0.95) * float64(tones))
		v.firstTone = rng.IntN(tones - kept + 1)
		v.layout.Subcarriers = from.Subcarriers[v.firstTone:][:kept]
	}
	if v.mirrored {
		v.layout.Subcarriers = slices.Clone(v.layout.Subcarriers)
		slices.Reverse(v.layout.Subcarriers)
		for i := range v.layout.Subcarriers {
			v.layout.Subcarriers[i] *= -1
		}
	}
	if v.filter = (wifi.Filter{}).Response(v.layout); chance(rng, 0.3) {
		v.filter = drawFilter(rng, v.layout)
	}
	if chance(rng, 0.12) { // a comb that all places share
		shift, second := pick(rng, 50e-9, 200e-9, 200e-9), cmplx.Rect(between(rng, 0.4, 0.9), 2*math.Pi*rng.Float64())
		for k, tone := range v.layout.Subcarriers {
			v.filter[k] *= 1 + second*cmplx.Rect(1, 2*math.Pi*shift*float64(tone)*from.SpacingHz)
		}
	}
	if v.faults = wifi.NewFaults(wifi.FaultConfig{}, v.layout, rng); chance(rng, 0.2) {
		v.faults = wifi.NewFaults(drawFaults(rng, 1), v.layout, rng)
	}
	if chance(rng, 0.2) {
		v.noiseDB = between(rng, -35, -15)
	}
	return v
}

// show takes the receive antennas from so many places further on, as a sender a few centimetres away is heard.
func (v *view) show(recorded *csi.Frame, aside, slot int, rng *rand.Rand) csi.Frame {
	tones := len(v.layout.Subcarriers)
	frame := csi.Frame{Layout: v.layout, IQ: make([]complex64, v.layout.Values())}
	for stream := range v.layout.Streams() {
		tx, rx := v.tx[stream/v.layout.Rx], v.rx[(stream%v.layout.Rx+aside)%len(v.rx)]
		values := recorded.IQ[(tx*v.from.Rx+rx)*len(v.from.Subcarriers)+v.firstTone:][:tones]
		for k, value := range values {
			if v.mirrored {
				k, value = tones-1-k, complex(real(value), -imag(value))
			}
			frame.IQ[stream*tones+k] = value * complex64(v.filter[k])
		}
	}
	if v.faults.Apply(&frame, float64(slot), rng); !math.IsInf(v.noiseDB, -1) {
		wifi.AddNoise(&frame, v.noiseDB, rng)
	}
	if v.amplitudeOnly {
		return withoutPhase(frame)
	}
	return frame
}

// excerpt returns a run of a take's frames, thinned by a stride and with stretches left out. It turns back at either end.
func excerpt(rng *rand.Rand, take []csi.Frame, slots, stride int) (frames []*csi.Frame, times []float64) {
	skips, direction := sometimes(rng, 0.3, 0.005, 0.05), pick(rng, 1, 1, -1)
	at, seconds := rng.IntN(max(len(take)-slots*stride, 1)), 0.0
	if direction < 0 {
		at = len(take) - 1 - at
	}
	for range slots {
		frames, times = append(frames, &take[at]), append(times, seconds)
		step := stride
		if chance(rng, skips) {
			step = int(logBetween(rng, 2, 100))
		}
		step = min(step, len(take)/4)
		if next := at + direction*step; next < 0 || next >= len(take) {
			direction = -direction
		}
		at, seconds = at+direction*step, seconds+take[at+direction*step].Time.Sub(take[at].Time).Abs().Seconds()
	}
	return frames, times
}

// checkSurvey refuses a survey that worlds cannot be drawn from.
func checkSurvey(survey eval.Survey) error {
	const fewestTones, fewestFrames = 16, 8
	if len(survey) < 2 {
		return errors.New("a survey to train on needs two places or more")
	}
	first := &survey[0].Takes[0][0]
	for _, place := range survey {
		for _, take := range place.Takes {
			odd := slices.IndexFunc(take, func(f csi.Frame) bool { return f.IQ == nil || !f.Equal(first.Layout) })
			switch {
			case first.Radio != csi.WiFi || len(first.Subcarriers) < fewestTones:
				return fmt.Errorf("%q is of shape %s, and training needs Wi-Fi frames of %d tones or more", place.Name, first.Shape(), fewestTones)
			case odd >= 0:
				return fmt.Errorf("%q has a frame of shape %s, and training needs complex frames of one layout, here %s", place.Name, take[odd].Shape(), first.Shape())
			case len(take) < fewestFrames:
				return fmt.Errorf("%q has a take of %d frames, and training needs %d", place.Name, len(take), fewestFrames)
			}
		}
	}
	return nil
}

// recordedWorld draws a world from a survey.
func recordedWorld(rng *rand.Rand, survey eval.Survey) *world {
	slots := drawSlots(rng)
	own, stride := rng.IntN(len(survey)), pick(rng, 1, 1, 1, 1, 1, 2, 3)
	takes := survey[own].Takes
	take := pick(rng, takes...)
	frames, times := excerpt(rng, take, slots, stride)
	w := &world{times: times, enrolled: drawEnrolled(rng, slots), twins: 0.4, recorded: true}
	pace := logBetween(rng, 0.3, 3)
	for i := range times {
		times[i] *= pace
	}
	if chance(rng, 0.4) {
		later, laterTimes := excerpt(rng, pick(rng, takes...), slots-w.enrolled, stride)
		for i := range later {
			frames[w.enrolled+i], times[w.enrolled+i] = later[i], times[w.enrolled-1]+absence+pace*laterTimes[i]
		}
	}
	v, modes := drawView(rng, take[0].Layout), 1
	w.strangers = poolSize(v.layout)
	spare := v.from.Rx / v.layout.Rx
	if chance(rng, 0.2) {
		modes = spare
	}
	play := func(frames []*csi.Frame, aside int) sender {
		used := switching(rng, slots, modes)
		return func(slot int) csi.Frame { return v.show(frames[slot], aside+used[slot]*v.layout.Rx, slot, rng) }
	}
	from := func(places []int) func() sender {
		return func() sender {
			frames, _ := excerpt(rng, pick(rng, survey[pick(rng, places...)].Takes...), slots, stride)
			return play(frames, pick(rng, 0, rng.IntN(v.from.Rx)))
		}
	}
	// As in use, the cohort does not hold the strangers' places.
	others := slices.DeleteFunc(rng.Perm(len(survey)), func(place int) bool { return place == own })
	w.members = min(drawMembers(rng), len(others)*2/3)
	w.device, w.stranger = play(frames, 0), from(others[w.members:])
	next := 0
	w.bystander = func() sender {
		next++
		return from(others[next-1 : next])()
	}
	return w
}
