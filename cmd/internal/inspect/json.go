package inspect

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

// AppendJSON appends a frame as the API's Frame message, on one line. Unlike protojson, it prints
// each value exactly, so that a reader of doubles gets what the chip reported.
func AppendJSON(dst []byte, frame *csi.Frame) []byte {
	dst = fmt.Appendf(dst, `{"radio":"%s"`, phyauthv1.Radio(frame.Radio))
	if frame.Source != "" {
		source, _ := json.Marshal(frame.Source) // a string always can be
		dst = append(append(dst, `,"source":`...), source...)
	}
	if frame.Sequence.Known {
		dst = fmt.Appendf(dst, `,"sequence":%d`, frame.Sequence.Number)
	}
	if !frame.Time.IsZero() {
		dst = append(frame.Time.UTC().AppendFormat(append(dst, `,"time":"`...), time.RFC3339Nano), '"')
	}
	dst = fmt.Appendf(dst, `,"tx":%d,"rx":%d,"spacingHz":%s,"subcarriers":[`, frame.Tx, frame.Rx, strconv.FormatFloat(frame.SpacingHz, 'f', -1, 64))
	for _, k := range frame.Subcarriers {
		dst = append(strconv.AppendInt(dst, int64(k), 10), ',')
	}
	if dst = dst[:len(dst)-1]; frame.HasPhase() {
		dst = append(dst, `],"iq":[`...)
	} else {
		dst = append(dst, `],"amplitude":[`...)
	}
	for _, v := range frame.IQ {
		dst = appendItem(appendItem(dst, real(v)), imag(v))
	}
	for _, v := range frame.Amplitude {
		dst = appendItem(dst, v)
	}
	return append(dst[:len(dst)-1], "]}\n"...)
}

func appendItem(dst []byte, v float32) []byte {
	if whole := int16(v); float32(whole) == v {
		return append(strconv.AppendInt(dst, int64(whole), 10), ',')
	}
	return append(strconv.AppendFloat(dst, float64(v), 'g', -1, 64), ',')
}
