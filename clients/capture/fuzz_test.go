package capture_test

import (
	"archive/zip"
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/capture/record"
	ct "github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/dot11"
)

// fuzzReader checks that whatever the bytes are, reading ends and gives only frames that a server would take.
func fuzzReader(f *testing.F, format capture.Format, seeds ...[]byte) {
	const largestSeed = 4000
	for _, k := range kinds {
		if k.format == format {
			seeds = append(seeds, k.file(k.frames(2, 1)))
		}
	}
	for i, seed := range slices.DeleteFunc(seeds, func(seed []byte) bool { return len(seed) > largestSeed }) {
		f.Add(seed, i%2 == 1, i%3 == 2)
	}
	f.Fuzz(func(t *testing.T, data []byte, live, raw bool) {
		wantValidFrames(t, data, capture.Options{Live: live, Raw: raw, RateHz: 100})
	})
}

func wantValidFrames(t fataler, data []byte, options capture.Options) {
	t.Helper()
	got, _ := decode(data, options)
	for _, frame := range got.Frames {
		if err := frame.Check(); err != nil {
			t.Fatalf("%s: %v", got.Format, err)
		}
	}
}

func FuzzPicoScenes(f *testing.F) {
	small := ct.Frames(dot11.Layout(1, 2, dot11.Span(1, 4)), 2, 1)
	fuzzReader(f, capture.PicoScenes,
		ct.File(small, ct.PicoScenes{Frame: 1, RxSBasic: 2, CSI: 2, Device: ct.USRP}.Encode),
		ct.File(small, ct.PicoScenes{Frame: 2, RxSBasic: 6, CSI: 7, Device: ct.USRP}.Encode))
}

func FuzzFeitCSI(f *testing.F)   { fuzzReader(f, capture.FeitCSI) }
func FuzzNexmon(f *testing.F)    { fuzzReader(f, capture.Nexmon) }
func FuzzIntel5300(f *testing.F) { fuzzReader(f, capture.Intel5300) }
func FuzzAtheros(f *testing.F)   { fuzzReader(f, capture.Atheros) }
func FuzzFAPI(f *testing.F)      { fuzzReader(f, capture.FAPI) }

func FuzzESP32(f *testing.F) {
	fuzzReader(f, capture.ESP32, espLog(ct.Frames(legacyLayout, 2, 1), ct.LegacyESP32.Encode, []string{"mac", "data", "local_timestamp", "len"}))
}

func FuzzTable(f *testing.F) {
	fuzzReader(f, capture.Table, []byte("1,2.5,3,4\n5,6,7,8\n"), []byte(",0,1,2,3\n0,1.5,2,3,4\n1,5,6,7,8\n"),
		[]byte("Date,Time,amp,phase\n3/4/27,10:00:01 PM,\"[5 5\n 6 6]\",[1 1 1 2]\n"), []byte("(3+4j),4+1j,4.5,4-3i\n"),
		[]byte("t,csi\n45720.5,\"[[1,2,2,2],[3,3,3,4]]\"\n"), []byte(strings.Repeat("3"+strings.Repeat(",9,-8", 26)+"\n", 9)),
		[]byte("Title\ntime (ms);mac;sc-2;sc-1;sc1;sc2;note\n10;aa;\"1.234,5\";2;3;4;x\n20;aa;5;6;7;8\n"))
}

func FuzzNumPy(f *testing.F) {
	paths, _ := filepath.Glob("npz/testdata/*.np?")
	var seeds [][]byte
	for _, path := range paths {
		seeds = append(seeds, contents(f, path))
	}
	fuzzReader(f, capture.NumPy, seeds...)
}

func FuzzMATLAB(f *testing.F) {
	var seeds [][]byte
	for _, path := range madeByOthers(f, ".mat") {
		seeds = append(seeds, contents(f, path))
	}
	fuzzReader(f, capture.MATLAB, seeds...)
}

func FuzzPacked(f *testing.F) {
	text := []byte("5,5,6,6\n5,6,6,6\n")
	fuzzReader(f, capture.Table, gzipped(text), zipped("a.csv", text))
}

// FuzzWorkbook changes a sheet's XML, which a checksum would otherwise shield.
func FuzzWorkbook(f *testing.F) {
	const sheet = "xl/worksheets/sheet2.xml"
	archive, err := zip.OpenReader("testdata/sheet.xlsx")
	if err != nil {
		f.Fatal(err)
	}
	defer archive.Close()
	var others []any
	for _, file := range archive.File {
		content, _ := file.Open()
		if data, _ := io.ReadAll(content); file.Name != sheet {
			others = append(others, file.Name, data)
		}
	}
	f.Add([]byte(`<worksheet><sheetData><row r="2"><c r="A2"><v>5</v></c><c t="s"><v>0</v></c><c><v>5</v></c><c><v>6</v></c><c><v>6</v></c></row></sheetData></worksheet>`))
	f.Fuzz(func(t *testing.T, text []byte) { wantValidFrames(t, zipped(append(others, sheet, text)...), plain) })
}

// FuzzChoices gives any options to any matrix of bytes.
func FuzzChoices(f *testing.F) {
	f.Add(bytes.Repeat([]byte{9, 250, 10, 251}, 128), uint8(4), uint8(1), "frames,rx,tones+parts", "", "real-imag", uint8(1))
	f.Add(bytes.Repeat([]byte{9, 10, 11, 10}, 90), uint8(2), uint8(0), "3rx+tones,frames", "1-60/2", "", uint8(0))
	f.Fuzz(func(t *testing.T, numbers []byte, first, second uint8, axes, columns, values string, width uint8) {
		shape := slices.DeleteFunc([]int{int(first), int(second)}, func(n int) bool { return n == 0 })
		shape, next := append(shape, len(numbers)/max(int(first), 1)/max(int(second), 1)), 0
		data := npy(shape, func([]int) float64 { next++; return float64(int8(numbers[next-1])) })
		wantValidFrames(t, data, capture.Options{Axes: axes, Columns: columns, Values: record.Values(values), BandwidthMHz: 20 * int(width%9), Nulls: record.DropNulls})
	})
}

func FuzzDatagrams(f *testing.F) {
	frame, sounding := ct.Frames(dot11.Layout(1, 2, legacy), 1, 1)[0], firstKindOf(capture.FAPI).frames(2, 1)
	cores, pieces := ct.Nexmon{Chip: ct.BCM4358, Tones: 128}.Datagrams(&frame), ct.PicoScenesPieces(pico.Encode(&frame), 10000, 600)
	f.Add(cores[0], cores[1], axHT20.Encode(&frame))
	line := ct.LegacyESP32.Encode(&ct.Frames(legacyLayout, 1, 1)[0])
	f.Add([]byte(espHeader), line[:100], line[100:])
	f.Add(pieces[0], pieces[1], pico.Encode(&frame))
	f.Add(ct.FAPI{Header: true, Offsets: true}.Indication(sounding...), ct.FAPI{BigEndian: true, SwappedWords: true}.Encode(&sounding[0]), ct.FAPI{}.Report(&sounding[0]))
	f.Fuzz(func(t *testing.T, a, b, c []byte) { unpack(t, a, b, c, a) })
}
