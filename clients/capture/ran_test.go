package capture_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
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

// soundings are 80 ms apart, at the start of a system frame, so that every export gives the same times.
func soundings(layout csi.Layout, n int, seed uint64) []csi.Frame {
	frames := ct.Frames(layout, n, seed)
	for i := range frames {
		frames[i].Source, frames[i].Time = "rnti-0x0460", time.UnixMilli(1000+80*int64(i))
	}
	return frames
}

func toneLayout(ports, antennas int, first, last int32) csi.Layout {
	return csi.Layout{Radio: csi.NR, Tx: ports, Rx: antennas, Subcarriers: dot11.Span(first, last), SpacingHz: 30e3}
}

func blockLayout(ports, antennas int, blocks int32, spacingHz float64) csi.Layout {
	return csi.Layout{Radio: csi.NR, Tx: ports, Rx: antennas, Subcarriers: dot11.Span(0, blocks-1), SpacingHz: spacingHz}
}

func inPcap(name string, format capture.Format, layout csi.Layout, container ct.Pcap, datagrams func(*csi.Frame) [][]byte) kind {
	return kind{name, format, layout, container.Header(), func(frame *csi.Frame) []byte { return container.Packets(frame.Time, datagrams(frame)...) }}
}

func tracerKind(name string, e ct.Tracer, layout csi.Layout) kind {
	return kind{name, capture.OAITracer, layout, e.Header(), e.Encode}
}

func oneDatagram(encode func(*csi.Frame) []byte) func(*csi.Frame) [][]byte {
	return func(frame *csi.Frame) [][]byte { return [][]byte{encode(frame)} }
}

var (
	aerial     = ct.FAPI{Header: true, Offsets: true}
	oaiBlocks  = blockLayout(2, 4, 52, 360e3)
	fapiBlocks = blockLayout(2, 4, 52, csi.BlockSpacingHz)

	ranKinds = []kind{
		tracerKind("tracer of 2024", ct.Tracer{Event: 23}, toneLayout(1, 1, -144, 95)),
		tracerKind("tracer of 2024, all antennas", ct.Tracer{FFTSize: 1536}, toneLayout(1, 4, -636, 611)),
		tracerKind("tracer with ports", ct.Tracer{Event: 3, Ports: true}, toneLayout(2, 2, -144, 95)),
		tracerKind("tracer, centred", ct.Tracer{Event: 31, Ports: true, Centred: true}, toneLayout(4, 2, -144, 143)),
		tracerKind("tracer, two symbols", ct.Tracer{Ports: true, Symbols: 2, FFTSize: 768}, toneLayout(1, 2, -306, 269)),
		tracerKind("tracer, four symbols, centred", ct.Tracer{Ports: true, Centred: true, Symbols: 4}, toneLayout(1, 1, -144, 95)),
		tracerKind("tracer, to one side", ct.Tracer{}, toneLayout(1, 1, 24, 119)),
		tracerKind("tracer, to one side, centred", ct.Tracer{Ports: true, Centred: true}, toneLayout(1, 1, -144, -49)),
		inPcap("nFAPI of 2024", capture.NFAPI, oaiBlocks, ct.Pcap{}, ct.NFAPI{}.Datagrams),
		inPcap("nFAPI in fragments", capture.NFAPI, oaiBlocks, ct.Pcap{NG: true, MTU: 576}, ct.NFAPI{Long: true, SegmentBytes: 65000}.Datagrams),
		inPcap("nFAPI without checksums", capture.NFAPI, oaiBlocks, ct.Pcap{Cooked: true}, ct.NFAPI{Long: true, NoChecksum: true}.Datagrams),
		{"nFAPI stream of 2024", capture.NFAPI, oaiBlocks, nil, ct.NFAPI{}.Encode},
		{"nFAPI stream", capture.NFAPI, oaiBlocks, nil, ct.NFAPI{Long: true}.Encode},
		{"Aerial", capture.FAPI, fapiBlocks, nil, aerial.Encode},
		{"FAPI bodies", capture.FAPI, fapiBlocks, nil, ct.FAPI{BigEndian: true, SwappedWords: true}.Encode},
		inPcap("Aerial in IPv6 fragments", capture.FAPI, fapiBlocks, ct.Pcap{IPv6: true, MTU: 1280}, oneDatagram(aerial.Encode)),
	}
	anyRANKind = rapid.Custom(func(t *rapid.T) kind { return ranKinds[rapid.IntRange(0, len(ranKinds)-1).Draw(t, "kind")] })
)

func TestEvery5GExportIsReadBack(t *testing.T) {
	for _, k := range ranKinds {
		t.Run(k.name, func(t *testing.T) {
			for _, n := range []int{1, 5} {
				frames := soundings(k.layout, n, 1)
				if skipped := wantFrames(t, k.file(frames), plain, frames); len(skipped) > 0 {
					t.Errorf("skipped %v", skipped)
				}
				got, err := decodeFrom(iotest.OneByteReader(bytes.NewReader(k.file(frames))), capture.Options{Live: true})
				if err != nil || got.Format != k.format || !slices.EqualFunc(got.Frames, frames, sameFrame) {
					t.Fatalf("live: %d frames of %q, skipped %v, error %v", len(got.Frames), got.Format, got.Skipped, err)
				}
			}
		})
	}
}

func TestALiveSoundingDoesNotWaitForTheNext(t *testing.T) {
	for _, k := range ranKinds {
		frames, input := soundings(k.layout, 3, 1), &patientReader{}
		input.data = k.file(frames)
		reader, err := capture.NewReader(input, capture.Options{Live: true})
		for range frames {
			if err == nil {
				err = reader.Next(new(csi.Frame))
			}
		}
		if err != nil || input.waited {
			t.Errorf("%s: waited %t, error %v", k.name, input.waited, err)
		}
	}
}

// patientReader notes a read that a live source would block in.
type patientReader struct {
	data   []byte
	waited bool
}

func (r *patientReader) Read(p []byte) (int, error) {
	if r.waited = len(r.data) == 0; r.waited {
		return 0, io.EOF
	}
	n := copy(p, r.data)
	r.data = r.data[n:]
	return n, nil
}

func TestDamageToA5GExportCostsOnlyItsSounding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := anyRANKind.Draw(t, "kind")
		frames := soundings(k.layout, 6, rapid.Uint64().Draw(t, "seed"))
		records := ct.Each(frames, k.encode)
		lost := rapid.IntRange(0, len(frames)-1).Draw(t, "lost")
		switch damaged := records[lost]; rapid.IntRange(0, 2).Draw(t, "damage") {
		case 0:
			kept := rapid.IntRange(40, len(damaged)-48).Draw(t, "kept")
			if k.format == capture.OAITracer && kept%(len(damaged)/k.layout.Streams()) == 0 && lost == 0 {
				t.Skip("nothing shows that a UE's first sounding has lost its last events whole")
			}
			records[lost] = damaged[:kept]
		case 1:
			copy(damaged, bytes.Repeat([]byte{rapid.SampledFrom([]byte{0, 0x5a, 0xff}).Draw(t, "fill")}, 40))
		case 2:
			records[lost] = make([]byte, rapid.IntRange(40, 5000).Draw(t, "junk"))
			_, _ = rand.NewChaCha8([32]byte{rapid.Byte().Draw(t, "junk seed")}).Read(records[lost])
		}
		skipped := wantFrames(t, slices.Concat(k.header, slices.Concat(records...)), plain, slices.Delete(frames, lost, lost+1))
		if len(skipped) == 0 {
			t.Fatalf("%s: the loss was not counted", k.name)
		}
	})
}

func TestRecordingsOfOneKindMayBePutEndToEnd(t *testing.T) {
	for _, k := range ranKinds {
		frames := soundings(k.layout, 6, 1)
		wantFrames(t, slices.Concat(k.file(frames[:3]), k.file(frames[3:])), plain, frames)
	}
}

func TestTheCellSpacingOverridesOpenAirInterfacesUsualOne(t *testing.T) {
	for _, k := range ranKinds {
		frames := soundings(k.layout, 2, 1)
		data := k.file(frames)
		for i := range frames {
			if k.format != capture.FAPI {
				frames[i].SpacingHz /= 2
			}
		}
		wantFrames(t, data, capture.Options{SubcarrierKHz: 15}, frames)
	}
}

func fuzzKinds(f *testing.F, kinds ...kind) {
	var seeds [][]byte
	for _, k := range kinds {
		seeds = append(seeds, k.file(soundings(k.layout, 3, 1)))
	}
	fuzzReader(f, "", seeds...)
}

func FuzzTracer(f *testing.F) {
	fuzzKinds(f, tracerKind("", ct.Tracer{FFTSize: 128}, toneLayout(1, 1, -24, 23)),
		tracerKind("", ct.Tracer{FFTSize: 128, Ports: true, Centred: true}, toneLayout(1, 2, -48, 47)),
		tracerKind("", ct.Tracer{FFTSize: 128, Event: 1, Symbols: 2}, toneLayout(1, 1, -24, 23)))
}

func FuzzNFAPI(f *testing.F) {
	small := blockLayout(1, 2, 8, 360e3)
	fuzzKinds(f, kind{layout: small, encode: ct.NFAPI{SegmentBytes: 200}.Encode}, kind{layout: small, encode: ct.NFAPI{NoChecksum: true, SegmentBytes: 200}.Encode},
		kind{layout: small, encode: ct.NFAPI{Long: true, NoChecksum: true, SegmentBytes: 60}.Encode})
}

func FuzzPcap(f *testing.F) {
	var kinds []kind
	for _, container := range []ct.Pcap{{MTU: 120}, {NG: true, IPv6: true, MTU: 120}, {Cooked: true, SnapLength: 170}, {NG: true}} {
		kinds = append(kinds, inPcap("", "", blockLayout(1, 2, 8, 360e3), container, oneDatagram(ct.FAPI{Header: true, Offsets: true, Beams: true}.Encode)))
	}
	fuzzKinds(f, kinds...)
}

// BenchmarkGigabyte5G also reports all the memory that the process has taken from the system.
func BenchmarkGigabyte5G(b *testing.B) {
	for _, k := range []kind{
		tracerKind("tracer 1x1x96", ct.Tracer{Event: 23, FFTSize: 128}, toneLayout(1, 1, -48, 47)),
		tracerKind("tracer 2x8x3264", ct.Tracer{Event: 23, FFTSize: 4096, Ports: true, Centred: true}, toneLayout(2, 8, -1638, 1625)),
		inPcap("nFAPI 1x1x20", capture.NFAPI, blockLayout(1, 1, 20, 360e3), ct.Pcap{}, ct.NFAPI{Long: true}.Datagrams),
		inPcap("nFAPI 2x32x272 in fragments", capture.NFAPI, blockLayout(2, 32, 272, 360e3), ct.Pcap{NG: true, MTU: 1500}, ct.NFAPI{Long: true, SegmentBytes: 65000}.Datagrams),
		{"Aerial 4x64x272", capture.FAPI, blockLayout(4, 64, 272, csi.BlockSpacingHz), nil, aerial.Encode},
	} {
		b.Run(k.name, func(b *testing.B) {
			benchmarkSoundings(b, k.header, ct.File(soundings(k.layout, 20, 1), k.encode), 1<<30)
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys)/1e6, "MB-memory")
		})
	}
}

func benchmarkSoundings(b *testing.B, header, records []byte, size int) {
	once, err := decode(slices.Concat(header, records), plain)
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(size / len(records) * len(records)))
	for b.Loop() {
		reader, err := capture.NewReader(repeated(header, records, size), plain)
		frames := -1
		for frame := new(csi.Frame); err == nil; frames++ {
			err = reader.Next(frame)
		}
		if !errors.Is(err, io.EOF) || frames != size/len(records)*len(once.Frames) {
			b.Fatalf("%d frames, skipped %v, error %v", frames, reader.Skipped(), err)
		}
	}
}
