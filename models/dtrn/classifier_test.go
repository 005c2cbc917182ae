package dtrn

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/nn"
	"github.com/phyauth/phyauth/simulator/nr"
)

func TestDBlockCopiesPortsWithNoise(t *testing.T) {
	frame := enrolment(newCell(), 0, 2, 1)[0]
	block := dBlock{delayTransformOf(must(gridOf([]csi.Frame{frame}))), true}
	if got, want := block.shape(), (nn.Shape{Height: 106, Width: 64, Channels: 4}); got != want {
		t.Fatalf("shape %+v, want %+v", got, want)
	}
	image := make([]float32, block.shape().Size())
	block.draw(image, &frame, 0)

	gain, _ := unitGain(frame.IQ)
	const port, antenna, value = 1, 5, 70
	at := ((value+1)*64+2*antenna)*4 + port
	want := altered(frame, complex(gain, 0), -block.meanDelay(frame.IQ)).IQ[(port*32+antenna)*104+value]
	if got := complex(image[at], image[at+4]); cmplx.Abs(complex128(got-want)) > 1e-5 {
		t.Errorf("pixel %v, want %v", got, want)
	}
	var noise float64
	for pixel := range slices.Chunk(image, 4) {
		noise += float64(kernel.SquaredDistance(pixel[:2], pixel[2:])) / (2 * 32 * 104)
	}
	if math.Abs(noise-0.01) > 0.001 {
		t.Errorf("the copies differ by a power of %v, want 0.01", noise)
	}
}

func TestClassifierTellsItsClassesApart(t *testing.T) {
	skipIfShort(t)
	cell := newCell(func(c *nr.Config) { c.Array.Rows, c.Blocks = 2, 52 })
	ues := [][]csi.Frame{enrolment(cell, 0, 2, 200), enrolment(cell, 1, 2, 200)}
	malicious := slices.Concat(enrolment(cell, 2, 2, 200), enrolment(cell, 3, 4, 200))
	c := must(TrainClassifier(t.Context(), ues, malicious, Architecture{Width: 8}, Training{Epochs: 20}))
	for ue := range ues {
		var wrong Rate
		for sender, ports := range []int{2, 2, 2, 4} {
			for _, frame := range later(cell, uint64(sender), ports, 25) {
				wrong.Count(c.Score(ue, &frame) > 0 == (sender == ue))
			}
		}
		if heldOut := c.HeldOut(ue); wrong.Share() > 0.15 || heldOut.Missed.Trials != 20 || heldOut.Admitted.Trials != 60 {
			t.Errorf("UE %d: wrong %v, held out %+v", ue, wrong, heldOut)
		}
	}
}

func TestClassifierIsRepeatableStorableAndClosed(t *testing.T) {
	cell := newCell(small)
	ues, frame := [][]csi.Frame{enrolment(cell, 0, 4, 10)}, later(cell, 0, 1, 1)[0]
	for _, architecture := range []Architecture{{Width: 2}, {Width: 2, Baseline: true}} {
		c := must(TrainClassifier(t.Context(), ues, nil, architecture, Training{Epochs: 1}))
		again := must(TrainClassifier(t.Context(), ues, nil, architecture, Training{Epochs: 1}))
		loaded := must(LoadClassifier(throughFile(c.Store)))
		want := c.Score(0, &frame)
		if math.IsInf(want, 0) || again.Score(0, &frame) != want || loaded.Score(0, &frame) != want || loaded.HeldOut(0) != c.HeldOut(0) {
			t.Errorf("scores: %v, retrained %v, loaded %v", want, again.Score(0, &frame), loaded.Score(0, &frame))
		}
		checkClosed(t, frame, func(f *csi.Frame) float64 { return c.Score(0, f) })
		checkNoAllocation(t, func() { c.Score(0, &frame) })
		if malicious := c.Score(1, &frame); !math.IsInf(malicious, 1) {
			t.Errorf("a claim to be malicious scores %v", malicious)
		}
		if _, err := LoadMatcher(throughFile(c.network.Store)); !errors.Is(err, nn.ErrInvalidBundle) {
			t.Errorf("loaded as a matcher: %v", err)
		}
	}
}

func TestLogOddsAgainst(t *testing.T) {
	for _, c := range []struct {
		logits []float32
		want   float64
	}{
		{[]float32{1, 4}, 3},
		{[]float32{500, 500, 500}, math.Ln2},
		{[]float32{float32(math.NaN()), 0}, math.Inf(1)},
		{[]float32{float32(math.Inf(1)), 0}, math.Inf(1)},
	} {
		if got := logOddsAgainst(0, c.logits); got != c.want && !(math.Abs(got-c.want) < 1e-9) {
			t.Errorf("%v: got %v, want %v", c.logits, got, c.want)
		}
	}
}
