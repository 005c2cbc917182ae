package capture_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	ct "github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/dot11"
)

// kind is one way in which a tool writes one layout.
type kind struct {
	name   string
	format capture.Format
	layout csi.Layout
	header []byte
	encode func(*csi.Frame) []byte
}

func (k kind) frames(n int, seed uint64) []csi.Frame {
	frames := ct.Frames(k.layout, n, seed)
	for i := range frames {
		if k.format == capture.FAPI {
			frames[i].Source = "rnti-0x0460"
		}
	}
	return frames
}

func (k kind) file(frames []csi.Frame) []byte {
	return slices.Concat(k.header, ct.File(frames, k.encode))
}

var (
	legacy, ht20, ht40 = dot11.PlanOf(dot11.Legacy, 20).Used, dot11.PlanOf(dot11.HT, 20).Used, dot11.PlanOf(dot11.HT, 40).Used
	intelTones, _      = csi.UsualGrid(csi.WiFi, 30)
	axHT20             = ct.AX{PHY: dot11.HT, Megahertz: 20}
	pico               = ct.PicoScenes{Frame: 2, RxSBasic: 6, CSI: 7, Device: ct.AX210, AX: axHT20}
	raspberry          = ct.Nexmon{Chip: ct.BCM43455c0, Tones: 64}
	vht80              = without(dot11.PlanOf(dot11.VHT, 80).Data, 2)
	srs                = csi.Layout{Radio: csi.NR, Tx: 2, Rx: 4, Subcarriers: dot11.Span(0, 25), SpacingHz: 4 * csi.BlockSpacingHz}

	kinds = slices.Concat(cardKinds(), picoKinds(), nexmonKinds(), espKinds(), fapiKinds())
)

func without(tones []int32, k int32) []int32 {
	return slices.DeleteFunc(slices.Clone(tones), func(tone int32) bool { return tone == k })
}

func cardKinds() []kind {
	var wide []int32
	for k := int32(-58); k <= 58; k += 4 {
		wide = append(wide, k)
	}
	all := []kind{
		{"1x3", capture.Intel5300, dot11.Layout(1, 3, intelTones), nil, ct.Intel5300{}.Encode},
		{"3x3 CAB", capture.Intel5300, dot11.Layout(3, 3, intelTones), nil, ct.Intel5300{Antennas: []int{2, 0, 1}}.Encode},
		{"40 MHz BA", capture.Intel5300, dot11.Layout(2, 2, wide), nil, ct.Intel5300{Antennas: []int{1, 0}}.Encode},
		{"little", capture.Atheros, dot11.Layout(2, 3, ht20), nil, ct.Atheros{}.Encode},
		{"little marker", capture.Atheros, dot11.Layout(1, 1, ht20), []byte{0}, ct.Atheros{}.Encode},
		{"big", capture.Atheros, dot11.Layout(3, 3, ht40), nil, ct.Atheros{BigEndian: true, MCS: 16}.Encode},
		{"big marker", capture.Atheros, dot11.Layout(1, 2, ht40), []byte{0xff}, ct.Atheros{BigEndian: true}.Encode},
	}
	for _, ax := range []ct.AX{
		axHT20, {PHY: dot11.Legacy, Megahertz: 80}, {PHY: dot11.HT, Megahertz: 40}, {PHY: dot11.VHT, Megahertz: 80},
		{PHY: dot11.VHT, Megahertz: 160, Filler: 14}, {PHY: dot11.HE, Megahertz: 40}, {PHY: dot11.HE, Megahertz: 160, Filler: 28},
	} {
		all = append(all, kind{fmt.Sprint(ax), capture.FeitCSI, ax.Layout(2, 2), nil, ax.Encode})
	}
	return all
}

func picoKinds() (all []kind) {
	add := func(e ct.PicoScenes, layout csi.Layout) {
		all = append(all, kind{fmt.Sprintf("%x v%d.%d.%d", e.Device, e.Frame, e.RxSBasic, e.CSI), capture.PicoScenes, layout, nil, e.Encode})
	}
	for version := 1; version <= 7; version++ {
		e := ct.PicoScenes{Frame: 1 + version%2, RxSBasic: min(version, 6), CSI: version, Device: ct.AX210, AX: axHT20}
		add(e, axHT20.Layout(2, 2))
		e.Device = ct.USRP
		add(e, dot11.Layout(2, 3, ht20))
	}
	add(ct.PicoScenes{Frame: 1, RxSBasic: 1, CSI: 2, Device: ct.QCA9300}, dot11.Layout(2, 3, ht40))
	add(ct.PicoScenes{Frame: 1, RxSBasic: 2, CSI: 3, Device: ct.IWL5300, Intel5300: ct.Intel5300{Antennas: []int{2, 0, 1}}}, dot11.Layout(2, 3, intelTones))
	return all
}

func nexmonKinds() (all []kind) {
	add := func(container ct.Pcap, e ct.Nexmon, layout csi.Layout) {
		all = append(all, kind{fmt.Sprint(container, e, layout.Shape()), capture.Nexmon, layout, container.Header(), container.Of(e)})
	}
	add(ct.Pcap{}, ct.Nexmon{Chip: ct.BCM43455c0, Tones: 256}, dot11.Layout(1, 1, vht80))
	add(ct.Pcap{NG: true}, raspberry, dot11.Layout(1, 1, legacy))
	add(ct.Pcap{Cooked: true}, ct.Nexmon{Chip: ct.BCM43455c0, Tones: 128, ForkHeader: true}, dot11.Layout(1, 1, without(dot11.PlanOf(dot11.HT, 40).Data, 2)))
	add(ct.Pcap{NG: true, Cooked: true}, ct.Nexmon{Chip: ct.BCM4339, Tones: 256, OldHeader: true}, dot11.Layout(1, 1, dot11.Shifted(legacy, 32)))
	add(ct.Pcap{}, ct.Nexmon{Chip: ct.BCM4358, Tones: 256, OldHeader: true}, dot11.Layout(2, 2, vht80))
	add(ct.Pcap{}, ct.Nexmon{Chip: ct.BCM4366c0, Tones: 256}, dot11.Layout(2, 4, dot11.Shifted(dot11.PlanOf(dot11.HT, 40).Data, -64)))
	add(ct.Pcap{}, ct.Nexmon{Chip: ct.BCM4366c0, Tones: 256}, dot11.Layout(1, 4, append(dot11.Shifted(legacy, 32), dot11.Shifted(legacy, 96)...)))
	return all
}

func espKinds() (all []kind) {
	at := func(centre int) func(int) int { return func(k int) int { return centre + k } }
	wrapped := func(start, size int) func(int) int { return func(k int) int { return start + (k+size)%size } }
	packed := func(k int) int { return slices.Index(legacy, int32(k)) }
	he20 := dot11.PlanOf(dot11.HE, 20).Used
	for _, row := range []struct {
		ct.ESP32
		tones []int32
	}{
		{ct.ESP32{Values: 384, Secondary: 2, Wide: 1, Position: wrapped(64, 128)}, ht40},
		{ct.LegacyESP32, legacy},
		{ct.ESP32{Values: 128, Position: wrapped(0, 64)}, legacy},
		{ct.ESP32{Values: 128, FirstWord: 1, Position: wrapped(0, 64)}, without(legacy, 1)},
		{ct.ESP32{Dialect: ct.CSITool, Values: 128, Position: wrapped(0, 64)}, without(legacy, 1)},
		{ct.ESP32{Values: 256, Position: wrapped(64, 64)}, ht20},
		{ct.ESP32{Values: 256, Secondary: 1, Position: at(96)}, ht20},
		{ct.ESP32{Dialect: ct.CSITool, Values: 384, STBC: 1, Position: wrapped(64, 64)}, ht20},
		{ct.ESP32{Values: 380, STBC: 1, Secondary: 2, Position: at(96)}, ht20},
		{ct.ESP32{Values: 376, STBC: 1, Secondary: 1, Position: at(94)}, ht20},
		{ct.ESP32{Values: 612, STBC: 1, Wide: 1, Secondary: 1, Position: wrapped(64, 121)}, ht40},
		{ct.ESP32{Dialect: ct.Radar, Values: 104, Position: packed}, legacy},
		{ct.ESP32{Dialect: ct.RadarBase64, Values: 104, FirstWord: 1, Position: packed}, legacy},
		{ct.ESP32{Dialect: ct.C6, Values: 106, Position: at(26)}, legacy},
		{ct.ESP32{Dialect: ct.C6, Values: 228, Position: at(28)}, ht20},
		{ct.ESP32{Dialect: ct.C6, Values: 234, Position: at(58)}, ht40},
		{ct.ESP32{Dialect: ct.C6, Values: 128, Position: at(32)}, legacy},
		{ct.ESP32{Dialect: ct.C6, Values: 256, Position: at(64)}, ht40},
		{ct.ESP32{Dialect: ct.C6, Values: 490, Position: at(122)}, he20},
		{ct.ESP32{Dialect: ct.C6, Values: 512, Position: at(128)}, he20},
	} {
		layout := dot11.Layout(1, 1, row.tones)
		if len(row.tones) == len(he20) {
			layout.SpacingHz = csi.HESpacingHz
		}
		all = append(all, kind{fmt.Sprintf("dialect %d with %d", row.Dialect, row.Values), capture.ESP32, layout, nil, row.Encode})
	}
	return all
}

func fapiKinds() (all []kind) {
	for _, e := range []ct.FAPI{
		{Header: true}, {}, {Int8: true}, {BigEndian: true}, {BigEndian: true, SwappedWords: true}, {Header: true, Offsets: true},
		{BigEndian: true, Header: true, SwappedWords: true, WordPerByte: true},
	} {
		all = append(all, kind{fmt.Sprint(e), capture.FAPI, srs, nil, e.Encode})
	}
	return all
}

func firstKindOf(format capture.Format) kind {
	return kinds[slices.IndexFunc(kinds, func(k kind) bool { return k.format == format })]
}

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

func sameFrame(got, want csi.Frame) bool {
	return got.Equal(want.Layout) && got.Source == want.Source && got.Receiver == want.Receiver && got.Time.Equal(want.Time) &&
		slices.Equal(got.IQ, want.IQ) && slices.Equal(got.Amplitude, want.Amplitude)
}

// wantFrames decodes data, and returns what was skipped on the way to exactly the wanted frames.
func wantFrames(t fataler, data []byte, options capture.Options, want []csi.Frame) capture.Skipped {
	t.Helper()
	got, err := decode(data, options)
	if err != nil || len(got.Frames) != len(want) {
		t.Fatalf("%d frames of %q, want %d; skipped %v; error %v", len(got.Frames), got.Format, len(want), got.Skipped, err)
	}
	for i := range want {
		if !sameFrame(got.Frames[i], want[i]) {
			t.Fatalf("frame %d is\n%+v, want\n%+v", i, got.Frames[i], want[i])
		}
	}
	return got.Skipped
}

func TestEveryKindIsReadBack(t *testing.T) {
	for _, k := range kinds {
		t.Run(string(k.format)+" "+k.name, func(t *testing.T) {
			for _, n := range []int{1, 4} {
				frames := k.frames(n, 1)
				if skipped := wantFrames(t, k.file(frames), capture.Options{}, frames); len(skipped) > 0 {
					t.Errorf("skipped %v", skipped)
				}
				// A live input may come a byte at a time.
				got, err := decodeFrom(iotest.OneByteReader(bytes.NewReader(k.file(frames[:1]))), capture.Options{Live: true})
				if err != nil || got.Format != k.format || !slices.EqualFunc(got.Frames, frames[:1], sameFrame) {
					t.Fatalf("live: %d frames of %q, skipped %v, error %v", len(got.Frames), got.Format, got.Skipped, err)
				}
			}
		})
	}
}

var anyKind = rapid.Custom(func(t *rapid.T) kind { return kinds[rapid.IntRange(0, len(kinds)-1).Draw(t, "kind")] })

func TestACutOffTailCostsOneRecord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := anyKind.Draw(t, "kind")
		frames := k.frames(3, rapid.Uint64().Draw(t, "seed"))
		last := k.encode(&frames[2])
		if k.format == capture.Nexmon && k.layout.Streams() > 1 || k.name == "dialect 4 with 104" {
			t.Skip("a part of such a record is a frame of its own")
		}
		kept := rapid.IntRange(40, len(last)-6).Draw(t, "kept")
		if skipped := wantFrames(t, append(k.file(frames[:2]), last[:kept]...), capture.Options{}, frames[:2]); skipped.Total() != 1 {
			t.Fatalf("skipped %v", skipped)
		}
	})
}

// A tool that is stopped and started again appends to a file whose last record is cut off.
func TestACutOffRecordInTheMiddleCostsOnlyItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := anyKind.Filter(func(k kind) bool { return k.format != capture.Nexmon && k.format != capture.FAPI }).Draw(t, "kind")
		frames := k.frames(6, rapid.Uint64().Draw(t, "seed"))
		records := ct.Each(frames, k.encode)
		lost := rapid.IntRange(0, 3).Draw(t, "lost")
		kept := rapid.IntRange(1, len(records[lost])-6).Draw(t, "kept")
		if k.format == capture.Intel5300 && kept == len(records[lost])-27 {
			t.Skip("the next record fills the gap exactly, which nothing can show")
		}
		records[lost] = records[lost][:kept]
		got, err := decode(slices.Concat(k.header, slices.Concat(records...)), capture.Options{})
		want := slices.Delete(frames, lost, lost+1)
		if err != nil || !slices.EqualFunc(got.Frames, want, sameFrame) {
			t.Fatalf("%s %s: %d frames, skipped %v, error %v", k.format, k.name, len(got.Frames), got.Skipped, err)
		}
	})
}

func TestChangedBytesNeverGiveAnInvalidFrame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := anyKind.Draw(t, "kind")
		data := k.file(k.frames(2, 1))
		for range rapid.IntRange(1, 4).Draw(t, "changes") {
			data[rapid.IntRange(0, len(data)-1).Draw(t, "offset")] = rapid.Byte().Draw(t, "byte") // mostly in the headers
		}
		wantValidFrames(t, data, capture.Options{Live: rapid.Bool().Draw(t, "live")})
	})
}

func TestClocksAreUnwrapped(t *testing.T) {
	for _, format := range []capture.Format{capture.Intel5300, capture.Atheros, capture.FeitCSI, capture.PicoScenes, capture.ESP32, capture.FAPI} {
		k, step := firstKindOf(format), 25*time.Minute
		if format == capture.FAPI {
			step = 4 * time.Second
		}
		frames := k.frames(8, 1)
		for i := range frames {
			frames[i].Time = frames[0].Time.Add(time.Duration(i) * step)
		}
		wantFrames(t, k.file(frames), capture.Options{}, frames)
	}
}

func TestARestartedClockFollowsALongSilence(t *testing.T) {
	k := firstKindOf(capture.FeitCSI)
	frames := k.frames(7, 1)
	for i, seconds := range []int64{100, 101, 7, 102, 3, 4, 5} {
		frames[i].Time = time.Unix(seconds, 0)
	}
	data := k.file(frames)
	// The lone 7 is a damaged reading, and 3 and 4 are a restart.
	for i, seconds := range []int64{100, 101, 101, 102, 102, 162, 163} {
		frames[i].Time = time.Unix(seconds, 0)
	}
	wantFrames(t, data, capture.Options{}, frames)
}
