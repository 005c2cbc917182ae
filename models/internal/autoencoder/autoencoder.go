// Package autoencoder is the Wi-Fi paper's network: dense layers of 256, 128, 64,
// 32 and 16 units and back again, with ReLU between them and a linear output. It
// learns to reconstruct one sender's vectors, and so reconstructs others' badly.
// Preparing the vectors and choosing a threshold are left to the caller.
package autoencoder

import (
	"fmt"

	"github.com/phyauth/phyauth/models/nn"
)

// MaxInputs is the length of the longest vector, for which training takes about 700 MB.
const MaxInputs = 1 << 16

func architecture(inputs int) *nn.Architecture {
	a := nn.NewArchitecture(nn.Shape{Height: 1, Width: 1, Channels: inputs})
	x := nn.Input
	for i, width := range []int{256, 128, 64, 32, 16, 32, 64, 128, 256} {
		x = a.Dense(fmt.Sprint("hidden", i+1), x, width, nn.ReLU)
	}
	a.Dense("output", x, inputs, nn.Linear)
	return a
}

// Model is a trained autoencoder. It is immutable and safe for concurrent use.
// Its methods allocate nothing once warm, and panic unless x has Inputs values.
type Model struct{ network *nn.Network }

// Inputs is the length of the model's vectors.
func (m *Model) Inputs() int { return m.network.Architecture().Shape(nn.Input).Channels }

// Size is the number of bytes that the weights take in memory.
func (m *Model) Size() int { return m.network.Size() }

// Score returns the mean squared error of x's reconstruction. It is not finite if x is not.
func (m *Model) Score(x []float32) float32 { return m.network.Loss(nn.MeanSquaredError{}, x, x) }

// Store puts the model in a bundle.
func (m *Model) Store(b nn.Bundle) {
	b.PutInt("inputs", m.Inputs())
	m.network.Store(b)
}

// Load reads a model that Store wrote.
func Load(b nn.Bundle) (*Model, error) {
	inputs, err := b.Int("inputs", 1, MaxInputs)
	if err != nil {
		return nil, err
	}
	network, err := nn.Load(b, architecture(inputs))
	if err != nil {
		return nil, err
	}
	return &Model{network}, nil
}
