package dtrn

import (
	"errors"
	"fmt"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/nn"
)

const (
	beamRows = 32
	// claimFrames is as many as sharpen a claim; a longer enrolment is thinned.
	claimFrames = 256
	// powerFloor, 20 dB under the mean, makes all clean receivers look alike.
	powerFloor = 0.01
)

// A spectrum is a power, or its logarithm, by beam and then tap. With fewer beams than rows, each
// beam fills several.
type spectrum [beamRows * taps]float32

// Paths of different delay come from different directions, so each group of taps has beams of its
// own. The groups are narrowest at centreTap, where the power is.
var tapGroups = []span{{0, 9}, {9, 10}, {10, 11}, {11, 13}, {13, 16}, {16, taps}}

// A Claim is what a UE's enrolment says of its place: the directions that its power comes from, and
// how that power is spread in delay. It holds for any port count, gain, phase and timing offset,
// needs no knowledge of the array, and never changes.
type Claim struct {
	transform *delayTransform
	// beams is [tap group][beam][antenna], strongest beam first.
	beams   []complex64
	profile spectrum
}

// NewClaim summarises one UE's frames, which may differ in port count alone.
func NewClaim(frames []csi.Frame) (*Claim, error) {
	g, err := gridOf(frames)
	if err != nil {
		return nil, err
	}
	frames = buffers.Thin(frames, claimFrames)
	c := &Claim{transform: delayTransformOf(g)}
	var w work
	for _, covariance := range c.transform.covariances(&w, frames) {
		beams, err := eigenbeams(covariance)
		if err != nil {
			return nil, err
		}
		c.beams = append(c.beams, beams...)
	}
	var power spectrum
	var used float32
	for i := range frames {
		if c.power(&power, &w, &frames[i]) {
			kernel.Axpy(c.profile[:], 1, power[:])
			used++
		}
	}
	if used == 0 {
		return nil, fmt.Errorf("%w: every frame is zero, or beyond 1e±15 in magnitude", ErrTooFewFrames)
	}
	c.profile.compress(1 / used)
	return c, nil
}

// Fits reports whether the frame has complex values on the claim's antennas and blocks.
func (c *Claim) Fits(f *csi.Frame) bool { return c.transform.fits(f) }

// Size is about how many bytes the claim holds.
func (c *Claim) Size() int { return 8*len(c.beams) + 4*len(c.profile) }

// Store puts the claim in a bundle.
func (c *Claim) Store(b nn.Bundle) {
	c.transform.store(b)
	b.PutFloats("beams", kernel.Floats(c.beams), c.transform.beamsShape()...)
	b.PutFloats("profile", c.profile[:], beamRows, taps)
}

// LoadClaim reads a claim that Store wrote.
func LoadClaim(b nn.Bundle) (*Claim, error) {
	g, err := loadGrid(b)
	if err != nil {
		return nil, err
	}
	beams, beamsErr := b.Floats("beams", g.beamsShape()...)
	profile, profileErr := b.Floats("profile", beamRows, taps)
	if err := errors.Join(beamsErr, profileErr); err != nil {
		return nil, err
	}
	c := &Claim{transform: delayTransformOf(g), beams: make([]complex64, len(beams)/2), profile: spectrum(profile)}
	copy(kernel.Floats(c.beams), beams)
	return c, nil
}

func (g grid) beams() int { return min(g.antennas, beamRows) }

func (g grid) beamsShape() []int { return []int{len(tapGroups), g.beams(), g.antennas, 2} }

// power projects a frame on the beams and taps, and averages over its ports and band. White noise
// would give 1 everywhere.
func (c *Claim) power(dst *spectrum, w *work, f *csi.Frame) (ok bool) {
	looks := c.transform.looks(w, f)
	if len(looks) == 0 {
		return false
	}
	antennas, beams := c.transform.antennas, c.transform.beams()
	size := antennas * taps
	buffers.Resize(&w.factor, 4*size)
	buffers.Resize(&w.beamed, beams*taps)
	share := float32(size) / float32(len(looks))
	clear(dst[:])
	for start := 0; start < len(looks); start += size {
		for g, group := range tapGroups {
			kernel.Gemm(group.columns(w.beamed, beams), kernel.Complex(c.beams[g*beams*antennas:], beams, antennas, antennas),
				kernel.ComplexFactor(w.factor, group.columns(looks[start:], antennas)))
		}
		sums := dst[:len(w.beamed)]
		for i, z := range w.beamed {
			sums[i] += share * (real(z)*real(z) + imag(z)*imag(z))
		}
	}
	for row := beamRows - 1; row > 0 && beams < beamRows; row-- {
		copy(dst[row*taps:(row+1)*taps], dst[row*beams/beamRows*taps:])
	}
	return true
}

// columns views a span of the taps in so many rows of taps.
func (s span) columns(block []complex64, rows int) kernel.Matrix {
	return kernel.Complex(block[s.from:], rows, s.to-s.from, taps)
}

// compress scales the powers and takes their logarithms.
func (s *spectrum) compress(scale float32) {
	for i := range s {
		s[i] = s[i]*scale + powerFloor
	}
	kernel.Log(s[:], s[:])
}
