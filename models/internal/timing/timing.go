// Package timing measures the phase slope that a frame's mean delay lays across its tones.
package timing

import (
	"math"
	"math/cmplx"

	"github.com/phyauth/phyauth/internal/kernel"
)

// A Ruler reads slopes on one grid of tones, in radians for each tone number. It never changes.
type Ruler struct {
	tones []int32
	step  int32
	// lags go from the usual step, which leaves no ambiguity, to the most precise one.
	lags []lag
}

// A lag lists the runs of values whose partners, so many places on, are so many tones away.
type lag struct {
	places int
	tones  int32
	runs   [][2]int
}

// NewRuler prepares for ascending tone numbers. Its finest reading compares tones up to fineLag
// numbers apart: the further, the less noise matters, and the shorter the echoes must be.
func NewRuler(tones []int32, fineLag float64) Ruler {
	r := Ruler{tones: tones, step: 1}
	counts, most := map[int32]int{}, 0
	for i := 1; i < len(tones); i++ {
		step := tones[i] - tones[i-1]
		if counts[step]++; counts[step] > most {
			r.step, most = step, counts[step]
		}
	}
	r.lags = []lag{r.lag(1)}
	if places := min(int(fineLag)/int(r.step), len(tones)/4); places > 1 {
		r.lags = append(r.lags, r.lag(places))
	}
	return r
}

func (r Ruler) lag(places int) lag {
	l := lag{places: places, tones: int32(places) * r.step}
	for i := range len(r.tones) - places {
		last := len(l.runs) - 1
		switch {
		case r.tones[i+places]-r.tones[i] != l.tones:
		case last >= 0 && l.runs[last][1] == i:
			l.runs[last][1]++
		default:
			l.runs = append(l.runs, [2]int{i, i + 1})
		}
	}
	return l
}

// Step is the commonest distance between neighbouring tone numbers.
func (r Ruler) Step() int32 { return r.step }

// Slope is the mean over the streams, which follow each other with a value for each tone.
func (r Ruler) Slope(streams []complex64) (slope float64) {
	for _, l := range r.lags {
		var sum complex64
		for start := 0; start < len(streams); start += len(r.tones) {
			for _, run := range l.runs {
				sum += kernel.ConjDot(streams[start+run[0]:start+run[1]], streams[start+run[0]+l.places:])
			}
		}
		if sum != 0 {
			slope += math.Remainder(cmplx.Phase(complex128(sum))-slope*float64(l.tones), 2*math.Pi) / float64(l.tones)
		}
	}
	return slope
}

// Ramp sets dst to the phases that a slope gives the tones, from 0 at the first, at the given magnitude.
func (r Ruler) Ramp(dst []complex64, magnitude, slope float64) {
	const shortRun = 16
	step, turn, runs := cmplx.Rect(1, slope*float64(r.step)), complex(magnitude, 0), r.lags[0].runs
	for i := 0; i < len(dst); {
		if i > 0 {
			turn = cmplx.Rect(magnitude, slope*float64(r.tones[i]-r.tones[0]))
		}
		// An evenly spaced run starts tone by tone, and then doubles.
		run, stride := dst[i:i+1], complex128(1)
		if len(runs) > 0 && runs[0][0] == i {
			run, runs = dst[i:runs[0][1]+1], runs[1:]
		}
		for k := range min(len(run), shortRun) {
			run[k], stride = complex64(turn*stride), stride*step
		}
		for done := shortRun; done < len(run); done, stride = 2*done, stride*stride {
			next := run[done:min(2*done, len(run))]
			kernel.Mix(next, 0, run, complex64(stride), run)
		}
		i += len(run)
	}
}
