package resnet_test

import (
	"errors"
	"io"
	"math"
	"testing"

	"github.com/phyauth/phyauth/models/internal/benchtest"
	"github.com/phyauth/phyauth/models/internal/resnet"
	"github.com/phyauth/phyauth/models/nn"
)

var (
	defaultSpec = resnet.Spec{Input: nn.Shape{Height: 32, Width: 32, Channels: 4}, Width: 16, Classes: 2}
	paperSpec   = resnet.Spec{Input: nn.Shape{Height: 106, Width: 64, Channels: 4}, Width: 64, Classes: 2}
)

func eachSize(b *testing.B, f func(*testing.B, resnet.Spec)) {
	b.Run("default", func(b *testing.B) { f(b, defaultSpec) })
	b.Run("paper", func(b *testing.B) { f(b, paperSpec) })
}

func BenchmarkLogits(b *testing.B) {
	eachSize(b, func(b *testing.B, spec resnet.Spec) {
		model := train(b, spec, resnet.Config{Steps: 1, Batch: 2})
		images, _ := examples(spec, 1)
		logits := make([]float32, spec.Classes)
		b.ReportAllocs()
		clock := benchtest.Start(b)
		for b.Loop() {
			model.Logits(logits, images)
			clock.Lap()
		}
	})
}

// BenchmarkStep times a training step on a batch of 16.
func BenchmarkStep(b *testing.B) {
	eachSize(b, func(b *testing.B, spec resnet.Spec) { timeSteps(b, spec, 16) })
}

// BenchmarkLargeStep has a batch of 64, where the graph's own cost matters less.
func BenchmarkLargeStep(b *testing.B) { timeSteps(b, defaultSpec, 64) }

func timeSteps(b *testing.B, spec resnet.Spec, batch int) {
	images, labels := examples(spec, batch)
	clock, warm := benchtest.Start(b), false
	_, err := resnet.Train(b.Context(), spec, func(x []float32, y []int) error {
		copy(x, images)
		copy(y, labels)
		if !warm { // the first step also faults the buffers in
			warm = true
		} else if clock.Lap(); !b.Loop() {
			return io.EOF
		}
		return nil
	}, resnet.Config{Steps: math.MaxInt32, Batch: batch})
	if !errors.Is(err, io.EOF) {
		b.Fatal(err)
	}
}
