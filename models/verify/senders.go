package verify

import (
	"cmp"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/track"
	"github.com/phyauth/phyauth/models/verify/internal/match"
)

// Trust is what a sender is taken for, and why. Its values are those of the proto enum, which explains each.
type Trust int32

// The kinds of trust, the firmest first.
const (
	FromEnrolment Trust = iota + 1
	FromProof
	FromOtherReceivers
	FromProfile
	Overheard
	Unproven
	Ousted
	SecondSender
)

// SenderID tells a session's senders apart. Unlike an identity it outlasts a weak channel. Zero is none.
type SenderID uint64

// A Run is frames that came at one receiver, the latest under Name. Its times are by the server's clock.
type Run struct {
	Receiver, Name string
	First, Last    time.Time
	Frames         uint64
	// turns counts how often an anchored frame came between two close ones of these. deviceFrames is their count at the latest.
	turns, deviceFrames uint64
}

func (r *Run) add(receiver string, context Context) {
	if r.Frames++; r.Frames == 1 {
		r.First = context.Now
	}
	r.Receiver, r.Name, r.Last = receiver, context.Name, context.Now
}

// follow comes before add, for a frame that is not anchored.
func (r *Run) follow(device *Run, now time.Time, overheard bool) {
	switch gap := now.Sub(r.Last).Seconds(); {
	case overheard:
		r.turns = 0
	case gap <= maxLateness && device.Frames != r.deviceFrames:
		r.turns++
	}
	r.deviceFrames = device.Frames
}

// addUnbroken starts anew after a pause.
func (r *Run) addUnbroken(receiver string, context Context) {
	if context.Now.Sub(r.Last).Seconds() > rivalWindow {
		r.Frames, r.turns = 0, 0
	}
	r.add(receiver, context)
}

// A Sender is a track, as an operator is shown it.
type Sender struct {
	ID SenderID
	Run
	Layout string
	Trust  Trust
	// Rate is in frames a second.
	Rate float64
	// Mismatch is to the device's track or profile, and nil if they were never compared.
	Mismatch *float64
	// Reason and NeedsProof are its latest verdict's.
	Reason                         Reason
	NeedsProof, OnAir, Rival, Weak bool

	link *link
	slot int
}

// notes are kept only to be shown. No verdict or standing depends on them.
type notes struct {
	// device has the anchored frames, and trackless the latest that joined no track, the last for tracklessReason.
	device, trackless Run
	tracklessReason   Reason
}

type linkNotes struct {
	// sightings go with the tracker's slots.
	sightings []sighting
	// untrusted counts across tracks, since a flood gives each frame one of its own.
	untrusted Run
	shape     string
}

type sighting struct {
	line match.Line
	Run
	reason     Reason
	needsProof bool
	score      float64
}

// note takes a live frame's verdict, and returns its sender.
func (s *Session) note(frame *csi.Frame, verdict *Verdict, source provenance, context Context) SenderID {
	if source.track == 0 {
		s.notes.trackless.addUnbroken(frame.Receiver, context)
		s.notes.tracklessReason = verdict.Reason
		return 0
	}
	l := s.linkOf(source)
	slot := l.slotOf(source.track)
	if slot < 0 {
		return 0
	}
	if l.shape == "" {
		l.shape = frame.Shape()
	}
	seen := l.sightingIn(slot)
	if verdict.Assurance == Anchored {
		s.notes.device.add(l.receiver, context)
	} else {
		seen.follow(&s.notes.device, context.Now, l.beliefs[slot].overheard)
		l.untrusted.follow(&s.notes.device, context.Now, l.beliefs[slot].overheard)
		l.untrusted.addUnbroken(l.receiver, context)
	}
	seen.add(l.receiver, context)
	seen.reason, seen.needsProof, seen.score = verdict.Reason, verdict.NeedsProof, verdict.Score
	return SenderID(seen.line)
}

// sightingIn returns that of a slot's sender, which a fork or a merge may have brought from another slot.
func (l *link) sightingIn(slot int) *sighting {
	for len(l.sightings) <= slot {
		l.sightings = append(l.sightings, sighting{})
	}
	seen, line := &l.sightings[slot], l.beliefs[slot].line
	if seen.line != line {
		moved := sighting{line: line}
		if from := slices.IndexFunc(l.sightings, func(other sighting) bool { return other.line == line }); from >= 0 {
			moved, l.sightings[from] = l.sightings[from], sighting{}
		}
		*seen = moved
	}
	return seen
}

// Senders lists the live tracks: by receiver, and then the trusted and the oldest first.
func (s *Session) Senders(now time.Time) (senders []Sender) {
	for _, l := range s.links {
		for slot, t := range l.tracker.Live(s.seconds(now) - l.behind) {
			if slot < len(l.sightings) && l.sightings[slot].line == l.beliefs[slot].line {
				senders = append(senders, s.describe(l, slot, t, s.seconds(now)))
			}
		}
	}
	slices.SortFunc(senders, func(a, b Sender) int {
		return cmp.Or(cmp.Compare(a.Receiver, b.Receiver), cmp.Compare(min(a.Trust, Unproven), min(b.Trust, Unproven)), a.First.Compare(b.First), cmp.Compare(a.ID, b.ID))
	})
	return senders
}

func (s *Session) describe(l *link, slot int, t *track.Track, now float64) Sender {
	held, seen := &l.beliefs[slot], &l.sightings[slot]
	sender := Sender{
		ID: SenderID(seen.line), Run: seen.Run, Layout: l.shape, Trust: s.trustIn(l, held), Reason: seen.reason,
		NeedsProof: seen.needsProof && held.trust.assurance() != Anchored, OnAir: t.OnAir(now - l.behind),
		Weak: seen.reason == WeakChannel, link: l, slot: slot,
	}
	if seen.Frames > 1 {
		sender.Rate = 1 / t.Interval
	}
	if held.mismatch < 1 {
		sender.Mismatch = new(held.mismatch)
	} else if seen.score > scoreThreshold && seen.score < worstScore {
		sender.Mismatch = new(seen.score - scoreThreshold)
	}
	sender.Rival = slices.ContainsFunc(s.rivals.found, func(u suspect) bool {
		return u.link == l && u.frame.Line == held.line && now-u.heardAt < contestedFor
	})
	return sender
}

func (s *Session) trustIn(l *link, held *belief) Trust {
	switch assurance := held.trust.assurance(); {
	case held.trust == vouched:
		return FromOtherReceivers
	case assurance == Anchored && held.born == 0 && held.proof == 0:
		return FromEnrolment
	case assurance == Anchored:
		return FromProof
	case assurance == ByProfile:
		return FromProfile
	case held.trust == secondSender:
		return SecondSender
	case held.trust == ousted:
		return Ousted
	case held.overheard || s.hasKin(l, held.mark):
		return Overheard
	default:
		return Unproven
	}
}
