package registry

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
)

func TestLevelsShowAnArraysBeamAndALinksFade(t *testing.T) {
	const antennas, tones, beam, faded = 16, 128, 5, 20
	frame := csi.Frame{Layout: csi.Layout{Radio: csi.NR, Tx: 1, Rx: antennas, Subcarriers: make([]int32, tones)}, IQ: make([]complex64, antennas*tones)}
	if levels := levelsOf(&frame); slices.Max(levels) != 0 || slices.Min(levels) != 0 {
		t.Errorf("a blank frame has the levels %v", levels)
	}
	for i := range frame.IQ {
		if i%tones/2 != faded {
			frame.IQ[i] = complex64(cmplx.Rect(3, 2*math.Pi*beam*float64(i/tones)/antennas))
		}
	}
	if levels := levelsOf(&frame); len(levels) != antennas || levels[antennas/2+beam] != 12 {
		t.Errorf("the beams are %v", levels)
	}
	frame.Radio = csi.WiFi
	if levels := levelsOf(&frame); len(levels) != mostLevels || levels[faded] != -60 || levels[0] != 0.1 {
		t.Errorf("the bands are %v", levels)
	}
}
