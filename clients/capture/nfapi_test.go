package capture_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	ct "github.com/phyauth/phyauth/internal/capturetest"
)

// captured is a packet capture in which each frame's datagrams have its time.
func captured(container ct.Pcap, frames []csi.Frame, datagrams func(i int) [][]byte) []byte {
	data := container.Header()
	for i := range frames {
		data = append(data, container.Packets(frames[i].Time, datagrams(i)...)...)
	}
	return data
}

func TestAWrongChecksumCostsItsMessage(t *testing.T) {
	frames := soundings(oaiBlocks, 3, 1)
	for _, e := range []ct.NFAPI{{}, {Long: true}} {
		data := captured(ct.Pcap{}, frames, func(i int) [][]byte {
			segments := e.Datagrams(&frames[i])
			if i == 1 {
				segments[1][100] ^= 1
			}
			return append(segments, e.Segments(0x82, 0, []byte{0, 1, 0, 2})...)
		})
		wantText(t, wantFrames(t, data, plain, []csi.Frame{frames[0], frames[2]}),
			"1 x nFAPI segment with a wrong checksum", "1 x SRS.indication with lost segments", "3 x nFAPI message other than")
	}
}

func TestSegmentsOfOneSequenceNumberAreNeverMixed(t *testing.T) {
	frames, e := soundings(oaiBlocks, 3, 1), ct.NFAPI{Long: true, SegmentBytes: 600}
	for lost := range 3 {
		data := captured(ct.Pcap{}, frames, func(i int) [][]byte {
			segments := e.Segments(0x88, 7, e.Body(frames[i]))
			if i == 0 {
				return slices.Delete(segments, lost, lost+1)
			}
			return segments
		})
		wantText(t, wantFrames(t, data, plain, frames[1:]), "1 x SRS.indication with lost segments")
	}
}

func TestSegmentsMayComeOutOfTurnOrTwice(t *testing.T) {
	frames := soundings(oaiBlocks, 2, 1)
	data := captured(ct.Pcap{}, frames, func(i int) (twice [][]byte) {
		for _, segment := range slices.Backward(ct.NFAPI{}.Datagrams(&frames[i])) {
			twice = append(twice, segment, segment)
		}
		return twice
	})
	if skipped := wantFrames(t, data, plain, frames); len(skipped) != 1 || skipped[0].Reason != "packet that was captured twice" {
		t.Errorf("skipped %v", skipped)
	}
}

func TestSoundingsThatTheGNBMarksAsFailedAreNoFrames(t *testing.T) {
	frames := soundings(fapiBlocks, 2, 1)
	for _, e := range []ct.FAPI{aerial, {BigEndian: true, SwappedWords: true}} {
		failed := e
		failed.Failed = true
		wantText(t, wantFrames(t, append(failed.Encode(&frames[0]), e.Encode(&frames[1])...), plain, frames[1:]),
			"1 x failed sounding, marked by the gNB (rnti-0x0460 in frame 100)")
	}
}

func TestNoiseInPlaceOfAUEsChannelIsNoFrame(t *testing.T) {
	frames, random := soundings(fapiBlocks, 5, 1), rand.New(rand.NewPCG(1, 1))
	for _, i := range []int{0, 2, 3} {
		for j := range frames[i].IQ {
			frames[i].IQ[j] = complex(float32(random.IntN(2001)-1000), float32(random.IntN(2001)-1000))
		}
	}
	// The first may be a channel with long echoes.
	wantText(t, wantFrames(t, ct.File(frames, aerial.Encode), plain, []csi.Frame{frames[0], frames[1], frames[4]}), "2 x failed sounding, only noise")
}

// cell returns what three UEs sound in one slot.
func cell(layout csi.Layout) []csi.Frame {
	frames := soundings(layout, 3, 1)
	for i, source := range []string{"rnti-0x4601", "rnti-0x4602", "rnti-0x4603"} {
		frames[i].Source, frames[i].Time = source, time.Unix(1, 0)
	}
	return frames
}

func TestAerialsBeamManagementResultsCostNothing(t *testing.T) {
	frames, e := cell(fapiBlocks), aerial
	e.Beams = true
	message := e.Indication(frames...)
	// Its data buffer keeps room for a last UE that has no matrix.
	roomy := append(slices.Clone(message), make([]byte, 1000)...)
	for _, data := range [][]byte{message, append(ct.Pcap{}.Header(), ct.Pcap{}.Packets(frames[0].Time, roomy)...)} {
		wantText(t, wantFrames(t, data, plain, frames), "3 x SRS result without a channel matrix")
	}
}

func TestWholeReportsAreKeptFromACutPacket(t *testing.T) {
	frames := cell(blockLayout(2, 4, 136, csi.BlockSpacingHz))
	for _, e := range []ct.FAPI{aerial, {}} {
		message, snapped := e.Indication(frames...), ct.Pcap{SnapLength: 8100}
		for _, data := range [][]byte{
			append(ct.Pcap{}.Header(), ct.Pcap{}.Packets(frames[0].Time, message[:8081])...),
			append(snapped.Header(), snapped.Packets(frames[0].Time, message)...),
		} {
			wantText(t, wantFrames(t, data, plain, frames[:1]), "2 x report beyond the end of its packet", "pcap_max_data_size")
		}
	}
}

func TestMessagesMayBeOfAnySize(t *testing.T) {
	frames := cell(blockLayout(4, 64, 272, csi.BlockSpacingHz))
	twice := slices.Concat(frames, frames)
	for name, message := range map[string][]byte{
		"Aerial": aerial.Indication(frames...), "bodies": ct.FAPI{}.Indication(frames...), "beams": ct.FAPI{Header: true, Offsets: true, Beams: true}.Indication(frames...),
	} {
		t.Run(name, func(t *testing.T) {
			wantFrames(t, slices.Concat(message, message), plain, twice)
			got, err := decodeFrom(iotest.HalfReader(bytes.NewReader(slices.Concat(message, message))), capture.Options{Live: true})
			if err != nil || !slices.EqualFunc(got.Frames, twice, sameFrame) {
				t.Errorf("live: %d frames, error %v", len(got.Frames), err)
			}
			// Aerial's logger lets the lengths in its IP and UDP headers overflow.
			wantFrames(t, append(ct.Pcap{}.Header(), ct.Pcap{}.Packets(frames[0].Time, message, message)...), plain, twice)
		})
	}
	for i := range frames {
		frames[i].Source, frames[i].Time = "", time.Time{}
	}
	wantFrames(t, ct.File(frames, ct.FAPI{}.Report), plain, frames)
}
