package capturetest

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/phyauth/phyauth/api/csi"
)

// Dialect is a firmware's way to print a line.
type Dialect int

// The dialects.
const (
	ESPCSI Dialect = iota
	CSITool
	C6
	Radar
	RadarBase64
)

// ESP32 writes a board's lines.
type ESP32 struct {
	Dialect Dialect
	// Values is the length of the list, and Stated what the line says of it if that differs.
	Values, Stated, Secondary, Wide, STBC, FirstWord int
	// Position gives a tone's place in the list, counted in pairs. Other places hold junk.
	Position func(k int) int
}

// LegacyESP32 prints the 52 tones of a legacy frame.
var LegacyESP32 = ESP32{Values: 128, Secondary: 1, FirstWord: 1, Position: func(k int) int { return k + 32 }}

// Encode returns a line.
func (e ESP32) Encode(frame *csi.Frame) []byte {
	values := slices.Repeat([]int{99}, e.Values)
	for i, k := range frame.Subcarriers {
		values[2*e.Position(int(k))], values[2*e.Position(int(k))+1] = int(imag(frame.IQ[i])), int(real(frame.IQ[i]))
	}
	list, clock, length := fmt.Sprint(values), int32(frame.Time.UnixMicro()), max(e.Stated, e.Values)
	radio := fmt.Sprintf("-57,11,1,0,%d,1,1,0,%d,0,1,-96,0,11,%d,%d,0,44,0", e.Wide, e.STBC, e.Secondary, clock)
	switch e.Dialect {
	case CSITool:
		return fmt.Appendf(nil, "CSI_DATA,AP,%s,%s,0,2.5,%d,%s ]\n", strings.ToUpper(frame.Source), radio, length, list[:len(list)-1])
	case C6:
		return fmt.Appendf(nil, "CSI_DATA,7,%s,-23,11,159,32,4,11,%d,47,2,%d,%d,%q\n", frame.Source, clock, length, e.FirstWord, strings.ReplaceAll(list, " ", ","))
	case Radar, RadarBase64:
		if list = `"` + strings.ReplaceAll(list, " ", ", ") + `"`; e.Dialect == RadarBase64 {
			var packed []byte
			for _, v := range values {
				packed = append(packed, byte(v))
			}
			list = base64.StdEncoding.EncodeToString(packed)
		}
		return fmt.Appendf(nil, "CSI_DATA,7,2027-01-02 10:00:00.123,0,unknown,%s,%s,30,4,%d,%d,%s\n", frame.Source, radio, length, e.FirstWord, list)
	default:
		return fmt.Appendf(nil, "CSI_DATA,7,%s,%s,%d,%d,%q\n", frame.Source, radio, length, e.FirstWord, strings.ReplaceAll(list, " ", ","))
	}
}
