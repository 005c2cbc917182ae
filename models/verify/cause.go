package verify

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/alias"
	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/verify/internal/match"
)

// CauseKind is what the tracks show behind a bad standing. Its values are those of the proto enum, which explains each.
type CauseKind int32

// The kinds of cause.
const (
	CauseSecondSender CauseKind = iota + 1
	CauseClone
	CauseStaleAlias
	CauseHandover
	CauseTrackLost
	CauseWeakLink
	CauseUnproven
	CauseClock
	CauseReplay
	CauseSilent
)

// A rival is scattered over many tracks, as in a flood, if its link has so many times the frames of its busiest.
const scattered = 3

// A briefBurst fits between two frames of a device that has not paused.
const briefBurst = 250 * time.Millisecond

// A Cause explains a bad standing, and decides nothing.
type Cause struct {
	Kind CauseKind
	// Run has the frames that are to blame. That of a silence has none, and begins with the last that was heard.
	Run
	Sender SenderID
	// Device has the anchored frames.
	Device Run
}

// Cause explains the standing at a time, which must be bad.
func (s *Session) Cause(now time.Time) Cause {
	senders := s.Senders(now)
	cause, contested := s.blameRival(senders, now)
	if !contested {
		cause = s.blameLatest(senders, now)
	}
	cause.Device = s.notes.device
	if name := alias.Canonical(cause.Name); cause.Kind <= CauseClone && alias.IsRNTI(name) && cause.Device.Frames > 0 &&
		!slices.ContainsFunc(senders, func(own Sender) bool {
			return own.Trust < Overheard && own.ID != cause.Sender && own.Receiver == cause.Receiver && own.Last.After(cause.First) && alias.Canonical(own.Name) == name
		}) {
		cause.Kind = CauseStaleAlias
	}
	return cause
}

// blameRival takes the latest rival that was heard beside the device, or else the latest of all.
func (s *Session) blameRival(senders []Sender, now time.Time) (cause Cause, contested bool) {
	found := slices.DeleteFunc(slices.Clone(s.rivals.found), func(u suspect) bool { return s.seconds(now)-u.heardAt >= contestedFor })
	if len(found) == 0 {
		return Cause{}, false
	}
	rival := slices.MaxFunc(found, func(a, b suspect) int {
		return cmp.Or(compareBools(a.link != nil && a.beside, b.link != nil && b.beside), cmp.Compare(a.heardAt, b.heardAt))
	})
	l := rival.link
	if l == nil || l.tracker == nil || l.kind == belated {
		if clone, clashes := newestClone(senders); clashes {
			return Cause{Kind: CauseClone, Run: clone.Run, Sender: clone.ID}, true
		}
		trackless := s.blameTrackless()
		return trackless, trackless.Kind == CauseClock && now.Sub(trackless.Last).Seconds() < contestedFor
	}
	blamed, listed := busiest(senders, func(c Sender) bool { return c.link == l && c.Rival })
	if !listed || l.untrusted.Frames > scattered*blamed.Frames {
		blamed = Sender{Run: l.untrusted, Trust: Unproven, Weak: blamed.Weak, link: l}
	}
	cause = Cause{Run: blamed.Run, Sender: blamed.ID}
	heardHere := l.onServer(l.trustedAt) > s.seconds(blamed.First) && blamed.Trust > FromProfile
	// A device that comes back to its old track or receiver has been heard around a sender, but has not taken turns with it.
	beside := rival.beside && (rival.trusted || blamed.turns >= rivalFrames || blamed.Last.Sub(blamed.First) <= briefBurst)
	switch {
	case !beside || blamed.Weak && heardHere:
		cause.Kind = s.kindAlone(blamed, senders)
	case heardHere || csi.Station(s.notes.device.Receiver) == csi.Station(l.receiver) && !isElsewhere(senders, blamed):
		cause.Kind = CauseSecondSender
	default:
		cause.Kind = CauseClone
	}
	return cause, true
}

// isElsewhere reports whether another receiver has heard the device since a sender began.
func isElsewhere(senders []Sender, since Sender) bool {
	return slices.ContainsFunc(senders, func(own Sender) bool {
		return own.Trust < Overheard && csi.Station(own.Receiver) != csi.Station(since.Receiver) && own.Last.After(since.First)
	})
}

// newestClone finds the later of two senders whose receivers hear unrelated transmissions.
func newestClone(senders []Sender) (clone Sender, found bool) {
	for _, c := range senders {
		if c.Frames >= rivalFrames && c.First.After(clone.First) && slices.ContainsFunc(senders, func(other Sender) bool {
			return c.link.relationTo(other.link) == match.Unrelated
		}) {
			clone, found = c, true
		}
	}
	return clone, found
}

func (s *Session) blameTrackless() Cause {
	cause := Cause{Kind: CauseClock, Run: s.notes.trackless}
	switch s.notes.tracklessReason {
	case Replay:
		cause.Kind = CauseReplay
	case WeakChannel:
		cause.Kind = CauseWeakLink
	}
	return cause
}

// blameLatest explains a standing that no rival has taken away.
func (s *Session) blameLatest(senders []Sender, now time.Time) Cause {
	isCurrent := func(r Run) bool { return now.Sub(r.Last).Seconds() <= rivalWindow }
	blamed, heard := busiest(senders, func(c Sender) bool { return c.OnAir || isCurrent(c.Run) })
	cause := Cause{Run: blamed.Run, Sender: blamed.ID}
	switch {
	case !heard && isCurrent(s.notes.trackless):
		return s.blameTrackless()
	case !heard:
		return s.silence()
	case blamed.Trust > FromOtherReceivers:
		cause.Kind = s.kindAlone(blamed, senders)
	case blamed.link.undated || math.Abs(blamed.link.behind) > maxLateness:
		cause.Kind = CauseClock
	case !s.witnessed:
		cause.Kind = CauseUnproven
	default:
		return s.silence()
	}
	return cause
}

func (s *Session) silence() Cause {
	last := s.notes.device
	for _, l := range s.links {
		if last.Frames == 0 && l.untrusted.Last.After(last.Last) {
			last = l.untrusted
			last.Frames = 0
		}
	}
	return Cause{Kind: CauseSilent, Run: Run{Receiver: last.Receiver, Name: last.Name, First: last.Last, Last: last.Last}}
}

// kindAlone is for a sender that was not heard beside the device.
func (s *Session) kindAlone(blamed Sender, senders []Sender) CauseKind {
	device, company := s.notes.device, 0
	for _, other := range senders {
		if blamed.ID != 0 && other.link == blamed.link && other.ID != blamed.ID && tookTurns(blamed, other) {
			company++
		}
	}
	switch {
	case blamed.Weak:
		return CauseWeakLink
	case company >= blamed.link.learned.Modes():
		return CauseSecondSender
	case device.Frames == 0:
		return CauseUnproven
	case csi.Station(device.Receiver) != csi.Station(blamed.Receiver) && !slices.ContainsFunc(senders, func(other Sender) bool {
		return other.Receiver == device.Receiver && other.Trust > FromOtherReceivers && other.OnAir && other.Frames >= rivalFrames
	}):
		return CauseHandover
	default:
		return CauseTrackLost
	}
}

// tookTurns reports whether two senders have been on the air together for longer than a broken track's pieces are.
func tookTurns(a, b Sender) bool {
	from, until := slices.MaxFunc([]time.Time{a.First, b.First}, time.Time.Compare), slices.MinFunc([]time.Time{a.Last, b.Last}, time.Time.Compare)
	return a.isSteady() && b.isSteady() && until.Sub(from).Seconds() >= maxLateness
}

// isSteady reports whether the sender has kept its pace for most of its time, as one mode of a device that switches has not.
func (s Sender) isSteady() bool {
	const most = 0.7
	return s.Frames >= 2*rivalFrames && float64(s.Frames) >= most*s.Rate*s.Last.Sub(s.First).Seconds()
}

// busiest picks among the chosen senders one that is on the air, if it can, with the most frames.
func busiest(senders []Sender, chosen func(Sender) bool) (Sender, bool) {
	senders = slices.DeleteFunc(slices.Clone(senders), func(c Sender) bool { return !chosen(c) })
	if len(senders) == 0 {
		return Sender{}, false
	}
	return slices.MaxFunc(senders, func(a, b Sender) int { return cmp.Or(compareBools(a.OnAir, b.OnAir), cmp.Compare(a.Frames, b.Frames)) }), true
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	default:
		return -1
	}
}
