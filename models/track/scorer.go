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
	// Credit is the most that a low risk takes off the threshold.
	Credit() float64
	// Learning reports whether it is still being trained.
	Learning() bool
	// Assess says how likely it is that a stranger would pass for a track.
	Assess(o *Outlook) Risk
}

// The architectures of the two networks, whose inputs are [Features] and [Outlook].
var (
	AssociationLayers = sync.OnceValue(func() *nn.Architecture { return perceptron(len(new(Features).Vector()), 96, 32, 1) })
	RiskLayers        = sync.OnceValue(func() *nn.Architecture { return perceptron(len(new(Outlook).Vector()), 32, 16, 2) })
)

func perceptron(inputs, first, second, outputs int) *nn.Architecture {
	a := nn.NewArchitecture(nn.Shape{Height: 1, Width: 1, Channels: inputs})
	a.Dense("output", a.Dense("hidden2", a.Dense("hidden1", nn.Input, first, nn.ReLU), second, nn.ReLU), outputs, nn.Linear)
	return a
}

// A Classifier gives log odds.
type Classifier struct {
	Layers *nn.Network
	// Scale and Shift standardise the inputs.
	Scale, Shift []float32
	// Offset undoes the weight that training gave one class.
	Offset float32
}

var inputs = sync.Pool{New: func() any { return new(Features) }}

// run sets each of the log odds, to the fallback if an input is not a number.
func (c *Classifier) run(logOdds []float64, input []float32, fallback float64) {
	work := inputs.Get().(*Features)
	defer inputs.Put(work)
	x := work.Vector()[:len(input)]
	kernel.Affine(x, input, c.Scale, c.Shift, nil, float32(math.Inf(-1)))
	c.Layers.Run(x, x)
	finite := nn.Finite(x[:len(logOdds)])
	for i := range logOdds {
		if logOdds[i] = fallback; finite {
			logOdds[i] = float64(x[i] + c.Offset)
		}
	}
}

// Networks are the learned scorer. They never change.
type Networks struct {
	Association, Risk Classifier
	// LeastScore is the fitted threshold.
	LeastScore float32
	// MostCredit is zero until the risk network has been fitted to that threshold.
	MostCredit float32
	// InTraining is not stored.
	InTraining bool
}

// beyondDoubt stands in for log odds that cannot be worked out, on the side that accepts nothing.
const beyondDoubt = 100

// Score runs the association network.
func (n *Networks) Score(f *Features) float64 {
	var score [1]float64
	n.Association.run(score[:], f.Vector(), -beyondDoubt)
	return score[0]
}

// Threshold is the fitted one.
func (n *Networks) Threshold() float64 { return float64(n.LeastScore) }

// Credit is the fitted one.
func (n *Networks) Credit() float64 { return float64(n.MostCredit) }

// Learning is false for networks from a file.
func (n *Networks) Learning() bool { return n.InTraining }

// Assess runs the risk network.
func (n *Networks) Assess(o *Outlook) Risk {
	var logOdds [2]float64
	n.Risk.run(logOdds[:], o.Vector(), beyondDoubt)
	return Risk{Weakness: logOdds[0] - math.Log(weakOdds), Crowding: logOdds[1] - math.Log(crowdedOdds)}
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
	n.Risk.store(b.Sub("risk"))
	b.PutFloats("threshold", []float32{n.LeastScore})
	b.PutFloats("credit", []float32{n.MostCredit})
	return b.MarshalBinary()
}

// UnmarshalNetworks reads what MarshalBinary wrote.
func UnmarshalNetworks(file []byte) (*Networks, error) {
	b, err := nn.UnmarshalBundle(file)
	if err != nil {
		return nil, err
	}
	n := new(Networks)
	threshold, err := b.Floats("threshold", 1)
	credit, creditErr := b.Floats("credit", 1)
	if err := cmp.Or(err, creditErr, n.Association.load(b.Sub("association"), AssociationLayers()), n.Risk.load(b.Sub("risk"), RiskLayers())); err != nil {
		return nil, err
	}
	n.LeastScore, n.MostCredit = threshold[0], credit[0]
	return n, nil
}

func (c *Classifier) store(b nn.Bundle) {
	c.Layers.Store(b)
	b.PutFloats("scale", c.Scale)
	b.PutFloats("shift", c.Shift)
	b.PutFloats("offset", []float32{c.Offset})
}

func (c *Classifier) load(b nn.Bundle, a *nn.Architecture) error {
	layers, layersErr := nn.Load(b, a)
	scale, scaleErr := b.Floats("scale", a.Shape(nn.Input).Size())
	shift, shiftErr := b.Floats("shift", len(scale))
	offset, offsetErr := b.Floats("offset", 1)
	if err := cmp.Or(layersErr, scaleErr, shiftErr, offsetErr); err != nil {
		return err
	}
	*c = Classifier{layers, scale, shift, offset[0]}
	return nil
}
