// Package array reads the frames of a file of named arrays, such as NumPy's or MATLAB's. It picks the
// variable that holds the CSI, and those that give its times, senders and tones.
package array

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/phyauth/phyauth/clients/capture/internal/matrix"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// Variable is one array of a file.
type Variable struct {
	// Name is empty if the file is nothing but this array.
	Name string
	// Shape is as its user knows it.
	Shape []int
	// ColumnMajor says that the first axis varies fastest.
	ColumnMajor bool
	// Runs hold the elements. Imaginary holds the other part of complex ones that are stored apart.
	Runs, Imaginary []Run
	// Unit is that of times whose type gives one.
	Unit record.TimeForm
	// Unreadable is why it has no runs, if so.
	Unreadable error
}

// Count is the number of elements.
func (v *Variable) Count() int {
	count := 1
	for _, n := range v.Shape {
		count *= n
	}
	return count
}

func (v *Variable) elementType() Type {
	if len(v.Runs) == 0 {
		return Type{}
	}
	return v.Runs[0].Type
}

func (v *Variable) isText() bool    { return v.elementType().IsText() }
func (v *Variable) isComplex() bool { return v.elementType().IsComplex() || v.Imaginary != nil }
func (v *Variable) isReal() bool    { return v.elementType().IsReal() && v.Imaginary == nil }

// isVector reports whether at most one axis is longer than 1.
func (v *Variable) isVector() bool { return v.Count() == slices.Max(append([]int{1}, v.Shape...)) }

// isNarrow reports whether a matrix has only one long axis, as a signal strength for each antenna does.
func (v *Variable) isNarrow() bool {
	const long = 8
	return slices.Sorted(slices.Values(v.Shape))[len(v.Shape)-2] < long
}

// field is the last part of a name such as "trace.csi".
func (v *Variable) field() string { return v.Name[strings.LastIndexAny(v.Name, "./")+1:] }

func (v *Variable) open() *stream { return &stream{runs: v.Runs} }

func (v *Variable) String() string {
	if v.Name == "" {
		return "the array"
	}
	return fmt.Sprintf("variable %q", v.Name)
}

func (v *Variable) spellShape() string { return matrix.Spell(v.Shape, false) }

// checkHoldsFrames says why a variable cannot be the CSI.
func (v *Variable) checkHoldsFrames() error {
	const mostAxes = 6
	switch {
	case v.Unreadable != nil:
		return fmt.Errorf("%s: %w", v, v.Unreadable)
	case v.Count() == 0:
		return fmt.Errorf("no CSI: %s is empty, with shape %v", v, v.Shape)
	case !v.isReal() && !v.isComplex():
		return fmt.Errorf("%s holds text; save numbers", v)
	case len(v.Shape) < 2 || len(v.Shape) > mostAxes:
		return fmt.Errorf("the shape of %s is %v; it needs an axis of frames, one of subcarriers, and any of antennas", v, v.Shape)
	}
	return nil
}

func (v *Variable) oneNumber() (float64, error) {
	if !v.isReal() || v.Count() != 1 {
		return 0, errors.New("it must be a single number")
	}
	s := v.open()
	number, err := s.nextNumber()
	return number, errors.Join(err, s.end())
}

func (v *Variable) oneText() (string, error) {
	if !v.isText() || v.Count() != 1 {
		return "", errors.New("it must be a single string")
	}
	s := v.open()
	text, err := s.nextText()
	return text, errors.Join(err, s.end())
}
