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

// Prove makes the track that carried a proof the device, and takes trust from those beside it.
func (s *Session) Prove(proof Proof, now time.Time) error {
	if s.model.recipe == PaperRecipe {
		return refuse("the paper recipe has no tracks; train the device with the default recipe")
	}
	carriers, err := s.carriersOf(proof, now)
	if err == nil && proof.SamePlace {
		err = s.checkPlaces(carriers, proof.Anchored)
	}
	if err != nil {
		return err
	}
	for _, c := range carriers {
		s.trust(c, carriers)
	}
	if !proof.Until.IsZero() {
		s.proven = newProvenWindow(proof.Window, carriers)
	}
	return nil
}

// A carrier is a track that carried a proof.
type carrier struct {
	link *link
	slot int
}

func (s *Session) trust(proven carrier, all []carrier) {
	own, held := proven.link, &proven.link.beliefs[proven.slot]
	for _, l := range s.links {
		// On an enrolled link the device's own frames would soon show a false anchor up. On any other they may never come.
		agrees := l.profile != nil || own.relationTo(l) >= match.Plausible || l.hasKin(own, held.mark) ||
			slices.ContainsFunc(all, func(c carrier) bool { return c.link == l })
		if l == own && l.prove(proven.slot) || !agrees && l.prove(-1) {
			s.kept.drop()
		}
	}
	own.trustedAt = max(own.trustedAt, own.tracker.Track(proven.slot).Last())
	s.clear(own, proven.slot)
	s.witnessed = true
	s.everAnchored = s.everAnchored || held.timedAt > never
}

// carriersOf returns one track, or several that are one sender's.
func (s *Session) carriersOf(proof Proof, now time.Time) ([]carrier, error) {
	if !proof.Until.IsZero() {
		return s.onlySender(proof.Window, now)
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
		return nil, refuse("no track is live; authenticate the frame that carried the proof, then anchor its verdict")
	}
	l, slot, err := s.trackOf(id, now)
	if err == nil && proof.Verdict == 0 && !s.isAlone(l, slot, atReceiver) {
		err = refuse("more than one track is live; name the verdict of the transmission that carried the proof, or its receiver")
	}
	return []carrier{{l, slot}}, err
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
