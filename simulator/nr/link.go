package nr

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/internal/kernel"
)

// A link is the channel between two panels, as a function of where the UE has moved to.
type link struct {
	ports, antennas, positions int
	paths                      []linkPath
	// meanPower is that of one antenna pair, over all ray phases.
	meanPower float64
}

type linkPath struct {
	delaySeconds float64
	arrivals     []r3.Vec
	// gains is [port][gNB slant][ray], and steering [ray][gNB position].
	gains    []complex64
	steering kernel.Matrix
}

// newLink evaluates TR 38.901 equation 7.5-22 as far as it does not change with time. The UE's
// ports are numbered by slant first, so that a UE keeps its first ports when it has more.
func newLink(paths []path, gnb, ue panel, delaySpreadSeconds float64) *link {
	l := &link{ports: ue.positions() * len(ue.slants), antennas: gnb.positions() * len(gnb.slants), positions: gnb.positions()}
	pairs := l.ports * len(gnb.slants)
	for _, p := range paths {
		lp := linkPath{delaySeconds: p.delay * delaySpreadSeconds, gains: make([]complex64, pairs*len(p.rays))}
		var steering []complex64
		for m, r := range p.rays {
			gnbFields, gnbSteering := gnb.response(r.gnb)
			ueFields, ueSteering := ue.response(r.ue)
			for pair := range pairs {
				port, slant := pair/len(gnbFields), pair%len(gnbFields)
				gain := r.couple(ueFields[port%len(ueFields)], gnbFields[slant])
				lp.gains[pair*len(p.rays)+m] = complex64(gain) * ueSteering[port/len(ueFields)]
				l.meanPower += real(gain*cmplx.Conj(gain)) / float64(pairs)
			}
			lp.arrivals = append(lp.arrivals, r.ue.unit())
			steering = append(steering, gnbSteering...)
		}
		lp.steering = kernel.ComplexFactor(make([]float32, 4*len(steering)), kernel.Complex(steering, len(p.rays), l.positions, l.positions))
		l.paths = append(l.paths, lp)
	}
	return l
}

func (r ray) couple(ue, gnb field) complex128 {
	theta, phi := complex(gnb.theta, 0), complex(gnb.phi, 0)
	return complex(ue.theta, 0)*(r.coupling[0][0]*theta+r.coupling[0][1]*phi) +
		complex(ue.phi, 0)*(r.coupling[1][0]*theta+r.coupling[1][1]*phi)
}

// channelWork is memory that one call of link.channel can leave to the next.
type channelWork struct {
	coefficients, channel []complex64
	factor                []float32
}

// channel returns H as [frequency][port][antenna], at the frequencies of a delay response moved up
// by offsetHz, for a UE displaced by so many wavelengths. The result lives in work.
func (l *link) channel(work *channelWork, delayResponse []complex64, displacement r3.Vec, offsetHz float64) []complex64 {
	paths, streams := len(l.paths), l.ports*l.antennas
	buffers.Resize(&work.coefficients, paths*streams)
	var moved [2 * maxPorts * raysPerCluster]complex64
	for n, p := range l.paths {
		rays := len(p.arrivals)
		for m, arrival := range p.arrivals {
			turn := phasor(r3.Dot(arrival, displacement) - offsetHz*p.delaySeconds)
			for i := m; i < len(p.gains); i += rays {
				moved[i] = p.gains[i] * turn
			}
		}
		pairs := len(p.gains) / rays
		kernel.Gemm(kernel.Complex(work.coefficients[n*streams:], pairs, l.positions, l.positions),
			kernel.Complex(moved[:], pairs, rays, rays), p.steering)
	}
	frequencies := len(delayResponse) / paths
	buffers.Resize(&work.factor, 4*paths*streams)
	buffers.Resize(&work.channel, frequencies*streams)
	kernel.Gemm(kernel.Complex(work.channel, frequencies, streams, streams), kernel.Complex(delayResponse, frequencies, paths, paths),
		kernel.ComplexFactor(work.factor, kernel.Complex(work.coefficients, paths, streams, streams)))
	return work.channel
}

// delayResponse is the phase that each path's delay gives each frequency, as [frequency][path].
func (l *link) delayResponse(frequencies int, hertz func(int) float64) []complex64 {
	response := make([]complex64, 0, frequencies*len(l.paths))
	for k := range frequencies {
		for _, p := range l.paths {
			response = append(response, phasor(-hertz(k)*p.delaySeconds))
		}
	}
	return response
}

func (l *link) powerControl() float64 { return 1 / math.Sqrt(l.meanPower) }
