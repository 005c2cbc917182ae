package verify

import (
	"math"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/track"
	"github.com/phyauth/phyauth/models/verify/internal/match"
	"github.com/phyauth/phyauth/models/verify/internal/overlay"
)

const (
	// grace is how long a frame may take to turn out the device's, in seconds: for another receiver to report, or for a
	// proof. It gives nothing away, since an anchored frame gives standing for longer if nobody sends at all.
	grace = 1.5
	// Past these counts a suspect loses its grace, and a rival its chance to be cleared.
	mostSuspects, mostRivals = 1024, 32
)

// A suspect is a frame that is not known to be the device's.
type suspect struct {
	// link is nil if nothing can clear it.
	link  *link
	track track.Identity
	frame match.Frame
	mark  overlay.Mark
	// verdict gives its place in the order of arrival. heardAt is its time by the server's clock, and by
	// quietAt its sender would have been heard again.
	verdict          VerdictID
	heardAt, quietAt float64
	likeness         likeness
	trail            uint32
	// third is set if it makes a rival of its track alone.
	third bool
	// trusted is set for a sender that a proof has put in a layout of its own.
	trusted bool
	// beside is set once the device has been heard both before and after it.
	beside bool
}

// rivals finds out whether other senders use the device's name.
type rivals struct {
	// waiting are in their grace, oldest first. strays are the last to have been found another sender's.
	waiting, strays []suspect
	// found has the latest frame of each track that was a rival's.
	found []suspect
}

// watch takes a live frame that joined a track.
func (s *Session) watch(l *link, slot int, frame *csi.Frame, verdict Verdict, at float64) {
	held, t := &l.beliefs[slot], l.tracker.Track(slot)
	held.mark, l.latest = s.layOver(l, frame, at), s.verdicts.latest+1
	held.born, held.latest = min(held.born, l.latest), l.latest
	heard := suspect{
		link: l, track: t.Identity(), frame: match.Frame{At: at, Line: held.line, Sequence: frame.Sequence}, mark: held.mark,
		verdict: l.latest, heardAt: l.onServer(at), quietAt: s.newest + 2*max(t.Interval, t.LongestGap), trusted: held.isDevice(), trail: held.trail.number,
	}
	if heard.trusted || held.overheard {
		s.clear(l, slot, false)
	}
	if heard.trusted {
		s.resume(l, held, l.cadence.resume(frame, at))
		hasAnother := func(other *link) bool { return l.sharesOverlay(other) && !other.hasKin(l, held.mark) }
		if held.displaced && s.heardSince(heard.heardAt-rivalWindow, hasAnother) {
			s.rivals.waiting = append(s.rivals.waiting, heard)
		}
	} else {
		l.cadence.between++
		if verdict.Reason != OtherSender {
			heard.likeness = held.likeness()
		}
		heard.third = heard.likeness == unlike && t.SpanOfThree() <= rivalWindow
		s.suspect(heard, held.overheard)
	}
	if l.clashed {
		s.contest(suspect{heardAt: s.newest})
	}
	s.ripen(s.newest)
}

// suspect gives a frame its grace if there is any trusted track that it could turn out to belong with.
func (s *Session) suspect(heard suspect, overheard bool) {
	l, fresh := heard.link, heard.heardAt-freshFor
	onAir, _ := l.trustedOnAir(heard.frame.At)
	switch {
	case overheard && onAir == 0 || s.hasKin(l, heard.mark):
	case heard.likeness == twin || s.heardSince(fresh, func(other *link) bool {
		return other != l || heard.likeness == similar || l.cadence.expects(heard.frame.Sequence)
	}):
		s.rivals.waiting = append(s.rivals.waiting, heard)
	default:
		s.convict(heard)
	}
}

// heardSince reports whether any of the chosen links has had a trusted frame after a time of the server's clock.
func (s *Session) heardSince(at float64, chosen func(*link) bool) bool {
	return slices.ContainsFunc(s.links, func(l *link) bool { return l.onServer(l.trustedAt) > at && chosen(l) })
}

func (s *Session) hasKin(l *link, mark overlay.Mark) bool {
	return slices.ContainsFunc(s.links, func(other *link) bool { return other.hasKin(l, mark) })
}

// resume judges the link's suspects that a trusted track has now been heard both before and after.
func (s *Session) resume(l *link, held *belief, room vacancy) {
	spanned := func(u *suspect) bool { return u.link == l && u.verdict > held.born && !u.trusted }
	s.rivals.waiting = slices.DeleteFunc(s.rivals.waiting, func(u suspect) bool {
		if u.beside = spanned(&u); u.beside && !room.excuses(u.likeness, u.frame.Sequence) {
			s.convict(u)
		}
		return u.beside
	})
	for _, convicted := range [][]suspect{s.rivals.strays, s.rivals.found} {
		for i := range convicted {
			convicted[i].beside = convicted[i].beside || spanned(&convicted[i])
		}
	}
}

// clear forgets the suspects that a track of the device explains: its own frames, at a proof those of its trail, those of its
// sender in another layout, and those of senders who fell silent before it began and were never heard beside the device.
// Those were the device as it jumped or, if not, they are gone.
func (s *Session) clear(l *link, slot int, isProven bool) {
	held, t := &l.beliefs[slot], l.tracker.Track(slot)
	isTrusted := held.isDevice()
	explained := func(u suspect) bool {
		switch {
		case u.link == nil:
			return false
		case u.link == l && !u.trusted && (t.Continues(u.track) || u.frame.Line == held.line && !isTrusted || isProven && u.trail == held.trail.number && !u.beside):
			return isTrusted || u.frame.At > l.trustedAt // beside a trusted track, it has only echoed the device
		case isTrusted && l.sharesOverlay(u.link) && l.overlay.Near(held.mark, u.mark):
			return !u.trusted || !held.displaced // or he could vouch for himself in a second layout
		default:
			return (held.trust.assurance() == Anchored || held.overheard) && !u.beside && u.verdict < held.born && s.newest > u.quietAt && u.isSilentSince(l, held.born)
		}
	}
	r := &s.rivals
	r.waiting, r.strays, r.found = slices.DeleteFunc(r.waiting, explained), slices.DeleteFunc(r.strays, explained), slices.DeleteFunc(r.found, explained)
}

// contestOusted keeps a second sender in view when a proof says that the other of the two was the stranger.
func (s *Session) contestOusted(l *link, before []belief) {
	for slot, t := range l.tracker.Live(l.newest) {
		if held := &l.beliefs[slot]; before[slot].isDevice() && !held.isDevice() && t.Established() {
			s.contest(suspect{link: l, track: t.Identity(), verdict: held.latest, heardAt: l.onServer(t.Last()), beside: true})
		}
	}
}

// isSilentSince reports whether its track has had no frame after a verdict on the given link, nor its own link if that is another.
func (u *suspect) isSilentSince(on *link, verdict VerdictID) bool {
	if u.link != on {
		return u.link.latest < verdict
	}
	slot := on.slotOf(u.track)
	return slot < 0 || on.beliefs[slot].latest < verdict
}

// ripen ends the grace of the suspects whose time is up.
func (s *Session) ripen(now float64) {
	waiting, ripe := s.rivals.waiting, 0
	for ; ripe < len(waiting) && (now-waiting[ripe].heardAt >= grace || len(waiting)-ripe > mostSuspects); ripe++ {
		u := waiting[ripe]
		u.beside = s.heardSince(u.heardAt, func(other *link) bool { return other != u.link })
		if u.trusted && u.beside || !u.trusted && (u.likeness != twin || u.beside) && (u.link.log == nil || !u.link.log.IsEchoed(u.frame)) {
			s.convict(u)
		}
	}
	s.rivals.waiting = slices.Delete(waiting, 0, ripe)
}

// convict takes a frame for another sender's. It is a rival's if it is the third within the window, on any links.
func (s *Session) convict(u suspect) {
	r := &s.rivals
	r.strays = slices.DeleteFunc(r.strays, func(earlier suspect) bool { return math.Abs(u.heardAt-earlier.heardAt) > rivalWindow })
	if len(r.strays) == rivalFrames-1 {
		u.third, u.beside = true, u.beside || r.strays[0].beside || r.strays[1].beside
		r.strays = slices.Delete(r.strays, 0, 1)
	}
	if r.strays = append(r.strays, u); u.third {
		s.contest(u)
	}
}

// contest notes a rival's frame.
func (s *Session) contest(u suspect) {
	r := &s.rivals
	r.found = slices.DeleteFunc(r.found, func(earlier suspect) bool {
		same := earlier.link == u.link && earlier.track == u.track
		if same {
			u.heardAt, u.beside = max(u.heardAt, earlier.heardAt), u.beside || earlier.beside
		}
		return same || u.heardAt-earlier.heardAt > contestedFor
	})
	if len(r.found) == mostRivals { // the next oldest stands in for the oldest
		r.found[1].heardAt, r.found[1].beside = max(r.found[0].heardAt, r.found[1].heardAt), r.found[0].beside || r.found[1].beside
		r.found[1].track = 0
		r.found = slices.Delete(r.found, 0, 1)
	}
	r.found = append(r.found, u)
	s.kept.drop()
}

// lastRival is by the server's clock.
func (s *Session) lastRival() float64 {
	last := never
	for i := range s.rivals.found {
		last = max(last, s.rivals.found[i].heardAt)
	}
	return last
}
