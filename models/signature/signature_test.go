package signature_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/signature"
	"github.com/phyauth/phyauth/simulator/scenario"
	"github.com/phyauth/phyauth/simulator/wifi"
)

func generate(t *testing.T, name string, settings scenario.Settings) scenario.Case {
	t.Helper()
	settings["enrolment"] = "0.1"
	c, err := scenario.Generate(name, 1, settings)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func reduce(frame *csi.Frame) *signature.Signature {
	reduced := new(signature.Signature)
	signature.GridOf(frame).Space().Reduce(reduced, frame)
	return reduced
}

func TestEachChainMayHaveItsOwnPhaseAndEachSenderAntennaItsOwnDelay(t *testing.T) {
	for _, tones := range []string{"30", "52", "114", "242", "484"} {
		frame := generate(t, "wifi-still", scenario.Settings{"tones": tones, "streams": "2", "antennas": "3", "duration": "0.1"}).Legit[0]
		space, reference := signature.GridOf(&frame).Space(), reduce(&frame).Cells
		rapid.Check(t, func(t *rapid.T) {
			changed := frame.Clone()
			for port := range slices.Chunk(changed.IQ, frame.Rx*len(frame.Subcarriers)) {
				delay := rapid.Float64Range(-100e-9, 100e-9).Draw(t, "delay")
				for stream := range slices.Chunk(port, len(frame.Subcarriers)) {
					phase := rapid.Float64Range(-math.Pi, math.Pi).Draw(t, "phase")
					for i, tone := range frame.Subcarriers {
						stream[i] *= complex64(cmplx.Rect(1, phase-2*math.Pi*delay*float64(tone)*frame.SpacingHz))
					}
				}
			}
			if mismatch := space.Mismatch(reduce(&changed), reference, new(signature.Cells)); mismatch > 1e-3 {
				t.Fatalf("%s tones: the mismatch is %g", tones, mismatch)
			}
		})
	}
}

func TestResidualsShareOutTheWholeDifference(t *testing.T) {
	for _, name := range []string{"wifi-still", "nr-neighbour"} {
		c := generate(t, name, scenario.Settings{"duration": "0.1"})
		space, own := signature.GridOf(&c.Legit[0]).Space(), reduce(&c.Legit[0])
		for _, frame := range []*csi.Frame{&c.Legit[1], &c.Impostor[0]} {
			other, aligned := reduce(frame), new(signature.Cells)
			mismatch := space.Mismatch(other, own.Cells, aligned)
			if sum := float64(space.CellResidual(*aligned, own.Cells).Sum()); math.Abs(sum/mismatch-1) > 0.02 {
				t.Errorf("%s: the cells' bands sum to %g, and the mismatch is %g", name, sum, mismatch)
			}
			shape, distance := space.LevelResidual(other.Levels, own.Levels).Shape(), space.LevelDistance(other.Levels, own.Levels)
			if !(math.Abs(float64(shape/distance)-1) < 1e-3) {
				t.Errorf("%s: the levels' bands sum to %g, and the distance is %g", name, shape, distance)
			}
		}
	}
}

func TestAnAntennasGainIsNoPartOfTheLevelsShape(t *testing.T) {
	c := generate(t, "wifi-still", scenario.Settings{"duration": "0.1"})
	space, louder := signature.GridOf(&c.Legit[0]).Space(), c.Legit[0].Clone()
	for i := range louder.Subcarriers {
		louder.IQ[i] *= 1.5
	}
	own := reduce(&c.Legit[0]).Levels
	step, elsewhere := space.LevelResidual(reduce(&louder).Levels, own), space.LevelResidual(reduce(&c.Impostor[0]).Levels, own)
	if step.Shape() > step.Sum()/10 || step.Shape() > elsewhere.Shape()/20 {
		t.Errorf("a gain step leaves %v, and another place %v", step, elsewhere)
	}
}

func TestNoiseAloneHasNoSignature(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"wifi-still", "nr-neighbour"} {
		frame := generate(t, name, scenario.Settings{"duration": "0.1"}).Legit[0]
		space, reduced := signature.GridOf(&frame).Space(), 0
		if !space.Reduce(new(signature.Signature), &frame) {
			t.Errorf("%s: a channel has none", name)
		}
		for range 100 {
			for i := range frame.IQ {
				frame.IQ[i] = complex64(complex(rng.NormFloat64(), rng.NormFloat64()))
			}
			if space.Reduce(new(signature.Signature), &frame) {
				reduced++
			}
		}
		if reduced > 2 {
			t.Errorf("%s: %d of 100 frames of noise have one", name, reduced)
		}
	}
}

func TestAnEchoIsOddAndARadiosOwnFilterIsNot(t *testing.T) {
	frame := csi.Frame{Layout: csi.Layout{Radio: csi.WiFi, Tx: 1, Rx: 1}}
	frame.Subcarriers, frame.SpacingHz = csi.UsualGrid(csi.WiFi, 56)
	shaped := func(response func(x float64) complex128) signature.Traits {
		frame.IQ = nil
		for _, tone := range frame.Subcarriers {
			frame.IQ = append(frame.IQ, complex64(response(float64(tone)/28)))
		}
		return reduce(&frame).Traits
	}
	filter := func(x float64) complex128 { return cmplx.Rect(1-0.6*x*x*x*x+0.1*math.Cos(9*x), 1.5*x*x*x) }
	if alone := shaped(filter); alone.OddCells > 1e-4 || alone.OddLevels > 1e-4 {
		t.Errorf("a filter alone has the traits %+v", alone)
	}
	withEcho := shaped(func(x float64) complex128 { return filter(x) * (1 + cmplx.Rect(0.5, 1.5-5*x)) })
	if withEcho.OddCells < 0.01 || withEcho.OddLevels < 0.01 {
		t.Errorf("an echo has the traits %+v", withEcho)
	}
}

func TestTheToneRotationOfWideChannelsIsNoEcho(t *testing.T) {
	for tones, flipped := range map[int]func(int32) bool{
		245: func(k int32) bool { return k >= -64 },
		501: func(k int32) bool { return k >= -192 && k < 0 || k >= 64 },
	} {
		frame := csi.Frame{Layout: csi.Layout{Radio: csi.WiFi, Tx: 1, Rx: 1, SpacingHz: csi.LegacySpacingHz}}
		for i := range tones {
			tone := int32(i - tones/2)
			value := complex64(cmplx.Rect(1, 0.3*float64(tone)))
			if flipped(tone) {
				value = -value
			}
			frame.Subcarriers, frame.IQ = append(frame.Subcarriers, tone), append(frame.IQ, value)
		}
		if traits := reduce(&frame).Traits; traits.OddCells > 2e-3 {
			t.Errorf("a flat channel of %d tones has the traits %+v", tones, traits)
		}
	}
}

func TestNoiseIsWhatTwoStillFramesDifferBy(t *testing.T) {
	for _, snr := range []string{"10", "25"} {
		c := generate(t, "wifi-still", scenario.Settings{"snr": snr, "bustle": "0", "duration": "1"})
		space := signature.GridOf(&c.Legit[0]).Space()
		var mismatch, noise float64
		for i := 1; i < len(c.Legit); i++ {
			a, b := reduce(&c.Legit[i-1]), reduce(&c.Legit[i])
			mismatch, noise = mismatch+space.Mismatch(a, b.Cells, new(signature.Cells)), noise+a.Noise+b.Noise
		}
		if ratio := mismatch / noise; ratio < 0.4 || ratio > 1.5 {
			t.Errorf("at %s dB frames differ by %.2f of their estimated noise", snr, ratio)
		}
	}
}

func TestNothingMatchesBeyondAReferenceThatIsAllCommon(t *testing.T) {
	c := generate(t, "nr-neighbour", scenario.Settings{"duration": "0.1", "ports": "1"})
	space, reference := signature.GridOf(&c.Legit[0]).Space(), reduce(&c.Legit[0]).Cells
	var aligned signature.Cells
	space.Mismatch(reduce(&c.Legit[1]), reference, &aligned)
	rapid.Check(t, func(t *rapid.T) {
		trace, common := complex(rapid.Float32Range(-1e-3, 1e-3).Draw(t, "trace"), 0), slices.Clone(reference)
		for i := range common {
			common[i] += trace * aligned[i]
		}
		if mismatch := signature.MismatchBeyond(aligned, reference, common); mismatch < 0.999 {
			t.Fatalf("mismatch %g", mismatch)
		}
	})
}

// paths returns a frame of single paths, each a complex gain at a delay in seconds. Antennas see each path from its own direction.
func paths(layout csi.Layout, gains []complex128, delays []float64) *csi.Frame {
	frame := &csi.Frame{Layout: layout, IQ: make([]complex64, layout.Values())}
	for i := range frame.IQ {
		antenna, tone := i/len(layout.Subcarriers), layout.Subcarriers[i%len(layout.Subcarriers)]
		for path, gain := range gains {
			frame.IQ[i] += complex64(gain * cmplx.Rect(1, float64(antenna*path)-2*math.Pi*delays[path]*float64(tone)*layout.SpacingHz))
		}
	}
	return frame
}

func layoutOf(radio csi.Radio, antennas, tones int, spacingHz float64) csi.Layout {
	layout := csi.Layout{Radio: radio, Tx: 1, Rx: antennas, SpacingHz: spacingHz}
	for tone := range int32(tones) {
		layout.Subcarriers = append(layout.Subcarriers, tone-int32(tones)/2)
	}
	return layout
}

func TestAWideChannelIsAlignedThoughItsMeanDelaySwings(t *testing.T) {
	layout, delays := layoutOf(csi.WiFi, 1, 244, 300e3), []float64{0, 250e-9}
	before, after := paths(layout, []complex128{1, 0.85}, delays), paths(layout, []complex128{0.85, 1}, delays)
	if mismatch := signature.GridOf(before).Space().Mismatch(reduce(after), reduce(before).Cells, new(signature.Cells)); mismatch > 0.3 {
		t.Errorf("the mismatch is %.2f", mismatch)
	}
}

func TestAnAdvancedStepFollowsPathsThatTurnFast(t *testing.T) {
	layout := layoutOf(csi.NR, 8, 104, 360e3)
	var (
		space    = signature.GridOf(paths(layout, nil, nil)).Space()
		previous signature.Cells
		expected signature.Cells
	)
	for i := range 6 {
		turn := float64(i)
		seen := reduce(paths(layout, []complex128{1, cmplx.Rect(1, 1.5*turn), cmplx.Rect(1, -turn)}, []float64{0, 130e-9, 290e-9}))
		newest := slices.Clone(seen.Cells)
		if i > 0 {
			if mismatch := space.Mismatch(seen, expected, &newest); i > 1 && mismatch > 0.3 || i == 1 && mismatch < 0.5 {
				t.Errorf("frame %d is %.2f from what was expected", i, mismatch)
			}
		} else {
			previous = newest
		}
		step := slices.Clone(newest)
		kernel.Blend(step, 1, -1, previous)
		space.Advance(step, newest)
		kernel.Blend(step, 1, 1, newest)
		previous, expected = newest, step
	}
}

func TestOneAntennasSoundingsHoldStillInNoise(t *testing.T) {
	clean, rng := paths(layoutOf(csi.NR, 1, 104, 360e3), []complex128{1, 0.7i, -0.5}, []float64{0, 130e-9, 400e-9}), rand.New(rand.NewPCG(1, 2))
	space, reference := signature.GridOf(clean).Space(), reduce(clean)
	var floors []float32
	for range 100 {
		frame := clean.Clone()
		wifi.AddNoise(&frame, -10, rng)
		seen := reduce(&frame)
		if distance := space.LevelDistance(seen.Levels, reference.Levels); distance > 0.1 {
			t.Fatalf("the levels moved by %.2f", distance)
		}
		floors = append(floors, seen.Traits.NoiseFloor)
	}
	if slices.Max(floors) > 30*slices.Min(floors) {
		t.Errorf("the noise is put at %g to %g", slices.Min(floors), slices.Max(floors))
	}
}

func TestAnArrayCountsPathsHoweverTheyLeak(t *testing.T) {
	const antennas, tones = 16, 104
	for count := 1; count <= 5; count++ {
		frame := csi.Frame{Layout: layoutOf(csi.NR, antennas, tones, 360e3), IQ: make([]complex64, antennas*tones)}
		for path := range count {
			// Each falls between two beams and between two taps.
			angle, delay := (0.5+3*float64(path))/antennas, (0.5+4*float64(path))/tones
			for i := range frame.IQ {
				frame.IQ[i] += complex64(cmplx.Rect(1, 2*math.Pi*(angle*float64(i/tones)-delay*float64(i%tones))))
			}
		}
		for i, share := range reduce(&frame).Traits.Beyond {
			if left := count - 1 - i; left <= 0 && share > 0.15 || left > 0 && share < 0.15 {
				t.Errorf("of %d paths, %.2f lies beyond %d directions", count, share, i+1)
			}
		}
	}
}

func TestAFadeOnOneAntennaLeavesTheOthersResidualAlone(t *testing.T) {
	c := generate(t, "wifi-still", scenario.Settings{"antennas": "3", "duration": "0.1"})
	space, own := signature.GridOf(&c.Legit[0]).Space(), reduce(&c.Legit[0])
	byStream := func(frame *csi.Frame) [2]signature.StreamResidual {
		seen, aligned := reduce(frame), new(signature.Cells)
		space.Mismatch(seen, own.Cells, aligned)
		cells, levels := space.ByStream(*aligned, own.Cells, seen.Levels, own.Levels)
		return [...]signature.StreamResidual{cells, levels}
	}
	faded := c.Legit[1].Clone()
	for i, tone := range faded.Subcarriers {
		faded.IQ[i] *= complex(1+0.5*float32(math.Cos(float64(tone)/20)), 0)
	}
	next, fade, stranger := byStream(&c.Legit[1]), byStream(&faded), byStream(&c.Impostor[0])
	for i := range next {
		if fade[i].Least > next[i].Mean+1 || fade[i].Mean < next[i].Mean+0.5 || stranger[i].Least < fade[i].Mean+1 {
			t.Errorf("the next frame leaves %v, a fade %v and a stranger %v", next[i], fade[i], stranger[i])
		}
	}
}
