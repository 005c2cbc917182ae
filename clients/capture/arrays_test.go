package capture_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/capture/record"
	ct "github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/dot11"
)

// npy returns a file of an array whose elements are given by their place on each axis.
func npy[E float64 | complex128 | int64](shape []int, element func(at []int) E) []byte {
	kind := map[string]string{"float64": "<f8", "complex128": "<c16", "int64": "<M8[ms]"}[fmt.Sprintf("%T", *new(E))]
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s,)}\n", kind, strings.Trim(strings.ReplaceAll(fmt.Sprint(shape), " ", ","), "[]"))
	var elements []E
	var fill func(at []int)
	fill = func(at []int) {
		if len(at) == len(shape) {
			elements = append(elements, element(at))
			return
		}
		for i := range shape[len(at)] {
			fill(append(at, i))
		}
	}
	fill(nil)
	data, _ := binary.Append(fmt.Appendf(nil, "\x93NUMPY\x01\x00%c\x00%s", len(header), header), binary.LittleEndian, elements)
	return data
}

// zipped takes names and, after each, its bytes.
func zipped(files ...any) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for pair := range slices.Chunk(files, 2) {
		file, _ := archive.Create(pair[0].(string))
		_, _ = file.Write(pair[1].([]byte))
	}
	archive.Close()
	return data.Bytes()
}

func valueOf(frames []csi.Frame, frame, stream, tone int) complex128 {
	return complex128(frames[frame].IQ[stream*len(frames[0].Subcarriers)+tone])
}

// rows returns a matrix with a row for each frame.
func rows[E float64 | complex128](frames []csi.Frame, columns int, element func(values []complex64, column int) E) []byte {
	return npy([]int{len(frames), columns}, func(at []int) E { return element(frames[at[0]].IQ, at[1]) })
}

func magnitude(v complex64) float64 { return cmplx.Abs(complex128(v)) }

func asIs(values []complex64, i int) complex128 { return complex128(values[i]) }

func amplitudes(values []complex64, i int) float64 { return magnitude(values[i]) }

func withoutPhase(frames []csi.Frame) []csi.Frame {
	frames = slices.Clone(frames)
	for i := range frames {
		frames[i].IQ, frames[i].Amplitude = nil, frames[i].AppendMagnitudes(nil)
	}
	return frames
}

// haveValues compares layouts and values, to the precision that a change of units leaves.
func haveValues(got, want []csi.Frame) bool {
	const near = 0.01
	return slices.EqualFunc(got, want, func(a, b csi.Frame) bool {
		return a.Equal(b.Layout) && slices.EqualFunc(a.IQ, b.IQ, func(x, y complex64) bool { return magnitude(x-y) < near }) &&
			slices.EqualFunc(a.Amplitude, b.Amplitude, func(x, y float32) bool { return max(x-y, y-x) < near })
	})
}

func wantAsAdvised(t fataler, data []byte, want []csi.Frame, flags ...string) capture.Recording {
	t.Helper()
	got := decodeAsAdvised(t, data, flags...)
	if !haveValues(got.Frames, want) {
		t.Fatalf("%d frames, the first\n%+v; want %d, the first\n%+v", len(got.Frames), got.Frames[0], len(want), want[0])
	}
	return got
}

// canBeRead reports whether a file gives the wanted frames as it is, or with flags that its refusals name.
func canBeRead(data []byte, options capture.Options, want []csi.Frame) bool {
	got, err := decode(data, options)
	if ambiguity, ok := errors.AsType[*capture.Ambiguity](err); ok {
		return slices.ContainsFunc(ambiguity.Choices, func(c record.Choice) bool {
			advised := with(options, c.Flag, c.Value)
			return advised != options && canBeRead(data, advised, want)
		})
	}
	return err == nil && haveValues(got.Frames, want)
}

// Each kind of value, as the numbers that stand for it.
var spellings = map[record.Values]func(v complex128) []float64{
	record.Amplitude:        func(v complex128) []float64 { return []float64{cmplx.Abs(v)} },
	record.Decibels:         func(v complex128) []float64 { return []float64{20 * math.Log10(cmplx.Abs(v))} },
	record.RealImag:         func(v complex128) []float64 { return []float64{real(v), imag(v)} },
	record.ImagReal:         func(v complex128) []float64 { return []float64{imag(v), real(v)} },
	record.AmplitudePhase:   func(v complex128) []float64 { return []float64{cmplx.Abs(v), cmplx.Phase(v)} },
	record.AmplitudeDegrees: func(v complex128) []float64 { return []float64{cmplx.Abs(v), cmplx.Phase(v) * 180 / math.Pi} },
}

func TestNoOrderOfAxesOrKindOfValueIsMisread(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tones := rapid.SampledFrom([][]int32{intelTones, legacy, ht20}).Draw(t, "tones")
		rx, count := rapid.SampledFrom([]int{1, 3, 4}).Draw(t, "rx"), rapid.IntRange(65, 100).Draw(t, "frames")
		frames := ct.Frames(dot11.Layout(1, rx, tones), count, rapid.Uint64().Draw(t, "seed"))
		kind := rapid.SampledFrom([]record.Values{record.Amplitude, record.Decibels, record.RealImag, record.ImagReal, record.AmplitudePhase, record.AmplitudeDegrees}).Draw(t, "kind")
		for _, frame := range frames {
			for i := range frame.IQ {
				if frame.IQ[i] += 0.25; kind == record.Decibels { // no zeros, and levels below 0 dB
					frame.IQ[i] /= 64
				}
			}
		}
		sizes, want := []int{count, rx, len(tones), 2}, frames
		if !kind.IsPair() {
			sizes, want = sizes[:3], withoutPhase(frames)
		}
		order := rapid.Permutation([]int{0, 1, 2, 3}[:len(sizes)]).Draw(t, "order")
		var shape []int
		for _, axis := range order {
			shape = append(shape, sizes[axis])
		}
		data := npy(shape, func(at []int) float64 {
			var place [4]int
			for i, axis := range order {
				place[axis] = at[i]
			}
			return spellings[kind](valueOf(frames, place[0], place[1], place[2]))[place[3]]
		})
		if !canBeRead(data, plain, want) {
			got, err := decode(data, plain)
			t.Fatalf("shape %v gave %d frames, error %v", shape, len(got.Frames), err)
		}
	})
}

func TestWhatSharesARowIsToldApart(t *testing.T) {
	one, three := ct.Frames(legacyLayout, 70, 1), ct.Frames(dot11.Layout(1, 3, intelTones), 70, 1)
	same := ct.Frames(dot11.Layout(1, 3, intelTones), 9, 1)
	for _, frame := range same {
		for i := range frame.IQ {
			frame.IQ[i] = complex(float32(50+9*math.Sin(float64(i)/5)), 0)
		}
	}
	few := ct.Frames(dot11.Layout(1, 1, intelTones), 4, 1)
	part := func(kind record.Values, v complex64, i int) float64 { return spellings[kind](complex128(v))[i] }
	for name, c := range map[string]struct {
		data  []byte
		want  []csi.Frame
		flags []string
	}{
		"parts side by side": {rows(one, 104, func(v []complex64, i int) float64 { return part(record.ImagReal, v[i/2], i%2) }), one, []string{"--values imag-real"}},
		"parts in halves":    {rows(one, 104, func(v []complex64, i int) float64 { return part(record.RealImag, v[i%52], i/52) }), one, []string{"--values real-imag"}},
		"antennas in blocks": {rows(three, 90, asIs), three, nil},
		"antennas in turn":   {rows(three, 90, func(v []complex64, i int) float64 { return magnitude(v[i%3*30+i/3]) }), withoutPhase(three), nil},
		"antennas that meet": {rows(same, 90, amplitudes), withoutPhase(same), []string{"--axes frames,3rx+tones"}},
		"amplitudes, phases": {rows(three, 180, func(v []complex64, i int) float64 { return part(record.AmplitudePhase, v[i%90], i/90) }), three, nil},
		"a label and a signal strength first": {rows(one, 54, func(v []complex64, i int) float64 {
			return []float64{40, -50 - math.Round(amplitudes(v, 0)/20), amplitudes(v, max(i-2, 0))}[min(i, 2)]
		}), withoutPhase(one), nil},
		"a label of zero last": {rows(one, 53, func(v []complex64, i int) float64 { return magnitude(append(slices.Clone(v), 0)[i]) }), withoutPhase(one), nil},
		"a column far off":     {rows(few, 31, func(v []complex64, i int) float64 { return amplitudes(v, i%30) + 900.5*float64(i/30) }), withoutPhase(few), []string{"--columns 1-30"}},
	} {
		t.Run(name, func(t *testing.T) { wantAsAdvised(t, c.data, c.want, c.flags...) })
	}
}

func TestMetadataIsNoChannelAlongAnyAxis(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.SampledFrom([]int{30, 56, 100, 256}).Draw(t, "rows")
		kinds := rapid.Permutation([]func(row float64) float64{
			func(row float64) float64 { return 22576 + 16*row }, func(float64) float64 { return 128 }, func(float64) float64 { return 1 },
			func(row float64) float64 { return 58 + math.Sin(row/9) }, func(row float64) float64 { return 1e6 + 1e3*row }, func(float64) float64 { return 2412 },
			func(row float64) float64 { return 0.02 + math.Mod(row, 3)/1e3 }, func(float64) float64 { return 11 },
		}).Draw(t, "columns")
		if got, err := decode(npy([]int{count, len(kinds)}, func(at []int) float64 { return kinds[at[1]](float64(at[0])) }), plain); err == nil {
			t.Fatalf("read %d frames of %s", len(got.Frames), got.Frames[0].Shape())
		}
	})
}

func TestAWholeFFT(t *testing.T) {
	frames := ct.Frames(legacyLayout, 20, 1)
	// fft puts tone 0 at a place, and junk on it.
	fft := func(centre int, junk complex128) []byte {
		return rows(frames, 64, func(values []complex64, place int) complex128 {
			k := (place-centre+96)%64 - 32
			if i, isUsed := slices.BinarySearch(legacy, int32(k)); isUsed {
				return complex128(values[i])
			} else if k == 0 {
				return junk
			}
			return 0
		})
	}
	centred := decodeAsAdvised(t, fft(32, 0)).Frames
	if !slices.Equal(centred[0].Subcarriers, dot11.Span(-32, 31)) || centred[0].IQ[6] != frames[0].IQ[0] {
		t.Errorf("got %+v", centred[0])
	}
	wantAsAdvised(t, fft(0, 0), centred)
	labelled := npy([]int{20, 65}, func(at []int) float64 {
		return []float64{-60, 800, 0}[min(at[1], 2)] + magnitude(centred[at[0]].IQ[max(at[1]-1, 0)])
	})
	wantAsAdvised(t, labelled, withoutPhase(frames), "--nulls drop")
	wantAsAdvised(t, fft(0, 9000), frames, "--nulls drop")
	if got, err := decode(fft(32, 0), capture.Options{Nulls: record.DropNulls}); err != nil || !haveValues(got.Frames, frames) {
		t.Errorf("error %v", err)
	}
}

func TestOfAnESP32sTwoFieldsTheWideOneIsTaken(t *testing.T) {
	frames := ct.Frames(dot11.Layout(1, 1, ht40), 20, 1)
	data := rows(frames, 192, func(values []complex64, place int) complex128 {
		if place < 64 {
			return asIs(values, place) / 2
		}
		if i, isUsed := slices.BinarySearch(ht40, int32(place%128-64)); isUsed {
			return asIs(values, i)
		}
		return 0
	})
	if got, err := decode(data, capture.Options{Nulls: record.DropNulls}); err != nil || !haveValues(got.Frames, frames) {
		t.Errorf("%d frames, error %v", len(got.Frames), err)
	}
}

func TestWindowsInTimeAreNoAntennas(t *testing.T) {
	frames := ct.Frames(legacyLayout, 900, 1)
	for _, length := range []int{100, 20} {
		data := npy([]int{len(frames) / length, length, 52}, func(at []int) complex128 { return valueOf(frames, at[0]*length+at[1], 0, at[2]) })
		wantAsAdvised(t, data, frames, "--axes frames,frames,tones")
	}
}

func TestANarrowFrameInAWideFFTIsAChannel(t *testing.T) {
	frames, random := ct.Frames(legacyLayout, 9, 1), rand.New(rand.NewPCG(1, 1))
	data := rows(frames, 256, func(values []complex64, i int) complex128 {
		if i >= 70 && i < 70+len(values) {
			return asIs(values, i-70)
		}
		return complex(random.NormFloat64(), random.NormFloat64())
	})
	if got := decodeAsAdvised(t, data, "--bandwidth 80"); len(got.Frames) != len(frames) {
		t.Errorf("%d frames", len(got.Frames))
	}
}

func TestTheBandwidthSettlesTheTones(t *testing.T) {
	vht, he := dot11.PlanOf(dot11.VHT, 80), dot11.PlanOf(dot11.HE, 20)
	frames := ct.Frames(dot11.Layout(1, 1, vht.Used), 3, 1)
	data := rows(frames, 242, asIs)
	wantAsAdvised(t, data, frames, "--bandwidth 80")
	rotated := rows(frames, 242, func(values []complex64, i int) complex128 {
		return complex128(values[i]) * complex(math.Copysign(1, float64(vht.Used[i])+64.5), 0)
	})
	wantAsAdvised(t, rotated, frames, "--bandwidth 80")
	if got := decodeAsAdvised(t, data, "--bandwidth 20").Frames[0]; got.SpacingHz != he.SpacingHz || !slices.Equal(got.Subcarriers, he.Used) {
		t.Errorf("at 20 MHz: %+v", got.Layout)
	}
	if got, err := decode(data, capture.Options{OpenGrid: true}); err != nil || !got.Assumed.Spacing {
		t.Errorf("left to a server: assumed %+v, error %v", got.Assumed, err)
	}
	intel := rows(ct.Frames(dot11.Layout(1, 1, intelTones), 3, 1), 30, asIs)
	if got, err := decode(intel, capture.Options{BandwidthMHz: 40}); err != nil || !slices.Equal(got.Frames[0].Subcarriers[:2], []int32{-58, -54}) {
		t.Errorf("30 tones at 40 MHz: %v", err)
	}
	wantFailure(t, rows(ct.Frames(dot11.Layout(1, 1, dot11.Span(1, 484)), 3, 1), 484, asIs), capture.Options{BandwidthMHz: 20}, "do not fit in 20 MHz")
}

func notesOf(t *testing.T, data []byte, options capture.Options) []capture.Note {
	t.Helper()
	reader, err := capture.NewReader(bytes.NewReader(data), options)
	if err == nil {
		err = reader.Next(new(csi.Frame))
	}
	if err != nil {
		t.Fatal(err)
	}
	return reader.Notes()
}

func TestTheCSIIsFoundAmongVariables(t *testing.T) {
	frames, random := ct.Frames(legacyLayout, 20, 1), rand.New(rand.NewPCG(1, 1))
	values, sizes := rows(frames, 52, asIs), rows(frames, 52, amplitudes)
	angles := rows(frames, 52, func(v []complex64, i int) float64 { return cmplx.Phase(asIs(v, i)) })
	features := rows(frames, 20, func([]complex64, int) float64 { return math.Exp(3 * random.NormFloat64()) })
	dates := npy([]int{20}, func(at []int) int64 { return 1_800_000_000_000 + 10*int64(at[0]) })

	mixed := zipped("features.npy", features, "H.npy", values, "rssi.npy", rows(frames, 3, amplitudes), "stamps/timestamp.npy", dates)
	if got := wantAsAdvised(t, mixed, frames); !got.Frames[1].Time.Equal(time.UnixMilli(1_800_000_000_010)) {
		t.Errorf("the second time is %v", got.Frames[1].Time)
	}
	wantText(t, notesOf(t, mixed, plain), `{Variable "H"}`, "frames,tones of 20 x 52", `"stamps/timestamp", in milliseconds`, `{Ignored "features", "rssi"}`)
	wantAsAdvised(t, zipped("csiAmp.npy", sizes, "csiPhase.npy", angles), frames)
	wantAsAdvised(t, zipped("raw.npy", values, "smoothed.npy", sizes), frames, "--variable raw")
	wantFailure(t, zipped("phase.npy", angles), plain, "phases")
	wantFailure(t, rows(frames, 51, func([]complex64, int) float64 { return random.NormFloat64() }), plain, "standardised")
	wantFailure(t, angles, plain, "phases alone")
	wantFailure(t, mixed, capture.Options{Variable: "features"}, "no radio channel")
	wantFailure(t, mixed, capture.Options{Variable: "h"}, `"h" is not among "features", "H"`)
	wantFailure(t, zipped("$(a).npy", values, "it's.npy", values), plain, `--variable '$(a)'`, `--variable 'it'\''s'`)
	if got, err := decode(zipped("a.npy", sizes, "b.npy", angles), capture.Options{Variable: "a,b", Values: record.AmplitudePhase}); err != nil || !haveValues(got.Frames, frames) {
		t.Errorf("two variables: %v", err)
	}
}

func TestFlagsThatDoNotFitSayWhy(t *testing.T) {
	data := rows(ct.Frames(legacyLayout, 20, 1), 52, asIs)
	for cause, options := range map[string]capture.Options{
		"each of its 2 axes":    {Axes: "frames,rx,tones"},
		`"antennas" is none of`: {Axes: "frames,antennas"},
		"name frames and tones": {Axes: "rx,tones"},
		"does not divide":       {Axes: "frames,3rx+tones"},
		"have both parts":       {Axes: "frames,tones+parts"},
		"no radio channel":      {Axes: "tones,frames"},
		"have two parts":        {Values: record.Decibels},
		"--values is iq":        {Values: "iq"},
		"--bandwidth is 25":     {BandwidthMHz: 25},
		"columns 1 to 52":       {Columns: "2-53"},
		"a column twice":        {Columns: "1-30,30"},
	} {
		wantFailure(t, data, options, cause)
	}
}

// csvOf returns a table without a header.
func csvOf(rows, columns int, cell func(row, column int) float64) (text []byte) {
	for i := range rows * columns {
		text = append(fmt.Append(text, cell(i/columns, i%columns)), ",\n"[(i%columns+1)/columns])
	}
	return text
}

func TestATableMayHaveARowForEachTone(t *testing.T) {
	frames := ct.Frames(legacyLayout, 200, 1)
	wantAsAdvised(t, csvOf(52, 200, func(tone, frame int) float64 { return amplitudes(frames[frame].IQ, tone) }), withoutPhase(frames))
}

// The values are a curve with outliers at its edges, which reaches far more of a reader than random bytes do.
func TestNoMatrixGivesAnInvalidFrame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.OneOf(rapid.IntRange(1, 140), rapid.SampledFrom([]int{30, 53, 64, 65, 90, 128, 192}))
		height, width := size.Draw(t, "rows"), size.Draw(t, "columns")
		odd := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0, 3, -50, 9000, 0.5}), 0, 7)
		above, left, level := odd.Draw(t, "first rows"), odd.Draw(t, "first columns"), rapid.SampledFrom([]float64{0, 2, 9, -40}).Draw(t, "level")
		turn := rapid.SampledFrom([]float64{0.01, 0.2, 3}).Draw(t, "turn")
		cell := func(row, column int) float64 {
			switch {
			case row < len(above):
				return above[row]
			case column < len(left):
				return left[column]
			default:
				return level + math.Sin(float64(row)/7) + 2*math.Cos(turn*float64(column))
			}
		}
		options := capture.Options{
			Values: rapid.SampledFrom([]record.Values{"", "", record.ImagReal, record.Decibels}).Draw(t, "values"),
			Axes:   rapid.SampledFrom([]string{"", "", "tones,frames", "frames,2rx+tones"}).Draw(t, "axes"),
			Nulls:  record.DropNulls, BandwidthMHz: rapid.SampledFrom([]int{0, 20, 80}).Draw(t, "bandwidth"),
		}
		for _, data := range [][]byte{csvOf(height, width, cell), npy([]int{height, width}, func(at []int) float64 { return cell(at[0], at[1]) })} {
			wantValidFrames(t, data, options)
			if reader, err := capture.NewReader(bytes.NewReader(data), options); err == nil && len(reader.Notes()) == 0 {
				t.Fatalf("%s is read without a word on how", reader.Format())
			}
		}
	})
}

func TestLaterNegativeNumbersEndTheGuessOfAmplitudes(t *testing.T) {
	data := npy([]int{200, 52}, func(at []int) float64 { return 12 + math.Sin(float64(at[1])/9) - float64(at[0])/10 })
	if got := decodeAsAdvised(t, data, "--values db"); len(got.Frames) != 200 {
		t.Errorf("%d frames", len(got.Frames))
	}
}
