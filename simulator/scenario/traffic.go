package scenario

import (
	"cmp"
	"math"
)

// device is the sender that enrols. Impostors are numbered from 1.
const device = 0

// transmission is one frame on the air.
type transmission struct {
	sender int
	// slot numbers the sender's frames, from 0 at the origin.
	slot int64
	// at is in seconds from the origin.
	at float64
}

// traffic says who sends when. Times are in seconds.
type traffic struct {
	rate, impostorRate       float64
	enrolment, gap, duration float64
	burst, pause             float64
	takeover, silence        float64
	replay                   float64
	knownImpostors           bool
	network

	// The radio sets these. Senders either send together, or take turns.
	impostors int
	together  bool
}

const (
	hour  = 3600
	month = 30 * 24 * hour
)

func (t *traffic) fields() []field {
	return []field{
		number("rate", "100", &t.rate, 0.1, 2000, "frames a second from the device"),
		number("impostor_rate", "0", &t.impostorRate, 0, 2000, "frames a second from each impostor; 0 is the device's rate"),
		seconds("enrolment", "10", &t.enrolment, 0.01, hour, "length of the enrolment"),
		seconds("gap", "0", &t.gap, 0, month, "silence between the enrolment and the test"),
		seconds("duration", "15", &t.duration, 0.01, month, "length of the test"),
		seconds("burst", "1", &t.burst, 0.01, hour, "length of a burst, if there are pauses"),
		seconds("pause", "0", &t.pause, 0, hour, "mean silence between a sender's bursts"),
		seconds("takeover", "0", &t.takeover, 0, hour, "time into the test when the device stops and impostors start; 0 interleaves them"),
		seconds("silence", "0", &t.silence, 0, month, "further wait before the impostors start"),
		seconds("replay", "0", &t.replay, 0, hour, "if set, the impostor resubmits the device's values in a loop, from this long before the enrolment's end"),
		toggle("known_impostors", "false", &t.knownImpostors, "impostors also send during the enrolment, which gives the malicious part"),
	}
}

func (t *traffic) check() error {
	switch {
	case t.takeover >= t.duration:
		return invalid("takeover is at %g s of a test of %g s; lower it or raise duration", t.takeover, t.duration)
	case t.impostorRate > 0 && t.impostorRate < t.rate/1000:
		return invalid("impostor_rate is %g; it must be 0, or at least a thousandth of rate", t.impostorRate)
	case t.pause > 0 && t.burst*min(t.rate, t.rateOf(1)) < 1:
		return invalid("a burst of %g s holds no frame; lengthen it or raise the rate", t.burst)
	case t.replay > t.enrolment || t.replay > 0 && t.pause > 0:
		return invalid("replay needs frames to have been sent: keep it within enrolment (%g s), and pause at 0", t.enrolment)
	case min(t.enrolment, t.duration)*t.rate < 1:
		return invalid("at %g frames a second, the enrolment (%g s) or the test (%g s) has no frame; lengthen it", t.rate, t.enrolment, t.duration)
	}
	return t.network.check()
}

func (t *traffic) rateOf(sender int) float64 {
	if t.pacer(sender) == device {
		return t.rate
	}
	return cmp.Or(t.impostorRate, t.rate)
}

// frames is an upper bound on the frames of all parts together.
func (t *traffic) frames() float64 {
	impostorSeconds := t.duration
	if t.knownImpostors {
		impostorSeconds += t.enrolment
	}
	return ((t.enrolment+t.duration)*t.rate + impostorSeconds*t.rateOf(1)*float64(t.impostors)) * float64(t.receivers)
}

// slot returns a sender's transmission in one of its periods.
func (t *traffic) slot(seed uint64, sender int, slot int64) transmission {
	periods, pacer := float64(slot), t.pacer(sender)
	if t.together && t.coverage == cloned && sender != device {
		periods += 0.5 // its own cell gives it another slot
	} else if !t.together {
		const jitter = 0.3 // of a period, spent waiting for the medium
		periods += float64(pacer)/float64(t.impostors+1) + jitter*random(seed, "jitter", int64(pacer), slot).Float64()
	}
	return transmission{sender, slot, periods / t.rateOf(sender)}
}

// next returns a sender's first transmission within a span.
func (t *traffic) next(seed uint64, sender int, within span) (transmission, bool) {
	for within.from < within.to {
		burst := t.burstAfter(seed, sender, within.from)
		from := max(within.from, burst.from)
		sent := t.slot(seed, sender, int64(math.Floor(from*t.rateOf(sender)))-1)
		for sent.at < from {
			sent = t.slot(seed, sender, sent.slot+1)
		}
		if sent.at < burst.to {
			return sent, sent.at < within.to
		}
		within.from = sent.at
	}
	return transmission{}, false
}

// burstAfter returns a sender's first burst to end after a time. Each cycle holds one, which starts
// up to half a pause into it, so pauses vary.
func (t *traffic) burstAfter(seed uint64, sender int, at float64) span {
	if t.pause == 0 {
		return span{math.Inf(-1), math.Inf(1)}
	}
	length := t.burst + t.pause
	for cycle := math.Floor(at / length); ; cycle++ {
		start := cycle*length + t.pause/2*random(seed, "burst", int64(t.pacer(sender)), int64(cycle)).Float64()
		if start+t.burst > at {
			return span{start, start + t.burst}
		}
	}
}

// replayed returns the device's transmission whose values an impostor resubmits at a time. It plays a
// recording in a loop: the enrolment's last seconds and the first 2% of the device's test. Later
// frames would be ones that nobody has seen, once a takeover has silenced the device.
func (t *traffic) replayed(seed uint64, at float64) transmission {
	recorded := math.Mod(at-t.gap, t.replay+cmp.Or(t.takeover, t.duration)/50) - t.replay
	if recorded >= 0 {
		recorded += t.gap
	}
	return t.slot(seed, device, int64(math.Floor(recorded*t.rate+1e-6)))
}

// span is a stretch of the timeline, in seconds from the origin. It excludes its end.
type span struct{ from, to float64 }

// enrolmentSpan is when a sender is on the air before the origin.
func (t *traffic) enrolmentSpan(sender int) span {
	if sender == device || t.knownImpostors {
		return span{-t.enrolment, 0}
	}
	return span{}
}

// testSpan is when a listener hears a sender after the origin.
func (t *traffic) testSpan(sender int, timeline Timeline) span {
	joined := max(timeline.Elapsed.Seconds(), t.gap)
	heard := span{joined, joined + t.duration}
	if timeline.CatchUp {
		heard.from = t.gap
	}
	switch {
	case sender != device:
		return span{max(heard.from, t.gap+t.takeover+t.silence), max(heard.to, t.gap+t.silence+t.duration)}
	case t.takeover > 0 && t.coverage != drowned:
		return span{heard.from, t.gap + t.takeover}
	default:
		return heard
	}
}
