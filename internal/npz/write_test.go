package npz_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"codeberg.org/sbinet/npyio/npy"
	npyz "codeberg.org/sbinet/npyio/npz"
	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/dot11"
	"github.com/phyauth/phyauth/internal/npz"
)

func TestFramesComeBackAsWritten(t *testing.T) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var groups [][]csi.Frame
		for i := range rapid.IntRange(1, 3).Draw(t, "layouts") {
			layout := dot11.Layout(rapid.IntRange(1, 3).Draw(t, "tx"), 1+i, dot11.Span(-3, rapid.Int32Range(-3, 9).Draw(t, "last tone")))
			layout.Radio = rapid.SampledFrom([]csi.Radio{csi.WiFi, csi.NR}).Draw(t, "radio")
			frames, hasPhase := capturetest.Frames(layout, 5-i, 1), rapid.Bool().Draw(t, "phase")
			for j := range frames {
				frames[j].Time = time.UnixMicro(rapid.Int64Range(0, 4e15).Draw(t, "time"))
				frames[j].Receiver = rapid.SampledFrom([]string{"", "ap", "salle-é"}).Draw(t, "receiver")
				frames[j].Sequence = rapid.SampledFrom([]csi.Sequence{{}, csi.Numbered(0), csi.Numbered(1<<32 - 1)}).Draw(t, "sequence")
				if !hasPhase {
					frames[j].IQ, frames[j].Amplitude = nil, frames[j].AppendMagnitudes(nil)
				}
			}
			groups = append(groups, frames)
		}
		files, err := npz.WriteFiles(filepath.Join(folder, "enroll.npz"), slices.Concat(slices.Concat(groups[1:]...), groups[0]))
		if err != nil || len(files) != len(groups) {
			t.Fatal(files, err)
		}
		for i, file := range files {
			got, err := capture.ReadFile(file.Path, capture.Options{})
			if name := []string{"enroll.npz", "enroll-2.npz", "enroll-3.npz"}[i]; err != nil || filepath.Base(file.Path) != name || !reflect.DeepEqual(got.Frames, groups[i]) {
				t.Fatalf("%s holds\n%+v, want\n%+v; error %v", file.Path, got.Frames, groups[i], err)
			}
		}
	})
	if left, _ := filepath.Glob(filepath.Join(folder, ".*")); len(left) > 0 {
		t.Errorf("temporary files are left: %v", left)
	}
}

func TestAnotherLibraryReadsTheArchive(t *testing.T) {
	frames := capturetest.Frames(dot11.Layout(2, 3, dot11.Span(1, 5)), 4, 1)
	path := filepath.Join(t.TempDir(), "enroll.npz")
	if _, err := npz.WriteFiles(path, frames); err != nil {
		t.Fatal(err)
	}
	other, err := npyz.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	var values []complex64
	var seconds []float64
	if err := errors.Join(other.Read("csi.npy", &values), other.Read("time.npy", &seconds)); err != nil {
		t.Fatal(err)
	}
	if shape := other.Header("csi.npy").Descr.Shape; !slices.Equal(shape, []int{4, 2, 3, 5}) || !slices.Equal(values[90:], frames[3].IQ) || seconds[3] != 1.03 {
		t.Errorf("shape %v, values %v, times %v", shape, values, seconds)
	}
}

// array returns a .npy file that claims a type and a shape, whatever its data is.
// The data is a flat channel in any type of float.
func array(element, shape string, data int) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s)}\n", element, shape)
	return append(fmt.Appendf(nil, "\x93NUMPY\x01\x00%c\x00%s", len(header), header), bytes.Repeat([]byte{0x3f}, data)...)
}

// archive takes keys and, after each, the bytes of its .npy file or a value for npyio to write.
func archive(t *testing.T, entries ...any) []byte {
	t.Helper()
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for pair := range slices.Chunk(entries, 2) {
		file, err := w.CreateHeader(&zip.FileHeader{Name: fmt.Sprint(pair[0], ".npy")})
		if raw, ok := pair[1].([]byte); ok && err == nil {
			_, err = file.Write(raw)
		} else if err == nil {
			err = npy.Write(file, pair[1])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	w.Close()
	return data.Bytes()
}

func readBytes(t *testing.T, data []byte, options capture.Options) (capture.Recording, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return capture.ReadFile(path, options)
}

func TestBadFilesNameTheCause(t *testing.T) {
	values := array("<c8", "2, 4", 64)
	flipped := archive(t, "csi", values)
	flipped[bytes.Index(flipped, values)+len(values)-20] ^= 1
	for cause, data := range map[string][]byte{
		"header is cut off":              values[:30],
		"ends after 0 of 99999999":       array("<c8", "99999999, 1000", 10),
		"impossible shape":               array("<c8", "99999999999, 99999999999", 10),
		"the limit is 262144":            array("<f4", "1, 300000", 1200000),
		"limit of 1 GiB":                 bytes.Replace(array("<c8", "9999999, 1000", 10), []byte("False"), []byte("True "), 1),
		"it needs an axis of frames":     array("<c8", "8,", 64),
		"the array is empty":             array("<c8", "0, 4", 0),
		`type is "O"`:                    array("|O", "2, 4", 64),
		"--axes frames,tones,rx,tx":      array("<c8", "2, 30, 3, 2", 2880),
		"goes on after its array":        slices.Concat(values, values),
		"checksum":                       flipped,
		"archive is cut off":             flipped[:100],
		"--variable h2":                  archive(t, "h1", values, "h2", values, "t", 1.0),
		"one time for each frame":        archive(t, "csi", values, "time", []float64{1, 2, 3}),
		"--times ms":                     archive(t, "csi", values, "time", []float64{1.8e9, 1.8e12}),
		"single precision":               archive(t, "csi", values, "time", []float32{1.8e9, 1.8e9}),
		"ascending order":                archive(t, "csi", values, "subcarriers", []int32{1, 2, -2, -1}),
		"is no tone number":              archive(t, "csi", values, "subcarriers", []float64{1.5, 2, 3, 4}),
		"upgrade phyauth":                archive(t, "csi", values, "phyauth_format", 2.0),
		`must be "wifi" or "nr"`:         archive(t, "csi", values, "radio", array("|S3", "", 3)),
		"--values db":                    archive(t, "csi", [][4]float64{{-40, -41, -42, -43}}),
		"2 x time is not a number (firs": archive(t, "csi", values, "time", []float64{math.NaN(), math.NaN()}),
	} {
		if _, err := readBytes(t, data, capture.Options{RateHz: 1}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("error %v, want %q", err, cause)
		}
	}
}

func TestWhatABareArrayLeavesOpen(t *testing.T) {
	data := array("<f4", "2, 52", 416)
	if _, err := readBytes(t, data, capture.Options{}); !errors.Is(err, capture.ErrNoTimes) {
		t.Errorf("without a rate: %v", err)
	}
	got, err := readBytes(t, data, capture.Options{RateHz: 50})
	if err != nil || got.Frames[1].Radio != csi.WiFi || got.Frames[1].Subcarriers[0] != -26 || !got.Frames[1].Time.Equal(time.UnixMilli(20)) {
		t.Fatalf("got %+v, error %v", got, err)
	}
	var completed csi.Frame
	got.Assumed.Clear(&got.Frames[0])
	if err := completed.SetProto(got.Frames[0].Proto(), csi.NR); err != nil {
		t.Fatal(err)
	}
	got, err = readBytes(t, data, capture.Options{RateHz: 50, Radio: csi.NR})
	if err != nil || got.Assumed.Radio || !got.Frames[0].Equal(completed.Layout) {
		t.Errorf("the flag gives %+v, and a 5G device %+v; error %v", got, completed.Layout, err)
	}
}

func TestStalePartsGoAndOtherRecordingsStay(t *testing.T) {
	folder := t.TempDir()
	path := func(name string) string { return filepath.Join(folder, name) }
	var frames []csi.Frame
	for rx := 1; rx <= 3; rx++ {
		frames = append(frames, capturetest.Frames(dot11.Layout(1, rx, dot11.Span(1, 5)), 2, 1)...)
	}
	for _, set := range []struct {
		name   string
		frames int
	}{{"walk.npz", 6}, {"walk-2.npz", 2}, {"walk.npz", 2}} {
		if _, err := npz.WriteFiles(path(set.name), frames[:set.frames]); err != nil {
			t.Fatal(err)
		}
	}
	if left, _ := filepath.Glob(path("walk*")); !slices.Equal(left, []string{path("walk-2.npz"), path("walk.npz")}) {
		t.Errorf("the folder holds %v", left)
	}
}
