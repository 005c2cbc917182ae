package input_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/cli/input"
	"github.com/phyauth/phyauth/internal/dot11"
	"github.com/phyauth/phyauth/internal/sample"
)

func TestACrowdIsSampledInBoundedRoomAndItsBusiestAreChosen(t *testing.T) {
	soundings := func(ports, antennas, count int) []csi.Frame {
		return capturetest.Frames(csi.Layout{Radio: csi.NR, Tx: ports, Rx: antennas, Subcarriers: dot11.Span(0, 19), SpacingHz: csi.BlockSpacingHz}, count, 1)
	}
	var heard input.Bystanders
	hear := func(source string, frames []csi.Frame) {
		for _, frame := range frames {
			frame.Source = source
			heard.Add(&frame)
		}
	}
	own, two := soundings(1, 2, 1), soundings(2, 2, 40)
	hear("two ports", two[:1])
	hear("another array", soundings(1, 4, 50))
	hear("", soundings(1, 2, 50))
	for i := range 2000 {
		hear(fmt.Sprint("passer-by ", i), own)
	}
	hear("two ports", two[1:])

	var notes strings.Builder
	chosen := input.ChooseOthers(heard.Senders(), own, &notes)
	if len(chosen) != 64 || len(chosen[0]) != sample.Frames || !chosen[0][sample.Frames-1].Time.Equal(two[39].Time) || chosen[0][0].Source != "two ports" {
		t.Errorf("%d were chosen, the first with %d frames of %q", len(chosen), len(chosen[0]), chosen[0][0].Source)
	}
	if got := notes.String(); !strings.Contains(got, "Left out 1 of 1024") || !strings.Contains(got, "busiest 64 of 1023") {
		t.Errorf("the notes are %q", got)
	}
}
