package verify

import (
	"cmp"
	"math"
	"slices"

	"github.com/phyauth/phyauth/models/signature"
	"github.com/phyauth/phyauth/models/track"
	"github.com/phyauth/phyauth/models/verify/internal/match"
	"github.com/phyauth/phyauth/models/verify/internal/overlay"
)

// A link follows the senders that use the device's name at one receiver, on one grid.
type link struct {
	// serial tells it from the session's other links, past ones included.
	serial   uint32
	receiver string
	space    *signature.Space
	tracker  *track.Tracker
	// beliefs go with the tracker's slots.
	beliefs []belief
	linkNotes

	// profile is nil if the device never enrolled here, for the reason in unenrolled. learned is then blank.
	profile    *profile
	learned    *track.Profile
	scorer     track.Scorer
	unenrolled Reason

	// proofs counts the anchors, and trails those that have begun.
	proofs    uint64
	trails    uint32
	intrusion intrusion
	// intruder is the slot of the previous frame's track, if that may have been another sender's, and otherwise -1.
	intruder int
	// attempts counts, as of attemptedAt, the recent tracks that began without matching the profile.
	attempts, attemptedAt float64
	// heardAt and trustedAt are the times of its latest frame, and of the device's latest. latest is the verdict on the former.
	heardAt, trustedAt float64
	latest             VerdictID
	// presentAt is the end of the latest window that proved the device present, and no track to be it.
	presentAt float64
	// distrustedUntil is how long the profile vouches for nobody, after an old frame's values came again.
	distrustedUntil float64
	clock
	cadence cadence
	sample  sample
	// log and overlay are its receiver's. They are nil until the device has another receiver, or this one another layout.
	log *match.Log
	// clashed is set if its latest frame showed unrelated transmissions at two receivers, one of which has the device.
	clashed bool
	overlay *overlay.Overlay
}

// A belief is what is held of one track's sender.
type belief struct {
	trust trust
	// presumed is set if it led a proof's window that had other tracks too. It is then no rival, but gains no trust.
	presumed bool
	// displaced is set if it was proved away from the device's known place.
	displaced bool
	// atPlace is set if its latest frame without trust was at a template's place.
	atPlace bool
	footing
	// since is when its probation began, when it last ran beside the device, or when it was last in step while vouched.
	since float64
	// credit is the surplus that its frames on probation have had over the profile's threshold.
	credit float64
	// doubtedOn is the track that its first frame may have continued, if there was one.
	doubtedOn track.Identity
	// provedAlone is set if it was proved when it could have been an odd frame. The proof counts in full once it is more.
	provedAlone bool
	// proof numbers its latest among the link's proofs.
	proof uint64
	// mismatches counts its frames that the profile did not know.
	mismatches float64
	// mismatch is to the nearest trusted track, when it was last compared with one.
	mismatch float64
	// born and latest are the verdicts on its first and its newest live frame.
	born, latest VerdictID
	mark         overlay.Mark
	kinship
	// timedAt is the time of its newest frame that carried its capture time, on a channel that can tell.
	timedAt float64
}

// isDevice reports whether its frames are the device's as far as rivals go.
func (b *belief) isDevice() bool { return b.trust.trusted() || b.presumed && b.trust != secondSender }

// kinship is what other receivers say of a track.
type kinship struct {
	line match.Line
	// claims is set while they may make up for its breaks, and weighed is the time up to which its frames are settled.
	claims  bool
	weighed float64
	// overheard is set if its frames were the device's transmissions at one of them, as of followedAt.
	overheard  bool
	followedAt float64
}

var noBelief = belief{timedAt: never, mismatch: 1, born: math.MaxUint64, kinship: kinship{weighed: -math.MaxFloat64, followedAt: never}}

func newLink(receiver string, space *signature.Space, start clock, model *Model) *link {
	l := &link{receiver: receiver, space: space, tracker: new(track.Tracker), intruder: -1, attemptedAt: never, heardAt: never, presentAt: never, trustedAt: never, distrustedUntil: never, clock: start}
	l.cadence.last = never
	l.setModel(model)
	return l
}

func (l *link) setModel(model *Model) {
	if l.profile, l.unenrolled = model.lookUp(l.receiver, l.space.Grid()); l.kind == belated {
		l.profile = nil
	}
	if l.profile != nil && l.profile.learned != nil {
		l.learned = l.profile.learned
	} else {
		l.learned = track.Blank(l.space, model.scorer)
	}
	l.scorer = model.scorer
	l.tracker.SetProfile(l.learned)
	for slot := range l.beliefs {
		if held := &l.beliefs[slot]; held.trust.assurance() == ByProfile {
			held.trust.on(profileReplaced)
			held.since, held.credit = math.Inf(1), 0 // its probation starts with its next frame
		}
	}
}

// resume gives the link the enrolment's last tracks, anchored, as if that had ended at the given time.
func (l *link) resume(end float64) {
	l.heardAt, l.tracker = end, l.learned.Resume(end)
	for _, t := range l.tracker.Live(never) {
		held := noBelief
		held.trust, held.born, held.line = anchored, 0, l.lineOf(t)
		l.beliefs = append(l.beliefs, held)
	}
	l.reviewTrails()
}

func (l *link) lineOf(first *track.Track) match.Line {
	return match.Line(l.serial)<<32 | match.Line(first.Identity())
}

// follow carries the beliefs along with a step of the tracker, and returns that of the frame's track.
func (l *link) follow(step track.Step) *belief {
	if step.Slot == len(l.beliefs) {
		l.beliefs = append(l.beliefs, noBelief)
	}
	held := &l.beliefs[step.Slot]
	if step.Slot != step.Parent {
		*held = noBelief
		held.line = l.lineOf(l.tracker.Track(step.Slot))
	}
	if step.Continuity == track.Doubted {
		parent := l.beliefs[step.Parent]
		held.trust, held.since, held.mismatches = parent.trust, parent.since, parent.mismatches
		held.trust.on(broke)
		if held.doubtedOn, held.overheard = parent.doubtedOn, parent.overheard; parent.trust.trusted() {
			held.doubtedOn = l.tracker.Track(step.Parent).Identity()
		} else {
			held.line, held.weighed = parent.line, parent.weighed
		}
	}
	for slot := range l.beliefs {
		if other := &l.beliefs[slot]; step.Merged&(1<<slot) != 0 {
			if other.trust > held.trust {
				held.trust, held.since, held.credit, held.kinship = other.trust, other.since, other.credit, other.kinship
			}
			held.displaced = held.displaced || other.displaced
			footing := other.footing // the frame may yet go on with its trail
			held.born, held.timedAt, *other = min(held.born, other.born), max(held.timedAt, other.timedAt), noBelief
			other.footing = footing
		}
	}
	if step.Continuity == track.Followed {
		held.trust.on(broke)
		held.born, held.presumed = noBelief.born, false
	}
	if held.provedAlone && held.trust.assurance() == Anchored && l.tracker.Track(step.Slot).Established() {
		l.prove(step.Slot)
	}
	if held.trust.trusted() {
		l.disown(l.tracker.Track(step.Slot))
	}
	return held
}

// trustedOnAir counts the trusted tracks that are sending, and returns when the last of all was heard.
func (l *link) trustedOnAir(at float64) (count int, heardAt float64) {
	heardAt = never
	for slot, t := range l.tracker.Live(at) {
		if l.beliefs[slot].trust.trusted() {
			if heardAt = max(heardAt, t.Last()); t.OnAir(at) {
				count++
			}
		}
	}
	return count, heardAt
}

// prove anchors the track in a slot, or for -1 takes note of a proof on another link. It reports whether any track lost its trust.
func (l *link) prove(proven int) bool {
	// An odd frame, or one on another link, may be the device's beside its own track. Were each to
	// oust that, the device would never hold one.
	elsewhere, spared := provedSibling, uint16(0)
	if proven >= 0 {
		held := &l.beliefs[proven]
		held.trust.on(proved)
		l.proofs++
		held.claims, held.weighed = false, math.Nextafter(l.newest, math.Inf(1))
		if l.log != nil {
			l.log.MarkOwn(held.line)
		}
		if held.proof, held.provedAlone = l.proofs, !l.tracker.Track(proven).Established(); !held.provedAlone {
			elsewhere, held.doubtedOn = provedElsewhere, 0
		}
		spared = l.siblings(proven)
	}
	return l.oust(spared, elsewhere)
}

// oust tells all tracks but the spared of a proof on another, and reports whether any lost its trust.
func (l *link) oust(spared uint16, elsewhere event) (anyOusted bool) {
	for slot := range l.beliefs {
		if held := &l.beliefs[slot]; spared&(1<<slot) == 0 {
			wasTrusted := held.trust.trusted()
			held.trust.on(elsewhere)
			held.presumed, held.claims, anyOusted = false, false, anyOusted || wasTrusted && !held.trust.trusted()
		}
	}
	l.reviewTrails()
	return anyOusted
}

// siblings has a bit for each slot that a proof leaves alone: its own, the track that its frame was in
// doubt on, its reaffirmed variants, and one for each further mode of the device, those proved last first.
func (l *link) siblings(proven int) (slots uint16) {
	own := l.tracker.Track(proven)
	var modes []int
	for slot, t := range l.tracker.Live(own.Last()) {
		if slot == proven || t.Continues(l.beliefs[proven].doubtedOn) || l.beliefs[slot].trust == reaffirmed && l.tracker.Alike(slot, proven) {
			slots |= 1 << slot
		} else if l.beliefs[slot].isDevice() && t.OnAir(own.Last()) {
			modes = append(modes, slot)
		}
	}
	slices.SortFunc(modes, func(a, b int) int { return cmp.Compare(l.beliefs[b].proof, l.beliefs[a].proof) })
	for _, slot := range modes[:min(len(modes), l.learned.Modes()-1)] {
		slots |= 1 << slot
	}
	return slots
}

// worth orders the links that were never enrolled, for making room.
func (l *link) worth() float64 {
	if _, heardAt := l.trustedOnAir(l.heardAt); heardAt > never {
		return l.heardAt + track.Lifetime
	}
	return l.heardAt
}
