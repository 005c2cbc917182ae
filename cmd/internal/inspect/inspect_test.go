package inspect_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/png"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/cmd/internal/inspect"
	ct "github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/dot11"
)

func TestJSONIsTheAPIsFrameWithExactValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		numbers := rapid.SliceOfN(rapid.Float32Range(-1e9, 1e9), 4, 4).Draw(t, "numbers")
		frame := csi.Frame{Layout: dot11.Layout(1, 2, []int32{-1, 1}), Source: rapid.String().Draw(t, "source"), Amplitude: numbers}
		if rapid.Bool().Draw(t, "complex and timed") {
			frame.Rx, frame.Amplitude, frame.IQ = 1, nil, []complex64{complex(numbers[0], numbers[1]), complex(numbers[2], numbers[3])}
			frame.Time = time.Unix(0, rapid.Int64Min(0).Draw(t, "time"))
		}
		line := inspect.AppendJSON(nil, &frame)
		var message phyauthv1.Frame
		if err := protojson.Unmarshal(line, &message); err != nil || !proto.Equal(&message, frame.Proto()) || bytes.IndexByte(line, '\n') != len(line)-1 {
			t.Fatalf("%s: %v", line, err)
		}
		var doubles struct{ IQ, Amplitude []float64 }
		if err := json.Unmarshal(line, &doubles); err != nil || append(doubles.IQ, doubles.Amplitude...)[3] != float64(numbers[3]) {
			t.Fatalf("%s: %v", line, err)
		}
	})
}

func TestSummaryGroupsAndIsBounded(t *testing.T) {
	var summary inspect.Summary
	narrow, wide := ct.Frames(dot11.Layout(1, 1, dot11.Span(1, 4)), 3, 1), ct.Frames(dot11.Layout(1, 1, dot11.Span(2, 5)), 11, 1)
	for i := range wide {
		summary.Add(&wide[i])
		summary.Add(&narrow[i%3])
		summary.Add(&narrow[0])
	}
	for i := range 5000 {
		narrow[0].Source = fmt.Sprint(i)
		summary.Add(&narrow[0])
	}
	groups := summary.Groups()
	if len(groups) != 4096 || summary.All.Frames != 5033 || groups[0].Frames != 22 || groups[1].Frames != 11 || groups[1].RateHz() != 100 {
		t.Errorf("%d groups of %d frames, first %+v and %+v", len(groups), summary.All.Frames, groups[0], groups[1])
	}
}

func TestThePictureShowsAFadeLateInALongCapture(t *testing.T) {
	var summary inspect.Summary
	var picture inspect.Picture
	for i := range 3000 {
		frame := csi.Frame{Layout: dot11.Layout(1, 1, dot11.Span(1, 4)), Amplitude: []float32{9, 9, 9, 9}}
		if i >= 2000 {
			frame.Amplitude[3] = 0
		}
		picture.Add(summary.Add(&frame), &frame)
	}
	var data bytes.Buffer
	if err := picture.Write(&data, "png", summary.Groups()[0]); err != nil {
		t.Fatal(err)
	}
	drawn, err := png.Decode(&data)
	if err != nil {
		t.Fatal(err)
	}
	size := drawn.Bounds().Size()
	before, _, _, _ := drawn.At(size.X*6/10, size.Y/10).RGBA()
	after, _, _, _ := drawn.At(size.X*8/10, size.Y/10).RGBA()
	if before < 0x8000 || after > 0x1000 {
		t.Errorf("the highest tone has red %#x before the fade and %#x in it", before, after)
	}
}
