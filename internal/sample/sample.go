// Package sample keeps the few frames by which a cohort knows a sender: its first and its last.
package sample

import (
	"slices"

	"github.com/phyauth/phyauth/api/csi"
)

// Frames is the most that a sample holds, half from each end.
const Frames = 16

const perEnd = Frames / 2

// A Sample is the ends of one sender's frames, of one layout at one receiver. Its zero value is empty.
type Sample struct {
	// kept holds the first frames in order, and then the last ones as a ring.
	kept []csi.Frame
	seen int
}

// Add takes the next frame, and keeps no reference to its values.
func (s *Sample) Add(frame *csi.Frame) {
	if s.seen < Frames {
		s.kept = append(s.kept, csi.Frame{})
	}
	slot := &s.kept[place(s.seen)]
	kept := *frame
	kept.IQ, kept.Amplitude = slot.IQ[:0], slot.Amplitude[:0]
	kept.IQ, kept.Amplitude = append(kept.IQ, frame.IQ...), append(kept.Amplitude, frame.Amplitude...)
	*slot = kept
	s.seen++
}

func place(index int) int {
	if index < perEnd {
		return index
	}
	return perEnd + index%perEnd
}

// Seen counts the frames that were added.
func (s *Sample) Seen() int { return s.seen }

// Kept returns the sample in order of arrival. Its values last until the next Add.
func (s *Sample) Kept() []csi.Frame {
	if s.seen <= Frames {
		return slices.Clone(s.kept)
	}
	oldest := place(s.seen)
	return slices.Concat(s.kept[:perEnd], s.kept[oldest:], s.kept[perEnd:oldest])
}

// Alike reports whether two frames can be in one sample.
func Alike(a, b *csi.Frame) bool {
	return a.Receiver == b.Receiver && a.HasPhase() == b.HasPhase() && a.Equal(b.Layout)
}

// Blank reports whether a frame is all zeros, and so says nothing of its sender.
func Blank(frame *csi.Frame) bool {
	return !slices.ContainsFunc(frame.IQ, func(v complex64) bool { return v != 0 }) &&
		!slices.ContainsFunc(frame.Amplitude, func(v float32) bool { return v != 0 })
}

// Takes reports whether a frame belongs in a sample that is not empty.
func (s *Sample) Takes(frame *csi.Frame) bool { return Alike(&s.kept[0], frame) }

// Append adds a frame to the one of a sender's samples that takes it, or to a new one.
func Append(samples []Sample, frame *csi.Frame) []Sample {
	own := slices.IndexFunc(samples, func(s Sample) bool { return s.Takes(frame) })
	if own < 0 {
		own, samples = len(samples), append(samples, Sample{})
	}
	samples[own].Add(frame)
	return samples
}

// Each returns a sender's sample of each receiver and layout.
func Each(frames []csi.Frame) (samples []Sample) {
	for i := range frames {
		if !Blank(&frames[i]) {
			samples = Append(samples, &frames[i])
		}
	}
	return samples
}

// Join returns the frames of the samples, one after another.
func Join(samples []Sample) (kept []csi.Frame) {
	for i := range samples {
		kept = append(kept, samples[i].Kept()...)
	}
	return kept
}

// Of returns the frames of all a sender's samples.
func Of(frames []csi.Frame) []csi.Frame { return Join(Each(frames)) }
