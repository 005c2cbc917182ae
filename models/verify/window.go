package verify

import (
	"cmp"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/track"
)

// A Window is the time, by the server's clock, in which a proof passed through a receiver.
type Window struct {
	Receiver    string
	From, Until time.Time
}

// HasHeard reports whether the window's frames are in: its receiver has sent a later one.
func (s *Session) HasHeard(w Window) bool {
	until := s.seconds(w.Until)
	return slices.ContainsFunc(s.links, func(l *link) bool {
		if l.receiver != w.Receiver || l.kind == belated {
			return false
		}
		if l.undated {
			return l.onServer(l.newest) > until+maxLateness
		}
		return l.onServer(l.newest) > until && l.newest > until
	})
}

// holds says whether a frame is known to be of the window, and whether it may be. One that only arrived in it may,
// since its receiver's clock may be off. So may one without a date that arrived just after, since it was some time on its way.
func (s *Session) holds(w Window, source provenance) (known, possible bool) {
	from, until := w.From.UnixMilli(), w.Until.UnixMilli()
	arrived := source.arrival >= from && source.arrival <= until
	if !source.dated {
		return arrived, source.arrival >= from && source.arrival <= until+duration(maxLateness).Milliseconds()
	}
	captured := source.at >= s.seconds(w.From) && source.at <= s.seconds(w.Until)
	return captured, captured || arrived
}

// onlySender is certain of the one track of all frames in the window, of the trusted modes of a device that switches, and
// of one sender's track in each layout. A proof is often a single frame, so a stray may have carried it too.
func (s *Session) onlySender(proof Proof, now time.Time) (carriers []carrier, certain bool, err error) {
	w := proof.Window
	if !s.verdicts.reaches(w.From) || now.Sub(w.From) > maxVerdictAge || w.From.Before(s.judged.until(w.Receiver)) {
		return nil, false, refuse("the window began too long ago, or before a restart; challenge the device again")
	}
	var (
		heard, unbroken = false, true
		shared          []track.Identity
		frames          = map[carrier]int{}
	)
	for source := range s.verdicts.all {
		known, possible := s.holds(w, source)
		c := carrier{s.linkOf(source), -1}
		if source.track == 0 || !possible || c.link != nil && c.link.receiver != w.Receiver {
			continue
		}
		if c.link != nil {
			c.slot = c.link.slotOf(source.track)
		}
		if frames[c]++; c.slot >= 0 && frames[c] == 1 {
			carriers = append(carriers, c)
		}
		heard, unbroken, shared = heard || known, unbroken && c.slot >= 0, append(shared, source.shared)
	}
	certain = unbroken && areOneSender(carriers, shared)
	if !certain {
		slices.SortStableFunc(carriers, func(a, b carrier) int {
			return cmp.Or(compareBools(b.belief().trust.trusted(), a.belief().trust.trusted()), frames[b]-frames[a])
		})
		carriers = s.leading(carriers, proof.Anchored)
	}
	switch {
	case !certain && len(carriers) == 0:
		return nil, false, refuse("the frames in the window are not all of one unbroken track, so more than one sender may have been heard; challenge the device again")
	case !heard:
		return nil, false, refuse("no sender was heard at that receiver in the window; check receiverId and the clocks, or widen the window")
	}
	return carriers, certain, nil
}

// leading takes a window's tracks, the likeliest to be the device's first. It returns that one, with any further modes that
// are at the device's place like it. It returns none unless all the others may be its odd frames.
func (s *Session) leading(tracks []carrier, anchored []csi.Frame) (modes []carrier) {
	for i, c := range tracks {
		first, held := tracks[0], c.belief()
		isMode := i == 0 || len(modes) < first.link.learned.Modes() && s.checkPlace(first, anchored) == nil && s.checkPlace(c, anchored) == nil
		// A frame that is like the device's is no odd frame of a sender who is not.
		isOdd := held.trail == first.belief().trail || held.trail.isDevices && first.belief().trail.isDevices
		switch {
		case c.link == first.link && isMode && !c.link.tracker.Weak(c.track()):
			modes = append(modes, c)
		case i == 0 || !held.trust.trusted() && (c.link != first.link || !isOdd):
			return nil
		}
	}
	return modes
}

// areOneSender takes the tracks of some frames, and each frame's track among all layouts.
func areOneSender(carriers []carrier, shared []track.Identity) bool {
	if len(carriers) <= 1 {
		return true
	}
	first := carriers[0].link
	if !slices.ContainsFunc(carriers, func(c carrier) bool { return c.link != first }) {
		return len(carriers) <= first.learned.Modes() && !slices.ContainsFunc(carriers, func(c carrier) bool { return !c.belief().trust.trusted() })
	}
	for i, c := range carriers[1:] {
		if !first.sharesOverlay(c.link) || slices.ContainsFunc(carriers[1:i+1], func(other carrier) bool { return other.link == c.link }) {
			return false
		}
	}
	return !slices.ContainsFunc(shared, func(id track.Identity) bool { return !first.overlay.Same(shared[0], id) })
}

// A provenWindow has anchored, though some of its frames may still be on their way.
type provenWindow struct {
	Window
	tracks []provenance
}

func newProvenWindow(w Window, carriers []carrier) provenWindow {
	proven := provenWindow{Window: w}
	for _, c := range carriers {
		proven.tracks = append(proven.tracks, provenance{link: c.link.serial, track: c.track().Identity()})
	}
	return proven
}

// review takes back the latest window's anchor if a frame that would have had it refused has come after all.
func (s *Session) review(source provenance) {
	if len(s.proven.tracks) == 0 || source.track == 0 {
		return
	}
	l := s.linkOf(source)
	if known, possible := s.holds(s.proven.Window, source); !known && (source.dated || !possible) || l.receiver != s.proven.Receiver {
		return
	}
	sender := l.tracker.Track(l.slotOf(source.track))
	if slices.ContainsFunc(s.proven.tracks, func(p provenance) bool { return p.link == source.link && sender.Continues(p.track) }) {
		return
	}
	for _, p := range s.proven.tracks {
		if on := s.linkOf(p); on != nil && on.slotOf(p.track) >= 0 {
			on.beliefs[on.slotOf(p.track)].trust.on(broke)
		}
	}
	s.proven = provenWindow{}
	s.kept.drop()
}
