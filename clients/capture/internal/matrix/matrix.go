// Package matrix finds the frames in the numbers of an array or a table, whatever file holds them.
//
// It tries each way in which the axes and values could be meant on a sample, and keeps those that
// give a channel. If one stands out it is taken; if not, the error is a [record.Ambiguity].
package matrix

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// Matrix is numbers as a file stores them, with all that the file says of their meaning.
type Matrix struct {
	// Name is how messages refer to it.
	Name string
	// Shape has the slowest axis first. A table's first is [Uncounted].
	Shape []int
	// Reversed says that the user sees the axes the other way round, as in MATLAB.
	Reversed bool
	// Values is what names or types say, if anything. If it is a pair, each element has both numbers, side by side.
	Values record.Values
	// Frames is the length of the axis of frames, if something tells it.
	Frames int
	// Layout has the radio, the tones and the spacing as far as they are stated.
	Layout csi.Layout
	// Columns numbers the elements of a table's row, if nothing but their values shows that they are CSI.
	Columns []int
	// Picked says that the columns were chosen by name or by the user.
	Picked bool
	// Native marks what phyauth wrote, which is taken as it is.
	Native bool
	// TooLarge is why it cannot be held in memory, if so.
	TooLarge error
	// Next fills row with the next slice along the slowest axis. Errors are those of a [record.Decoder].
	Next func(row *Row) error
}

// Uncounted is the number of rows of a table.
const Uncounted = -1

// Row is one slice of a [Matrix]. Its time and source count only if it is a frame.
type Row struct {
	Numbers []float32
	Time    time.Time
	Source  string
}

// ErrNoChannel marks the errors for numbers that no reading makes a channel of.
var ErrNoChannel = errors.New("no CSI")

// Spell returns a shape as its user knows it.
func Spell(shape []int, reversed bool) string {
	sizes := make([]string, len(shape))
	for i, n := range shape {
		if sizes[i] = fmt.Sprint(n); n == Uncounted {
			sizes[i] = "N"
		}
	}
	if reversed {
		slices.Reverse(sizes)
	}
	return strings.Join(sizes, " x ")
}

func (m *Matrix) String() string { return fmt.Sprintf("%s (%s)", m.Name, Spell(m.Shape, m.Reversed)) }

// numbersEach is how many numbers an element has.
func (m *Matrix) numbersEach() int {
	if m.Values.IsPair() {
		return 2
	}
	return 1
}

// stride is the distance between neighbours along an axis, within a frame.
func (m *Matrix) stride(axis, frameAxis int) int {
	stride := m.numbersEach()
	for later := axis + 1; later < len(m.Shape); later++ {
		if later != frameAxis {
			stride *= m.Shape[later]
		}
	}
	return stride
}

// lookahead holds the rows of a matrix that have been read but not yet decoded.
type lookahead struct {
	*Matrix
	// ahead holds rows and skips in their order, and rows the numbers of the former.
	ahead []result
	rows  [][]float32
	// end is what ended the input, if it has.
	end error
}

type result struct {
	row  Row
	skip error
}

// hold reads on until it has so many rows, or has met a long run of records that are none.
func (s *lookahead) hold(rows int) {
	const mostSkips = 4096
	for len(s.rows) < rows && s.end == nil && len(s.ahead)-len(s.rows) < mostSkips {
		var row Row
		if len(s.rows) > 0 { // a size that has arrived once can be trusted
			row.Numbers = make([]float32, 0, len(s.rows[0]))
		}
		err := s.Next(&row)
		if _, skipped := errors.AsType[*record.Skip](err); skipped {
			s.ahead = append(s.ahead, result{skip: err})
		} else if s.end = err; err == nil {
			s.ahead, s.rows = append(s.ahead, result{row: row}), append(s.rows, row.Numbers)
		}
	}
}

// holdAll reads the whole matrix, which any reading needs whose frames do not come one after another.
func (s *lookahead) holdAll() error {
	if s.TooLarge != nil {
		return s.TooLarge
	}
	switch s.hold(s.Shape[0] + 1); {
	case len(s.ahead) > len(s.rows):
		return s.ahead[slices.IndexFunc(s.ahead, func(r result) bool { return r.skip != nil })].incomplete(s.Matrix)
	case errors.Is(s.end, io.EOF):
		return nil
	default:
		return s.end
	}
}

// incomplete does not wrap the skip, since reading cannot go on.
func (r result) incomplete(m *Matrix) error {
	return fmt.Errorf("every frame of %s lacks a part: %s", m, r.skip.Error())
}

// count gives a table its number of rows, if there are few enough for each to be a tone.
func (s *lookahead) count() {
	const mostNumbers = 1 << 28
	if s.hold(min(mostTones, mostNumbers/s.stride(0, 0)) + 1); errors.Is(s.end, io.EOF) {
		s.Shape[0] = len(s.rows)
	}
}

// appendFrame appends the numbers at one place along an axis other than the slowest.
func (s *lookahead) appendFrame(dst []float32, axis, place int) []float32 {
	run := s.stride(axis, axis)
	for _, row := range s.rows {
		for at := place * run; at < len(row); at += run * s.Shape[axis] {
			dst = append(dst, row[at:at+run]...)
		}
	}
	return dst
}

// sample returns the first frames along an axis that have finite numbers, not all of them zero.
func (s *lookahead) sample(axis int, live bool) (frames [][]float32, err error) {
	const mostFrames, liveFrames, enoughNumbers, mostTried = 64, 8, 1 << 17, 1024
	if axis > 0 {
		if err := s.holdAll(); err != nil {
			return nil, err
		}
	}
	wanted := mostFrames
	if live {
		wanted = liveFrames
	}
	for place, numbers := 0, 0; place < mostTried && len(frames) < wanted && numbers < enoughNumbers; place++ {
		var frame []float32
		if s.hold(place + 1); axis == 0 && place < len(s.rows) {
			frame = s.rows[place]
		} else if axis > 0 && place < s.Shape[axis] {
			frame = s.appendFrame(nil, axis, place)
		} else {
			break
		}
		if numbers += len(frame); slices.ContainsFunc(frame, func(v float32) bool { return v != 0 }) && !slices.ContainsFunc(frame, isNotFinite) {
			frames = append(frames, frame)
		} else {
			numbers -= len(frame) - len(frame)/mostFrames
		}
	}
	if len(frames) == 0 {
		return nil, s.whyEmpty()
	}
	return frames, nil
}

func isNotFinite(v float32) bool { return v*0 != 0 }

func (s *lookahead) whyEmpty() error {
	switch {
	case s.end != nil && !errors.Is(s.end, io.EOF):
		return s.end
	case len(s.rows) == 0 && len(s.ahead) > 0:
		return fmt.Errorf("%w: %s has no usable row: %s", ErrNoChannel, s.Matrix, s.ahead[0].skip.Error())
	default:
		return fmt.Errorf("%w: the first frames of %s are all zero, or have values that are not finite", ErrNoChannel, s.Matrix)
	}
}
