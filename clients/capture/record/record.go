// Package record is what the readers of all capture formats share: the interface that they meet,
// the way they report a record that they pass over, record boundaries and clocks.
package record

import (
	"errors"
	"fmt"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
)

// Decoder reads the frames of one format.
type Decoder interface {
	// Next fills frame, reusing its value buffers. It returns io.EOF at the end, and a *[Skip] for a
	// record that holds no usable frame, after which reading goes on. Any other error is final.
	// What a file does not say stays zero: the time, and for arrays and tables the radio and grid.
	Next(frame *csi.Frame) error
}

// Skip is the error for one record that was passed over.
type Skip struct {
	// Reason is the same for all records that were passed over for one cause.
	Reason string
	// Detail says which record this was, or what it held. It may be empty.
	Detail string
}

// Reasons that several formats have.
const (
	CutOff       = "cut-off record"
	Damaged      = "damaged record"
	OtherTraffic = "packet without CSI"
)

// Skipf returns a [Skip] with a formatted detail.
func Skipf(reason, format string, args ...any) error {
	return &Skip{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

func (s *Skip) Error() string {
	if s.Detail == "" {
		return s.Reason
	}
	return s.Reason + ": " + s.Detail
}

// Check returns a [Skip] if a server would refuse the frame.
func Check(frame *csi.Frame) error {
	switch err := frame.Check(); {
	case err == nil:
		return nil
	case errors.Is(err, csi.ErrTooLarge):
		return Skipf("frame over the size limit", "%v", err)
	default:
		return Skipf("unusable values", "%v", err)
	}
}

// Reset empties frame but for its buffers, and gives it a layout.
func Reset(frame *csi.Frame, layout csi.Layout) {
	*frame = csi.Frame{Layout: layout, IQ: frame.IQ[:0], Amplitude: frame.Amplitude[:0]}
}

// ResetIQ is [Reset] for a frame of complex values. It returns them, for the caller to overwrite.
func ResetIQ(frame *csi.Frame, layout csi.Layout) []complex64 {
	Reset(frame, layout)
	frame.IQ = slices.Grow(frame.IQ, layout.Values())[:layout.Values()]
	return frame.IQ
}

// Antennas names a set of receive antennas, given as a bit mask, for [csi.Frame.Receiver]. Frames of
// antennas A and C cannot be compared with those of A and B, so they count as another receiver's.
// The usual sets, which start at A and have no gap, have the empty name.
func Antennas(mask uint) string {
	if mask&(mask+1) == 0 {
		return ""
	}
	name := []byte(csi.AntennasPrefix)
	for letter := byte('A'); mask != 0 && letter <= 'Z'; letter, mask = letter+1, mask>>1 {
		if mask&1 != 0 {
			name = append(name, letter)
		}
	}
	return string(name)
}
