package registry

import (
	"math"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"

	"github.com/phyauth/phyauth/api/csi"
)

const (
	mostLevels = 64
	// One antenna of an array shows mostly noise, while its beams show where the sender is.
	fewestArrayAntennas = 8
	tonesPerBeam        = 24
)

func hasBeams(frame *csi.Frame) bool {
	return frame.Radio == csi.NR && frame.HasPhase() && frame.Rx >= fewestArrayAntennas
}

// levelsOf reduces a frame to one column of a picture, in dB from its mean.
func levelsOf(frame *csi.Frame) []float32 {
	const floor = 1e-6
	powersOf := bandPowers
	if hasBeams(frame) {
		powersOf = beamPowers
	}
	powers := powersOf(frame)
	levels, mean := make([]float32, len(powers)), floats.Sum(powers)/float64(len(powers))
	for i, power := range powers {
		if mean > 0 {
			levels[i] = float32(math.Round(100*math.Log10(max(power/mean, floor))) / 10)
		}
	}
	return levels
}

func bandPowers(frame *csi.Frame) []float64 {
	tones := len(frame.Subcarriers)
	powers := make([]float64, min(tones, mostLevels))
	for band := range powers {
		from, until := band*tones/len(powers), (band+1)*tones/len(powers)
		for tone := from; tone < until; tone++ {
			powers[band] += frame.Power(tone) / float64(until-from)
		}
	}
	return powers
}

func beamPowers(frame *csi.Frame) []float64 {
	tones, antennas := len(frame.Subcarriers), min(frame.Rx, mostLevels)
	powers, across, transform := make([]float64, antennas), make([]complex128, antennas), fourier.NewCmplxFFT(antennas)
	for tone := 0; tone < tones; tone += 1 + tones/tonesPerBeam {
		for antenna := range across {
			across[antenna] = complex128(frame.IQ[antenna*tones+tone])
		}
		for beam, value := range transform.Coefficients(across, across) {
			// Broadside goes in the middle.
			powers[transform.UnshiftIdx(beam)] += real(value)*real(value) + imag(value)*imag(value)
		}
	}
	return powers
}
