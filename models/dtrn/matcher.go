package dtrn

import (
	_ "embed"
	"fmt"
	"math"
	"sync"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/internal/resnet"
	"github.com/phyauth/phyauth/models/nn"
)

const planes = 4

// The Matcher's classes.
const (
	samePlace = iota
	elsewhere
)

var matcherSpec = resnet.Spec{Input: nn.Shape{Height: beamRows, Width: taps, Channels: planes}, Width: 16, Classes: 2}

// A Matcher judges whether a frame comes from the place of a [Claim]. It is immutable and safe for
// concurrent use.
type Matcher struct{ network *resnet.Model }

//go:embed matcher.safetensors
var shippedWeights []byte

var shipped = sync.OnceValue(func() *Matcher {
	b, err := nn.UnmarshalBundle(shippedWeights)
	if err != nil {
		panic(err)
	}
	m, err := LoadMatcher(b)
	if err != nil {
		panic(err)
	}
	return m
})

// Shipped returns the Matcher that `phyauth pretrain` trained on simulated cells.
func Shipped() *Matcher { return shipped() }

// Store puts the network in a bundle.
func (m *Matcher) Store(b nn.Bundle) { m.network.Store(b) }

// LoadMatcher reads a network that Store wrote.
func LoadMatcher(b nn.Bundle) (*Matcher, error) {
	network, err := resnet.Load(b)
	if err != nil {
		return nil, err
	}
	if network.Spec() != matcherSpec {
		return nil, fmt.Errorf("%w: the network is %+v, and a claim-conditioned DTRN is %+v", nn.ErrInvalidBundle, network.Spec(), matcherSpec)
	}
	return &Matcher{network}, nil
}

// Size is the number of bytes that the weights take in memory.
func (m *Matcher) Size() int { return m.network.Size() }

type matchWork struct {
	image [len(spectrum{}) * planes]float32
	work
	pair   Pair
	logits [2]float32
}

var matchWorks = sync.Pool{New: func() any { return new(matchWork) }}

// Score is the log odds that the frame comes from elsewhere than the claim's place. It allocates
// nothing once warm.
func (m *Matcher) Score(c *Claim, f *csi.Frame) float64 {
	w := matchWorks.Get().(*matchWork)
	defer matchWorks.Put(w)
	if !w.pair.set(&w.work, c, f) {
		return math.Inf(1)
	}
	return scorePair(m.network, w, &w.pair)
}

func scorePair(network *resnet.Model, w *matchWork, p *Pair) float64 {
	p.draw(w.image[:])
	network.Logits(w.logits[:], w.image[:])
	return logOddsAgainst(samePlace, w.logits[:])
}

// A Pair is a frame as a claim sees it: what the Matcher is trained on.
type Pair struct {
	profile *spectrum
	frame   spectrum
	// Elsewhere is the truth to learn.
	Elsewhere bool
}

// NewPair returns nil if the frame cannot be scored against the claim.
func NewPair(c *Claim, f *csi.Frame, elsewhere bool) *Pair {
	w := matchWorks.Get().(*matchWork)
	defer matchWorks.Put(w)
	p := &Pair{Elsewhere: elsewhere}
	if !p.set(&w.work, c, f) {
		return nil
	}
	return p
}

func (p *Pair) set(w *work, c *Claim, f *csi.Frame) (ok bool) {
	if !c.power(&p.frame, w, f) {
		return false
	}
	p.frame.compress(1)
	p.profile = &c.profile
	return true
}

// draw writes the network's input: the two log powers, their difference and their product, each
// scaled to be of order 1.
func (p *Pair) draw(image []float32) {
	for i := range p.frame {
		frame, profile := p.frame[i]/2, p.profile[i]/2
		pixel := (*[planes]float32)(image[planes*i:])
		pixel[0], pixel[1], pixel[2], pixel[3] = frame, profile, 2*(frame-profile), frame*profile/2
	}
}
