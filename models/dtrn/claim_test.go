package dtrn

import (
	"errors"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/nn"
	"github.com/phyauth/phyauth/simulator/nr"
)

func TestScoreIgnoresGainPhaseAndTiming(t *testing.T) {
	for _, change := range []func(*nr.Config){
		func(*nr.Config) {}, small,
		func(c *nr.Config) { c.Array.Rows, c.SubcarrierHz, c.Blocks, c.BlocksPerValue = 1, 30e3, 273, 4 },
	} {
		cell := newCell(change)
		claim := must(NewClaim(enrolment(cell, 0, 2, 16)))
		frames := slices.Concat(later(cell, 0, 4, 1), later(cell, 1, 1, 1))
		rapid.Check(t, func(t *rapid.T) {
			frame := frames[rapid.IntRange(0, 1).Draw(t, "sender")]
			gain := cmplx.Rect(math.Pow(10, rapid.Float64Range(-12, 12).Draw(t, "decades")), rapid.Float64Range(0, 7).Draw(t, "phase"))
			late := rapid.Float64Range(-20e-6, 20e-6).Draw(t, "late")
			if got, want := Shipped().Score(claim, altered(frame, gain, late)), Shipped().Score(claim, &frame); !(math.Abs(got-want) < 0.01) {
				t.Fatalf("score %v, and %v before", got, want)
			}
		})
	}
}

// planeWave is a noiseless frame with one direction and no delay.
func planeWave(layout csi.Layout, turnsPerAntenna float64) csi.Frame {
	f := csi.Frame{Layout: layout, IQ: make([]complex64, layout.Values())}
	for i := range f.IQ {
		f.IQ[i] = complex64(cmplx.Rect(1, 2*math.Pi*turnsPerAntenna*float64(i/len(layout.Subcarriers))))
	}
	return f
}

func TestAnyLayoutPutsOnePathInTheFirstBeamAndTheCentreTap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tones := rapid.SliceOfNDistinct(rapid.Int32Range(-40, 40), 1, 80, rapid.ID).Draw(t, "tones")
		slices.Sort(tones)
		layout := csi.Layout{
			Radio: csi.NR, Tx: rapid.IntRange(1, 8).Draw(t, "ports"), Rx: rapid.SampledFrom([]int{1, 2, 3, 8, 12, 33}).Draw(t, "antennas"),
			Subcarriers: tones, SpacingHz: rapid.SampledFrom([]float64{15e3, 180e3, 1440e3}).Draw(t, "spacing"),
		}
		late := rapid.Float64Range(-0.4, 0.4).Draw(t, "late") / layout.SpacingHz / float64(delayTransformOf(grid{layout.Rx, tones, layout.SpacingHz}).ruler.Step())
		frame := altered(planeWave(layout, rapid.Float64Range(0, 1).Draw(t, "direction")), 3i, late)
		claim := must(NewClaim([]csi.Frame{*frame}))

		// All the power adds up there: over the antennas, and over the values of a tapered part.
		part := claim.transform.parts[0]
		want := math.Log(0.85 * float64(layout.Rx*(part.to-part.from+1)))
		if got := claim.profile[centreTap]; math.Abs(float64(got)-want) > 0.6 || got < slices.Max(claim.profile[:])-1e-3 {
			t.Fatalf("log power %v, want the greatest and about %v", got, want)
		}
		beams := slices.Collect(slices.Chunk(claim.beams, layout.Rx))[:claim.transform.beams()]
		for i, beam := range beams {
			if own, next := kernel.ConjDot(beam, beam), kernel.ConjDot(beam, beams[0]); math.Abs(float64(real(own))-1) > 1e-3 || i > 0 && cmplx.Abs(complex128(next)) > 1e-3 {
				t.Fatalf("beam %d is not orthonormal: %v, %v", i, own, next)
			}
		}
		if score := Shipped().Score(claim, frame); math.IsInf(score, 0) {
			t.Fatal("the enrolled frame cannot be scored")
		}
	})
}

func TestEnrolmentErrors(t *testing.T) {
	frames := enrolment(newCell(small), 0, 2, MinFrames)
	bad := unscorable(frames[0])
	wide := planeWave(csi.Layout{Radio: csi.NR, Tx: 1, Rx: MaxAntennas + 1, Subcarriers: []int32{0}, SpacingHz: 180e3}, 0)
	for name, c := range map[string]struct {
		frames []csi.Frame
		want   error
	}{
		"none":              {nil, ErrTooFewFrames},
		"few":               {frames[1:], ErrTooFewFrames},
		"all zero":          {slices.Repeat([]csi.Frame{*bad["zero"]}, 20), ErrTooFewFrames},
		"one zero":          {append(slices.Clone(frames), *bad["zero"]), nil},
		"two grids":         {append(slices.Clone(frames), *bad["other spacing"]), ErrLayout},
		"amplitudes":        {slices.Repeat([]csi.Frame{*bad["amplitudes"]}, 20), ErrLayout},
		"too many antennas": {slices.Repeat([]csi.Frame{wide}, 20), ErrLayout},
	} {
		_, _, enrolErr := Shipped().Enrol(c.frames, 0)
		_, tuneErr := Shipped().Tune(t.Context(), [][]csi.Frame{c.frames}, Training{Epochs: 1})
		_, paperErr := TrainClassifier(t.Context(), [][]csi.Frame{c.frames}, nil, Architecture{Width: 2}, Training{Epochs: 1})
		if !errors.Is(enrolErr, c.want) || !errors.Is(tuneErr, c.want) || !errors.Is(paperErr, c.want) {
			t.Errorf("%s: got %v; %v; %v; want %v", name, enrolErr, tuneErr, paperErr, c.want)
		}
	}
}

func TestNoiseIsFromNobodysPlace(t *testing.T) {
	claim := must(NewClaim(enrolment(newCell(), 0, 4, 48)))
	for _, frame := range later(newCell(func(c *nr.Config) { c.SNRdB = -40 }), 0, 4, 10) {
		if score := Shipped().Score(claim, &frame); score <= 0 {
			t.Errorf("noise scores %v", score)
		}
	}
}

func TestStoredClaimAndMatcherScoreTheSame(t *testing.T) {
	frames := enrolment(newCell(), 0, 2, 9)
	claim := must(NewClaim(frames[1:]))
	loadedClaim, loadedMatcher := must(LoadClaim(throughFile(claim.Store))), must(LoadMatcher(throughFile(Shipped().Store)))
	if got, want := loadedMatcher.Score(loadedClaim, &frames[0]), Shipped().Score(claim, &frames[0]); got != want {
		t.Errorf("score %v after loading, and %v before", got, want)
	}
	for _, text := range []string{"", "{}", `{"antennas":16,"subcarriers":[0],"spacingHz":1}`, `{"antennas":32,"subcarriers":[1,0],"spacingHz":1}`} {
		damaged := throughFile(func(b nn.Bundle) { claim.Store(b); b.PutText("grid", text) })
		if _, err := LoadClaim(damaged); !errors.Is(err, nn.ErrInvalidBundle) {
			t.Errorf("grid %q: %v", text, err)
		}
	}
}

func TestStrangersKeepLayoutAndNoiseButNotPlace(t *testing.T) {
	frames := enrolment(newCell(), 0, 2, 48)
	claim := must(NewClaim(frames))
	strangers := must(Strangers(rand.New(rand.NewPCG(1, 1)), frames, 48))
	var admitted Rate
	for i := range strangers {
		if err := strangers[i].Check(); err != nil || !strangers[i].Equal(frames[0].Layout) {
			t.Fatalf("stranger of shape %s: %v", strangers[i].Shape(), err)
		}
		admitted.Count(Shipped().Score(claim, &strangers[i]) <= highestAccept)
	}
	const noiseAlone = 20*taps + taps - 4
	if got, want := must(NewClaim(strangers)).profile[noiseAlone], claim.profile[noiseAlone]; math.Abs(float64(got-want)) > 0.5 {
		t.Errorf("log noise power %v, and %v in the UE's frames", got, want)
	}
	if admitted.Share() > 0.05 {
		t.Errorf("admitted %v", admitted)
	}
}
