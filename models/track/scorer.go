package track

import (
	"cmp"
	_ "embed"
	"math"
	"sync"

	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/nn"
)

// A Scorer holds what has been learned of radios at large.
type Scorer interface {
	// Score says how much likelier it is that a frame comes from a track's sender than from a stranger.
	Score(f *Features) float64
	// Threshold is the least score that continues an identity.
	Threshold() float64
	// Risk is by how much the log odds that a stranger would pass for a track exceed what is borne.
	Risk(o *Outlook) float64
}

// The architectures of the two networks, whose inputs are [Features] and [Outlook].
var (
	AssociationLayers = sync.OnceValue(func() *nn.Architecture { return perceptron(len(new(Features).Vector()), 96, 32) })
	RiskLayers        = sync.OnceValue(func() *nn.Architecture { return perceptron(len(new(Outlook).Vector()), 32, 16) })
)

func perceptron(inputs, first, second int) *nn.Architecture {
	a := nn.NewArchitecture(nn.Shape{Height: 1, Width: 1, Channels: inputs})
	a.Dense("output", a.Dense("hidden2", a.Dense("hidden1", nn.Input, first, nn.ReLU), second, nn.ReLU), 1, nn.Linear)
	return a
}

// A Classifier gives log odds.
type Classifier struct {
	Layers *nn.Network
	// Scale and Shift standardise the inputs.
	Scale, Shift []float32
	// Offset undoes the weight that training gave one class. Threshold is what the result is set against.
	Offset, Threshold float32
}

var inputs = sync.Pool{New: func() any { return new(Features) }}

// Run returns the fallback if an input is not a number.
func (c *Classifier) Run(input []float32, fallback float64) float64 {
	work := inputs.Get().(*Features)
	defer inputs.Put(work)
	x := work.Vector()[:len(input)]
	kernel.Affine(x, input, c.Scale, c.Shift, nil, float32(math.Inf(-1)))
	if c.Layers.Run(x, x); !nn.Finite(x[:1]) {
		return fallback
	}
	return float64(x[0] + c.Offset)
}

// Networks are the learned scorer. They never change.
type Networks struct{ Association, Weakness Classifier }

// beyondDoubt stands in for log odds that cannot be worked out, on the side that accepts nothing.
const beyondDoubt = 100

// Score runs the association network.
func (n *Networks) Score(f *Features) float64 { return n.Association.Run(f.Vector(), -beyondDoubt) }

// Threshold is the fitted one.
func (n *Networks) Threshold() float64 { return float64(n.Association.Threshold) }

// Risk runs the other network.
func (n *Networks) Risk(o *Outlook) float64 {
	return n.Weakness.Run(o.Vector(), beyondDoubt) - float64(n.Weakness.Threshold)
}

//go:embed association.safetensors
var shippedWeights []byte

// Shipped are the networks that are built into the program.
var Shipped = sync.OnceValue(func() *Networks {
	n, err := UnmarshalNetworks(shippedWeights)
	if err != nil {
		panic(err)
	}
	return n
})

// MarshalBinary returns the networks as one safetensors file.
func (n *Networks) MarshalBinary() ([]byte, error) {
	b := nn.NewBundle()
	n.Association.store(b.Sub("association"))
	n.Weakness.store(b.Sub("weakness"))
	return b.MarshalBinary()
}

// UnmarshalNetworks reads what MarshalBinary wrote.
func UnmarshalNetworks(file []byte) (*Networks, error) {
	b, err := nn.UnmarshalBundle(file)
	if err != nil {
		return nil, err
	}
	n := new(Networks)
	if err := cmp.Or(n.Association.load(b.Sub("association"), AssociationLayers()), n.Weakness.load(b.Sub("weakness"), RiskLayers())); err != nil {
		return nil, err
	}
	return n, nil
}

func (c *Classifier) store(b nn.Bundle) {
	c.Layers.Store(b)
	b.PutFloats("scale", c.Scale)
	b.PutFloats("shift", c.Shift)
	b.PutFloats("offset_threshold", []float32{c.Offset, c.Threshold})
}

func (c *Classifier) load(b nn.Bundle, a *nn.Architecture) error {
	layers, layersErr := nn.Load(b, a)
	scale, scaleErr := b.Floats("scale", a.Shape(nn.Input).Size())
	shift, shiftErr := b.Floats("shift", len(scale))
	pair, pairErr := b.Floats("offset_threshold", 2)
	if err := cmp.Or(layersErr, scaleErr, shiftErr, pairErr); err != nil {
		return err
	}
	*c = Classifier{layers, scale, shift, pair[0], pair[1]}
	return nil
}
