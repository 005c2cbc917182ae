package capture_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	ct "github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/dot11"
)

// Each test here is a way in which forks and later releases of the tools differ from their formats.

const espHeader = "type,id,mac,rssi,rate,sig_mode,mcs,bandwidth,smoothing,not_sounding,aggregation,stbc,fec_coding,sgi,noise_floor," +
	"ampdu_cnt,channel,secondary_channel,local_timestamp,ant,sig_len,rx_state,len,first_word,data"

// espLog returns a log with a header, and with the named columns in their order.
func espLog(frames []csi.Frame, encode func(*csi.Frame) []byte, names []string) []byte {
	all, text := strings.Split(espHeader, ","), strings.Join(names, ",")+"\n"
	for _, line := range ct.Each(frames, encode) {
		cells := strings.SplitN(strings.TrimSpace(string(line)), ",", len(all))
		var chosen []string
		for _, name := range names {
			chosen = append(chosen, cells[slices.Index(all, name)])
		}
		text += strings.Join(chosen, ",") + "\n"
	}
	return []byte(text)
}

func TestESP32ColumnsAreFoundByName(t *testing.T) {
	classic := slices.DeleteFunc(espKinds(), func(k kind) bool { return !strings.HasPrefix(k.name, "dialect 0") })
	rapid.Check(t, func(t *rapid.T) {
		k := rapid.SampledFrom(classic).Draw(t, "kind")
		frames, names := k.frames(2, 1), rapid.Permutation(strings.Split(espHeader, ",")).Draw(t, "names")
		unwanted := rapid.SliceOf(rapid.SampledFrom([]string{"type", "id", "rssi", "len", "rx_state"})).Draw(t, "unwanted")
		wantFrames(t, espLog(frames, k.encode, slices.DeleteFunc(names, func(name string) bool { return slices.Contains(unwanted, name) })), plain, frames)
	})
}

func TestTheNullsOfAnESP32LineShowWhatItsColumnsDoNot(t *testing.T) {
	for secondary, centre := range []int{64, 32} {
		frames := ct.Frames(legacyLayout, 2, 1)
		e := ct.ESP32{Values: 128, Secondary: secondary, Position: func(k int) int { return (k + centre) % 64 }}
		data := bytes.ReplaceAll(espLog(frames, e.Encode, []string{"local_timestamp", "mac", "first_word", "data"}), []byte("99,99"), []byte("0,0"))
		wantFrames(t, data, plain, frames)
	}
}

func TestTheSignalModeInPlaceOfTheReceiveStateIsNoError(t *testing.T) {
	frames := ct.Frames(legacyLayout, 3, 1)
	lines := ct.Each(frames, ct.LegacyESP32.Encode)
	for i, state := range []string{"1", "1", "2"} {
		lines[i] = bytes.Replace(lines[i], []byte(",44,0,"), []byte(",44,"+state+","), 1)
	}
	for _, header := range []string{"", espHeader + "\n", strings.Replace(espHeader, "rx_state", "rx_format", 1) + "\n"} {
		if data := append([]byte(header), slices.Concat(lines...)...); strings.Contains(header, "rx_format") {
			wantFrames(t, data, plain, frames)
		} else {
			wantText(t, wantFrames(t, data, plain, frames[:2]), "1 x frame received with an error")
		}
	}
}

func TestTheRadarDemoWithoutItsGains(t *testing.T) {
	frames := ct.Frames(legacyLayout, 2, 1)
	for _, dialect := range []ct.Dialect{ct.Radar, ct.RadarBase64} {
		e := ct.ESP32{Dialect: dialect, Values: 104, Position: func(k int) int { return slices.Index(legacy, int32(k)) }}
		wantFrames(t, bytes.ReplaceAll(ct.File(frames, e.Encode), []byte(",30,4,104,"), []byte(",104,")), plain, frames)
	}
}

func TestTheTwelveBitValuesOfAC5(t *testing.T) {
	frames := ct.Frames(dot11.Layout(1, 1, slices.DeleteFunc(slices.Clone(legacy), func(k int32) bool { return k%2 != 0 })), 2, 1)
	var values, asBytes, miscounted []byte
	for _, frame := range frames {
		var numbers, bytes []int
		for i := range frame.IQ {
			frame.IQ[i] *= 9
			for _, part := range []int{int(imag(frame.IQ[i])), int(real(frame.IQ[i]))} {
				numbers, bytes = append(numbers, part), append(bytes, int(int8(part)), part>>8&15)
			}
		}
		line := func(dst []byte, length int, list []int) []byte {
			return fmt.Appendf(dst, "CSI_DATA,7,%s,-23,11,159,32,4,11,%d,47,0,%d,0,\"%v\"\n", ct.Bob, frame.Time.UnixMicro(), length, list)
		}
		values, asBytes, miscounted = line(values, 52, numbers), line(asBytes, 106, append(bytes, 0, 0)), line(miscounted, 106, numbers)
	}
	for _, data := range [][]byte{values, asBytes, miscounted} {
		wantFrames(t, data, plain, frames)
	}
}

func TestLinesOfAnUnknownFirmwareGiveWhatTheyShow(t *testing.T) {
	frames, c5 := ct.Frames(legacyLayout, 3, 1), ct.ESP32{Dialect: ct.C6, Values: 106, Position: func(k int) int { return k + 26 }}
	data := bytes.ReplaceAll(ct.File(frames, c5.Encode), []byte("CSI_DATA,"), []byte("CSI_DATA,1,00:00:00:00:00:00,"))
	for i := range frames {
		frames[i].Time = time.Time{}
	}
	wantFrames(t, data, plain, frames)
	wantText(t, notesOf(t, data, plain), "add a header row")
	grouped := bytes.ReplaceAll(ct.File(ct.Frames(legacyLayout, 3, 1), c5.Encode), []byte("0000,47,"), []byte(`0,"0,000",47,`))
	wantFailure(t, grouped, plain, "grouped thousands")
}

func TestESP32LinesInDatagrams(t *testing.T) {
	frames := ct.Frames(legacyLayout, 6, 1)
	lines := ct.Each(frames, ct.LegacyESP32.Encode)
	got, skipped := unpack(t, []byte(espHeader), lines[0], bytes.TrimSpace(lines[1]), slices.Concat(lines[2], lines[3], lines[4][:40]), lines[4][40:200], lines[4][200:],
		lines[0][:200], lines[5], []byte("a name query"))
	wantValues(t, got, frames...)
	wantText(t, skipped, "1 x cut-off record", "1 x packet without CSI")
}

func TestNexmonDatagramsWithATrailer(t *testing.T) {
	frames, chip := ct.Frames(dot11.Layout(2, 4, vht80), 3, 1), ct.Nexmon{Chip: ct.BCM4366c0, Tones: 256}
	var stock, masked [][]byte
	for i := range frames {
		for _, datagram := range chip.Datagrams(&frames[i]) {
			stock = append(stock, append(datagram, "status"...))
			datagram = slices.Concat(datagram, make([]byte, 128))
			datagram[2], datagram[3], datagram[12], datagram[16] = 0x0f, 0x03, datagram[12]&7<<2|datagram[12]>>3, byte(i)
			masked = append(masked, datagram)
		}
	}
	for _, datagrams := range [][][]byte{stock, masked} {
		got, _ := unpack(t, datagrams...)
		wantValues(t, got, frames...)
	}
}

// intelWith returns a log whose records have more bytes at an offset in their body.
func intelWith(frames []csi.Frame, at int, extra func(*csi.Frame) []byte) []byte {
	return ct.File(frames, func(frame *csi.Frame) []byte {
		plain := *frame
		plain.Source = ""
		record := slices.Insert(ct.Intel5300{}.Encode(&plain), 3+at, extra(frame)...)
		binary.BigEndian.PutUint16(record, uint16(len(record)-2))
		return record
	})
}

func TestIntelRecordsWithMoreFields(t *testing.T) {
	const header, matrix = 20, 192
	frames := ct.Frames(dot11.Layout(1, 3, intelTones), 70, 1)
	for i := range frames {
		frames[i].Source = ""
	}
	for _, size := range []int{4, 18, 51} {
		for _, at := range []int{header, header + matrix} {
			wantFrames(t, intelWith(frames, at, func(*csi.Frame) []byte { return bytes.Repeat([]byte{0xa7}, size) }), plain, frames)
		}
	}
	for i := range frames {
		frames[i].Source, frames[i].Time = ct.Bob, time.Unix(1_800_000_000, int64(i)*1e6)
	}
	wantFrames(t, intelWith(frames, header, func(frame *csi.Frame) []byte {
		fields, _ := binary.Append(nil, binary.LittleEndian, []uint32{uint32(frame.Time.Unix()), uint32(frame.Time.Nanosecond() / 1000)})
		return append(fields, 0x02, 0, 0x5e, 0x10, 0, 0x0b, 1, 0, 0, 0)
	}), plain, frames)
}

func TestNoReaderPassesNoiseAsAChannel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, format := range []capture.Format{capture.PicoScenes, capture.FeitCSI, capture.Nexmon, capture.ESP32, capture.Intel5300, capture.Atheros, capture.FAPI} {
		k := firstKindOf(format)
		frames := k.frames(200, 1)
		for _, frame := range frames[:128] {
			for i := range frame.IQ {
				frame.IQ[i] = complex(float32(random.IntN(200)-100), float32(random.IntN(200)-100))
			}
		}
		wantFailure(t, k.file(frames[:100]), plain, "100 x frame that is no radio channel")
		wantText(t, wantFrames(t, k.file(frames), plain, frames[128:]), "128 x frame that is no radio channel")
	}
	wrongChip := capture.Options{Chip: "bcm4366c0"}
	wantFailure(t, nexmonFile(raspberry, ct.Frames(legacyLayout, 9, 1)), wrongChip, "no radio channel", "--chip")
}
