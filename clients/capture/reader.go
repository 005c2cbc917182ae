// Package capture reads what CSI tools write, and tells the format from the content.
//
// [ReadFile] loads a recording, and [Open] streams one in constant memory. Frames come out fit to
// authenticate: without null or junk tones, with antennas in physical order, with one sign of phase
// and with clocks unwrapped. A damaged record costs only itself, and is counted in [Skipped]. Numbers
// that are no radio channel are refused, and so is a file with several readings: see [Ambiguity].
package capture

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/alias"
	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/internal/array"
	"github.com/phyauth/phyauth/clients/capture/internal/esp32"
	"github.com/phyauth/phyauth/clients/capture/internal/fapi"
	"github.com/phyauth/phyauth/clients/capture/internal/nexmon"
	"github.com/phyauth/phyauth/clients/capture/internal/oai"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// Options are the choices that a capture leaves to its user. The zero value suits most files.
type Options = record.Options

// Ambiguity is the error for a file that has several readings. It names the option for each.
type Ambiguity = record.Ambiguity

// Note is one thing that a reader made of a file, such as the variable or the columns that it took.
type Note = record.Note

// Assumed tells which parts of a layout are defaults, because neither the file nor the options gave them.
type Assumed struct{ Radio, Subcarriers, Spacing bool }

// Clear removes from a frame's layout whatever followed from assuming Wi-Fi. The frame is then only
// fit to send: a server completes it for the radio that the device enrolled with.
func (a Assumed) Clear(frame *csi.Frame) {
	if !a.Radio {
		return
	}
	frame.Radio = 0
	if a.Subcarriers {
		frame.Subcarriers = nil
	}
	if a.Spacing {
		frame.SpacingHz = 0
	}
}

// Reader streams the frames of one capture.
type Reader struct {
	format  Format
	decoder record.Decoder
	options Options
	closer  io.Closer
	// noFrames explains a capture that ends without a frame, if its format does not.
	noFrames string
	isPacked bool
	notes    []Note

	quarantine quarantine
	end        error // what ended the input while the quarantine held frames
	frames     int
	skipped    Skipped
	assumed    Assumed
	layout     csi.Layout // completed, for formats that may leave it open
	stamped    time.Time  // the newest time that a frame came with, or the epoch
	untimed    int        // frames since then
	// The last source that a user spelled, and its usual spelling.
	spelled, canonical string
}

// Open opens a file, or standard input for the path "-". The caller must close the reader.
func Open(path string, options Options) (*Reader, error) {
	if path == "-" {
		return NewReader(os.Stdin, options)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a directory; name a capture in it", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	reader, err := NewReader(file, options)
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	reader.closer = file
	return reader, nil
}

// NewReader reads enough of input to tell its format.
func NewReader(input io.Reader, options Options) (*Reader, error) {
	if err := checkOptions(options); err != nil {
		return nil, err
	}
	reader := &Reader{options: options}
	if err := reader.detect(input); err != nil {
		return nil, err
	}
	// What phyauth wrote was judged before, or is simulated.
	if arrays, ok := reader.decoder.(*array.Decoder); ok {
		reader.quarantine.isOpen = arrays.IsNative()
	}
	return reader, nil
}

// NewConsoleReader reads what an ESP32 prints, and counts everything else from the first byte on.
func NewConsoleReader(input io.Reader, options Options) (*Reader, error) {
	return &Reader{format: ESP32, decoder: esp32.NewDecoder(record.NewWindow(input), options), options: options}, checkOptions(options)
}

// NewTracerReader asks an OpenAirInterface gNB for its channel estimates, over a new connection to its T tracer.
func NewTracerReader(gNB io.ReadWriter, options Options) (*Reader, error) {
	if err := checkOptions(options); err != nil {
		return nil, err
	}
	decoder, err := oai.Ask(gNB, options)
	if err != nil {
		return nil, err
	}
	return &Reader{format: OAITracer, decoder: decoder, options: options}, nil
}

func checkOptions(options Options) error {
	var rateErr error
	if rate := options.RateHz; rate != 0 && !(rate >= 1e-4 && rate <= 1e6) {
		rateErr = fmt.Errorf("the rate is %g; give frames a second, from 0.0001 to 1000000", rate)
	}
	return errors.Join(rateErr, options.CheckChoices(), nexmon.CheckChip(options.Chip), fapi.CheckSpacing(options.SubcarrierKHz))
}

// Format names the capture's format. That of datagrams is known once a frame has been read.
func (r *Reader) Format() Format {
	if datagrams, ok := r.decoder.(*datagramDecoder); ok {
		return datagrams.format
	}
	return r.format
}

// IsFinished reports whether the input is of a kind that is written whole, and never live.
func (r *Reader) IsFinished() bool { return r.isPacked || r.format == NumPy || r.format == MATLAB }

// Notes tell which parts of the file were used, and how. They are valid once a frame has been read.
func (r *Reader) Notes() []Note {
	if explainer, ok := r.decoder.(record.Explainer); ok {
		return slices.Concat(r.notes, explainer.Notes())
	}
	return slices.Clone(r.notes)
}

// Skipped counts the records that have been passed over so far.
func (r *Reader) Skipped() Skipped { return slices.Clone(r.skipped) }

// Assumed is valid once a frame has been read.
func (r *Reader) Assumed() Assumed { return r.assumed }

// Close closes the file that [Open] opened.
func (r *Reader) Close() error {
	if r.closer == nil {
		return nil
	}
	return r.closer.Close()
}

// Next fills frame with the next usable one, reusing its value buffers. It returns io.EOF at the
// end, unless there was no frame at all. Time is zero if neither the capture nor the options give one.
func (r *Reader) Next(frame *csi.Frame) error {
	for {
		if err := r.Step(frame); err == nil {
			return nil
		} else if _, skipped := errors.AsType[*record.Skip](err); !skipped {
			return err
		}
	}
}

// Step is [Reader.Next] for one record: it returns the *[record.Skip] of one that it passes over.
func (r *Reader) Step(frame *csi.Frame) error {
	err := r.nextAdmitted(frame)
	if err == nil {
		r.frames++
		return nil
	}
	if skip, ok := errors.AsType[*record.Skip](err); ok {
		r.skipped.Add(skip)
	} else if errors.Is(err, io.EOF) && r.frames == 0 {
		why := cmp.Or(r.noFrames, fmt.Sprintf("the format is %s, but it holds 0 usable frames", r.format))
		if len(r.skipped) > 0 {
			why += "; skipped " + r.skipped.String()
		}
		return fmt.Errorf("no CSI: %s", why)
	}
	return err
}

func (r *Reader) nextAdmitted(frame *csi.Frame) error {
	for {
		if isReleased, refusal := r.quarantine.release(frame); isReleased {
			return refusal
		}
		err := r.end
		if err == nil {
			if err = r.decoder.Next(frame); err == nil {
				err = r.finish(frame)
			}
		}
		if err == nil {
			if r.options.Raw || r.quarantine.admit(frame) {
				return nil
			}
		} else if _, skipped := errors.AsType[*record.Skip](err); skipped {
			r.untimed++
			return err
		} else if r.end = err; !r.quarantine.decide() {
			r.end = nil
			return err
		}
	}
}

var errSilent = &record.Skip{Reason: "all values are zero"}

func (r *Reader) finish(frame *csi.Frame) error {
	if frame.Radio != 0 && r.options.Radio != 0 && frame.Radio != r.options.Radio {
		return fmt.Errorf("the capture says that its radio is %s, not %s; leave out --radio", frame.Radio, r.options.Radio)
	}
	if r.format.isGeneric() {
		if err := r.completeLayout(frame); err != nil {
			return err
		}
		if err := record.Check(frame); err != nil {
			return err
		}
		if frame.Source != r.spelled {
			r.spelled, r.canonical = frame.Source, alias.Canonical(frame.Source)
		}
		frame.Source = r.canonical
	} else if !r.options.Raw && !dropSilentAntennas(frame) {
		return errSilent
	}
	r.completeTime(frame)
	return nil
}

func (r *Reader) completeLayout(frame *csi.Frame) error {
	if r.layout.Radio == 0 {
		r.assumed = Assumed{frame.Radio == 0 && r.options.Radio == 0, frame.Subcarriers == nil, frame.SpacingHz == 0}
		r.layout = frame.Layout
		r.layout.Radio = cmp.Or(frame.Radio, r.options.Radio, csi.WiFi)
		subcarriers, spacingHz := csi.UsualGrid(r.layout.Radio, (len(frame.IQ)+len(frame.Amplitude))/frame.Streams())
		r.layout.SpacingHz = cmp.Or(frame.SpacingHz, spacingHz)
		if r.assumed.Subcarriers {
			r.layout.Subcarriers = subcarriers
		}
		if err := r.layout.Check(); err != nil {
			return err
		}
	}
	frame.Layout = r.layout
	return nil
}

// completeTime counts on at the given rate from the last frame that had a time.
func (r *Reader) completeTime(frame *csi.Frame) {
	switch {
	case !frame.Time.IsZero():
		r.stamped, r.untimed = frame.Time, 0
	case r.options.RateHz == 0:
		frame.Time = r.stamped
	default:
		if r.stamped.IsZero() {
			r.stamped, r.untimed = time.Unix(0, 0), 0
		}
		frame.Time = r.stamped.Add(time.Duration(math.Round(float64(r.untimed) / r.options.RateHz * 1e9)))
	}
	r.untimed++
}
