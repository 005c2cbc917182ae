package report

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"html/template"
	"image"
	"image/color"
	"image/png"
	"math"

	"gonum.org/v1/plot/palette/moreland"

	"github.com/phyauth/phyauth/api/csi"
)

// A heat map shows power from lowestDB to highestDB, about each frame's own mean.
const (
	lowestDB, highestDB = -18, 6
	mostColumns         = 300
	mostRows            = 128
	shades              = 32
)

// heatMap has frames from left to right, and the tones of one antenna pair from bottom to top.
type heatMap struct {
	Title, Detail string
	Image         template.URL
}

func newHeatMap(title string, frames []csi.Frame) heatMap {
	layout := frames[0].Layout
	columns, rows := min(len(frames), mostColumns), min(len(layout.Subcarriers), mostRows)
	picture := image.NewPaletted(image.Rect(0, 0, columns, rows), heatColours)
	for x := range columns {
		frame := &frames[x*len(frames)/columns]
		tones, mean := len(frame.Subcarriers), 0.0
		for k := range tones {
			mean += frame.Power(k) / float64(tones)
		}
		for y := range rows {
			decibels := 10 * math.Log10(frame.Power(y*tones/rows)/max(mean, 1e-200))
			picture.SetColorIndex(x, rows-1-y, uint8(min(max((decibels-lowestDB)/(highestDB-lowestDB)*shades, 0), shades-1)))
		}
	}
	seconds := frames[len(frames)-1].Time.Sub(frames[0].Time).Seconds()
	return heatMap{title, fmt.Sprintf("%d frames of %s in %.1f s", len(frames), layout.Shape(), seconds), dataURL(picture)}
}

// heatColours are those of inspect's plots, which grow steadily lighter from black to white.
var heatColours = func() color.Palette {
	colours := moreland.ExtendedBlackBody()
	colours.SetMax(1)
	return colours.Palette(shades).Colors()
}()

func colourBar() template.URL {
	bar := image.NewPaletted(image.Rect(0, 0, shades, 1), heatColours)
	for shade := range bar.Pix {
		bar.Pix[shade] = uint8(shade)
	}
	return dataURL(bar)
}

func dataURL(picture image.Image) template.URL {
	var file bytes.Buffer
	_ = png.Encode(&file, picture) // fails only for an empty picture
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes()))
}
