package verify

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/track"
	"github.com/phyauth/phyauth/models/verify/internal/match"
)

// ErrAnchorRefused is wrapped by every error of [Session.Prove].
var ErrAnchorRefused = errors.New("anchor refused")

func refuse(why string) error { return fmt.Errorf("%w: %s", ErrAnchorRefused, why) }

const challengeAgain = "challenge the device again and anchor the verdict of its answer"

// A Proof says which transmission carried cryptographic proof: by its verdict, by a window, or else as the only live track.
type Proof struct {
	Verdict VerdictID
	// Window may have a receiver and no times: the only live track is then that receiver's.
	Window
	// SamePlace counts it only if its sender is where the device was last anchored. That needs the whole model.
	SamePlace bool
	// Anchored are the latest frames that [Session.TakeAnchored] has given, in this session or an earlier one, oldest first.
	Anchored []csi.Frame
}

// Anchor is [Session.Prove] for a verdict alone.
func (s *Session) Anchor(id VerdictID, now time.Time) error { return s.Prove(Proof{Verdict: id}, now) }

// Prove makes the track that carried a proof the device, and takes trust from those beside it. A window that holds
// what may be the device's odd frames renews the standing and trusts no track, since any of its frames may have been the proof.
func (s *Session) Prove(proof Proof, now time.Time) error {
	if s.model.recipe == PaperRecipe {
		return refuse("the paper recipe has no tracks; train the device with the default recipe")
	}
	carriers, certain, err := s.carriersOf(proof, now)
	if err == nil && proof.SamePlace {
		err = s.checkPlaces(carriers, proof.Anchored)
	}
	if err != nil {
		return err
	}
	for _, c := range carriers {
		if held := c.belief(); !held.trust.trusted() {
			held.displaced = s.checkPlace(c, proof.Anchored) != nil
		}
	}
	for _, c := range carriers {
		s.credit(c, carriers, certain, proof.Until)
	}
	if certain && !proof.Until.IsZero() {
		s.proven = newProvenWindow(proof.Window, carriers)
	}
	return nil
}

// A carrier is a track that carried a proof.
type carrier struct {
	link *link
	slot int
}

func (c carrier) belief() *belief     { return &c.link.beliefs[c.slot] }
func (c carrier) track() *track.Track { return c.link.tracker.Track(c.slot) }

// credit anchors a track that is certain to have carried a proof, and otherwise presumes it to be the device.
func (s *Session) credit(c carrier, all []carrier, certain bool, until time.Time) {
	own, held, anyOusted := c.link, c.belief(), false
	before := slices.Clone(own.beliefs)
	if certain {
		anyOusted = own.prove(c.slot)
	} else {
		anyOusted = own.presume(c.slot, all, s.seconds(until))
	}
	if own.intrusion.shown() {
		s.contestOusted(own, before)
	}
	for _, l := range s.links {
		// On an enrolled link the device's own frames would soon show a false anchor up. On any other they may never come.
		agrees := l.profile != nil || own.relationTo(l) >= match.Plausible || l.hasKin(own, held.mark) ||
			slices.ContainsFunc(all, func(c carrier) bool { return c.link == l })
		anyOusted = !agrees && l.prove(-1) || anyOusted
	}
	if anyOusted {
		s.kept.drop()
	}
	own.trustedAt = max(own.trustedAt, c.track().Last())
	s.clear(own, c.slot, true)
	s.witnessed = true
	s.everAnchored = s.everAnchored || held.timedAt > never
}

// presume counts the device as present until a window's end. Unless its leading track is trusted, it ousts the others
// as an anchor would, so that whoever they are contests it.
func (l *link) presume(slot int, leading []carrier, until float64) (anyOusted bool) {
	held := &l.beliefs[slot]
	held.presumed, l.presentAt = true, max(l.presentAt, min(held.timedAt, until))
	var spared uint16
	for _, c := range leading {
		spared |= 1 << c.slot
	}
	return !leading[0].belief().trust.trusted() && l.oust(spared, provedElsewhere)
}

// carriersOf returns one track, or several that are one sender's. Only a window leaves it uncertain that they carried the proof.
func (s *Session) carriersOf(proof Proof, now time.Time) (carriers []carrier, certain bool, err error) {
	if !proof.Until.IsZero() {
		return s.onlySender(proof, now)
	}
	atReceiver := func(l *link) bool {
		return l.kind != belated && (proof.Receiver == "" || csi.Station(l.receiver) == csi.Station(proof.Receiver))
	}
	id := proof.Verdict
	if id == 0 && proof.Receiver == "" {
		id = s.verdicts.latest
	}
	for _, l := range s.links {
		if proof.Verdict == 0 && atReceiver(l) {
			id = max(id, l.latest)
		}
	}
	if id == 0 {
		return nil, false, refuse("no track is live; authenticate the frame that carried the proof, then anchor its verdict")
	}
	l, slot, err := s.trackOf(id, now)
	if err == nil && proof.Verdict == 0 && !s.isAlone(l, slot, atReceiver) {
		err = refuse("more than one track is live; name the verdict of the transmission that carried the proof, or its receiver")
	}
	return []carrier{{l, slot}}, true, err
}

func (s *Session) trackOf(id VerdictID, now time.Time) (*link, int, error) {
	source, known := s.verdicts.find(id)
	if !known || now.Sub(time.UnixMilli(source.arrival)) > maxVerdictAge {
		return nil, 0, refuse("the verdict is unknown or too old; " + challengeAgain)
	}
	if source.track == 0 {
		return nil, 0, refuse("that frame was a replay, out of time or without signal; " + challengeAgain)
	}
	if l := s.linkOf(source); l != nil && l.newest-source.at <= maxVerdictAge.Seconds() {
		if slot := l.slotOf(source.track); slot >= 0 {
			return l, slot, nil
		}
	}
	return nil, 0, refuse("the verdict is too old, or its track has ended; " + challengeAgain)
}

// linkOf is nil if the link is gone.
func (s *Session) linkOf(source provenance) *link {
	if i := slices.IndexFunc(s.links, func(l *link) bool { return l.serial == source.link }); i >= 0 {
		return s.links[i]
	}
	return nil
}

// slotOf finds the live track that continues an identity, or returns -1.
func (l *link) slotOf(identity track.Identity) int {
	for slot, candidate := range l.tracker.Live(l.newest) {
		if candidate.Continues(identity) {
			return slot
		}
	}
	return -1
}

// isAlone reports whether no other track can have carried the proof. A proof is often a single
// frame, so strays count too, unless the track is anchored already and so gains nothing.
func (s *Session) isAlone(own *link, ownSlot int, counts func(*link) bool) bool {
	isAnchored := own.beliefs[ownSlot].trust.assurance() == Anchored
	for _, l := range s.links {
		for slot, other := range l.tracker.Live(l.newest) {
			if counts(l) && (l != own || slot != ownSlot) && s.newest-l.onServer(other.Last()) <= freshFor && (other.Established() || !isAnchored) {
				return false
			}
		}
	}
	return true
}
