package nn

import (
	"fmt"
	"slices"

	"github.com/phyauth/phyauth/internal/kernel"
)

// freeze makes a network of weights in training, rounding the filters to 16 bits.
func freeze(a *Architecture, training [][]float32) (*Network, error) {
	frozen := make([]weights, len(training))
	for i, values := range training {
		switch {
		case !Finite(values):
			return nil, ErrDiverged
		case a.parameters[i].panels == nil:
			frozen[i].values = slices.Clone(values)
		default:
			frozen[i].filter = kernel.Aligned[kernel.Half](len(values))
			kernel.Round(frozen[i].filter, values)
		}
	}
	return newNetwork(a, frozen), nil
}

// thaw returns a copy of the weights to train on.
func (n *Network) thaw() [][]float32 {
	training := make([][]float32, len(n.weights))
	for i, w := range n.weights {
		training[i] = kernel.Aligned[float32](len(w.values) + len(w.filter))
		copy(training[i], w.values)
		for j, h := range w.filter {
			training[i][j] = h.Float32()
		}
	}
	return training
}

// Store puts the weights in a bundle. A filter is a float16 tensor of shape
// [rows, columns, input channels, output channels], without the taps that meet only padding.
func (n *Network) Store(b Bundle) {
	for i, p := range n.architecture.parameters {
		if p.panels == nil {
			b.PutFloats(p.name, n.weights[i].values, p.shape...)
			continue
		}
		plain := make([]kernel.Half, p.panels.rows*p.panels.columns)
		for run := range p.panels.runs() {
			copy(plain[run.plain:][:run.length], n.weights[i].filter[run.packed:])
		}
		b.putHalves(p.name, plain, p.shape)
	}
}

// Load reads the weights that Store wrote for the same architecture.
func Load(b Bundle, a *Architecture) (*Network, error) {
	loaded := make([]weights, len(a.parameters))
	for i, p := range a.parameters {
		var err error
		if loaded[i], err = p.load(b); err != nil {
			return nil, err
		}
	}
	return newNetwork(a, loaded), nil
}

func (p *parameter) load(b Bundle) (weights, error) {
	if p.panels == nil {
		values, err := b.Floats(p.name, p.shape...)
		if err == nil && !Finite(values) {
			err = p.notFinite(b)
		}
		return weights{values: values}, err
	}
	plain, err := b.halves(p.name, p.shape)
	if err != nil {
		return weights{}, err
	}
	for _, h := range plain {
		if !h.IsFinite() {
			return weights{}, p.notFinite(b)
		}
	}
	filter := kernel.Aligned[kernel.Half](p.panels.size())
	for run := range p.panels.runs() {
		copy(filter[run.packed:][:run.length], plain[run.plain:])
	}
	return weights{filter: filter}, nil
}

func (p *parameter) notFinite(b Bundle) error {
	return fmt.Errorf("%w: tensor %q holds a value that is not finite", ErrInvalidBundle, b.prefix+p.name)
}
