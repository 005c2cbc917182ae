package verify

import (
	"math"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/track"
)

const (
	// probation is how long a track must go on matching the profile, in seconds, so that a sender who only passes
	// through an enrolled channel does not keep the trust. Up to mostCredit nats of its surplus carry over the noise.
	probation, mostCredit = 1, 6
	// attemptMemory is how long a failed attempt at the profile counts against the next, in seconds.
	attemptMemory = 60
	// longestWait keeps the hint of when the next frame is due within what standing needs, in seconds.
	longestWait = freshFor - 1

	// Scores up to scoreThreshold are accepted. Above it they add the mismatch to the nearest
	// thing known of the device.
	scoreThreshold = 1
	worstScore     = 2
)

// circumstances are what the caller knows or allows.
type circumstances struct {
	allowPlace bool
	// genuine anchors the frame before it is judged.
	genuine bool
}

// A judgement is the state of one frame on its way to a verdict.
type judgement struct {
	*link
	circumstances
	frame *csi.Frame
	seen  *track.Observation
	at    float64

	step   track.Step
	sender *track.Track
	held   *belief
	// doubted is set if the frame may have been a trusted track's next, and alike if it is too near one to show a second sender.
	doubted, alike bool
	// variant is set if its channel is a trusted track's but for less than senders differ by.
	variant bool
	// nearest is the least mismatch to a trusted track or to a template.
	nearest float64
	// short is set if its transmission, or one just before, lacks evidence over all its receivers.
	short bool
}

// judge returns the verdict and the slot of the frame's track, which is -1 for a frame without signal.
func (l *link) judge(frame *csi.Frame, at float64, given circumstances) (Verdict, int) {
	l.heardAt = at
	seen := track.Observe(l.space, frame, at)
	if seen == nil {
		return unjudged(WeakChannel), -1
	}
	defer seen.Release()
	j := judgement{link: l, circumstances: given, frame: frame, seen: seen, at: at, nearest: 1}
	l.tracker.Corroborated = l.log != nil && l.log.IsCorroborated(at)
	l.tracker.Compare(seen)
	for i := range seen.Comparisons {
		if c := &seen.Comparisons[i]; l.beliefs[c.Slot].trust.trusted() {
			j.nearest, j.alike = min(j.nearest, c.Mismatch), j.alike || c.Features.IsTypical()
		}
	}
	j.step = l.tracker.Update(seen)
	var parent belief
	if j.step.Parent >= 0 {
		parent = l.beliefs[j.step.Parent]
	}
	j.sender, j.held = l.tracker.Track(j.step.Slot), l.follow(j.step)
	if j.nearest < 1 {
		j.held.mismatch = j.nearest
	}
	if l.log != nil {
		j.weigh(parent)
	}
	j.doubted = j.short || j.inDoubt()
	j.variant = !j.held.trust.trusted() && j.isVariant()

	verdict := j.decide()
	j.watchForIntruder()
	if j.held.isDevice() {
		l.trustedAt = max(l.trustedAt, at)
	}
	if j.held.trust.trusted() {
		verdict.NextFrameWithin = duration(min(j.sender.Patience(), longestWait))
	} else {
		j.held.atPlace = j.learned.Holds(seen, similarDistance)
	}
	j.liken()
	return verdict, j.step.Slot
}

// resembles reports whether a frame is like a trusted track's, and changes nothing.
func (l *link) resembles(frame *csi.Frame, at float64) bool {
	seen := track.Observe(l.space, frame, max(at, l.newest))
	if seen == nil {
		return true
	}
	defer seen.Release()
	l.tracker.Compare(seen)
	return slices.ContainsFunc(seen.Comparisons, func(c track.Comparison) bool { return l.beliefs[c.Slot].trust.trusted() && c.Features.IsTypical() })
}

func (j *judgement) decide() Verdict {
	if j.genuine {
		j.prove(j.step.Slot)
	}
	if j.held.trust == onProbation {
		j.serveProbation()
	}
	switch j.held.trust.assurance() {
	case Anchored:
		return accepted(TrackContinues, Anchored, j.step.Surplus)
	case ByProfile:
		return accepted(ProfileMatch, ByProfile, j.step.Surplus)
	default:
		return j.decideUntrusted()
	}
}

func (j *judgement) serveProbation() {
	j.held.since = min(j.held.since, j.at)
	if j.held.credit = min(j.held.credit+j.matchProfile(), mostCredit); j.held.credit < 0 {
		j.held.trust.on(mismatched)
	} else if j.at-j.held.since >= probation {
		j.held.trust.on(servedProbation)
	}
}

func (j *judgement) decideUntrusted() Verdict {
	onAir, trustedAt := j.trustedOnAir(j.at)
	intruding := onAir > 0 && j.intrusion.shown() && !j.doubted && !j.variant
	// A track that has only followed the device's may be the device, after a jump.
	if intruding && j.besideTrusted() {
		j.held.trust.on(ranBeside)
		j.held.since = j.at
	} else if j.at-j.held.since > track.Lifetime {
		j.held.trust.on(outlasted)
	}
	if intruding || j.held.trust == secondSender {
		return j.refused(OtherSender)
	}
	if j.at < j.distrustedUntil {
		return j.refused(Ambiguous)
	}
	// While all the device's modes are on the air, a match to the profile is somebody standing where it stood.
	if surplus := j.attemptProfile(); surplus >= 0 && onAir < j.learned.Modes() {
		j.held.trust.on(matched)
		j.held.since, j.held.credit = j.at, surplus
		return accepted(ProfileMatch, ByProfile, surplus)
	}
	switch {
	case j.tracker.Weak(j.sender):
		return j.refused(WeakChannel)
	case j.doubted:
		return j.refused(Ambiguous)
	case j.profile == nil:
		return j.refused(j.unenrolled)
	case j.allowPlace && j.profile.place != nil:
		return j.decideByPlace(j.at-trustedAt > freshFor)
	default:
		return j.refused(TrackLost)
	}
}

// inDoubt reports whether the frame's track began as a trusted one's doubtful next, and that one has been silent since.
func (j *judgement) inDoubt() bool {
	for slot, t := range j.tracker.Live(j.at) {
		if j.beliefs[slot].trust.trusted() && t.Continues(j.held.doubtedOn) && !t.RanBeside(j.sender) && t.OnAir(j.at) {
			return true
		}
	}
	return false
}

func (j *judgement) isVariant() bool {
	return slices.ContainsFunc(j.seen.Comparisons, func(c track.Comparison) bool {
		return j.beliefs[c.Slot].trust.trusted() && j.tracker.Alike(c.Slot, j.step.Slot)
	})
}

func (j *judgement) besideTrusted() bool {
	for slot, t := range j.tracker.Live(j.at) {
		if j.beliefs[slot].trust.trusted() && t.RanBeside(j.sender) {
			return true
		}
	}
	return false
}

// matchProfile returns by how much the frame clears the threshold on the nearest template.
func (j *judgement) matchProfile() float64 {
	surplus, compared := j.learned.Match(j.seen, j.step)
	if compared {
		j.nearest = min(j.nearest, j.seen.Template.Mismatch)
	}
	return surplus
}

// attemptProfile shares the credit among the recent attempts, so that trying often gains an impostor nothing.
// A track's n-th try gets one part in n squared, so all its tries together get little more than its first.
func (j *judgement) attemptProfile() float64 {
	j.attempts, j.attemptedAt = j.attempts*math.Exp(-max(j.at-j.attemptedAt, 0)/attemptMemory), j.at
	surplus := j.matchProfile() - math.Log1p(j.attempts) - 2*math.Log1p(j.held.mismatches)
	switch {
	case surplus >= 0:
	case j.step.Continuity == track.Began:
		j.attempts++
	default:
		j.held.mismatches++ // noise gives even a still sender a new try with each frame
	}
	return surplus
}

// decideByPlace asks the place network. While the device's own track lives, place admits nobody.
func (j *judgement) decideByPlace(deviceGone bool) Verdict {
	known := j.profile.place
	switch score := known.score(j.frame); {
	case score <= known.Here && deviceGone:
		return accepted(PlaceMatch, ByPlace, known.Here-score)
	case score <= known.Here:
		verdict := j.refused(PlaceOnly)
		verdict.Assurance = ByPlace
		return verdict
	case score > known.Elsewhere && j.profile.conclusive():
		return j.refused(Elsewhere)
	default:
		return j.refused(TrackLost)
	}
}

// watchForIntruder feeds the test for a second sender. A device that switches has untrusted modes
// of its own until all are trusted, and a frame that has since been proved was no intruder.
func (j *judgement) watchForIntruder() {
	intruder := j.intruder
	if j.intruder = -1; !j.held.trust.trusted() {
		if j.intruder = intruder; !j.doubted && !j.alike && !j.variant {
			j.intruder = j.step.Slot
		}
		return
	}
	after := uninterrupted
	if intruder >= 0 && !j.beliefs[intruder].trust.trusted() && j.step.Merged&(1<<intruder) == 0 && j.sender.KeptPace() {
		if after = byStray; j.tracker.Track(intruder).Established() {
			after = byTrack
		}
	}
	if j.intrusion > 0 || after != uninterrupted {
		onAir, _ := j.trustedOnAir(j.at)
		j.intrusion.count(after, j.learned.Switching(onAir))
	}
}

func accepted(reason Reason, assurance Assurance, surplus float64) Verdict {
	return Verdict{Reason: reason, Assurance: assurance, Score: scoreThreshold / (1 + max(surplus, 0)), Threshold: scoreThreshold}
}

func (j *judgement) refused(reason Reason) Verdict {
	return Verdict{Reason: reason, Score: scoreThreshold + j.nearest, Threshold: scoreThreshold}
}
