package input

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/internal/sample"
)

// mostOthers are sent, the busiest. A capture of a public place also holds hundreds of passers-by.
const mostOthers = 64

// An Other is a sender beside the device: a sample for each of its receivers and layouts.
type Other []sample.Sample

func (o Other) frames() (count int) {
	for i := range o {
		count += o[i].Seen()
	}
	return count
}

// Bystanders samples the senders of a stream of any length, in bounded memory. Its zero value is empty.
type Bystanders struct {
	bySource       map[string]Other
	samples, bytes int
}

// Add takes the next frame. Once there is no more room, it passes over senders and layouts that are new.
func (b *Bystanders) Add(frame *csi.Frame) {
	const mostSamples, mostBytes = 1024, 128 << 20
	if frame.Source == "" || sample.Blank(frame) {
		return
	}
	sender := b.bySource[frame.Source]
	if !slices.ContainsFunc(sender, func(s sample.Sample) bool { return s.Takes(frame) }) {
		size := sample.Frames * capture.ValueBytes(frame)
		if b.samples == mostSamples || b.bytes+size > mostBytes {
			return
		}
		b.samples, b.bytes = b.samples+1, b.bytes+size
	}
	if b.bySource == nil {
		b.bySource = map[string]Other{}
	}
	b.bySource[frame.Source] = sample.Append(sender, frame)
}

// Senders returns them in the order of their addresses.
func (b *Bystanders) Senders() (senders []Other) {
	for _, source := range slices.Sorted(maps.Keys(b.bySource)) {
		senders = append(senders, b.bySource[source])
	}
	return senders
}

// ChooseOthers keeps the busiest senders that can be compared with the device's frames, if there are any of those.
func ChooseOthers(senders []Other, own []csi.Frame, notes io.Writer) (chosen [][]csi.Frame) {
	if found, layouts := len(senders), sample.Of(own); len(layouts) > 0 {
		for i, sender := range senders {
			senders[i] = slices.DeleteFunc(sender, func(s sample.Sample) bool {
				first := s.Kept()[0]
				return !slices.ContainsFunc(layouts, func(like csi.Frame) bool { return areComparable(first, like) })
			})
		}
		if senders = slices.DeleteFunc(senders, func(sender Other) bool { return len(sender) == 0 }); len(senders) < found {
			fmt.Fprintf(notes, "Left out %d of %d other senders: none of their frames has a layout of the device's, such as %s.\n", found-len(senders), found, own[0].Shape())
		}
	}
	slices.SortStableFunc(senders, func(a, b Other) int { return cmp.Compare(b.frames(), a.frames()) })
	if len(senders) > mostOthers {
		fmt.Fprintf(notes, "Took the busiest %d of %d other senders.\n", mostOthers, len(senders))
		senders = senders[:mostOthers]
	}
	for _, sender := range senders {
		chosen = append(chosen, sample.Join(sender))
	}
	return chosen
}

func areComparable(a, b csi.Frame) bool {
	if a.Radio == csi.NR && a.HasPhase() {
		a.Tx = b.Tx // a UE is known by whatever ports it sounds
	}
	return a.HasPhase() == b.HasPhase() && a.Equal(b.Layout)
}
