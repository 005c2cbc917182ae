package csi

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unsafe"
)

// MaxValues is the most complex values or amplitudes that a frame may hold.
const MaxValues = 262_144

// maxTone bounds tone numbers, far beyond any standard's, so that their differences cannot overflow.
const maxTone = 1 << 20

// Every error of this package wraps one of these.
var (
	ErrInvalid  = errors.New("invalid frame")
	ErrTooLarge = errors.New("frame too large")
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

func checkSize(values int) error {
	if values > MaxValues {
		return fmt.Errorf("%w: %d values, and the limit is %d; send fewer antennas or tones", ErrTooLarge, values, MaxValues)
	}
	return nil
}

// Check reports the first thing that makes the layout unusable.
func (l Layout) Check() error {
	switch {
	case l.Radio != WiFi && l.Radio != NR:
		return invalid("radio is %d; set RADIO_WIFI or RADIO_NR", int32(l.Radio))
	case l.Tx < 1 || l.Rx < 1 || len(l.Subcarriers) < 1:
		return invalid("shape is %s; tx, rx and subcarriers must each count at least 1", l.Shape())
	case !(l.SpacingHz >= 1 && l.SpacingHz <= 1e9):
		return invalid("spacingHz is %g; give the tone spacing in hertz, such as 78125", l.SpacingHz)
	}
	if err := checkSize(int(min(float64(l.Tx)*float64(l.Rx)*float64(len(l.Subcarriers)), math.MaxInt32))); err != nil {
		return err
	}
	for i := 1; i < len(l.Subcarriers); i++ {
		if l.Subcarriers[i] <= l.Subcarriers[i-1] {
			return invalid("subcarriers[%d] is %d after %d; list the tones in ascending order", i, l.Subcarriers[i], l.Subcarriers[i-1])
		}
	}
	if first, last := l.Subcarriers[0], l.Subcarriers[len(l.Subcarriers)-1]; first < -maxTone || last > maxTone {
		return invalid("subcarriers run from %d to %d; give tone numbers within ±%d, not frequencies", first, last, maxTone)
	}
	return nil
}

// Check reports the first thing that makes the frame unusable.
func (f *Frame) Check() error {
	if err := f.Layout.Check(); err != nil {
		return err
	}
	if (len(f.IQ) > 0) == (len(f.Amplitude) > 0) {
		return errOneKind
	}
	if n := len(f.IQ) + len(f.Amplitude); n != f.Values() {
		return invalid("%d values, but tx x rx x subcarriers is %s = %d; correct the shape or the values", n, f.Shape(), f.Values())
	}
	for i := finitePrefix(f.IQ); i < len(f.IQ); i++ {
		if v := f.IQ[i]; !finite(real(v)) || !finite(imag(v)) {
			return invalid("iq pair %d is %v; values must be finite, so drop this frame", i, v)
		}
	}
	for i, v := range f.Amplitude {
		if !finite(v) || v < 0 {
			return invalid("amplitude[%d] is %v; amplitudes must be finite and not negative, so convert decibels to linear", i, v)
		}
	}
	return nil
}

var errOneKind = invalid("set exactly one of iq, iqInt16 and amplitude")

const exponent = 0x7f800000

func finite(v float32) bool { return math.Float32bits(v)&exponent != exponent }

// finitePrefix skips finite values four at a time: one more than the highest exponent carries into the sign.
func finitePrefix(values []complex64) (length int) {
	const both, one, sign = 1<<32 | 1, 1 << 23, 1 << 31
	carry := func(pair *[8]byte) uint64 { return binary.NativeEndian.Uint64(pair[:])&(both*exponent) + both*one }
	for ; length+4 <= len(values); length += 4 {
		pairs := (*[4][8]byte)(unsafe.Pointer(&values[length]))
		if (carry(&pairs[0])|carry(&pairs[1])|carry(&pairs[2])|carry(&pairs[3]))&(both*sign) != 0 {
			break
		}
	}
	return length
}
