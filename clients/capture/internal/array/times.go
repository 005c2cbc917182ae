package array

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/internal/matrix"
	"github.com/phyauth/phyauth/clients/capture/internal/stamp"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/npz"
)

// findTimes returns the variable with a time for each frame, if there is one. Its length shows which axis the frames are on.
func (d *Decoder) findTimes(m *matrix.Matrix, options record.Options) (*Variable, error) {
	fits := func(v *Variable) bool {
		return (v.isReal() || v.isText()) && v.isVector() && slices.Contains(m.Shape, v.Count())
	}
	v := d.file.named(npz.KeyTime)
	switch other := slices.IndexFunc(d.file, func(v *Variable) bool { return stamp.IsName(v.field()) && v.Count() > 1 && fits(v) }); {
	case options.Times == record.NoTimes, v == nil && other < 0:
		return nil, nil
	case v == nil:
		v = d.file[other]
	case v.Unreadable != nil:
		return nil, fmt.Errorf("%s: %w; or pass --times none and --rate", v, v.Unreadable)
	case !fits(v):
		return nil, fmt.Errorf("%s has shape %v, and needs one time for each frame of %s; or pass --times none and --rate", v, v.Shape, m)
	}
	m.Frames, d.used = v.Count(), append(d.used, v)
	return v, nil
}

// times reads the time of each frame.
type times struct {
	variable *Variable
	stream   *stream
	unit     stamp.Unit
	// parser is set if they are text.
	parser *stamp.Parser
}

func openTimes(v *Variable, given record.TimeForm) (*times, error) {
	const sampled = 64
	t, ahead := &times{variable: v, stream: v.open()}, v.open()
	var texts []string
	var numbers []float64
	for range min(v.Count(), sampled) {
		element, elementType, err := ahead.read(1)
		if err != nil {
			return nil, damaged(v.Name, err)
		}
		if v.isText() {
			texts = append(texts, elementType.text(element))
		} else {
			numbers = append(numbers, elementType.Number(element))
		}
	}
	var err error
	if v.isText() {
		t.parser, err = stamp.NewParser(v.String(), texts, given)
		return t, err
	}
	t.unit, err = stamp.UnitOf(v.String(), numbers, cmp.Or(v.Unit, given, stamp.UnitIn(v.field())))
	if _, isOpen := errors.AsType[*record.Ambiguity](err); isOpen && v.Name == npz.KeyTime && v.elementType().Kind == Float {
		t.unit, err = stamp.Unit(record.Seconds), nil // as documented
	}
	return t, err
}

func (t *times) next(frame int) (time.Time, error) {
	element, elementType, err := t.stream.read(1)
	if err != nil {
		return time.Time{}, damaged(t.variable.Name, err)
	}
	if t.parser != nil {
		at, err := t.parser.Parse(elementType.text(element))
		if err != nil {
			return at, record.Skipf("unreadable time", "frame %d: %v", frame, err)
		}
		return at, nil
	}
	number := elementType.Number(element)
	if math.IsNaN(number) || t.variable.Unit != "" && number == math.MinInt64 {
		return time.Time{}, record.Skipf("time is not a number", "frame %d", frame)
	}
	at, err := t.unit.Time(number)
	if err == nil && elementType.Kind == Float && elementType.Width < 8 && csi.IsWallClock(at) {
		err = errors.New("time is in single precision, which rounds dates to two minutes; save it as float64")
	}
	return at, err
}

func (t *times) end() error {
	if t == nil {
		return nil
	}
	return t.stream.end()
}

func (t *times) String() string {
	if t.parser != nil {
		return fmt.Sprintf("%q, as text", t.variable.Name)
	}
	return fmt.Sprintf("%q, in %s", t.variable.Name, t.unit)
}
