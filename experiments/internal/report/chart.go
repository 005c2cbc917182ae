package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// chart is what the page draws as an SVG. Its marks lie in a plot area of Width by Height, whose
// origin is at the top left.
type chart struct {
	Title, XLabel, YLabel string
	Width, Height         float64
	XTicks, YTicks        []tick
	Marks                 []mark
}

// Margins around the plot area, for ticks and labels.
const (
	marginLeft, marginRight = 52, 14
	marginTop, marginBottom = 8, 38
)

// ViewBox is the plot area with its margins.
func (c chart) ViewBox() string {
	return fmt.Sprint(-marginLeft, -marginTop, c.Width+marginLeft+marginRight, c.Height+marginTop+marginBottom)
}

type tick struct {
	At    float64
	Label string
}

// mark is an SVG path, styled by its class. One with a label is in the legend.
type mark struct{ Class, Path, Label string }

// axis maps values from low to high on to positions from start to end.
type axis struct {
	low, high, start, end float64
	logarithmic           bool
}

// place gives a value's position, and that of the nearer end for a value beyond the axis.
func (a axis) place(value float64) float64 {
	low, high, value := a.low, a.high, min(max(value, a.low), a.high)
	if a.logarithmic {
		low, high, value = math.Log(low), math.Log(high), math.Log(value)
	}
	return math.Round(2*(a.start+(a.end-a.start)*(value-low)/max(high-low, 1e-300))) / 2
}

// ticks marks round values, about the given distance apart.
func (a axis) ticks(spacing float64) (ticks []tick) {
	most := max(math.Abs(a.end-a.start)/spacing, 1)
	add := func(value float64) {
		ticks = append(ticks, tick{a.place(value), strconv.FormatFloat(value, 'g', 6, 64)})
	}
	if a.logarithmic {
		low, high := math.Log10(a.low), math.Log10(a.high)
		for decade := math.Ceil(low); decade <= high; decade += math.Ceil((high - low) / most) {
			add(math.Pow(10, decade))
		}
		return ticks
	}
	step := roundUp(max((a.high-a.low)/most, 1e-6*math.Abs(a.high), 1e-12))
	for n := math.Ceil(a.low / step); n*step <= a.high+step*1e-9; n++ {
		add(n*step + 0) // the sum turns -0 into 0
	}
	return ticks
}

// roundUp returns the next of 1, 2, 5, 10, 20 and so on.
func roundUp(value float64) float64 {
	decade := math.Pow(10, math.Floor(math.Log10(value)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*decade >= value {
			return factor * decade
		}
	}
	return 10 * decade
}

// pen builds a path, and skips a point that it has already drawn.
type pen struct {
	path  strings.Builder
	drawn map[[2]float64]bool
}

func (p *pen) add(format string, x, y float64) {
	if p.drawn == nil {
		p.drawn = map[[2]float64]bool{}
	}
	if point := [2]float64{x, y}; !p.drawn[point] {
		p.drawn[point] = true
		fmt.Fprintf(&p.path, format, x, y)
	}
}

// dot is a line of no length, which a round cap shows.
func (p *pen) dot(x, y float64) { p.add("M%g %gh0", math.Round(x), math.Round(y)) }

func (p *pen) lineTo(x, y float64) {
	if p.path.Len() == 0 {
		p.path.WriteString("M")
	}
	p.add("%g %g ", x, y)
}
