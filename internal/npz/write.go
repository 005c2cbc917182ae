package npz

import (
	"archive/zip"
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"unique"

	"github.com/phyauth/phyauth/api/csi"
)

// contents is all of an archive but its values.
type contents struct {
	layout             csi.Layout
	hasPhase, hasTime  bool
	seconds            []float64
	sources, receivers []text
	// sequences has noSequence for a frame without one.
	sequences []int64
}

const noSequence = -1

// text is a frame's source or receiver, which is mostly that of many others.
type text = unique.Handle[string]

func isGiven(t text) bool { return t.Value() != "" }

func newContents(first *csi.Frame) *contents {
	return &contents{layout: first.Layout, hasPhase: first.HasPhase(), hasTime: !first.Time.IsZero()}
}

func (c *contents) fits(frame *csi.Frame) bool {
	return c.layout.Equal(frame.Layout) && c.hasPhase == frame.HasPhase() && c.hasTime != frame.Time.IsZero()
}

func (c *contents) add(frame *csi.Frame) error {
	if err := frame.Check(); err != nil {
		return err
	}
	c.seconds = append(c.seconds, float64(frame.Time.Unix())+float64(frame.Time.Nanosecond())/1e9)
	c.sources, c.receivers = append(c.sources, unique.Make(frame.Source)), append(c.receivers, unique.Make(frame.Receiver))
	sequence := int64(noSequence)
	if frame.Sequence.Known {
		sequence = int64(frame.Sequence.Number)
	}
	c.sequences = append(c.sequences, sequence)
	return nil
}

func appendValues(dst []byte, frame *csi.Frame) []byte {
	for _, v := range frame.IQ {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(math.Float32bits(real(v)))|uint64(math.Float32bits(imag(v)))<<32)
	}
	for _, v := range frame.Amplitude {
		dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(v))
	}
	return dst
}

// entry is one array of an archive.
type entry struct {
	key, elementType string
	shape            []int
	fill             func(*bufio.Writer) error
}

func (c *contents) write(w io.Writer, comment string, spool io.Reader) error {
	frames, tones := len(c.seconds), len(c.layout.Subcarriers)
	values := entry{KeyCSI, "<f4", []int{frames, c.layout.Tx, c.layout.Rx, tones}, func(w *bufio.Writer) error {
		_, err := w.ReadFrom(spool)
		return err
	}}
	if c.hasPhase {
		values.elementType = "<c8"
	}
	entries := []entry{
		values,
		numberEntry(KeySubcarriers, "<i4", c.layout.Subcarriers, tones),
		numberEntry(KeySpacing, "<f8", []float64{c.layout.SpacingHz}),
		textEntry(KeyRadio, []text{unique.Make(c.layout.Radio.String())}),
		numberEntry(KeyVersion, "<i4", []int32{FormatVersion}),
	}
	if c.hasTime {
		entries = append(entries, numberEntry(KeyTime, "<f8", c.seconds, frames))
	}
	if slices.ContainsFunc(c.receivers, isGiven) {
		entries = append(entries, textEntry(KeyReceiver, c.receivers, frames))
	}
	if slices.ContainsFunc(c.sources, isGiven) {
		entries = append(entries, textEntry(KeySource, c.sources, frames))
	}
	if slices.Max(c.sequences) > noSequence {
		entries = append(entries, numberEntry(KeySequence, "<i8", c.sequences, frames))
	}
	archive := zip.NewWriter(w)
	for _, e := range entries {
		if err := e.write(archive); err != nil {
			return err
		}
	}
	return errors.Join(archive.SetComment(comment), archive.Close())
}

func numberEntry[N int32 | int64 | float64](key, elementType string, numbers []N, shape ...int) entry {
	return entry{key, elementType, shape, func(w *bufio.Writer) error {
		for some := range slices.Chunk(numbers, 4096) { // binary.Write copies what it is given
			if err := binary.Write(w, binary.LittleEndian, some); err != nil {
				return err
			}
		}
		return nil
	}}
}

func textEntry(key string, texts []text, shape ...int) entry {
	width := 0
	for _, t := range texts {
		width = max(width, utf8.RuneCountInString(t.Value()))
	}
	return entry{key, fmt.Sprintf("<U%d", width), shape, func(w *bufio.Writer) (err error) {
		padded := make([]rune, width)
		for i := 0; i < len(texts) && err == nil; i++ {
			clear(padded[copy(padded, []rune(texts[i].Value())):])
			err = binary.Write(w, binary.LittleEndian, padded)
		}
		return err
	}}
}

func (e entry) write(archive *zip.Writer) error {
	const firstOfJanuary1980 = 0x21 // the date that NumPy gives every entry
	//nolint:staticcheck // the newer Modified field would add an extra record
	file, err := archive.CreateHeader(&zip.FileHeader{Name: e.key + ArrayExtension, ModifiedDate: firstOfJanuary1980})
	if err != nil {
		return err
	}
	var shape strings.Builder
	for _, n := range e.shape {
		fmt.Fprintf(&shape, "%d, ", n)
	}
	const headerBytes = 118 // pads the start of the data to a multiple of 64
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", e.elementType, shape.String())
	w := bufio.NewWriterSize(file, 1<<18)
	fmt.Fprintf(w, "%s\x01\x00%c\x00%-*s\n", ArrayMagic, headerBytes, headerBytes-1, header)
	if err := e.fill(w); err != nil {
		return err
	}
	return w.Flush()
}
