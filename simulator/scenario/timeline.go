package scenario

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
)

// Part selects frames of a scenario. Its values are those of the proto enum.
type Part int32

// The parts.
const (
	// Enrolment is the device before the origin.
	Enrolment Part = iota + 1
	// Legit is the device during the test.
	Legit
	// Impostor is every other sender during the test.
	Impostor
	// Mixed is Legit and Impostor together.
	Mixed
	// Malicious is the impostors before the origin. It is empty unless they are known then.
	Malicious
)

// Timeline places a scenario on the clock.
type Timeline struct {
	// Origin is when the enrolment ends.
	Origin time.Time
	// Elapsed is how long after the origin a listener joins. It then hears a test of full length.
	Elapsed time.Duration
	// CatchUp adds the frames that were sent before the listener joined.
	CatchUp bool
}

// Past is the fixed timeline, on which a seed always gives the same frames.
var Past = Timeline{Origin: time.Date(2025, time.January, 1, 12, 0, 0, 0, time.UTC)}

// Frames yields a part's frames in the order of their transmissions.
func (s *Scenario) Frames(part Part, timeline Timeline) iter.Seq[csi.Frame] {
	return func(yield func(csi.Frame) bool) {
		for _, frame := range s.framesBySender(part, timeline) {
			if !yield(frame) {
				return
			}
		}
	}
}

func (p Part) includes(sender int) bool {
	return p == Mixed || (sender == device) == (p == Enrolment || p == Legit)
}

func (s *Scenario) framesBySender(part Part, timeline Timeline) iter.Seq2[int, csi.Frame] {
	return func(yield func(int, csi.Frame) bool) {
		// Senders outside the part are scheduled too: in a shared symbol they leak into its frames.
		for together := range s.schedule(part, timeline) {
			if !slices.ContainsFunc(together, func(sent transmission) bool { return part.includes(sent.sender) }) {
				continue
			}
			for _, r := range s.hear(together, timeline.Origin) {
				if part.includes(r.sender) && !yield(r.sender, r.frame) {
					return
				}
			}
		}
	}
}

// A reception is what one receiver made of one transmission.
type reception struct {
	sender int
	frame  csi.Frame
}

// hear returns all receivers' frames of one instant, in order of their times.
func (s *Scenario) hear(together []transmission, origin time.Time) (all []reception) {
	for receiver, w := range s.worlds {
		heard := slices.DeleteFunc(slices.Clone(together), func(sent transmission) bool { return !s.traffic.hears(s.seed, receiver, sent) })
		if len(heard) == 0 {
			continue
		}
		frames := s.measure(w, heard, origin)
		// Frames of one symbol are reported a microsecond apart, in an order that says nothing.
		for turn, i := range random(s.seed, "order", together[0].slot).Perm(len(heard)) {
			s.stamp(&frames[i], receiver, heard[i], origin.Add(time.Duration(turn)*time.Microsecond))
			all = append(all, reception{heard[i].sender, frames[i]})
		}
	}
	slices.SortStableFunc(all, func(a, b reception) int { return a.frame.Time.Compare(b.frame.Time) })
	return all
}

// spans returns when each sender is on the air, and the span that holds all of the part's own frames.
func (s *Scenario) spans(part Part, timeline Timeline) (spans []span, heard span) {
	heard = span{math.Inf(1), math.Inf(-1)}
	for sender := range s.traffic.impostors + 1 {
		onAir := s.traffic.testSpan(sender, timeline)
		if part == Enrolment || part == Malicious {
			onAir = s.traffic.enrolmentSpan(sender)
		}
		if part.includes(sender) {
			heard = span{min(heard.from, onAir.from), max(heard.to, onAir.to)}
		}
		spans = append(spans, onAir)
	}
	return spans, heard
}

// schedule yields, instant by instant, all that is sent while a part's senders are on the air.
func (s *Scenario) schedule(part Part, timeline Timeline) iter.Seq[[]transmission] {
	return func(yield func([]transmission) bool) {
		spans, heard := s.spans(part, timeline)
		var upcoming []transmission
		advance := func(sender int, from float64) {
			if sent, ok := s.traffic.next(s.seed, sender, span{max(from, spans[sender].from), min(heard.to, spans[sender].to)}); ok {
				upcoming = append(upcoming, sent)
			}
		}
		for sender := range spans {
			advance(sender, heard.from)
		}
		for len(upcoming) > 0 {
			slices.SortFunc(upcoming, func(a, b transmission) int { return cmp.Or(cmp.Compare(a.at, b.at), a.sender-b.sender) })
			n := 1
			for n < len(upcoming) && upcoming[n].at == upcoming[0].at {
				n++
			}
			together := upcoming[:n:n]
			if upcoming = upcoming[n:]; !yield(together) {
				return
			}
			for _, sent := range together {
				advance(sent.sender, math.Nextafter(sent.at, math.Inf(1)))
			}
		}
	}
}

// measure returns a frame for each of the transmissions of one instant.
func (s *Scenario) measure(w world, together []transmission, origin time.Time) []csi.Frame {
	if s.traffic.replay == 0 {
		return w.measure(together, origin)
	}
	// One who replays values sends nothing over the air.
	var frames []csi.Frame
	for _, sent := range together {
		if sent.sender != device {
			sent = s.traffic.replayed(s.seed, sent.at)
		}
		frames = append(frames, w.measure([]transmission{sent}, origin)...)
	}
	return frames
}

func duration(seconds float64) time.Duration { return time.Duration(math.Round(seconds * 1e9)) }
