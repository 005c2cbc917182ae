package capture_test

import (
	"slices"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/internal/dot11"
)

func TestSequenceNumbersAreRead(t *testing.T) {
	sequences := []csi.Sequence{csi.Numbered(1), {}, csi.Numbered(4095)}
	for _, format := range []capture.Format{capture.Intel5300, capture.Atheros, capture.PicoScenes, capture.Nexmon} {
		k := firstKindOf(format)
		frames := k.frames(len(sequences), 1)
		for i := range frames {
			frames[i].Sequence = sequences[i]
		}
		got, err := decode(k.file(frames), capture.Options{})
		if err != nil || !slices.EqualFunc(got.Frames, sequences, func(f csi.Frame, want csi.Sequence) bool { return f.Sequence == want }) {
			t.Errorf("%s: %+v, error %v", format, got.Frames, err)
		}
	}
	blockAck := append([]byte{0x94}, slices.Repeat([]byte{7}, 31)...)
	if got := dot11.SequenceOf(blockAck); got.Known {
		t.Errorf("a control frame has the number %d", got.Number)
	}
}

func TestASoundingIsNumberedByItsSlot(t *testing.T) {
	for _, k := range ranKinds {
		got, err := decode(k.file(soundings(k.layout, 2, 1)), plain)
		if err != nil {
			t.Fatal(err)
		}
		// They are 80 ms apart, which is eight system frames.
		if first, second := got.Frames[0].Sequence, got.Frames[1].Sequence; !first.Known || second != csi.Numbered(first.Number+csi.Slot(8, 0).Number) {
			t.Errorf("%s: %v and %v", k.name, first, second)
		}
	}
}
