package phyauth

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/csi"
)

func TestBatchesKeepOrderAndFitAMessage(t *testing.T) {
	values := make([]complex64, csi.MaxValues)
	rapid.Check(t, func(t *rapid.T) {
		frames := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) csi.Frame {
			return csi.Frame{
				Receiver: rapid.SampledFrom([]string{"", "", "", "ap-2"}).Draw(t, "receiver"),
				IQ:       values[:rapid.IntRange(1, len(values)).Draw(t, "values")],
			}
		}), 0, 12).Draw(t, "frames")
		next := 0
		for batch := range batches(frames) {
			if &batch[0] != &frames[next] {
				t.Fatalf("a batch does not start at frame %d", next)
			}
			next += len(batch)
			request, err := Options{}.request("bob", batch)
			if err != nil {
				t.Fatal(err)
			}
			// Proxies, and gRPC in most languages, stop at 4 MiB.
			if size := proto.Size(request); size >= 4<<20 {
				t.Fatalf("a batch has %d bytes", size)
			}
		}
		if next != len(frames) {
			t.Fatalf("the batches hold %d of %d frames", next, len(frames))
		}
	})
}

func TestTheServerDecodesTheFrameThatWasSent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := csi.Frame{Layout: csi.Layout{
			Radio: rapid.SampledFrom([]csi.Radio{csi.WiFi, csi.NR}).Draw(t, "radio"),
			Tx:    rapid.IntRange(1, 2).Draw(t, "tx"),
			Rx:    rapid.IntRange(1, 3).Draw(t, "rx"),
		}}
		usual, spacing := csi.UsualGrid(sent.Radio, rapid.SampledFrom([]int{7, 30, 52, 104, 242}).Draw(t, "tones"))
		sent.Subcarriers, sent.SpacingHz = slices.Clone(usual), spacing*float64(rapid.IntRange(1, 2).Draw(t, "spacing"))
		sent.Subcarriers[0] -= rapid.Int32Range(0, 1).Draw(t, "shift")
		sent.IQ = make([]complex64, sent.Values())
		var got csi.Frame
		if err := got.SetProto(encode([]csi.Frame{sent})[0], csi.WiFi); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(sent.Proto().String(), got.Proto().String()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestAFrameOfTheWrongLengthIsNotTakenForAnotherGrid(t *testing.T) {
	tones, spacing := csi.UsualGrid(csi.WiFi, 56)
	short := csi.Frame{Layout: csi.Layout{Radio: csi.WiFi, Tx: 1, Rx: 1, Subcarriers: tones, SpacingHz: spacing}, IQ: make([]complex64, 52)}
	if err := new(csi.Frame).SetProto(encode([]csi.Frame{short})[0], csi.WiFi); err == nil {
		t.Error("52 values passed for 56 tones")
	}
}
