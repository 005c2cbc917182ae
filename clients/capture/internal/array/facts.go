package array

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/internal/matrix"
	"github.com/phyauth/phyauth/internal/npz"
)

// use calls read with the variable of a name, if there is one.
func (d *Decoder) use(name string, read func(*Variable) error) error {
	v := d.file.named(name)
	if v == nil {
		return nil
	}
	d.used = append(d.used, v)
	err := v.Unreadable
	if err == nil {
		err = read(v)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", v, err)
	}
	return nil
}

// readFacts tells a matrix what the variables with fixed names say of it.
func (d *Decoder) readFacts(m *matrix.Matrix) error {
	for _, fact := range []struct {
		name string
		read func(*matrix.Matrix, *Variable) error
	}{{npz.KeyVersion, readVersion}, {npz.KeySubcarriers, readSubcarriers}, {npz.KeySpacing, readSpacing}, {npz.KeyRadio, readRadio}} {
		if err := d.use(fact.name, func(v *Variable) error { return fact.read(m, v) }); err != nil {
			return err
		}
	}
	return nil
}

func readVersion(m *matrix.Matrix, v *Variable) error {
	version, err := v.oneNumber()
	if m.Native = true; err == nil && version > npz.FormatVersion {
		return fmt.Errorf("the file has format %g, and this release reads up to %d; upgrade phyauth", version, npz.FormatVersion)
	}
	return err
}

func readSubcarriers(m *matrix.Matrix, v *Variable) error {
	count := v.Count()
	if !v.isReal() || count == 0 || count > csi.MaxValues || !slices.Contains(m.Shape, count) && !slices.Contains(m.Shape, 2*count) {
		return fmt.Errorf("it has shape %v, and needs one tone number for each subcarrier of %s", v.Shape, m)
	}
	s := v.open()
	for range count {
		tone, err := s.nextNumber()
		if err != nil {
			return err
		}
		if tone != math.Trunc(tone) || math.Abs(tone) > math.MaxInt32 {
			return fmt.Errorf("%g is no tone number; give whole numbers, in units of spacing_hz", tone)
		}
		m.Layout.Subcarriers = append(m.Layout.Subcarriers, int32(tone))
	}
	return s.end()
}

func readSpacing(m *matrix.Matrix, v *Variable) (err error) {
	m.Layout.SpacingHz, err = v.oneNumber()
	return err
}

func readRadio(m *matrix.Matrix, v *Variable) error {
	name, err := v.oneText()
	if err != nil {
		return err
	}
	for _, radio := range []csi.Radio{csi.WiFi, csi.NR} {
		if strings.TrimPrefix(strings.ToLower(name), "radio_") == radio.String() {
			m.Layout.Radio = radio
			return nil
		}
	}
	return fmt.Errorf(`it is %q, and must be "wifi" or "nr"`, name)
}

// labels are a variable of text: one string for all frames, or one for each.
type labels struct {
	all  string
	each *stream
}

func (l *labels) set(v *Variable, frames int) (err error) {
	switch {
	case v.Count() == 1:
		l.all, err = v.oneText()
	case v.isText() && v.Count() == frames:
		l.each = v.open()
	default:
		err = fmt.Errorf("it has shape %v, and needs one string, or one for each of %d frames", v.Shape, frames)
	}
	return err
}

func (l *labels) next() (string, error) {
	if l.each == nil {
		return l.all, nil
	}
	return l.each.nextText()
}

func (d *Decoder) openLabels() error {
	frames, source := d.frames.Frames(), npz.KeySource
	// Senders under another name must not be taken for one.
	if other := slices.IndexFunc(d.file, func(v *Variable) bool {
		return matrix.IsSourceName(v.field()) && v.isText() && v.Count() == frames
	}); other >= 0 && d.file.named(npz.KeySource) == nil {
		source = d.file[other].Name
	}
	if err := d.use(source, func(v *Variable) error { return d.sources.set(v, frames) }); err != nil {
		return err
	}
	if err := d.openSequences(frames); err != nil {
		return err
	}
	return d.use(npz.KeyReceiver, func(v *Variable) error { return d.receivers.set(v, frames) })
}
