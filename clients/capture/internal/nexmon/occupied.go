package nexmon

import (
	"math/cmplx"
	"slices"

	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/dot11"
)

// channelTones is the number of tones in 20 MHz, of which a legacy frame uses 26 on each side of the centre.
const channelTones, legacyEdge = 64, 26

// band is a run of 20 MHz channels within a capture of so many channels.
type band struct{ first, width, of int }

// centre is the band's middle, as a position in an ascending spectrum.
func (b band) centre() int { return channelTones*b.first + channelTones*b.width/2 }

// bandTones holds the tones of a frame that fills a band, and of a legacy frame repeated in each of its channels.
var bandTones = func() map[band]struct{ filled, repeated []int32 } {
	all := map[band]struct{ filled, repeated []int32 }{}
	for of := 1; of <= 4; of *= 2 {
		for width := 1; width <= of; width *= 2 {
			for first := 0; first < of; first += width {
				b := band{first, width, of}
				tones := all[b]
				// Pilots are not measured for each stream, and newer firmware writes a status word over tone 2.
				tones.filled = dot11.Shifted(dot11.PlanOf(dot11.VHT, 20*width).Data, int32(b.centre()-channelTones*of/2))
				tones.filled = slices.DeleteFunc(tones.filled, func(k int32) bool { return k == 2 })
				for channel := first; channel < first+width; channel++ {
					offset := band{channel, 1, of}.centre() - channelTones*of/2
					tones.repeated = append(tones.repeated, dot11.Shifted(dot11.PlanOf(dot11.Legacy, 20).Used, int32(offset))...)
				}
				all[b] = tones
			}
		}
	}
	return all
}()

// occupiedTones returns the tones that hold signal in spectra, which are rows of n ascending values.
// Nothing but the values tells the width of a frame, or its PHY. At 20 MHz, those of a legacy frame
// are the tones that every PHY has. It also returns the width that the frame fills.
func occupiedTones(spectra []complex64, n int) (tones []int32, megahertz int) {
	b := occupiedBand(spectra, n)
	if b.width == 1 || hasGaps(spectra, n, b) {
		return bandTones[b].repeated, 20
	}
	return bandTones[b].filled, 20 * b.width
}

// level describes the values of some channels.
type level struct {
	power float32
	// coherent is the part of that power which neighbouring tones share. Noise has little.
	coherent float32
}

func occupiedBand(spectra []complex64, n int) band {
	b := band{0, 1, n / channelTones}
	if b.of == 1 {
		return b
	}
	var levels [4]level
	for channel := range b.of {
		if levels[channel] = levelOf(spectra, n, band{channel, 1, b.of}.centre()); levels[channel].power > levels[b.first].power {
			b.first = channel
		}
	}
	// Widths nest, so a frame is as wide as the widest band whose second half holds signal.
	strongest, occupied := levels[b.first], b
	for ; b.width < b.of; b.first, b.width = b.first&^b.width, 2*b.width {
		var other level
		for _, l := range levels[b.first^b.width:][:b.width] {
			other.power, other.coherent = other.power+l.power/float32(b.width), other.coherent+l.coherent/float32(b.width)
		}
		// Some chips smooth their noise, so coherence alone does not show signal. A fade that takes
		// 18 dB from a whole channel is rare.
		const deepestFade = 1.0 / 64
		if other.power > deepestFade*strongest.power && other.coherent/other.power > strongest.coherent/strongest.power/2 {
			occupied = band{b.first &^ b.width, 2 * b.width, b.of}
		}
	}
	return occupied
}

func levelOf(spectra []complex64, n, centre int) (l level) {
	for ; len(spectra) > 0; spectra = spectra[n:] {
		var power, re, im float32
		for _, first := range [...]int{centre - legacyEdge, centre + 1} {
			side := spectra[first:][:legacyEdge]
			for i := 1; i < len(side); i++ {
				a, b := side[i-1], side[i]
				power += real(b)*real(b) + imag(b)*imag(b)
				re += real(a)*real(b) + imag(a)*imag(b)
				im += real(a)*imag(b) - imag(a)*real(b)
			}
		}
		l.power += power
		l.coherent += float32(cmplx.Abs(complex128(complex(re, im))))
	}
	return l
}

// hasGaps reports whether the tones between the band's channels are empty, as those of a repeated legacy frame are.
func hasGaps(spectra []complex64, n int, b band) bool {
	var gaps, edges float32
	for ; len(spectra) > 0; spectra = spectra[n:] {
		for border := channelTones * (b.first + 1); border < channelTones*(b.first+b.width); border += 2 * channelTones {
			// These are clear of the nulls and status words in the very middle, and of smoothing from the edges.
			gaps += record.Power(spectra[border-3:][:2]) + record.Power(spectra[border+3:][:1])
			edges += record.Power(spectra[border-7:][:2]) + record.Power(spectra[border+6:][:1])
		}
	}
	return gaps < edges/10
}
