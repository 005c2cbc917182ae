package matrix

import (
	"fmt"
	"math/bits"
	"math/cmplx"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/dot11"
)

// smallestFFT is that of 20 MHz at the legacy spacing.
const smallestFFT = 64

// grid is where a reading's tones lie.
type grid struct {
	// places lists the tones to keep, in ascending order. It is nil to keep all as they are.
	places []int
	// Tones and spacing stay zero where they are the usual ones for the count.
	subcarriers []int32
	spacingHz   float64
	// rotatedMHz is the width of frames that still have the rotation of 802.11ac.
	rotatedMHz int
	note       string
}

// gridOf works out the tones of a Wi-Fi frame from its nulls and the bandwidth.
func (c chooser) gridOf(r *reading) (g grid, err error) {
	g.subcarriers, g.spacingHz = c.Layout.Subcarriers, c.Layout.SpacingHz
	if g.subcarriers != nil && len(g.subcarriers) != r.tones {
		return g, fmt.Errorf("%d tone numbers are given, but %s has %s", len(g.subcarriers), c.Matrix, r.shape(c.Matrix))
	}
	if c.Layout.Radio == csi.NR {
		return g, nil
	}
	span := r.tones
	if g.subcarriers != nil {
		span = int(g.subcarriers[r.tones-1]) - int(g.subcarriers[0]) + 1
	}
	var plan *dot11.Plan
	if g.spacingHz == 0 {
		if plan, err = c.planOf(r, span); err != nil {
			return g, err
		}
	}
	if plan != nil {
		g.spacingHz = plan.SpacingHz
	}
	if g.subcarriers != nil {
		return g, nil
	}
	if plan != nil {
		g.subcarriers = tonesIn(plan, r.tones, c.options.BandwidthMHz)
	}
	if err := c.placeNulls(&g, r, plan); err != nil {
		return g, err
	}
	if megahertz := c.options.BandwidthMHz; g.spacingHz == csi.LegacySpacingHz && megahertz >= 80 && !c.options.Raw && isRotated(r, g, megahertz) {
		g.rotatedMHz = megahertz
	}
	return g, nil
}

// planOf returns nil if no bandwidth is given and none is needed. 802.11ax has four times the tones in the same width.
func (c chooser) planOf(r *reading, span int) (*dot11.Plan, error) {
	const tonesIn40, tonesIn160 = 2 * smallestFFT, 8 * smallestFFT
	megahertz := c.options.BandwidthMHz
	phy, legacyTones := dot11.VHT, megahertz/20*smallestFFT
	switch {
	case megahertz == 0 && (span <= tonesIn40 || span > tonesIn160 || c.options.OpenGrid):
		return nil, nil
	case megahertz == 0:
		wide := 20 * (1 << bits.Len(uint(span-1))) / smallestFFT
		ambiguity := &record.Ambiguity{Cause: fmt.Sprintf("%s does not say how far apart its tones are", c.Matrix), Choices: []record.Choice{
			{Flag: "--bandwidth", Value: fmt.Sprint(wide), Meaning: "802.11ac, as from Nexmon: 312.5 kHz"},
			{Flag: "--bandwidth", Value: fmt.Sprint(wide / 4), Meaning: "802.11ax: 78.125 kHz"},
		}}
		if c.Layout.Subcarriers == nil && !slices.Contains(usualToneCounts, span) {
			for _, antennas := range r.possibleAntennas() {
				if folded := r.folded(antennas, false); folded.locate(c.Matrix) {
					ambiguity.Choices = append(ambiguity.Choices, folded.choice(c.Matrix))
				}
			}
		}
		if c.Layout.Radio == 0 {
			ambiguity.Choices = append(ambiguity.Choices, record.Choice{Flag: "--radio", Value: "nr", Meaning: "5G: a resource block"})
		}
		return nil, ambiguity
	case span > 4*legacyTones:
		return nil, fmt.Errorf("the %d tones of %s do not fit in %d MHz; correct --bandwidth", span, c.Matrix, megahertz)
	case span > legacyTones:
		phy = dot11.HE
	}
	if plan := dot11.PlanOf(phy, megahertz); plan != nil {
		return plan, nil
	}
	if phy == dot11.HE {
		return &dot11.Plan{SpacingHz: csi.HESpacingHz}, nil
	}
	return &dot11.Plan{SpacingHz: csi.LegacySpacingHz}, nil
}

// tonesIn numbers n tones that cover a channel.
func tonesIn(plan *dot11.Plan, n, megahertz int) []int32 {
	usual, _ := csi.UsualGrid(csi.WiFi, n)
	switch size := int(float64(megahertz) * 1e6 / plan.SpacingHz); {
	case n == len(plan.Used):
		return plan.Used
	case n == len(plan.Data):
		return plan.Data
	case 2*int(usual[n-1]-usual[0]+1) > size:
		return usual
	default: // every second or fourth tone, as an Intel 5300 reports 40 MHz
		step := 1 << (bits.Len(uint(size/n)) - 1)
		tones := make([]int32, n)
		for i := range tones {
			tones[i] = int32((2*i - (n - 1)) * step / 2)
		}
		return tones
	}
}

// isRotated reports whether the sign flips where the lowest 20 MHz end.
func isRotated(r *reading, g grid, megahertz int) bool {
	above, found := slices.BinarySearch(g.subcarriers, int32(smallestFFT-megahertz/20*smallestFFT/2))
	if !found || above < 2 || !r.values.IsPair() {
		return false
	}
	places := []int{above - 2, above - 1, above}
	if g.places != nil {
		places = g.places[above-2:]
	}
	var bend complex128
	r.eachStream(func(values []complex128) {
		middle := cmplx.Conj(values[places[1]])
		bend += values[places[0]] * middle * middle * values[places[2]]
	})
	return real(bend) < 0
}
