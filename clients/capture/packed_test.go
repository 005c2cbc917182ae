package capture_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	_ "github.com/phyauth/phyauth/clients/capture/xlsx"
	ct "github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/dot11"
)

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write(data)
	w.Close()
	return packed.Bytes()
}

func madeByOthers(tb testing.TB, extension string) (paths []string) {
	tb.Helper()
	if paths, _ = filepath.Glob("testdata/*" + extension); len(paths) == 0 {
		tb.Fatalf("no %s files", extension)
	}
	return paths
}

func TestWhatSciPyAndOpenPyXLWrite(t *testing.T) {
	var want []csi.Frame
	for frame := range 3 {
		want = append(want, csi.Frame{Layout: dot11.Layout(1, 2, intelTones), Time: time.Unix(1_800_000_000, int64(frame)*250e6)})
		for i := range 60 {
			want[frame].IQ = append(want[frame].IQ, complex(float32(100+50*(i/30)+i%30), float32(frame*(10+i%30))))
		}
	}
	for _, path := range append(madeByOthers(t, ".mat"), madeByOthers(t, ".xlsx")...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data := contents(t, path)
			for _, packed := range [][]byte{data, gzipped(data), zipped("run/"+filepath.Base(path), data)} {
				wantFrames(t, packed, plain, want)
			}
			for kept := range len(data) / 37 {
				if got, err := decode(data[:37*kept], plain); err == nil && !haveValues(got.Frames, want) {
					t.Fatalf("its first %d bytes gave other frames", 37*kept)
				}
			}
		})
	}
	sheet := contents(t, "testdata/sheet.xlsx")
	wantText(t, notesOf(t, sheet, plain), `{Sheet "Run 1"}`, `{Other sheets "Sheet"}`, `"rx0_sc0_re" to "rx1_sc29_re" with`, "in days")
	wantFailure(t, sheet, capture.Options{Variable: "Run 2"}, `not among "Sheet", "Run 1"`)
}

func TestAnyFormatMayBePacked(t *testing.T) {
	for _, format := range []capture.Format{capture.PicoScenes, capture.Nexmon, capture.ESP32} {
		k := firstKindOf(format)
		frames := k.frames(3, 1)
		data := k.file(frames)
		wantFrames(t, gzipped(data), plain, frames)
		wantFrames(t, zipped("README.md", []byte("A run"), "run/", []byte{}, "run/a", data, "__MACOSX/run/._a", []byte{0}), plain, frames)
		wantAsAdvised(t, zipped("a", k.file(k.frames(2, 2)), "b", data), frames, "--member b")
	}
}

func TestPackedFilesThatCannotBeReadSayWhy(t *testing.T) {
	lines := ct.File(ct.Frames(legacyLayout, 3, 1), ct.LegacyESP32.Encode)
	packed := gzipped(lines)
	wantFailure(t, packed[:len(packed)-20], plain, "gzip stream is cut off")
	wantFailure(t, gzipped(packed), plain, "an archive within an archive")
	wantFailure(t, gzipped(slices.Concat(make([]byte, 257), []byte("ustar"), make([]byte, 250), lines)), plain, "a tar archive")
	wantFailure(t, zipped("a", lines), capture.Options{Member: "b"}, `no file "b"`)
}

func TestWhatUnpacksPastTheLimitIsRefused(t *testing.T) {
	const limit = "over 128 MiB and over 100 times its size"
	claiming := func(name string, size uint64) []byte {
		var data bytes.Buffer
		archive := zip.NewWriter(&data)
		_, _ = archive.CreateRaw(&zip.FileHeader{Name: name, Method: zip.Deflate, UncompressedSize64: size})
		archive.Close()
		return data.Bytes()
	}
	for _, name := range []string{"csi.npy", "a.csv", "xl/workbook.xml"} {
		wantFailure(t, claiming(name, 1<<40), plain, limit)
	}

	var variable bytes.Buffer
	w := zlib.NewWriter(&variable)
	_ = binary.Write(w, binary.LittleEndian, []uint32{14, 1 << 29})
	w.Close()
	mat, _ := binary.Append(contents(t, "testdata/plain.mat")[:128], binary.LittleEndian, []uint32{15, uint32(variable.Len())})
	wantFailure(t, append(mat, variable.Bytes()...), plain, limit)

	// A gzip stream does not state its size, and may be made of many.
	line := gzipped([]byte(strings.Repeat(" ", 1<<20) + "\n"))
	_, err := decodeFrom(io.MultiReader(bytes.NewReader(gzipped(ct.File(ct.Frames(legacyLayout, 1, 1), ct.LegacyESP32.Encode))), repeated(nil, line, 1<<21)), plain)
	wantText(t, err, limit)
}
