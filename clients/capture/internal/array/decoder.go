package array

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/internal/matrix"
	"github.com/phyauth/phyauth/clients/capture/internal/unpack"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/npz"
)

// Decoder reads the frames of a file of arrays.
type Decoder struct {
	file   file
	frames *matrix.Decoder
	// used lists the variables that have a part in the frames, the CSI first.
	used               []*Variable
	csiNames           string
	times              *times
	sources, receivers labels
	sequences          *stream
	next               int
	isNative           bool
}

// file is all variables of a file.
type file []*Variable

func (f file) named(name string) *Variable {
	if i := slices.IndexFunc(f, func(v *Variable) bool { return v.Name == name }); i >= 0 {
		return f[i]
	}
	return nil
}

func (f file) names() []string {
	names := make([]string, len(f))
	for i, v := range f {
		names[i] = v.Name
	}
	return names
}

// candidate is a variable that may hold the CSI, or two that hold a part each.
type candidate struct {
	first, second *Variable
	values        record.Values
}

func (c candidate) variables() file {
	return slices.DeleteFunc(file{c.first, c.second}, func(v *Variable) bool { return v == nil })
}

// NewDecoder picks the CSI among variables. If the options name none, it is the one named csi, or else
// the only one that holds a channel.
func NewDecoder(variables []*Variable, options record.Options) (*Decoder, error) {
	const mostTried = 16
	f := file(variables)
	candidates, err := f.candidates(options)
	if err != nil {
		return nil, err
	}
	var decoder *Decoder
	var failure, refusal error
	var open []record.Choice
	for _, c := range candidates {
		var d *Decoder
		if err = nil; len(candidates) <= mostTried {
			d, err = f.open(c, options)
		}
		if errors.Is(err, matrix.ErrNoChannel) {
			refusal = cmp.Or(refusal, err)
			continue
		}
		decoder, failure = d, err
		open = append(open, record.Choice{Flag: "--variable", Value: strings.Join(c.variables().names(), ","), Meaning: c.first.spellShape()})
	}
	switch len(open) {
	case 0:
		return nil, refusal
	case 1:
		return decoder, failure
	default:
		return nil, &record.Ambiguity{Cause: fmt.Sprintf("%d variables may hold the CSI", len(open)), Choices: open}
	}
}

// candidates returns at least one, the largest first.
func (f file) candidates(options record.Options) ([]candidate, error) {
	if options.Variable != "" && f[0].Name != "" && f.named(npz.KeyVersion) == nil {
		return f.asTold(options)
	}
	usable := slices.DeleteFunc(slices.Clone(f), func(v *Variable) bool { return v.checkHoldsFrames() != nil })
	for _, isLess := range []func(*Variable) bool{(*Variable).isVector, (*Variable).isNarrow} {
		if others := slices.DeleteFunc(slices.Clone(usable), isLess); len(others) > 0 && f.named(npz.KeyCSI) == nil {
			usable = others
		}
	}
	all := usable.paired(options)
	if named := f.named(npz.KeyCSI); named != nil {
		return slices.DeleteFunc(all, func(c candidate) bool { return c.first != named }), named.checkHoldsFrames()
	}
	if slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(b.first.Count(), a.first.Count()) }); len(all) > 0 {
		return all, nil
	}
	if len(usable) > 0 {
		return nil, fmt.Errorf("no CSI: %s hold phases or imaginary parts alone; if one is the CSI, name it with --variable", record.List(usable.names()))
	}
	culprit := f[max(slices.IndexFunc(f, func(v *Variable) bool { return v.Unreadable != nil }), 0)]
	if len(f) == 1 {
		return nil, culprit.checkHoldsFrames()
	}
	return nil, fmt.Errorf("no CSI: none of the variables %s is a matrix of numbers; %w", record.List(f.names()), culprit.checkHoldsFrames())
}

func areAlike(a, b *Variable) bool {
	return a.isReal() && b.isReal() && a.ColumnMajor == b.ColumnMajor && slices.Equal(a.Shape, b.Shape)
}

func (f file) paired(options record.Options) (all []candidate) {
	takesPairs := options.Values == "" || options.Values.IsPair()
	for _, c := range matrix.Candidates(f.names(), func(i, j int) bool { return takesPairs && areAlike(f[i], f[j]) }) {
		if all = append(all, candidate{first: f[c.First], values: c.Values}); c.Second >= 0 {
			all[len(all)-1].second = f[c.Second]
		}
	}
	return all
}

func (f file) asTold(options record.Options) ([]candidate, error) {
	names := []string{options.Variable}
	if f.named(options.Variable) == nil {
		names = strings.SplitN(options.Variable, ",", 2)
	}
	var told file
	for _, name := range names {
		v := f.named(name)
		if v == nil {
			return nil, fmt.Errorf("--variable: %q is not among %s", name, record.List(f.names()))
		}
		if err := v.checkHoldsFrames(); err != nil {
			return nil, err
		}
		told = append(told, v)
	}
	switch named := told.paired(options); {
	case len(named) == 1 && len(named[0].variables()) == len(told):
		return named, nil
	case len(told) == 1:
		return []candidate{{first: told[0]}}, nil
	case areAlike(told[0], told[1]) && options.Values.IsPair():
		return []candidate{{told[0], told[1], options.Values}}, nil
	default:
		return nil, errors.New("--variable: two variables must be real and of one shape, and --values must say what they are, such as real-imag")
	}
}

func (f file) open(c candidate, options record.Options) (*Decoder, error) {
	d := &Decoder{file: f, used: c.variables()}
	d.csiNames = record.List(c.variables().names())
	shape := c.first.Shape
	if within, isWindows := strings.CutPrefix(options.Axes, matrix.Windows); isWindows && !c.first.ColumnMajor && f.named(npz.KeyVersion) == nil {
		shape, options.Axes = append([]int{shape[0] * shape[1]}, shape[2:]...), "frames,"+within
	}
	m := c.matrix(shape)
	if err := d.readFacts(m); err != nil {
		return nil, err
	}
	timeVariable, err := d.findTimes(m, options)
	if err != nil {
		return nil, err
	}
	if d.frames, err = matrix.NewDecoder(m, options); err != nil {
		return nil, err
	}
	if timeVariable != nil {
		if m.Native {
			options.Times = record.Seconds
		}
		if d.times, err = openTimes(timeVariable, options.Times); err != nil {
			return nil, err
		}
	}
	d.isNative = m.Native
	return d, d.openLabels()
}

func (c candidate) matrix(shape []int) *matrix.Matrix {
	v := c.first
	m := &matrix.Matrix{Name: v.String(), Shape: slices.Clone(shape), Reversed: v.ColumnMajor, Values: c.values}
	if m.Reversed {
		slices.Reverse(m.Shape)
	}
	first, second := v.open(), (*stream)(nil)
	if c.second != nil {
		second = c.second.open()
	} else if v.isComplex() {
		if m.Values = record.RealImag; v.Imaginary != nil {
			second = &stream{runs: v.Imaginary}
		}
	}
	if v.Count() > unpack.MaxHeldBytes/v.elementType().Width {
		m.TooLarge = fmt.Errorf("%s is over the limit of 1 GiB for an array whose frames are not stored one after another; "+
			"save np.ascontiguousarray of it, with the frames first", m)
	}
	m.Next = (&slicer{first: first, second: second, size: v.Count() / m.Shape[0], slices: m.Shape[0]}).next
	return m
}

// slicer cuts an array along its slowest axis.
type slicer struct {
	first, second      *stream
	size, slices, done int
	parts              [2][]float32
}

func (s *slicer) next(row *matrix.Row) (err error) {
	if s.done == s.slices {
		return cmp.Or(s.first.end(), s.second.end(), io.EOF)
	}
	if s.second == nil {
		row.Numbers, err = s.first.appendNumbers(row.Numbers[:0], s.size)
	} else if s.parts[0], err = s.first.appendNumbers(s.parts[0][:0], s.size); err == nil {
		if s.parts[1], err = s.second.appendNumbers(s.parts[1][:0], s.size); err == nil {
			row.Numbers = matrix.Interleave(row.Numbers[:0], s.parts[0], s.parts[1])
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		skip := record.Skipf(record.CutOff, "the array ends after %d of %d rows", s.done, s.slices)
		*s = slicer{}
		return skip
	} else if err != nil {
		return fmt.Errorf("the file is damaged: %w", err)
	}
	s.done++
	return nil
}

// IsNative reports whether phyauth wrote the file.
func (d *Decoder) IsNative() bool { return d.isNative }

// Next implements [record.Decoder].
func (d *Decoder) Next(frame *csi.Frame) error {
	err := d.frames.Next(frame)
	if errors.Is(err, io.EOF) {
		return cmp.Or(d.times.end(), d.sources.each.end(), d.receivers.each.end(), d.sequences.end(), err)
	} else if err != nil {
		return err
	}
	d.next++
	if frame.Source, err = d.sources.next(); err != nil {
		return damaged(npz.KeySource, err)
	}
	if frame.Receiver, err = d.receivers.next(); err != nil {
		return damaged(npz.KeyReceiver, err)
	}
	if frame.Sequence, err = d.nextSequence(); err != nil {
		return err
	}
	if d.times != nil {
		frame.Time, err = d.times.next(d.next - 1)
	}
	return err
}

// damaged does not wrap its cause, since an io.EOF here is no orderly end.
func damaged(name string, cause error) error {
	return fmt.Errorf("variable %q is damaged: %s", name, cause.Error())
}

// Notes implements [record.Explainer].
func (d *Decoder) Notes() (notes []record.Note) {
	if d.used[0].Name != "" {
		notes = append(notes, record.Note{Topic: "Variable", Text: d.csiNames})
	}
	if notes = append(notes, d.frames.Notes()...); d.times != nil {
		notes = append(notes, record.Note{Topic: "Times", Text: d.times.String()})
	}
	if ignored := slices.DeleteFunc(slices.Clone(d.file), func(v *Variable) bool { return slices.Contains(d.used, v) }); len(ignored) > 0 {
		notes = append(notes, record.Note{Topic: "Ignored", Text: record.List(ignored.names())})
	}
	return notes
}
