// Package resnet is the DTRN's network after its Transformation layer: a 5x5
// convolution, BatchNorm, max-pooling, four R-blocks, global pooling and a dense
// layer. An input is a flat image in the order [row][column][channel].
package resnet

import "github.com/phyauth/phyauth/models/nn"

// Model is a trained network. It is immutable and safe for concurrent use.
type Model struct {
	spec    Spec
	network *nn.Network
}

// Spec returns the network's size.
func (m *Model) Spec() Spec { return m.spec }

// Size is the number of bytes that the weights take in memory.
func (m *Model) Size() int { return m.network.Size() }

// Logits sets dst to a logit for each class, which [nn.Softmax] turns into
// probabilities. They are not finite if x is not. It allocates nothing once warm,
// and panics if x is not of the input's size or dst is too short.
func (m *Model) Logits(dst, x []float32) { m.network.Run(dst, x) }

// Store puts the model in a bundle.
func (m *Model) Store(b nn.Bundle) {
	for _, f := range m.spec.fields() {
		b.PutInt(f.name, *f.value)
	}
	m.network.Store(b)
}

// Load reads a model that Store wrote.
func Load(b nn.Bundle) (*Model, error) {
	var (
		m   Model
		err error
	)
	for _, f := range m.spec.fields() {
		if *f.value, err = b.Int(f.name, f.least, f.most); err != nil {
			return nil, err
		}
	}
	if m.network, err = nn.Load(b, m.spec.architecture()); err != nil {
		return nil, err
	}
	return &m, nil
}
