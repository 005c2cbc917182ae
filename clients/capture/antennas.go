package capture

import (
	"slices"
	"strings"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// SetReceiver says that a frame was measured at the named receiver, unless the name is empty. A frame
// of an unusual set of antennas stays apart from the others, as in "lab/antennas-AC".
func SetReceiver(frame *csi.Frame, name string) {
	if name == "" {
		return
	}
	if strings.HasPrefix(frame.Receiver, csi.AntennasPrefix) {
		name += "/" + frame.Receiver
	}
	frame.Receiver = name
}

// dropSilentAntennas removes each transmit stream and receive chain that holds nothing but zeros, as
// tools report for those that a frame did not use. It reports whether anything is left.
func dropSilentAntennas(frame *csi.Frame) bool {
	tones := len(frame.Subcarriers)
	isSilent := func(stream int) bool {
		return !slices.ContainsFunc(frame.IQ[stream*tones:][:tones], func(v complex64) bool { return v != 0 })
	}
	first := 0
	for first < frame.Streams() && !isSilent(first) {
		first++
	}
	if first == frame.Streams() {
		return true
	}
	txUsed, rxUsed := make([]bool, frame.Tx), make([]bool, frame.Rx)
	for stream := range frame.Streams() {
		if !isSilent(stream) {
			txUsed[stream/frame.Rx], rxUsed[stream%frame.Rx] = true, true
		}
	}
	kept := frame.IQ[:0]
	for stream := range frame.Streams() {
		if txUsed[stream/frame.Rx] && rxUsed[stream%frame.Rx] {
			kept = append(kept, frame.IQ[stream*tones:][:tones]...)
		}
	}
	var antennas uint
	for rx, used := range rxUsed {
		if used {
			antennas |= 1 << rx
		}
	}
	if frame.Radio == csi.WiFi && frame.Receiver == "" {
		frame.Receiver = record.Antennas(antennas)
	}
	isUnused := func(used bool) bool { return !used }
	frame.IQ, frame.Tx, frame.Rx = kept, len(slices.DeleteFunc(txUsed, isUnused)), len(slices.DeleteFunc(rxUsed, isUnused))
	return len(kept) > 0
}
