package oai

import (
	"cmp"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/internal/sounding"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/dot11"
)

// allTones has those of the widest buffer, for frames to share.
var allTones = dot11.Span(-maxFFTSize*maxSymbols/2, maxFFTSize*maxSymbols/2)

// framer makes frames of the soundings that are whole and did not fail.
type framer struct {
	spacingHz float64
	// centred is the order of bins that is taken where a band does not show it: that of the last sounding.
	centred bool
	screen  screen
}

func newFramer(options record.Options) framer {
	return framer{spacingHz: 1000 * float64(cmp.Or(options.SubcarrierKHz, sounding.OAISubcarrierKHz))}
}

func (f *framer) fill(frame *csi.Frame, g *gathering) error {
	if g.incomplete {
		return record.Skipf("sounding with lost events", "%s in frame %d", sounding.Source(g.id.rnti), g.sfn)
	}
	b, failure := f.bandOf(g)
	if failure != "" {
		return failure.Skip(g.id.rnti, int(g.sfn))
	}
	first, end := b.first-int(allTones[0]), b.end-int(allTones[0])
	layout := csi.Layout{Radio: csi.NR, Tx: g.ports, Rx: g.antennas, Subcarriers: allTones[first:end:end], SpacingHz: f.spacingHz}
	if layout.Values() > csi.MaxValues {
		return record.Check(&csi.Frame{Layout: layout})
	}
	values := record.ResetIQ(frame, layout)
	for i, s := range g.streams {
		b.decode(values[(s.port*g.antennas+s.antenna)*b.width():][:b.width()], g.buffer(i))
	}
	if failure := f.screen.failureOf(frame); failure != "" {
		return failure.Skip(g.id.rnti, int(g.sfn))
	}
	frame.Source, frame.Sequence, frame.Time = sounding.Source(g.id.rnti), csi.Slot(g.sfn, g.slot), g.time
	g.ue.band, f.centred = b, b.centred
	return nil
}

// bandOf takes the widest band of the first port's antennas. Other ports may lie a tone or two aside.
func (f *framer) bandOf(g *gathering) (widest band, failure sounding.Failure) {
	failure = sounding.Empty
	for i, s := range g.streams {
		if s.port > 0 {
			continue
		}
		b, found := findBand(g.buffer(i), f.centred)
		if !found || b.width() > 0 {
			failure = sounding.Torn
		}
		if found && b.width() > widest.width() {
			widest = b
		}
	}
	usual := g.ue.band
	switch whole := widest.withFadedEdges(usual); {
	case whole.width() < minTones:
		return whole, failure
	case whole != usual && usual.width() > 0 && !widest.isRegular() && whole != g.ue.oddBand:
		// Junk beside the band, or zeros in it, have moved an edge, unless it stays there.
		g.ue.oddBand = whole
		return whole, sounding.Torn
	default:
		return whole, ""
	}
}
