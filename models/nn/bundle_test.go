package nn

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/internal/kernel"
)

func sampleBundle() Bundle {
	b := NewBundle()
	b.PutInt("count", 7)
	b.Sub("a").PutFloats("matrix", []float32{1, 2, 3, 4, 5, 6}, 2, 3)
	b.Sub("a").Sub("b").PutBytes("raw", []byte{0xff, 0})
	return b
}

// sampleFile is what version 1 wrote for sampleBundle. Every later version must read it.
const sampleFile = "\xd0\x00\x00\x00\x00\x00\x00\x00" +
	`{"__metadata__":{"bundle.version":"1","bundle.xxh64":"6689b1e387b413cf","count":"7"},` +
	`"a.b.raw":{"dtype":"U8","shape":[2],"data_offsets":[24,26]},` +
	`"a.matrix":{"dtype":"F32","shape":[2,3],"data_offsets":[0,24]}}` +
	"\x00\x00\x80?\x00\x00\x00@\x00\x00@@\x00\x00\x80@\x00\x00\xa0@\x00\x00\xc0@\xff\x00"

func TestStoredFormat(t *testing.T) {
	if file, err := sampleBundle().MarshalBinary(); err != nil || string(file) != sampleFile {
		t.Errorf("wrote %q, %v", file, err)
	}
	b, err := UnmarshalBundle([]byte(sampleFile))
	if err != nil {
		t.Fatal(err)
	}
	matrix, err := b.Floats("a.matrix", Any, 3)
	if err != nil || !slices.Equal(matrix, []float32{1, 2, 3, 4, 5, 6}) {
		t.Errorf("read %v, %v", matrix, err)
	}
}

func TestBundleRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		prefix, text := rapid.String().Draw(t, "prefix"), rapid.String().Draw(t, "text")
		values, raw := rapid.SliceOf(rapid.Float32()).Draw(t, "values"), rapid.SliceOf(rapid.Byte()).Draw(t, "raw")
		b := NewBundle().Sub(prefix)
		b.PutText("text", text)
		b.PutFloats("values", values)
		b.PutBytes("raw", raw)
		file, err := b.MarshalBinary()
		if err != nil {
			t.Fatal(err)
		}
		if b, err = UnmarshalBundle(file); err != nil {
			t.Fatal(err)
		}
		gotText, textErr := b.Sub(prefix).Text("text")
		gotValues, valuesErr := b.Sub(prefix).Floats("values")
		gotRaw, rawErr := b.Sub(prefix).Bytes("raw")
		clear(file)
		if err := errors.Join(textErr, valuesErr, rawErr); err != nil || gotText != text || !slices.Equal(gotValues, values) || !bytes.Equal(gotRaw, raw) {
			t.Fatalf("read %q, %v, %v: %v", gotText, gotValues, gotRaw, err)
		}
	})
}

func TestTextThatWouldNotSurviveIsRefused(t *testing.T) {
	b := NewBundle()
	b.PutText("name", "\xff")
	if _, err := b.MarshalBinary(); err == nil {
		t.Error("no error")
	}
}

func TestEveryCutAndFlippedBitIsNoticed(t *testing.T) {
	for i := range len(sampleFile) {
		damaged := [][]byte{[]byte(sampleFile[:i])}
		for bit := range 8 {
			file := []byte(sampleFile)
			file[i] ^= 1 << bit
			damaged = append(damaged, file)
		}
		for _, file := range damaged {
			if _, err := UnmarshalBundle(file); !errors.Is(err, ErrInvalidBundle) {
				t.Fatalf("got %v for %q", err, file)
			}
		}
	}
}

func TestReadersCheckWhatTheyGet(t *testing.T) {
	b := sampleBundle()
	second := func(_ any, err error) error { return err }
	spoilt := func(spoil func(Bundle)) error {
		b := NewBundle()
		network := mustTrain(t, doubling())
		network.Store(b)
		spoil(b)
		return second(Load(b, network.architecture))
	}
	for name, err := range map[string]error{
		"missing tensor": second(b.Floats("matrix")),
		"missing text":   second(b.Int("size", 0, 9)),
		"shape":          second(b.Floats("a.matrix", 3, 2)),
		"rank":           second(b.Floats("a.matrix", Any)),
		"type":           second(b.Floats("a.b.raw")),
		"range":          second(b.Int("count", 0, 6)),
		"NaN bias":       spoilt(func(b Bundle) { b.PutFloats("output.bias", []float32{0, float32(math.NaN())}, 1, 2) }),
		"infinite filter": spoilt(func(b Bundle) {
			b.putHalves("output.filter", slices.Repeat([]kernel.Half{0x7c00}, 32), []int{1, 1, 16, 2})
		}),
	} {
		if !errors.Is(err, ErrInvalidBundle) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzUnmarshalBundle(f *testing.F) {
	f.Add([]byte(sampleFile))
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, err := UnmarshalBundle(file); err != nil && !errors.Is(err, ErrInvalidBundle) {
			t.Error(err)
		}
	})
}
