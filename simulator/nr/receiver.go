package nr

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/internal/kernel"
)

// A receiver holds one SRS symbol as the gNB's antennas hear it.
type receiver struct {
	*Cell
	// heard is by comb offset, then [pilot][antenna]. It is empty where nobody sends.
	heard [4][]complex64
	// sequences holds the symbol's base sequence under each cyclic shift in use.
	sequences     map[int][]complex64
	group, number int

	work    channelWork
	weights []float32
	sums    []complex64
}

// startSymbol begins the nth SRS symbol of a sounding. They count back from the end of the slot.
func (r *receiver) startSymbol(at time.Duration, n int) {
	for offset := range r.heard {
		r.heard[offset] = r.heard[offset][:0]
	}
	const radioFrame = 10 * time.Millisecond
	slot := time.Duration(float64(time.Millisecond) * 15e3 / r.config.SubcarrierHz)
	inFrame := (at%radioFrame + radioFrame) % radioFrame
	symbol := int(inFrame/slot)*symbolsPerSlot + symbolsPerSlot - 1 - n%symbolsPerSlot
	group, number := r.config.Hopping.sequenceAt(r.sequenceID, symbol, r.config.pilots())
	if r.sequences == nil || group != r.group || number != r.number {
		r.group, r.number, r.sequences = group, number, map[int][]complex64{}
	}
}

func (r *receiver) sequence(shift int) []complex64 {
	if r.sequences[shift] == nil {
		r.sequences[shift] = shifted(baseSequence(r.config.pilots(), r.group, r.number), shift, r.config.Comb)
	}
	return r.sequences[shift]
}

// receive adds what a UE's ports send, through its channel.
func (r *receiver) receive(u *UE, ports []resource, at time.Duration) {
	sent, pilots, antennas := r.transmission(u, at), r.config.pilots(), u.layout.Rx
	lateStep := cmplx.Rect(1, -2*math.Pi*float64(r.config.Comb)*r.config.SubcarrierHz*sent.lateSeconds)
	var channel []complex64
	for p, port := range ports {
		if p == 0 || port.offset != ports[p-1].offset {
			channel = u.link.channel(&r.work, u.pilotResponse, r.displacement(u, at), float64(port.offset)*r.config.SubcarrierHz)
		}
		if len(r.heard[port.offset]) == 0 {
			buffers.Resize(&r.heard[port.offset], pilots*antennas)
			clear(r.heard[port.offset])
		}
		late := phasor(-r.config.subcarrierHz(float64(port.offset)) * sent.lateSeconds)
		gain := complex128(sent.gains[p]*late) * complex(portAmplitude(len(ports)), 0)
		for k, pilot := range r.sequence(port.shift) {
			row := (k*len(ports) + p) * antennas
			kernel.Blend(r.heard[port.offset][k*antennas:(k+1)*antennas], 1, complex64(gain*complex128(pilot)), channel[row:row+antennas])
			gain *= lateStep
		}
	}
}

func (r *receiver) addNoise(rng *rand.Rand) {
	deviation := math.Sqrt(r.config.noisePower() / 2)
	for _, heard := range r.heard {
		parts := kernel.Floats(heard)
		for i := range parts {
			parts[i] += float32(deviation * rng.NormFloat64())
		}
	}
}

// estimate fills a frame: for each port it removes the sequence and filters the other ports away.
func (r *receiver) estimate(frame *csi.Frame, ports []resource) {
	antennas, values := frame.Rx, len(frame.Subcarriers)
	length := len(r.filters[0][0].weights)
	buffers.Resize(&r.weights, 2*length)
	buffers.Resize(&r.sums, 2*antennas)
	scale := float32(1 / portAmplitude(len(ports)))
	for p, port := range ports {
		sequence := r.sequence(port.shift)
		for value, f := range r.filters[port.offset] {
			for i, pilot := range sequence[f.first : f.first+length] {
				w := f.weights[i]
				r.weights[i] = scale * (real(w)*real(pilot) + imag(w)*imag(pilot))
				r.weights[length+i] = scale * (imag(w)*real(pilot) - real(w)*imag(pilot))
			}
			// The weights' real and imaginary parts are two rows of one real product.
			kernel.Gemm(kernel.Complex(r.sums, 2, antennas, antennas), kernel.Dense(r.weights, 2, length),
				kernel.Complex(r.heard[port.offset][f.first*antennas:], length, antennas, antennas))
			for antenna, byReal := range r.sums[:antennas] {
				byImag := r.sums[antennas+antenna]
				frame.IQ[(p*antennas+antenna)*values+value] = byReal + complex(-imag(byImag), real(byImag))
			}
		}
	}
}
