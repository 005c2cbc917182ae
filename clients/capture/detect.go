package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/phyauth/phyauth/clients/capture/internal/atheros"
	"github.com/phyauth/phyauth/clients/capture/internal/esp32"
	"github.com/phyauth/phyauth/clients/capture/internal/fapi"
	"github.com/phyauth/phyauth/clients/capture/internal/feitcsi"
	"github.com/phyauth/phyauth/clients/capture/internal/intel5300"
	"github.com/phyauth/phyauth/clients/capture/internal/matlab"
	"github.com/phyauth/phyauth/clients/capture/internal/nfapi"
	"github.com/phyauth/phyauth/clients/capture/internal/numpy"
	"github.com/phyauth/phyauth/clients/capture/internal/oai"
	"github.com/phyauth/phyauth/clients/capture/internal/pcap"
	"github.com/phyauth/phyauth/clients/capture/internal/picoscenes"
	"github.com/phyauth/phyauth/clients/capture/internal/table"
	"github.com/phyauth/phyauth/clients/capture/internal/unpack"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// Format names what wrote a capture.
type Format string

// The formats.
const (
	NumPy      Format = "NumPy"
	PicoScenes Format = "PicoScenes"
	FeitCSI    Format = "FeitCSI"
	Nexmon     Format = "Nexmon"
	ESP32      Format = "ESP32"
	Intel5300  Format = "Intel 5300"
	Atheros    Format = "Atheros"
	FAPI       Format = "FAPI SRS"
	NFAPI      Format = "nFAPI P7"
	OAITracer  Format = "OAI T tracer"
	Table      Format = "table"
	Workbook   Format = "Excel"
	MATLAB     Format = "MATLAB"
)

// isGeneric reports whether the format holds whatever its user put there, in place of a chip's output.
func (f Format) isGeneric() bool { return f == NumPy || f == MATLAB || f == Table || f == Workbook }

// headBytes is how much of a file decides its format.
const headBytes = 1 << 17

// binaryFormat is a format of records with lengths.
type binaryFormat struct {
	format Format
	starts func(head []byte) bool
	// occurs finds records after a damaged start. It is nil if other data could pass for them.
	occurs func(head []byte) bool
	open   func(*record.Window, Options) record.Decoder
}

// binaryFormats has the most distinctive first.
var binaryFormats = []binaryFormat{
	{OAITracer, oai.Starts, oai.Occurs, oai.NewDecoder},
	{PicoScenes, picoscenes.Starts, picoscenes.Framing.Occurs, picoscenes.NewDecoder},
	{FeitCSI, feitcsi.Framing.Starts, feitcsi.Framing.Occurs, feitcsi.NewDecoder},
	{Atheros, atheros.Starts, atheros.Framing.Occurs, atheros.NewDecoder},
	{Intel5300, intel5300.Starts, intel5300.Framing.Occurs, intel5300.NewDecoder},
	{NFAPI, nfapi.Starts, nfapi.Occurs, newNFAPIDecoder},
	{FAPI, fapi.Starts, fapi.Occurs, fapi.NewDecoder},
}

// detect gives the reader its decoder. From a live input it takes no more than it needs to decide.
func (r *Reader) detect(input io.Reader) (err error) {
	window := record.NewWindow(input)
	for wanted := headBytes; ; {
		if r.options.Live {
			wanted = len(window.Peek(0)) + 1
		}
		head := window.Peek(wanted)
		head = head[:min(len(head), headBytes)]
		if err := window.Err(); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if err := refuseOtherFormat(head); err != nil {
			return err
		}
		if err := r.openBinary(head, window, input); r.decoder != nil || err != nil {
			return err
		}
		text, _, _ := transform.Bytes(newTextDecoder(), head) // it fails only at a character that head cuts in two
		const enoughLines = 12
		complete := len(head) == headBytes || window.Err() != nil
		switch {
		case esp32.Occurs(text):
			r.format, r.decoder = ESP32, esp32.NewDecoder(textOf(window), r.options)
		case (complete || bytes.Count(text, []byte("\n")) >= enoughLines) && !bytes.Contains(text, []byte{0}) && table.Starts(text):
			r.format = Table
			r.decoder, err = table.NewDecoder(textOf(window), r.options)
		case complete:
			return r.openDamaged(head, text, window)
		default:
			continue
		}
		return err
	}
}

func newTextDecoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

func textOf(window *record.Window) *record.Window {
	return record.NewWindow(transform.NewReader(window, newTextDecoder()))
}

func (r *Reader) openBinary(head []byte, window *record.Window, input io.Reader) (err error) {
	switch {
	case numpy.IsArray(head):
		r.format = NumPy
		r.decoder, err = numpy.NewArrayDecoder(window, r.options)
		return err
	case numpy.IsArchive(head), matlab.Starts(head):
		open := r.openMATLAB
		if numpy.IsArchive(head) {
			open = r.openZip
		}
		file, err := randomAccess(input, window)
		if err != nil {
			return err
		}
		return open(file)
	case unpack.IsGzip(head):
		content, err := unpack.Gzip(window)
		if err != nil {
			return err
		}
		return r.openPacked(content, "gzip")
	case pcap.Starts(head):
		packets, err := pcap.NewReader(window, r.options.Live)
		if err != nil {
			return err
		}
		r.noFrames = "this is a packet capture without usable Nexmon, PicoScenes, FeitCSI or FAPI datagrams"
		r.decoder = newDatagramDecoder(packets, r.options)
		return nil
	}
	for _, f := range binaryFormats {
		if f.starts(head) {
			r.format, r.decoder = f.format, f.open(window, r.options)
			return nil
		}
	}
	return nil
}

// openDamaged deals with a head that starts as no format does.
func (r *Reader) openDamaged(head, text []byte, window *record.Window) error {
	seems, certain := describe(head, text)
	if certain {
		return fmt.Errorf("no CSI: %s", seems)
	}
	for _, f := range binaryFormats {
		if f.occurs != nil && f.occurs(head) {
			r.format, r.decoder = f.format, f.open(window, r.options)
			return nil
		}
	}
	if window.Err() != nil && len(head) < headBytes {
		return fmt.Errorf("no CSI: %s", seems)
	}
	// A board's console can print any amount before its first record.
	r.format, r.decoder, r.noFrames = ESP32, esp32.NewDecoder(textOf(window), r.options), seems
	return nil
}
