package capture_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	ct "github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/dot11"
)

// Each test here is a way in which other readers of these formats have failed their users.

var (
	plain        capture.Options
	legacyLayout = dot11.Layout(1, 1, legacy)
)

func wantText(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := fmt.Sprint(got); !strings.Contains(text, part) {
			t.Errorf("no %q in: %s", part, text)
		}
	}
}

func wantFailure(t *testing.T, data []byte, options capture.Options, parts ...string) {
	t.Helper()
	got, err := decode(data, options)
	if err == nil {
		t.Fatalf("read %d frames of %s, want an error with %q", len(got.Frames), got.Format, parts)
	}
	wantText(t, err, parts...)
}

func nexmonFile(e ct.Nexmon, frames []csi.Frame) []byte {
	return append(ct.Pcap{}.Header(), ct.File(frames, ct.Pcap{}.Of(e))...)
}

func TestPicoScenesVersionsMayChangeWithinAFile(t *testing.T) {
	frames := ct.Frames(axHT20.Layout(1, 2), 6, 1)
	var data []byte
	for i := range frames {
		e := pico
		e.RxSBasic, frames[i].Time = i+1, time.Unix(1+int64(i), 0)
		if e.RxSBasic >= 4 {
			frames[i].Time = time.Unix(1_800_000_000, int64(i))
		}
		data = append(data, e.Encode(&frames[i])...)
	}
	wantFrames(t, data, plain, frames)
}

func TestAnUnknownPicoScenesVersionIsNamedAndNeverGuessed(t *testing.T) {
	frames := ct.Frames(axHT20.Layout(1, 2), 2, 1)
	basic, segment, frame := pico, pico, pico
	basic.RxSBasic, segment.CSI, frame.Frame = 7, 8, 3
	data := slices.Concat(frame.Encode(&frames[0]), pico.Encode(&frames[0]), basic.Encode(&frames[0]), segment.Encode(&frames[0]), pico.Encode(&frames[1]))
	wantText(t, wantFrames(t, data, plain, frames), "1 x unknown frame version 3", "1 x unknown RxSBasic version 7", "1 x unknown CSI version 8")
}

func TestAZeroPicoScenesTimeGivesWayToTheFirmwareClock(t *testing.T) {
	frames, e := ct.Frames(axHT20.Layout(1, 2), 3, 1), pico
	e.FirmwareClock = true
	wantFrames(t, ct.File(frames, e.Encode), plain, frames)
}

// repeated gives a header, and then the same records until it has given so many bytes.
func repeated(header, records []byte, size int) io.Reader {
	readers := []io.Reader{bytes.NewReader(header)}
	for range size / len(records) {
		readers = append(readers, bytes.NewReader(records))
	}
	return io.MultiReader(readers...)
}

func countFrames(tb testing.TB, input io.Reader) (frames int) {
	tb.Helper()
	reader, err := capture.NewReader(input, capture.Options{RateHz: 100})
	var frame csi.Frame
	for ; err == nil; frames++ {
		err = reader.Next(&frame)
	}
	if err != io.EOF || len(reader.Skipped()) > 0 { //nolint:errorlint // the end is not wrapped
		tb.Fatal(err)
	}
	return frames - 1
}

func TestLargeCapturesAreStreamed(t *testing.T) {
	const size = 8 << 20
	for _, format := range []capture.Format{capture.PicoScenes, capture.Nexmon, capture.ESP32, capture.Intel5300} {
		k := firstKindOf(format)
		records := ct.File(k.frames(50, 1), k.encode)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		frames := countFrames(t, repeated(k.header, records, size))
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; frames != size/len(records)*50 || allocated > size/4 {
			t.Errorf("%s: %d frames took %d bytes of allocations", format, frames, allocated)
		}
	}
}

func TestFeitCSITimesIgnoreTheUnreliableField(t *testing.T) {
	frames := ct.Frames(axHT20.Layout(1, 2), 3, 1)
	records := ct.Each(frames, axHT20.Encode)
	binary.LittleEndian.PutUint64(records[1][12:], 77)
	wantFrames(t, slices.Concat(records...), plain, frames)
}

func TestNexmonHeadersAreToldApartInEachPacket(t *testing.T) {
	frames := ct.Frames(legacyLayout, 2, 1)
	old := raspberry
	old.OldHeader = true
	wantFrames(t, append(nexmonFile(raspberry, frames[:1]), ct.Pcap{}.Of(old)(&frames[1])...), plain, frames)
}

func TestNeitherNexmonHeaderNeedsAnOption(t *testing.T) {
	frames := ct.Frames(legacyLayout, 2, 1)
	for _, old := range []bool{false, true} {
		wantFrames(t, nexmonFile(ct.Nexmon{Chip: ct.BCM4358, Tones: 64, OldHeader: old}, frames), plain, frames)
	}
}

func TestTheNexmonChipComesFromThePacketOrIsNamedRightly(t *testing.T) {
	frames := ct.Frames(legacyLayout, 2, 1)
	unnamed := nexmonFile(ct.Nexmon{Chip: 0x7777, Tones: 64}, frames)
	wantFailure(t, unnamed, plain, "unknown Nexmon chip 0x7777", "--chip")
	wantFailure(t, unnamed, capture.Options{Chip: "bcm4343"}, `"bcm4343" is unknown`, "bcm43455c0")
	for _, name := range []string{"bcm43455c0", "43455C0", "BCM4339"} {
		wantFrames(t, unnamed, capture.Options{Chip: name}, frames)
	}
}

func TestTheLongerHeaderOfARaspberryPiFork(t *testing.T) {
	frames := ct.Frames(legacyLayout, 2, 1)
	wantFrames(t, nexmonFile(ct.Nexmon{Chip: ct.BCM43455c0, Tones: 64, ForkHeader: true}, frames), plain, frames)
}

func TestACaptureWithoutFramesSaysWhatWasSkipped(t *testing.T) {
	frame := ct.Frames(legacyLayout, 1, 1)[0]
	short := raspberry.Datagrams(&frame)[0][:200]
	data := append(ct.Pcap{}.Header(), ct.Pcap{}.Packets(frame.Time, short, short, []byte("a name query"))...)
	wantFailure(t, data, plain, "no CSI", "2 x Nexmon datagram of the wrong length", "1 x packet without CSI")
}

func TestPcapngIsToldByContent(t *testing.T) {
	frames, container := ct.Frames(legacyLayout, 3, 1), ct.Pcap{NG: true}
	path := writeFile(t, "split.pcap", append(container.Header(), ct.File(frames, container.Of(raspberry))...))
	if got, err := capture.ReadFile(path, plain); err != nil || !slices.EqualFunc(got.Frames, frames, sameFrame) {
		t.Errorf("%d frames, error %v", len(got.Frames), err)
	}
}

func TestTcpdumpTextIsCalledText(t *testing.T) {
	text := strings.Repeat("14:02:11.503221 IP 10.10.10.10.5500 > 255.255.255.255.5500: UDP, length 1042\n", 20)
	wantFailure(t, []byte(text), plain, "text", "tcpdump with -w")
}

func TestANarrowFrameIsCutToItsPartOfAWideCapture(t *testing.T) {
	wide := ct.Nexmon{Chip: ct.BCM43455c0, Tones: 256}
	frames := append(ct.Frames(dot11.Layout(1, 1, dot11.Shifted(legacy, -96)), 1, 1), ct.Frames(dot11.Layout(1, 1, vht80), 2, 2)[1])
	wantFrames(t, nexmonFile(wide, frames), plain, frames)
}

func TestNexmonJunkTonesAreMasked(t *testing.T) {
	// The encoder puts spikes on tones 0 to 2.
	frames := ct.Frames(dot11.Layout(1, 1, without(dot11.PlanOf(dot11.HT, 40).Data, 2)), 1, 1)
	data := nexmonFile(ct.Nexmon{Chip: ct.BCM43455c0, Tones: 128}, frames)
	wantFrames(t, data, plain, frames)
	raw, _ := decode(data, capture.Options{Raw: true})
	if spike := raw.Frames[0].IQ[slices.Index(ht40, 2)]; spike != complex(250, -250) {
		t.Errorf("raw tone 2 is %v", spike)
	}
}

func TestEachQuarterOfANexmonCaptureKeepsItsToneNumbers(t *testing.T) {
	for _, centre := range []int32{-96, -32, 32, 96} {
		frames := ct.Frames(dot11.Layout(1, 1, dot11.Shifted(legacy, centre)), 2, 1)
		wantFrames(t, nexmonFile(ct.Nexmon{Chip: ct.BCM4366c0, Tones: 256}, frames), plain, frames)
	}
}

func TestStreamsOfZerosOrCopiesAreDropped(t *testing.T) {
	chip, want := ct.Nexmon{Chip: ct.BCM4366c0, Tones: 64}, ct.Frames(dot11.Layout(2, 4, legacy), 1, 1)
	padded, copied, empty := want[0].Clone(), want[0].Clone(), want[0].Clone()
	padded.Tx, padded.IQ = 4, append(padded.IQ, make([]complex64, len(padded.IQ))...)
	copied.Tx, copied.IQ = 3, append(copied.IQ, copied.IQ[len(copied.IQ)/2:]...)
	clear(empty.IQ)
	wantFrames(t, nexmonFile(chip, []csi.Frame{copied}), plain, want)
	wantText(t, wantFrames(t, nexmonFile(chip, []csi.Frame{padded, empty}), plain, want), "1 x all values are zero")
}

func TestConsoleNoiseIsSkippedAndCounted(t *testing.T) {
	frames := ct.Frames(legacyLayout, 2, 1)
	lines := ct.Each(frames, ct.LegacyESP32.Encode)
	noise := []byte("ets Jul 29 2019\n\x1b[0;32mI (612) wifi: mode\x1b[0m\n\xff\x00\xfe\x80\n")
	wantText(t, wantFrames(t, slices.Concat(noise, lines[0], noise, []byte("\x1b[0m"), lines[1]), plain, frames), "6 x line without CSI")
	wantFrames(t, slices.Concat(bytes.Repeat(noise, 4000), lines[0], lines[1]), plain, frames)
	wantFailure(t, bytes.Repeat([]byte("\xf8\x80\x00x\xe0\x1c\n"), 50), plain, "baud rate")
}

func TestADamagedLineIsNeverPadded(t *testing.T) {
	frames := ct.Frames(legacyLayout, 2, 1)
	lines := ct.Each(frames, ct.LegacyESP32.Encode)
	for _, damage := range [][2]string{{",99]", "]"}, {"]", ""}, {"-57,", ""}, {"[99,99", "[99,,99"}, {"[99,99", "[99-99"}, {"[99", "[9x"}, {"5e:", "5:"}} {
		damaged := bytes.Replace(lines[0], []byte(damage[0]), []byte(damage[1]), 1)
		wantText(t, wantFrames(t, slices.Concat(lines[0], damaged, lines[1]), plain, frames), "1 x damaged line (line 2: ")
	}
}

func TestOnlyCSIToolMayPrintFewerValuesThanItStates(t *testing.T) {
	frames, e := ct.Frames(legacyLayout, 2, 1), ct.LegacyESP32
	e.Stated, e.Wide = 384, 1
	wantFailure(t, ct.File(frames, e.Encode), plain, "not of the stated length")
	e.Dialect = ct.CSITool
	wantFrames(t, ct.File(frames, e.Encode), plain, frames)
}

func TestLinesSavedOnWindows(t *testing.T) {
	frames := ct.Frames(legacyLayout, 3, 1)
	text := bytes.ReplaceAll(ct.File(frames, ct.LegacyESP32.Encode), []byte("\n"), []byte("\r\n"))
	wantFrames(t, append([]byte("\ufeff"), text...), plain, frames)
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		wide, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(text)
		wantFrames(t, wide, plain, frames)
	}
}

func TestESP32TonesAreMappedLineByLine(t *testing.T) {
	frames := ct.Frames(legacyLayout, 3, 1)
	alone, c6 := ct.ESP32{Values: 128, Position: func(k int) int { return (k + 64) % 64 }}, ct.LegacyESP32
	c6.Dialect = ct.C6
	wantFrames(t, slices.Concat(ct.LegacyESP32.Encode(&frames[0]), alone.Encode(&frames[1]), c6.Encode(&frames[2])), plain, frames)
}

func TestIntelChainsMayChangeAndKeepTheirAntennas(t *testing.T) {
	var frames []csi.Frame
	var data []byte
	for i, row := range []struct {
		antennas []int
		receiver string
	}{{[]int{1, 2, 0}, ""}, {[]int{1, 0}, ""}, {[]int{2, 0}, "antennas-AC"}, {[]int{1}, "antennas-B"}} {
		frame := ct.Frames(dot11.Layout(1, len(row.antennas), intelTones), i+1, 1)[i]
		frame.Receiver = row.receiver
		frames, data = append(frames, frame), append(data, ct.Intel5300{Antennas: row.antennas}.Encode(&frame)...)
	}
	wantFrames(t, data, plain, frames)
}

func TestARecordIsDecodedOnlyOnceItIsWhole(t *testing.T) {
	k := firstKindOf(capture.Intel5300)
	frames := k.frames(4, 1)
	data := k.file(frames)
	got, err := decodeFrom(iotest.OneByteReader(bytes.NewReader(data[:len(data)-50])), capture.Options{Live: true})
	if err != nil || !slices.EqualFunc(got.Frames, frames[:3], sameFrame) {
		t.Errorf("%d frames, error %v", len(got.Frames), err)
	}
	wantText(t, got.Skipped, "1 x cut-off record (the last 165 bytes)")
}

func TestAtherosByteOrderAndMarkerAreDetected(t *testing.T) {
	frames := ct.Frames(dot11.Layout(1, 2, ht20), 3, 1)
	for marker, e := range map[byte]ct.Atheros{0: {}, 0xff: {BigEndian: true}} {
		wantFrames(t, ct.File(frames, e.Encode), plain, frames)
		wantFrames(t, append([]byte{marker}, ct.File(frames, e.Encode)...), plain, frames)
	}
}

func TestAtherosRecordsMayBeEmptyOrChangeShape(t *testing.T) {
	frames := []csi.Frame{ct.Frames(dot11.Layout(1, 2, ht20), 1, 1)[0], ct.Frames(dot11.Layout(3, 3, ht40), 2, 1)[1]}
	e := ct.Atheros{MCS: 16}
	empty := e.Encode(&csi.Frame{Time: frames[0].Time})
	data := slices.Concat(empty, empty, e.Encode(&frames[0]), empty, e.Encode(&frames[1]))
	wantText(t, wantFrames(t, data, plain, frames), "3 x record without CSI")
}
