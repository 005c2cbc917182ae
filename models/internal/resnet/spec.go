package resnet

import (
	"fmt"

	"github.com/phyauth/phyauth/models/nn"
)

// Variant says what precedes the residual blocks.
type Variant int

const (
	// DTRN starts with the D-block's 5x5 convolution.
	DTRN Variant = iota
	// ResNet18 is the paper's baseline: a 1x1 convolution to one channel, then ResNet-18's 7x7 one.
	ResNet18
)

// Spec gives a network's size.
type Spec struct {
	Input   nn.Shape
	Width   int // channels of the first R-block, doubled by each of the other three; the paper has 64
	Classes int
	Variant Variant
}

// A field is one number of a Spec, with its stored name and its limits.
type field struct {
	name        string
	value       *int
	least, most int
}

func (s *Spec) fields() []field {
	return []field{
		{"input_height", &s.Input.Height, 1, 512},
		{"input_width", &s.Input.Width, 1, 512},
		{"input_channels", &s.Input.Channels, 1, 64},
		{"width", &s.Width, 1, 128},
		{"classes", &s.Classes, 2, 1 << 16},
		{"variant", (*int)(&s.Variant), int(DTRN), int(ResNet18)},
	}
}

func (s Spec) check() error {
	for _, f := range s.fields() {
		if *f.value < f.least || *f.value > f.most {
			return fmt.Errorf("the network's %s is %d, but must be from %d to %d", f.name, *f.value, f.least, f.most)
		}
	}
	return nil
}

func (s Spec) architecture() *nn.Architecture {
	a := nn.NewArchitecture(s.Input)
	x, stemSize := nn.Input, 5
	if s.Variant == ResNet18 {
		x, stemSize = a.Dense("adapter", x, 1, nn.Linear), 7
	}
	x = a.BatchNorm("stem", a.Conv("stem", x, s.Width, stemSize, 2), nn.ReLU)
	x = a.MaxPool(x, 3, 2)
	for block := range 4 {
		// The paper's table gives the first block a stride of 2 too, which its identity shortcut rules out.
		stride := min(block+1, 2)
		x = residual(a, fmt.Sprintf("block%d.1", block+1), x, s.Width<<block, stride)
		x = residual(a, fmt.Sprintf("block%d.2", block+1), x, s.Width<<block, 1)
	}
	a.Dense("output", a.MeanPool(x), s.Classes, nn.Linear)
	return a
}

// residual adds half an R-block: two 3x3 convolutions with a shortcut around them.
func residual(a *nn.Architecture, name string, x nn.Value, channels, stride int) nn.Value {
	normalised := func(part string, x nn.Value, size, stride int, activation nn.Activation, shortcut ...nn.Value) nn.Value {
		return a.BatchNorm(name+part, a.Conv(name+part, x, channels, size, stride), activation, shortcut...)
	}
	shortcut := x
	if stride > 1 {
		shortcut = normalised(".shortcut", x, 1, stride, nn.Linear)
	}
	return normalised(".second", normalised(".first", x, 3, stride, nn.ReLU), 3, 1, nn.ReLU, shortcut)
}
