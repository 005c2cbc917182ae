package capturetest

import (
	"math"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
)

// PicoScenes' codes for its devices.
const (
	AX210   = 0x2100
	IWL5300 = 0x5300
	QCA9300 = 0x9300
	USRP    = 0x1234
)

const picoMagic = 0x20150315

// PicoScenes writes that tool's frames.
type PicoScenes struct {
	// These are the versions of the frame and of two segments.
	Frame, RxSBasic, CSI int
	Device               uint16
	AX                   AX
	Intel5300            Intel5300
	ToneOffset           int16
	// FirmwareClock leaves the hardware time zero, and puts the time in an MVMExtra segment.
	FirmwareClock bool
}

// Encode returns a frame. From RxSBasic 4 on, a frame with a date has it as its host time.
func (e PicoScenes) Encode(frame *csi.Frame) []byte {
	basic, firmware := make([]byte, []int{26, 28, 32, 40, 47, 77}[min(e.RxSBasic, 6)-1]), make([]byte, 274)
	le.PutUint16(basic, e.Device)
	switch {
	case e.FirmwareClock:
		le.PutUint32(firmware[90:], uint32(frame.Time.UnixMicro()))
	case e.Device == USRP:
		le.PutUint64(basic[2:], uint64(frame.Time.UnixNano()))
	case e.RxSBasic >= 4 && csi.IsWallClock(frame.Time):
		le.PutUint64(basic[2:], 12345)
		le.PutUint64(basic[10:], uint64(frame.Time.UnixNano()))
	default:
		le.PutUint64(basic[2:], uint64(frame.Time.UnixMicro()))
	}
	segments := slices.Concat(segment("RxSBasic", e.RxSBasic, basic), segment("MVMExtra", 1, firmware),
		segment("CSI", e.CSI, e.csiBody(frame)), segment("LegacyCSI", e.CSI, []byte{1, 2, 3}))
	// An injected frame carries the magic again.
	mpdu := le.AppendUint32(macHeader(frame), picoMagic)
	header := append(le.AppendUint16(le.AppendUint32(nil, picoMagic), uint16(e.Frame)), 4)
	if e.Frame >= 2 {
		header, mpdu = le.AppendUint16(header, 1), withLength(mpdu)
	}
	return withLength(slices.Concat(header, segments, mpdu))
}

func withLength(data []byte) []byte { return append(le.AppendUint32(nil, uint32(len(data))), data...) }

func segment(name string, version int, body []byte) []byte {
	return withLength(slices.Concat([]byte{byte(len(name) + 1)}, []byte(name), le.AppendUint16([]byte{0}, uint16(version)), body))
}

func (e PicoScenes) csiBody(frame *csi.Frame) []byte {
	var data, after []byte
	var selection byte
	tones, megahertz := len(frame.Subcarriers), 20
	switch e.Device {
	case AX210:
		data, tones = e.AX.pack(frame)
		megahertz = e.AX.Megahertz
	case IWL5300:
		data, selection = e.Intel5300.pack(frame)
	case QCA9300:
		data = packAtheros(frame)
	case USRP:
		for _, k := range frame.Subcarriers {
			after = le.AppendUint16(after, uint16(k))
		}
		if data = e.signalMatrix(frame); e.CSI < 7 {
			data, after = append(after, data...), nil
		} else {
			after = le.AppendUint16(after, 0)
		}
	}
	since := func(version int, field ...byte) []byte {
		if e.CSI < version {
			return nil
		}
		return field
	}
	return slices.Concat(le.AppendUint16(nil, e.Device), since(4, 67), []byte{byte(e.AX.PHY)}, le.AppendUint16(nil, uint16(megahertz)),
		make([]byte, 8), since(5, make([]byte, 9)...), make([]byte, 8), le.AppendUint32(nil, uint32(frame.SpacingHz)),
		le.AppendUint16(nil, uint16(tones)), []byte{byte(frame.Tx), byte(frame.Rx), 0}, since(3, 1, 0), []byte{selection},
		since(2, le.AppendUint16(nil, uint16(e.ToneOffset))...), withLength(data), after)
}

// signalMatrix writes doubles with the tone fastest, and from version 6 floats with the chain fastest.
func (e PicoScenes) signalMatrix(frame *csi.Frame) []byte {
	tones := len(frame.Subcarriers)
	if e.CSI < 6 {
		data := append(le.AppendUint32(le.AppendUint32(le.AppendUint32([]byte("BBv1\x03"), uint32(tones)), uint32(frame.Tx)), uint32(frame.Rx)), "CD\x40C"...)
		for i := range frame.IQ {
			v, _ := value(frame, i/tones%frame.Tx, i/tones/frame.Tx, frame.Subcarriers[i%tones])
			data = le.AppendUint64(le.AppendUint64(data, math.Float64bits(float64(real(v)))), math.Float64bits(float64(imag(v))))
		}
		return data
	}
	data := append(le.AppendUint64(le.AppendUint64(le.AppendUint64([]byte("BBv2\x03"), uint64(tones)), uint64(frame.Tx)), uint64(frame.Rx)), "CF\x20R"...)
	for i := range frame.IQ {
		v, _ := value(frame, i/frame.Rx%frame.Tx, i%frame.Rx, frame.Subcarriers[i/frame.Streams()])
		data = le.AppendUint32(le.AppendUint32(data, math.Float32bits(real(v))), math.Float32bits(imag(v)))
	}
	return data
}

// PicoScenesPieces cuts a frame into the datagrams of --forward-to.
func PicoScenesPieces(frame []byte, group uint16, pieceBytes int) (datagrams [][]byte) {
	pieces := slices.Collect(slices.Chunk(frame, pieceBytes))
	for i, piece := range pieces {
		header := le.AppendUint32(nil, picoMagic)
		for _, field := range []int{1, int(group), i, len(pieces)} {
			header = le.AppendUint16(header, uint16(field))
		}
		datagrams = append(datagrams, append(le.AppendUint32(le.AppendUint32(header, uint32(len(piece))), uint32(len(frame))), piece...))
	}
	return datagrams
}
