package csi_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/types/known/timestamppb"
	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

func TestAFrameSurvivesItsProtoForm(t *testing.T) {
	var reused csi.Frame
	rapid.Check(t, func(t *rapid.T) {
		frame := csi.Frame{
			Layout: csi.Layout{Radio: csi.Radio(rapid.Int32Range(1, 2).Draw(t, "radio")), Tx: rapid.IntRange(1, 3).Draw(t, "tx"), Rx: rapid.IntRange(1, 3).Draw(t, "rx")},
			Time:   time.Unix(0, rapid.Int64().Draw(t, "time")), Source: rapid.String().Draw(t, "source"),
		}
		frame.Subcarriers, frame.SpacingHz = csi.UsualGrid(frame.Radio, rapid.IntRange(1, 60).Draw(t, "tones"))
		frame.Sequence = rapid.SampledFrom([]csi.Sequence{{}, csi.Numbered(0), csi.Slot(1023, 159)}).Draw(t, "sequence")
		hasPhase := rapid.Bool().Draw(t, "phase")
		for _, v := range rapid.SliceOfN(rapid.Float32Range(0, 1e30), frame.Values(), frame.Values()).Draw(t, "values") {
			if hasPhase {
				frame.IQ = append(frame.IQ, complex(v, -v/2))
			} else {
				frame.Amplitude = append(frame.Amplitude, v)
			}
		}
		if err := reused.SetProto(frame.Proto(), csi.WiFi); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(frame, reused, cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestOnlyTheValuesAreRequired(t *testing.T) {
	for _, try := range []struct {
		radio     csi.Radio
		tones     int
		first     int32
		spacingHz float64
	}{{csi.WiFi, 242, -122, 78_125}, {csi.WiFi, 1992, -1012, 78_125}, {csi.WiFi, 30, -28, 312_500}, {csi.WiFi, 64, -32, 312_500}, {csi.NR, 104, 0, 180_000}} {
		var frame csi.Frame
		if err := frame.SetProto(&phyauthv1.Frame{Rx: 2, Amplitude: make([]float32, 2*try.tones)}, try.radio); err != nil {
			t.Fatal(err)
		}
		if frame.Radio != try.radio || frame.Tx != 1 || frame.Subcarriers[0] != try.first || frame.SpacingHz != try.spacingHz || !frame.Time.IsZero() {
			t.Errorf("%d tones gave %+v", try.tones, frame.Layout)
		}
	}
}

func TestInt16PairsAreLittleEndianAndSigned(t *testing.T) {
	var frame csi.Frame
	if err := frame.SetProto(&phyauthv1.Frame{IqInt16: []byte{1, 1, 0xfe, 0xff, 0, 0x80, 0, 0}}, csi.NR); err != nil {
		t.Fatal(err)
	}
	if want := []complex64{257 - 2i, -32768}; !cmp.Equal(frame.IQ, want) {
		t.Errorf("got %v, want %v", frame.IQ, want)
	}
}

func TestAValueThatIsNotFiniteIsFoundAnywhere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pairs := rapid.IntRange(1, 20).Draw(t, "pairs")
		message := &phyauthv1.Frame{Iq: rapid.SliceOfN(rapid.Float32Range(-math.MaxFloat32, math.MaxFloat32), 2*pairs, 2*pairs).Draw(t, "values")}
		if err := new(csi.Frame).SetProto(message, csi.WiFi); err != nil {
			t.Fatal(err)
		}
		bad := rapid.IntRange(0, 2*pairs-1).Draw(t, "bad")
		message.Iq[bad] = float32(rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1)}).Draw(t, "value"))
		if err := new(csi.Frame).SetProto(message, csi.WiFi); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("iq pair %d is", bad/2)) {
			t.Fatal(err)
		}
	})
}

func TestABadFrameIsRefusedWithItsCause(t *testing.T) {
	pair := []float32{1, 2}
	for cause, message := range map[string]*phyauthv1.Frame{
		"exactly one":          {Iq: pair, Amplitude: pair},
		"set exactly one":      nil,
		"3 numbers":            {Iq: []float32{1, 2, 3}},
		"3 bytes":              {IqInt16: []byte{1, 2, 3}},
		"do not divide":        {Iq: pair, Tx: math.MaxUint32, Rx: math.MaxUint32},
		"is 1x1x2 = 2":         {Iq: pair, Subcarriers: []int32{1, 2}},
		"ascending":            {Amplitude: pair, Subcarriers: []int32{2, 2}},
		"not frequencies":      {Iq: pair, Subcarriers: []int32{2e9}},
		"iq pair 0":            {Iq: []float32{1, float32(math.NaN())}},
		"amplitude[1] is +Inf": {Amplitude: []float32{1, float32(math.Inf(1))}},
		"decibels":             {Amplitude: []float32{-60}},
		"spacingHz is NaN":     {Iq: pair, SpacingHz: math.NaN()},
		"radio is 9":           {Iq: pair, Radio: 9},
		"time":                 {Iq: pair, Time: &timestamppb.Timestamp{Nanos: -1}},
	} {
		if err := new(csi.Frame).SetProto(message, csi.WiFi); !errors.Is(err, csi.ErrInvalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error about %q", err, cause)
		}
	}
	for values, want := range map[int]error{csi.MaxValues: nil, csi.MaxValues + 1: csi.ErrTooLarge} {
		if err := new(csi.Frame).SetProto(&phyauthv1.Frame{Amplitude: make([]float32, values)}, csi.NR); !errors.Is(err, want) {
			t.Errorf("%d values gave %v, want %v", values, err, want)
		}
	}
}
