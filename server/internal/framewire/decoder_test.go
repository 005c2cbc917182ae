package framewire_test

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/server/internal/framewire"
)

// A field is mostly one of the lists, packed or not, and has few enough values that frames repeat each other's.
var field = rapid.Custom(func(t *rapid.T) []byte {
	number := rapid.SampledFrom([]protowire.Number{2, 4, 4, 4, 6, 7, 7, 8, 9, 9, 10, 12}).Draw(t, "number")
	switch kind := rapid.SampledFrom([]protowire.Type{protowire.BytesType, protowire.BytesType, protowire.VarintType, protowire.Fixed32Type}).Draw(t, "type"); kind {
	case protowire.VarintType:
		return protowire.AppendVarint(protowire.AppendTag(nil, number, kind), rapid.Uint64().Draw(t, "varint"))
	case protowire.Fixed32Type:
		return protowire.AppendFixed32(protowire.AppendTag(nil, number, kind), rapid.Uint32().Draw(t, "fixed"))
	default:
		contents := []string{"\x08\x01\x10\x02", "\x08\x03\x10\x04\x08\x05\x10\x06", "", "\x08\x07", "\x01\x02\x03\x80"}
		return protowire.AppendString(protowire.AppendTag(nil, number, kind), rapid.SampledFrom(contents).Draw(t, "content"))
	}
})

func TestItDecodesAsTheLibraryDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			decoder         framewire.Decoder
			given, expected [][]int32
		)
		for _, fields := range rapid.SliceOfN(rapid.SliceOfN(field, 0, 6), 10, 30).Draw(t, "frames") {
			wire := slices.Concat(fields...)
			wire = wire[:max(len(wire)-rapid.SampledFrom([]int{0, 0, 0, 1}).Draw(t, "cut"), 0)]
			var want phyauthv1.Frame
			wantErr := proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(wire, &want)
			got, err := decoder.Decode(wire)
			if clear(wire); (err == nil) != (wantErr == nil) || err == nil && !proto.Equal(got, &want) {
				t.Fatalf("got %v and %v, want %v and %v", got, err, &want, wantErr)
			}
			if err == nil {
				given, expected = append(given, got.Subcarriers), append(expected, want.Subcarriers)
			}
		}
		if !slices.EqualFunc(given, expected, slices.Equal) {
			t.Fatal("a later frame has changed the subcarriers of an earlier one")
		}
	})
}
