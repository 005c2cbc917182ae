package matrix

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/dot11"
)

// toleratedNegatives is how many frames of amplitudes may be damaged so, before they are doubted to be amplitudes.
const toleratedNegatives = 2

// Decoder reads the frames of a matrix.
type Decoder struct {
	lookahead
	reading *reading
	grid    grid
	row     Row
	// next counts the frames so far, and negatives those with a negative amplitude.
	next, negatives int
	isGuessed       bool
}

// NewDecoder reads as much of a matrix as it takes to settle its meaning.
func NewDecoder(m *Matrix, options record.Options) (*Decoder, error) {
	stated := m.Layout.Radio
	m.Layout.Radio = cmp.Or(stated, options.Radio)
	d := &Decoder{lookahead: lookahead{Matrix: m}}
	var err error
	if m.Native {
		d.reading, err = nativeReading(m)
		d.grid = grid{subcarriers: m.Layout.Subcarriers, spacingHz: m.Layout.SpacingHz}
	} else {
		c := chooser{&d.lookahead, options}
		if d.reading, err = c.choose(); err == nil {
			d.grid, err = c.gridOf(d.reading)
		}
	}
	if err != nil {
		return nil, err
	}
	r := d.reading
	if len(r.first) > csi.MaxValues {
		return nil, fmt.Errorf("%s gives %d values a frame, and the limit is %d", m, len(r.first), csi.MaxValues)
	}
	if r.find(roleFrames) == 0 {
		d.rows = nil // so that each is freed once it is read
	} else if err := d.holdAll(); err != nil {
		return nil, err
	}
	if places := d.grid.places; places != nil {
		r.first, r.second, r.tones = pick(r.first, r.tones, places), pick(r.second, r.tones, places), len(places)
	}
	r.layout.Radio, r.layout.Subcarriers, r.layout.SpacingHz, r.frames = stated, d.grid.subcarriers, d.grid.spacingHz, nil
	r.isInOrder = r.takesAllInOrder()
	d.isGuessed = options.Values == "" && !m.Native && r.values == record.Amplitude
	return d, nil
}

func nativeReading(m *Matrix) (*reading, error) {
	a, ok := documentedAxes(m)
	if !ok || checkSize(m, a) != nil {
		return nil, fmt.Errorf("%s is not shaped [frames, tx, rx, subcarriers], with at most %d values a frame", m, csi.MaxValues)
	}
	r := &reading{axes: a, line: upTo(m.Shape[a.find(roleTones)]), values: cmp.Or(m.Values, record.Amplitude)}
	r.locate(m)
	return r, nil
}

// pick returns the chosen places of each run of so many.
func pick(all []int, run int, places []int) (picked []int) {
	for some := range slices.Chunk(all, run) {
		for _, place := range places {
			picked = append(picked, some[place])
		}
	}
	return picked
}

// Frames is the number of frames, or [Uncounted].
func (d *Decoder) Frames() int { return d.Shape[d.reading.find(roleFrames)] }

// Next implements [record.Decoder].
func (d *Decoder) Next(frame *csi.Frame) error {
	if err := d.nextRow(); err != nil {
		return err
	}
	d.next++
	d.reading.fill(frame, d.row.Numbers)
	frame.Time, frame.Source = d.row.Time, d.row.Source
	dot11.UndoVHTRotation(frame, d.grid.rotatedMHz)
	if d.isGuessed && slices.ContainsFunc(frame.Amplitude, isNegative) {
		if d.negatives++; d.negatives > toleratedNegatives {
			return &record.Ambiguity{Cause: fmt.Sprintf("frame %d of %s is not the first with a negative number", d.next, d.Matrix), Choices: []record.Choice{
				{Flag: "--values", Value: string(record.Decibels), Meaning: meanings[record.Decibels]},
				{Flag: "--values", Value: string(record.Amplitude), Meaning: "linear amplitudes; such frames are skipped"},
			}}
		}
	}
	return nil
}

func (d *Decoder) nextRow() error {
	switch axis := d.reading.find(roleFrames); {
	case axis > 0 && d.next == d.Shape[axis]:
		return io.EOF
	case axis > 0:
		d.row.Numbers = d.appendFrame(d.row.Numbers[:0], axis, d.next)
		return nil
	case len(d.ahead) > 0:
		oldest := d.ahead[0]
		d.row, d.ahead[0], d.ahead = oldest.row, result{}, d.ahead[1:]
		return oldest.skip
	case d.end != nil:
		return d.end
	default:
		return d.Matrix.Next(&d.row)
	}
}

// Notes implements [record.Explainer].
func (d *Decoder) Notes() []record.Note {
	r := d.reading
	notes := []record.Note{
		{Topic: "Axes", Text: fmt.Sprintf("%s of %s", r.spell(d.Matrix), Spell(d.Shape, d.Reversed))},
		{Topic: "Values", Text: meanings[r.values]},
	}
	if all := upTo(d.Shape[r.find(roleTones)]); len(r.line) < len(all) {
		kept := slices.Sorted(slices.Values(r.line))
		left := slices.DeleteFunc(all, func(place int) bool { _, isKept := slices.BinarySearch(kept, place); return isKept })
		notes = append(notes, record.Note{Topic: "Left out", Text: fmt.Sprintf("columns %s, as no tones; the CSI is in %s", d.spellLine(left), d.spellLine(r.line))})
	}
	if d.grid.note != "" {
		notes = append(notes, record.Note{Topic: "Tones", Text: d.grid.note})
	}
	if d.grid.rotatedMHz > 0 {
		notes = append(notes, record.Note{Topic: "Rotation", Text: "that of 802.11ac is undone"})
	}
	return notes
}
