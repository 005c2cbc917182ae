// Package npz defines and writes phyauth's native form of a recording, a NumPy archive.
//
// It holds csi, shaped [frames, tx, rx, subcarriers], and optionally time (Unix seconds, one a
// frame), subcarriers, spacing_hz, radio ("wifi" or "nr"), source and receiver (each one string, or
// one a frame). A bare .npy is csi alone. With three dimensions tx is 1, and with two rx is 1 as well.
package npz

// The names that have a fixed meaning.
const (
	KeyCSI         = "csi"
	KeyTime        = "time"
	KeySubcarriers = "subcarriers"
	KeySpacing     = "spacing_hz"
	KeyRadio       = "radio"
	KeyReceiver    = "receiver"
	KeySource      = "source"
	KeySequence    = "sequence"
	KeyVersion     = "phyauth_format"
)

// FormatVersion is that of the files that phyauth writes.
const FormatVersion = 1

// What marks one array of an archive.
const (
	ArrayMagic     = "\x93NUMPY"
	ArrayExtension = ".npy"
)
