package capture_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/capture/record"
	ct "github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/dot11"
	"github.com/phyauth/phyauth/internal/sharedtest"
)

func writeFile(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAFileWithoutCSIIsDescribed(t *testing.T) {
	for data, seems := range map[string]string{
		"":                                   "empty",
		"\xfd7zXZ\x00":                       "xz",
		"\x89HDF\r\n":                        "HDF5 file; convert it with",
		"MATLAB 7.3 MAT-file":                "'-v7'",
		"MATLAB 5.0 MAT-file":                "MATLAB",
		"{\"frames\": []}":                   "JSON",
		"<!doctype html>":                    "HTML",
		"Dear reader,\nno CSI here.\n":       `starts "Dear reader,"`,
		"t,csi\n1,[1. 2. 3. ... 7. 8. 9.]\n": "tolist()",
		string(ct.Pcap{}.Header()):           "packet capture",
		strings.Repeat("\x00", 200000):       "binary data",
	} {
		wantFailure(t, []byte(data), plain, "no CSI", seems)
	}
}

func TestAReadErrorIsNoOrderlyEnd(t *testing.T) {
	broken := errors.New("disk gone")
	for _, format := range []capture.Format{capture.FeitCSI, capture.Nexmon, capture.ESP32} {
		k := firstKindOf(format)
		data := k.file(k.frames(3, 1))
		input := io.MultiReader(bytes.NewReader(data[:len(data)-9]), iotest.ErrReader(broken))
		if _, err := decodeFrom(input, capture.Options{Live: true}); !errors.Is(err, broken) {
			t.Errorf("%s: %v", format, err)
		}
	}
}

func TestAFalseLengthCostsOneRecord(t *testing.T) {
	frames := ct.Frames(axHT20.Layout(1, 2), 4, 1)
	for _, length := range []uint32{0, 100, 15 << 20, 1<<32 - 1} {
		records := ct.Each(frames, pico.Encode)
		binary.LittleEndian.PutUint32(records[1], length)
		wantFrames(t, slices.Concat(records...), plain, slices.Delete(slices.Clone(frames), 1, 2))
	}
}

func TestOnlyTheTransmitterAddressIsASource(t *testing.T) {
	frames := ct.Frames(axHT20.Layout(1, 2), 2, 1)
	frames[1].Source = "" // an ACK, with more bytes after it
	wantFrames(t, ct.File(frames, pico.Encode), plain, frames)

	frames = ct.Frames(dot11.Layout(1, 1, intelTones), 2, 1)
	frames[1].Source = "" // no header record, and the one before is used up
	wantFrames(t, ct.File(frames, ct.Intel5300{}.Encode), plain, frames)
}

func TestBothToolsOfTheAX210GiveTheSameValues(t *testing.T) {
	frames := ct.Frames(axHT20.Layout(2, 2), 1, 1)
	wantFrames(t, ct.File(frames, pico.Encode), plain, frames)
	wantFrames(t, ct.File(frames, axHT20.Encode), plain, frames)
	swapped := []csi.Frame{frames[0].Clone()}
	record.SwapParts(swapped[0].IQ)
	wantFrames(t, ct.File(frames, axHT20.Encode), capture.Options{Raw: true}, swapped)
}

func TestPicoScenesPlacesANarrowFrameInItsChannel(t *testing.T) {
	frames, e := ct.Frames(axHT20.Layout(1, 2), 1, 1), pico
	e.ToneOffset = -96
	data := ct.File(frames, e.Encode)
	frames[0].Subcarriers = dot11.Shifted(frames[0].Subcarriers, -96)
	wantFrames(t, data, plain, frames)
}

func TestAnAtherosStreamOfNoiseIsDropped(t *testing.T) {
	want := ct.Frames(dot11.Layout(1, 3, ht20), 1, 1)
	noisy := want[0].Clone()
	noisy.Tx, noisy.IQ = 2, append(noisy.IQ, slices.Repeat([]complex64{1 - 1i}, len(noisy.IQ))...)
	wantFrames(t, ct.Atheros{}.Encode(&noisy), plain, want)
	wantFrames(t, ct.Atheros{MCS: 8}.Encode(&noisy), plain, []csi.Frame{noisy})
}

func TestTwoLinesRunTogetherAreNoOtherDialect(t *testing.T) {
	frames, c6 := ct.Frames(legacyLayout, 2, 1), ct.LegacyESP32
	c6.Dialect = ct.C6
	lines := ct.Each(frames, c6.Encode)
	for kept := range bytes.IndexByte(lines[0], '[') + 9 {
		wantFrames(t, slices.Concat(lines[0][:kept], lines[1]), plain, frames[1:])
	}
}

func TestALinePrintedTwiceIsOneFrame(t *testing.T) {
	frames := ct.Frames(legacyLayout, 2, 1)
	lines := ct.Each(frames, ct.LegacyESP32.Encode)
	wantText(t, wantFrames(t, slices.Concat(lines[0], lines[0], lines[1]), plain, frames), "1 x repeated line")
}

func TestESP32LinesWithoutMarkerOrHeaderAreNoAmplitudes(t *testing.T) {
	lines := ct.File(ct.Frames(legacyLayout, 3, 1), ct.LegacyESP32.Encode)
	wantFailure(t, bytes.ReplaceAll(lines, []byte("CSI_DATA,"), nil), plain, "--values imag-real")
}

func TestESP32LinesSavedByASpreadsheet(t *testing.T) {
	frames, e := ct.Frames(legacyLayout, 2, 1), ct.LegacyESP32
	e.Dialect = ct.CSITool
	text := "type,role,mac,len,CSI_DATA,timestamp\n\n" + string(ct.File(frames, e.Encode)) + ",,,\n"
	for _, change := range []*strings.Replacer{
		strings.NewReplacer(",", ";"), strings.NewReplacer(",", "\t"), strings.NewReplacer(",", " , "), strings.NewReplacer("0,", "0.0,"), strings.NewReplacer("\n", "\r"),
		strings.NewReplacer("CSI_DATA,AP,", `"CSI_DATA","AP","`, ",", `","`, "]", `]"`), strings.NewReplacer("]", "],1619984033.71"),
	} {
		if skipped := wantFrames(t, []byte(change.Replace(text)), plain, frames); len(skipped) > 0 {
			t.Errorf("skipped %v", skipped)
		}
	}
}

// datagrams stands in for a socket.
type datagrams [][]byte

func (d *datagrams) Next() (record.Datagram, error) {
	if len(*d) == 0 {
		return record.Datagram{}, io.EOF
	}
	next := (*d)[0]
	*d = (*d)[1:]
	return record.Datagram{Payload: next}, nil
}

func unpack(tb testing.TB, payloads ...[]byte) (values [][]complex64, skipped capture.Skipped) {
	tb.Helper()
	reader, err := capture.NewDatagramReader((*datagrams)(&payloads), plain)
	for err == nil {
		var frame csi.Frame
		if err = reader.Next(&frame); err == nil {
			if err := frame.Check(); err != nil {
				tb.Fatal(err)
			}
			values = append(values, frame.IQ)
		}
	}
	return values, reader.Skipped()
}

func wantValues(t *testing.T, got [][]complex64, want ...csi.Frame) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(values []complex64, frame csi.Frame) bool { return slices.Equal(values, frame.IQ) }) {
		t.Errorf("the %d frames differ from the %d that were sent", len(got), len(want))
	}
}

func TestALostNexmonDatagramNeverMixesFrames(t *testing.T) {
	frames := ct.Frames(dot11.Layout(2, 2, legacy), 3, 1) // with one sequence number
	chip := ct.Nexmon{Chip: ct.BCM4358, Tones: 64}
	for lost := range 4 {
		got, skipped := unpack(t, slices.Concat(chip.Datagrams(&frames[0]), slices.Delete(chip.Datagrams(&frames[1]), lost, lost+1), chip.Datagrams(&frames[2]))...)
		wantValues(t, got, frames[0], frames[2])
		wantText(t, skipped, "1 x frame with lost datagrams")
	}
}

func TestPicoScenesPiecesAreJoined(t *testing.T) {
	frames := ct.Frames(axHT20.Layout(2, 2), 5, 1)
	pieces := func(i int, group uint16) [][]byte { return ct.PicoScenesPieces(pico.Encode(&frames[i]), group, 600) }
	reversed := pieces(0, 10000)
	slices.Reverse(reversed)
	got, skipped := unpack(t, slices.Concat(reversed, pieces(1, 10001)[:2], pieces(2, 10001),
		ct.PicoScenesPieces(pico.Encode(&frames[3]), 10002, 65000), [][]byte{pico.Encode(&frames[4])})...)
	wantValues(t, got, frames[0], frames[2], frames[3], frames[4])
	wantText(t, skipped, "1 x frame with lost datagrams")
}

func TestAnIndicationMayHoldSeveralUEs(t *testing.T) {
	frames := firstKindOf(capture.FAPI).frames(2, 1)
	frames[1].Source, frames[1].Time = "rnti-0x4601", frames[0].Time
	for _, e := range []ct.FAPI{{}, {Header: true, Offsets: true}, {BigEndian: true, SwappedWords: true}} {
		wantFrames(t, e.Indication(frames...), plain, frames)
	}
	got, _ := unpack(t, ct.FAPI{BigEndian: true, SwappedWords: true, WordPerByte: true}.Indication(frames...), ct.FAPI{}.Report(&frames[0]))
	wantValues(t, got, frames[0], frames[1], frames[0])

	whole := ct.FAPI{Header: true, Offsets: true}.Indication(frames...)
	_, skipped := unpack(t, whole[:8+7+2*22])
	wantText(t, skipped, "reports that are not inline must follow")
}

func TestTheCellSpacingScalesFAPIFrames(t *testing.T) {
	frames := firstKindOf(capture.FAPI).frames(1, 1)
	frames[0].Time = time.UnixMilli(1008)
	data := ct.File(frames, ct.FAPI{}.Encode)
	frames[0].SpacingHz, frames[0].Time = 2*frames[0].SpacingHz, time.UnixMilli(1004)
	wantFrames(t, data, capture.Options{SubcarrierKHz: 30}, frames)
	wantFailure(t, data, capture.Options{SubcarrierKHz: 20}, "give 15, 30")
	wantFailure(t, data, capture.Options{Radio: csi.WiFi}, "its radio is nr")
}

func TestReportsOfTheOpenAirInterfacePacker(t *testing.T) {
	var vectors struct {
		Matrix map[string]any `json:"fapi_matrix"`
	}
	if err := json.Unmarshal(contents(t, sharedtest.Path(t, "standards", "srs-vectors.json")), &vectors); err != nil {
		t.Fatal(err)
	}
	want := csi.Frame{Layout: csi.Layout{Radio: csi.NR, Tx: 2, Rx: 2, Subcarriers: []int32{0, 1, 2}, SpacingHz: csi.BlockSpacingHz}}
	for i := range 12 {
		x := float32(1000*(i/6) + 100*(i/3%2) + i%3 + 1)
		want.IQ = append(want.IQ, complex(x, -x))
	}
	for _, key := range []string{"hex_little_endian_header", "hex_big_endian_header"} {
		report, _ := hex.DecodeString(vectors.Matrix[key].(string))
		wantFrames(t, slices.Concat(report, report), plain, []csi.Frame{want, want})
	}
}

func TestChainPutsUndatedRecordingsEndToEnd(t *testing.T) {
	first, second, other := ct.Frames(legacyLayout, 2, 1), ct.Frames(legacyLayout, 2, 2), ct.Frames(dot11.Layout(1, 1, ht20), 1, 3)
	var millis []int64
	for _, frame := range capture.Chain(first, other, second) {
		millis = append(millis, frame.Time.UnixMilli())
	}
	if want := []int64{1000, 1000, 1010, 61010, 61020}; !slices.Equal(millis, want) || !second[0].Time.Equal(first[0].Time) {
		t.Errorf("times are %v, want %v", millis, want)
	}
}
