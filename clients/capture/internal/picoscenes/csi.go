package picoscenes

import (
	"fmt"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/internal/atheros"
	"github.com/phyauth/phyauth/clients/capture/internal/feitcsi"
	"github.com/phyauth/phyauth/clients/capture/internal/intel5300"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/dot11"
)

const (
	deviceAX200   = 0x2000
	deviceAX210   = 0x2100
	device5300    = 0x5300
	deviceQCA9300 = 0x9300
	deviceUSRP    = 0x1234
	deviceVirtual = 0x1000
	deviceSoapy   = 0x24d2
)

func isSoftwareRadio(device uint16) bool {
	return device == deviceUSRP || device == deviceVirtual || device == deviceSoapy
}

// csiFields holds offsets into a CSI segment, by version. The bandwidth follows the PHY; tones,
// streams and chains follow the spacing; the data follows its length. An offset of 0 is an absent field.
var csiFields = [...]struct{ phy, spacing, selection, toneOffset, length int }{
	1: {2, 21, 30, 0, 31},
	2: {2, 21, 30, 31, 33},
	3: {2, 21, 32, 33, 35},
	4: {3, 22, 33, 34, 36},
	5: {3, 31, 42, 43, 45},
	6: {3, 31, 42, 43, 45},
	7: {3, 31, 42, 43, 45},
}

func (d *decoder) decodeCSI(frame *csi.Frame, s segment) error {
	if s.version < 1 || s.version >= len(csiFields) {
		return unknownVersion("CSI", s.version)
	}
	at, body := csiFields[s.version], s.body
	start := at.length + 4
	if len(body) < start || le.Uint32(body[at.length:]) > uint32(len(body)-start) {
		return damaged("the CSI overruns its segment")
	}
	data := body[start:][:le.Uint32(body[at.length:])]
	megahertz, tones, rx := int(le.Uint16(body[at.phy+1:])), int(le.Uint16(body[at.spacing+4:])), int(body[at.spacing+7])
	var err error
	switch device := le.Uint16(body); {
	case device == deviceAX200 || device == deviceAX210:
		err = feitcsi.UnpackMatrix(frame, data, feitcsi.Matrix{
			PHY: dot11.PHY(int8(body[at.phy])), Megahertz: megahertz, Tx: int(body[at.spacing+6]), Rx: rx, Tones: tones, Raw: d.raw,
		})
	case device == device5300:
		err = intel5300.Unpack(frame, data, intel5300.Matrix{Rx: rx, Selection: body[at.selection], Wide: megahertz == 40})
	case device == deviceQCA9300:
		err = atheros.Unpack(frame, data, tones, rx)
	case isSoftwareRadio(device):
		numbers, matrix := data, data[min(2*tones, len(data)):]
		if s.version >= 7 {
			numbers, matrix = body[start+len(data):], data
		}
		return unpackSoftwareRadio(frame, matrix, numbers, tones, float64(le.Uint32(body[at.spacing:])))
	default:
		return &record.Skip{Reason: fmt.Sprintf("unknown device %#04x", device)}
	}
	if err == nil && at.toneOffset != 0 {
		frame.Subcarriers = d.shift(frame.Subcarriers, int16(le.Uint16(body[at.toneOffset:])))
	}
	return err
}

type shift struct {
	tones  *int32
	offset int16
}

// shift places a narrow frame's tones in a wider channel. Frames that lie alike share the result.
func (d *decoder) shift(tones []int32, offset int16) []int32 {
	const remembered = 64
	if offset == 0 {
		return tones
	}
	key := shift{&tones[0], offset}
	if d.shifted[key] == nil {
		if d.shifted == nil || len(d.shifted) == remembered {
			d.shifted = map[shift][]int32{}
		}
		d.shifted[key] = dot11.Shifted(tones, int32(offset))
	}
	return d.shifted[key]
}
