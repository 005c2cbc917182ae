package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"math"
	"math/cmplx"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	_ "gonum.org/v1/plot/vg/vgimg" // png
	_ "gonum.org/v1/plot/vg/vgpdf" // pdf
	_ "gonum.org/v1/plot/vg/vgsvg" // svg

	"github.com/phyauth/phyauth/api/csi"
)

const (
	// A picture keeps so many frames of each group, so many antenna pairs of each frame, and so many values in all.
	mostFrames, mostStreams, mostValues = 512, 4, 1 << 22
	// Magnitudes are drawn between these, in dB against their frame's mean.
	floorDB, ceilingDB = -25, 10
)

// Picture draws the largest group of a capture. The zero value is ready to use.
type Picture struct {
	samples map[*Group]*sample
	values  int
}

// sample holds every stride-th frame of a group.
type sample struct {
	stride int
	frames [][]complex64
}

// Add takes a frame, which [Summary.Add] has just put in the given group.
func (p *Picture) Add(group *Group, frame *csi.Frame) {
	if group == nil {
		return
	}
	if p.samples == nil {
		p.samples = map[*Group]*sample{}
	}
	if p.samples[group] == nil {
		p.samples[group] = &sample{stride: 1}
	}
	s, size := p.samples[group], min(frame.Streams(), mostStreams)*len(frame.Subcarriers)
	if group.Frames-1 != len(s.frames)*s.stride {
		return
	}
	values := append(make([]complex64, 0, size), frame.IQ[:min(size, len(frame.IQ))]...)
	for _, amplitude := range frame.Amplitude[:size-len(values)] {
		values = append(values, complex(amplitude, 0))
	}
	s.frames, p.values = append(s.frames, values), p.values+size
	if len(s.frames) == mostFrames || p.values > mostValues && len(s.frames)%2 == 0 {
		p.values -= size * len(s.frames) / 2
		for i := range len(s.frames) / 2 {
			s.frames[i] = s.frames[2*i]
		}
		s.frames, s.stride = slices.Delete(s.frames, len(s.frames)/2, len(s.frames)), 2*s.stride
	}
}

// Formats are those that Write takes.
var Formats = []string{"png", "svg", "pdf"}

// Write draws a group: its magnitudes over time, then magnitudes and phases of some frames over frequency.
func (p *Picture) Write(w io.Writer, format string, group *Group) error {
	s := p.samples[group]
	heat := s.heatMap(group)
	heat.Title.Text = fmt.Sprintf("%s, %s, %d frames: magnitude of the first antenna pair, from %d dB (black) to +%d dB (white)",
		cmp.Or(group.Source, "no address"), group.Layout.Shape(), group.Frames, floorDB, ceilingDB)
	magnitudes, err := s.curves(group, "Magnitude (dB against the frame's mean)", decibels)
	rows := [][]*plot.Plot{{heat}, {magnitudes}}
	if group.HasPhase {
		phases, phaseErr := s.curves(group, "Phase (radians), less slope and offset", func(values []complex64) []float64 {
			return levelledPhases(values, group.Layout.Subcarriers)
		})
		rows, err = append(rows, []*plot.Plot{phases}), errors.Join(err, phaseErr)
	}
	canvas, canvasErr := draw.NewFormattedCanvas(11*vg.Inch, vg.Length(len(rows))*3.2*vg.Inch, format)
	if err := errors.Join(err, canvasErr); err != nil {
		return err
	}
	const pad = 3 * vg.Millimeter
	tiles := draw.Tiles{Rows: len(rows), Cols: 1, PadY: pad, PadTop: pad, PadBottom: pad, PadLeft: pad, PadRight: pad}
	for i, area := range plot.Align(rows, tiles, draw.New(canvas)) {
		rows[i][0].Draw(area[0])
	}
	_, err = canvas.WriteTo(w)
	return err
}

func newFigure(across, up string) *plot.Plot {
	withoutZeros := plot.TickerFunc(func(low, high float64) []plot.Tick {
		ticks := plot.DefaultTicks{}.Ticks(low, high)
		for i := range ticks {
			ticks[i].Label = strings.TrimSuffix(ticks[i].Label, ".00")
		}
		return ticks
	})
	figure := plot.New()
	figure.X.Label.Text, figure.Y.Label.Text, figure.Legend.Top = across, up, true
	figure.X.Tick.Marker, figure.Y.Tick.Marker = withoutZeros, withoutZeros
	return figure
}

func (s *sample) heatMap(group *Group) *plot.Plot {
	const width, height = 1024, 512 // scaling a smaller image up would blur it
	tones := group.Layout.Subcarriers
	first, last := int(tones[0]), int(tones[len(tones)-1])
	picture, colours := image.NewRGBA(image.Rect(0, 0, width, height)), moreland.ExtendedBlackBody()
	colours.SetMax(1)
	shades := colours.Palette(256).Colors()
	for x := range width {
		levels := decibels(s.frames[x*len(s.frames)/width][:len(tones)])
		for y := range height {
			// A null or pilot takes the colour of the tone above it.
			i, _ := slices.BinarySearch(tones, int32(last-y*(last-first+1)/height))
			picture.Set(x, y, shades[int(255*(min(levels[i], ceilingDB)-floorDB)/(ceilingDB-floorDB))])
		}
	}
	heat := newFigure("Frame", "Subcarrier")
	heat.Add(plotter.NewImage(picture, 0, float64(first)-0.5, float64(group.Frames), float64(last)+0.5))
	return heat
}

// curves draws a measure of some frames, with a colour for each antenna pair.
func (s *sample) curves(group *Group, label string, measure func([]complex64) []float64) (*plot.Plot, error) {
	const mostCurves = 24
	tones, streams := group.Layout.Subcarriers, min(group.Layout.Streams(), mostStreams)
	figure := newFigure("Subcarrier", label)
	figure.Add(plotter.NewGrid())
	for i := 0; i < len(s.frames); i += 1 + len(s.frames)/mostCurves {
		measured := measure(s.frames[i])
		for stream := range streams {
			points := make(plotter.XYs, len(tones))
			for j, k := range tones {
				points[j] = plotter.XY{X: float64(k), Y: measured[stream*len(tones)+j]}
			}
			line, err := plotter.NewLine(points)
			if err != nil {
				return nil, err
			}
			shade := color.NRGBAModel.Convert(plotutil.DarkColors[stream]).(color.NRGBA)
			shade.A = 130
			line.Color, line.Width = shade, vg.Points(0.8)
			if figure.Add(line); i == 0 && streams > 1 {
				figure.Legend.Add(fmt.Sprintf("tx %d, rx %d", stream/group.Layout.Rx+1, stream%group.Layout.Rx+1), line)
			}
		}
	}
	if streams > 1 {
		figure.X.Max += (figure.X.Max - figure.X.Min) / 8 // room for the legend
	}
	return figure, nil
}

func decibels(values []complex64) []float64 {
	levels, mean := make([]float64, len(values)), math.SmallestNonzeroFloat64
	for i, v := range values {
		levels[i] = math.Pow(cmplx.Abs(complex128(v)), 2)
		mean += levels[i] / float64(len(values))
	}
	for i, power := range levels {
		levels[i] = max(10*math.Log10(power/mean), floorDB)
	}
	return levels
}

// levelledPhases removes from each stream the line that timing and oscillator offsets add anew to every frame.
func levelledPhases(values []complex64, tones []int32) []float64 {
	step := int32(math.MaxInt32)
	for i := 1; i < len(tones); i++ {
		step = min(step, tones[i]-tones[i-1])
	}
	phases := make([]float64, 0, len(values))
	for row := range slices.Chunk(values, len(tones)) {
		var slope, weight float64
		for i := 1; i < len(row); i++ {
			if gap := tones[i] - tones[i-1]; gap <= 2*step {
				size, turn := cmplx.Polar(complex128(row[i]) * cmplx.Conj(complex128(row[i-1])))
				slope, weight = slope+size*turn, weight+size*float64(gap)
			}
		}
		slope /= cmp.Or(weight, 1)
		levelled, sum := make([]complex128, len(row)), complex128(0)
		for i, v := range row {
			levelled[i] = complex128(v) * cmplx.Rect(1, -slope*float64(tones[i]))
			sum += levelled[i]
		}
		for _, v := range levelled {
			phases = append(phases, cmplx.Phase(v*cmplx.Conj(sum)))
		}
	}
	return phases
}
