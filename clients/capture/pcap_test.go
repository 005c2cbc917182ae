package capture_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/csi"
	ct "github.com/phyauth/phyauth/internal/capturetest"
)

var anyPcap = rapid.Custom(func(t *rapid.T) ct.Pcap {
	return ct.Pcap{NG: rapid.Bool().Draw(t, "pcapng"), Cooked: rapid.Bool().Draw(t, "cooked"), IPv6: rapid.Bool().Draw(t, "IPv6")}
})

func TestFragmentsAreJoinedInAnyOrderForEveryFormat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		container := anyPcap.Draw(t, "container")
		container.MTU = rapid.IntRange(100, 280).Draw(t, "MTU")
		frames, encode := ct.Frames(axHT20.Layout(2, 2), 3, rapid.Uint64().Draw(t, "seed")), pico.Encode
		switch rapid.IntRange(0, 2).Draw(t, "format") {
		case 0:
			encode = axHT20.Encode
		case 1:
			frames, encode = ct.Frames(legacyLayout, 3, 1), func(frame *csi.Frame) []byte { return raspberry.Datagrams(frame)[0] }
		}
		data, lost := container.Header(), rapid.IntRange(0, 2).Draw(t, "lost")
		for i := range frames {
			fragments := rapid.Permutation(container.Fragments(frames[i].Time, encode(&frames[i]))).Draw(t, "order")
			if i == lost {
				fragments = fragments[1:]
			}
			data = append(data, slices.Concat(fragments...)...)
		}
		skipped := wantFrames(t, data, plain, slices.Delete(frames, lost, lost+1))
		if len(skipped) != 1 || skipped[0].Count != 1 || skipped[0].Reason != "datagram with lost IP fragments" {
			t.Fatalf("skipped %v", skipped)
		}
	})
}

func TestADamagedPacketHeaderCostsOnlyItsPacket(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		container, frames := anyPcap.Draw(t, "container"), ct.Frames(legacyLayout, 5, rapid.Uint64().Draw(t, "seed"))
		period := rapid.SampledFrom([]time.Duration{time.Millisecond, time.Minute, 24 * time.Hour}).Draw(t, "period")
		for i := range frames {
			frames[i].Time = time.Unix(1_800_000_000, 0).Add(time.Duration(i) * period)
		}
		records, lost := ct.Each(frames, container.Of(raspberry)), rapid.IntRange(0, 4).Draw(t, "lost")
		length := records[lost][8:]
		if container.NG {
			length = records[lost][4:]
		}
		right := binary.LittleEndian.Uint32(length)
		binary.LittleEndian.PutUint32(length, rapid.Uint32().Filter(func(n uint32) bool { return n < right-4 || n > right }).Draw(t, "length"))
		wantFrames(t, append(container.Header(), slices.Concat(records...)...), plain, slices.Delete(frames, lost, lost+1))
	})
}

// The rest of this packet passes for a header, whose date must not put the last packet out of time.
func TestWhatOnlyLooksLikeAPacketDoesNotSetTheClock(t *testing.T) {
	const lost, length = 3, 214
	container, frames := ct.Pcap{IPv6: true}, ct.Frames(legacyLayout, 5, 0)
	for i := range frames {
		frames[i].Time = time.Unix(1_800_000_000, 0).Add(time.Duration(i) * 24 * time.Hour)
	}
	records := ct.Each(frames, container.Of(raspberry))
	binary.LittleEndian.PutUint32(records[lost][8:], length)
	wantFrames(t, append(container.Header(), slices.Concat(records...)...), plain, slices.Delete(frames, lost, lost+1))
}

func TestAPacketThatWasCapturedInPartIsNoSmallerFrame(t *testing.T) {
	const headers = 14 + 20 + 8 + 18
	container := ct.Pcap{SnapLength: headers + 4*64}
	data := append(container.Header(), ct.File(ct.Frames(legacyLayout, 2, 1), container.Of(ct.Nexmon{Chip: ct.BCM43455c0, Tones: 128}))...)
	wantFailure(t, data, plain, "2 x packet that was captured in part", "-s 0")
}

func TestFilesOfAnotherWriter(t *testing.T) {
	frames := ct.Frames(legacyLayout, 1, 1)
	frames[0].Time = time.Unix(1_800_000_000, 123_456_789)
	ethernet := ct.Pcap{}.Of(raspberry)(&frames[0])[16:]
	ip := ethernet[14:]
	for link, packet := range map[layers.LinkType][]byte{
		layers.LinkTypeEthernet: slices.Concat(ethernet[:12], []byte{0x81, 0, 0, 7}, ethernet[12:]),
		layers.LinkTypeLinuxSLL: slices.Concat([]byte{0, 0, 3, 4, 0, 6}, make([]byte, 8), ethernet[12:]),
		layers.LinkTypeNull:     slices.Concat([]byte{2, 0, 0, 0}, ip),
		layers.LinkTypeRaw:      ip,
	} {
		var classic, ng bytes.Buffer
		info := gopacket.CaptureInfo{Timestamp: frames[0].Time, CaptureLength: len(packet), Length: len(packet)}
		classicWriter := pcapgo.NewWriterNanos(&classic)
		ngWriter, err := pcapgo.NewNgWriter(&ng, link)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(classicWriter.WriteFileHeader(65535, link), classicWriter.WritePacket(info, packet),
			ngWriter.WriteInterfaceStats(0, pcapgo.NgInterfaceStatistics{}), ngWriter.WritePacket(info, packet), ngWriter.Flush()); err != nil {
			t.Fatal(err)
		}
		for _, file := range [][]byte{classic.Bytes(), ng.Bytes()} {
			if skipped := wantFrames(t, file, plain, frames); len(skipped) > 0 {
				t.Errorf("%s: skipped %v", link, skipped)
			}
		}
	}
}
