package autoencoder_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/phyauth/phyauth/models/internal/autoencoder"
	"github.com/phyauth/phyauth/models/internal/benchtest"
	"github.com/phyauth/phyauth/models/nn"
)

const paperInputs = 242

// BenchmarkScore times one frame. With many devices taking turns, the weights come from main memory.
func BenchmarkScore(b *testing.B) {
	rows := sender(1, 100, paperInputs)
	model := train(b, rows, autoencoder.Config{Epochs: 1})
	for _, devices := range []int{1, 400} {
		b.Run(fmt.Sprint("devices=", devices), func(b *testing.B) {
			models := make([]*autoencoder.Model, devices)
			for i := range models {
				models[i] = reload(b, model)
			}
			b.ReportAllocs()
			clock := benchtest.Start(b)
			for i := 0; b.Loop(); i++ {
				models[i%devices].Score(rows[i%len(rows)])
				clock.Lap()
			}
		})
	}
}

// BenchmarkEpoch times an epoch of 5,000 frames: 71 batches of 64, and the validation of 500.
func BenchmarkEpoch(b *testing.B) {
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	clock := benchtest.Start(b)
	const forever = 1 << 20
	_, err := autoencoder.Train(ctx, sender(1, 5000, paperInputs), autoencoder.Config{
		Epochs: forever, Patience: forever,
		Progress: func(nn.Progress) {
			if clock.Lap(); !b.Loop() {
				stop()
			}
		},
	})
	if !errors.Is(err, context.Canceled) {
		b.Fatal(err)
	}
}

func BenchmarkStoreAndLoad(b *testing.B) {
	model := train(b, sender(1, 2, paperInputs), autoencoder.Config{Epochs: 1})
	for b.Loop() {
		reload(b, model)
	}
}
