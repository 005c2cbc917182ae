// Package csi holds the one in-memory form of a channel estimate, its checks and its proto form.
//
// Readers and simulators make frames, and everything after them only reads: frames may share
// their Subcarriers, so no one changes that slice.
package csi

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"time"
	"unsafe"
)

// Radio is an air interface. Its values are those of the proto enum.
type Radio int32

// The radios.
const (
	WiFi Radio = 1
	NR   Radio = 2
)

func (r Radio) String() string {
	switch r {
	case WiFi:
		return "wifi"
	case NR:
		return "nr"
	default:
		return fmt.Sprintf("radio(%d)", int32(r))
	}
}

// Layout is the shape of a frame and the frequencies that it was measured at.
type Layout struct {
	Radio Radio
	// Tx counts transmit antennas or SRS ports, and Rx receive antennas.
	Tx, Rx int
	// Subcarriers ascend. Tone k lies k·SpacingHz from a reference frequency.
	Subcarriers []int32
	SpacingHz   float64
}

// Streams is the number of antenna pairs.
func (l Layout) Streams() int { return l.Tx * l.Rx }

// Values is the number of complex values or amplitudes in a frame.
func (l Layout) Values() int { return l.Streams() * len(l.Subcarriers) }

// Equal reports whether frames of the two layouts can be compared value by value.
func (l Layout) Equal(other Layout) bool {
	return l.Radio == other.Radio && l.Tx == other.Tx && l.Rx == other.Rx &&
		l.SpacingHz == other.SpacingHz && bytes.Equal(bytesOf(l.Subcarriers), bytesOf(other.Subcarriers))
}

// bytesOf lets tones be compared many at a time.
func bytesOf(tones []int32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(tones))), 4*len(tones))
}

// Shape spells the dimensions, as in "1x2x242".
func (l Layout) Shape() string { return fmt.Sprintf("%dx%dx%d", l.Tx, l.Rx, len(l.Subcarriers)) }

// Frame is one channel estimate. Exactly one of IQ and Amplitude has values, ordered
// [tx][rx][subcarrier] with the subcarrier fastest.
type Frame struct {
	Layout
	// Time is when it was captured, and zero if that is unknown. A clock with an arbitrary start
	// counts from the Unix epoch: see [IsWallClock].
	Time time.Time
	// Source is the sender's address as the capture tool reported it. It has no part in a verdict.
	Source string
	// Receiver names the access point or gNB that measured it. Optional.
	Receiver string
	// Sequence is the 802.11 sequence number or the 5G [Slot]. Optional.
	Sequence  Sequence
	IQ        []complex64
	Amplitude []float32
}

// HasPhase reports whether the frame holds complex values.
func (f *Frame) HasPhase() bool { return len(f.IQ) > 0 }

// Clone returns a frame that shares no values with f.
func (f *Frame) Clone() Frame {
	clone := *f
	clone.IQ, clone.Amplitude = slices.Clone(f.IQ), slices.Clone(f.Amplitude)
	return clone
}

// Power is the squared magnitude of the frame's i-th value.
func (f *Frame) Power(i int) float64 {
	if !f.HasPhase() {
		return float64(f.Amplitude[i]) * float64(f.Amplitude[i])
	}
	re, im := float64(real(f.IQ[i])), float64(imag(f.IQ[i]))
	return re*re + im*im
}

// AppendMagnitudes appends the magnitude of each value to dst.
func (f *Frame) AppendMagnitudes(dst []float32) []float32 {
	for i := range f.IQ {
		dst = append(dst, float32(math.Sqrt(f.Power(i))))
	}
	return append(dst, f.Amplitude...)
}

var firstWallClockTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// IsWallClock tells a date from a time that counts from an arbitrary start, such as an uptime.
func IsWallClock(t time.Time) bool { return !t.Before(firstWallClockTime) }
