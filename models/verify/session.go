package verify

import (
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/signature"
)

const (
	// maxStrangeLinks bounds the layouts and receivers, beyond the enrolled ones, that are tracked at once.
	maxStrangeLinks = 8
	// untimedInterval paces a recording whose frames have no times, in seconds.
	untimedInterval = 0.01
)

// Start says what came before a session's first frame.
type Start int

// The starts.
const (
	// Live frames follow the enrolment, and none has been judged elsewhere.
	Live Start = iota
	// Resumed is Live after a restart or failover. Rivals may have gone unseen, so there is no
	// standing until an anchor.
	Resumed
	// Recorded frames follow the enrolment as their times say or, if those cannot, after a long silence.
	Recorded
	// RecordedContinues puts the first frame right after the enrolment's last.
	RecordedContinues
	// RecordedGenuine takes the first frame to be the device's.
	RecordedGenuine
)

// Context is what a verdict depends on besides the frame.
type Context struct {
	// Now is the server's clock. A recorded session ignores it.
	Now time.Time
	// AllowPlace accepts [ByPlace].
	AllowPlace bool
	// Name is what the sender called the device. It is only shown again, and has no part in a verdict.
	Name string
}

// A Session judges the frames that claim one device's name. It is not safe for concurrent use.
type Session struct {
	model      *Model
	start      Start
	links      []*link
	linkSerial uint32
	// Tracks count seconds from origin. newest is when the latest frame came, by the server's clock on that scale.
	origin time.Time
	newest float64
	early  earlyFrames
	judged Judged
	// begun is set once a frame has fixed the origin.
	begun bool
	// enrolledAgain is set while a new model's tracks wait to be taken up.
	enrolledAgain bool

	replays  replayMemory
	verdicts verdictLog
	kept     keptFrames
	// witnessed is set if no frame can have been judged elsewhere since the enrolment or the last anchor.
	witnessed bool
	// everAnchored is set once an anchored frame has carried a time of its own.
	everAnchored bool
	rivals       rivals
	// proven is the latest window that anchored.
	proven provenWindow
	notes  notes
}

// NewSession starts from the end of the model's enrolment.
func NewSession(model *Model, start Start) *Session {
	return &Session{model: model, start: start, witnessed: start == Live, newest: never}
}

// Succeed tells a new session that frames up to some capture times have been judged before, so that it accepts none of
// them again. It takes over the replay memory of the earlier session, which may be nil and must not be used again.
func (s *Session) Succeed(earlier *Session, judged Judged) {
	if s.judged = judged; earlier != nil {
		s.replays = earlier.replays
	}
}

var never = math.Inf(-1)

func (s *Session) recorded() bool { return s.start >= Recorded }

// seconds does without [time.Time.Sub], which would make all times equal that are centuries from the origin.
func (s *Session) seconds(t time.Time) float64 {
	return float64(t.Unix()-s.origin.Unix()) + float64(t.Nanosecond()-s.origin.Nanosecond())/1e9
}

// Judge gives the verdict on a frame that has passed [csi.Frame.Check], and keeps no reference to it.
func (s *Session) Judge(frame *csi.Frame, context Context) Verdict {
	verdict, source := s.judge(frame, context)
	source.arrival = context.Now.UnixMilli()
	verdict.ID = s.verdicts.add(source)
	s.review(source)
	if !s.recorded() {
		verdict.Sender = s.note(frame, &verdict, source, context)
	}
	return verdict
}

func (s *Session) judge(frame *csi.Frame, context Context) (Verdict, provenance) {
	if s.model.recipe == PaperRecipe {
		return s.model.judgeByThreshold(frame), provenance{}
	}
	captured := frame.Time
	if !s.recorded() {
		if captured.IsZero() {
			captured = context.Now
		}
		if s.isFuture(captured, context.Now) {
			return unjudged(Future), provenance{}
		}
	}
	mark := fingerprintOf(frame)
	if mark != blankPrint && (s.model.enrolled.contains(mark) || s.replays.contains(mark)) {
		return unjudged(Replay), provenance{}
	}
	if !s.begun || s.enrolledAgain {
		s.catchUp(captured, context.Now)
	}
	link, at := s.place(frame, captured, context.Now)
	if link == nil {
		return unjudged(Late), provenance{}
	}
	if mark != blankPrint && s.replays.recalls(mark) {
		if link.kind != belated {
			s.distrust(link, at)
		}
		return unjudged(Replay), provenance{}
	}
	s.joinReceivers(link)
	verdict, slot := link.judge(frame, at, circumstances{
		allowPlace: context.AllowPlace,
		genuine:    s.start == RecordedGenuine && s.verdicts.latest == 0,
	})
	if slot >= 0 && !s.recorded() {
		s.watch(link, slot, frame, verdict, at)
	}
	if link.kind == belated {
		return unjudged(Late), provenance{}
	}
	s.replays.add(mark, verdict.Decision() == Accept)
	if slot < 0 {
		return verdict, provenance{}
	}
	source := provenance{link: link.serial, track: link.tracker.Track(slot).Identity(), shared: link.beliefs[slot].mark.Track, dated: csi.IsWallClock(frame.Time), at: at}
	if !s.recorded() {
		s.witness(frame, &link.beliefs[slot], verdict, at)
		verdict.NeedsProof = s.needsProof(link, slot, verdict, at)
		link.keepSample(frame, slot, at)
	}
	return verdict, source
}

// place returns a frame's link and its time there, and moves the clocks on. A late frame that can be no rival's has no link.
func (s *Session) place(frame *csi.Frame, captured, now time.Time) (*link, float64) {
	l, at := s.link(frame, kindOf(captured)), s.seconds(captured)
	if captured.IsZero() && s.newest > never {
		at = s.newest + untimedInterval
	}
	arrival := at
	if !s.recorded() {
		if arrival = s.seconds(now); l.kind == uptime && at < l.newest-restartStep {
			l = s.restart(l, frame)
		}
	}
	if at < l.newest-maxLateness || csi.IsWallClock(frame.Time) && !frame.Time.After(s.judged.until(frame.Receiver)) {
		if s.recorded() || l.resembles(frame, at) {
			return nil, 0
		}
		if l = s.link(frame, belated); at < l.newest-maxLateness {
			l = s.restart(l, frame)
		}
	}
	if s.newest = max(s.newest, arrival); at >= l.newest {
		l.newest, l.behind = at, arrival-at
	}
	l.undated = !csi.IsWallClock(frame.Time)
	return l, at
}

// restart replaces a link whose clock has.
func (s *Session) restart(l *link, frame *csi.Frame) *link {
	if l.log != nil {
		l.log.Restart()
	}
	s.dropLink(l)
	return s.link(frame, l.kind)
}

// unjudged is the verdict on a frame whose channel was not looked at.
func unjudged(reason Reason) Verdict {
	return Verdict{Reason: reason, Score: worstScore, Threshold: scoreThreshold}
}

// catchUp takes up the enrolment's tracks, unless a later frame has been judged. The first call ties
// the session's time to the frame's.
func (s *Session) catchUp(captured, now time.Time) {
	if !s.begun {
		s.origin = captured
	}
	end, placed := s.enrolmentEnd(captured, now)
	kind, judged := kindOf(end), s.judged.latest()
	if superseded := !judged.IsZero() && (kind != dated || end.Before(judged)); placed && !superseded && s.seconds(end) > s.newestOn(kind) {
		s.resumeEnrolment(clock{kind: kind, newest: s.seconds(end)})
	}
	s.begun, s.enrolledAgain = true, false
}

// enrolmentEnd says when the enrolment ended by the frames' clock, if that can be told.
func (s *Session) enrolmentEnd(captured, now time.Time) (end time.Time, placed bool) {
	end = s.model.end
	switch {
	case s.start == RecordedContinues:
		return captured.Add(-duration(s.model.profiles[0].learned.Interval())), !s.begun
	case s.recorded():
		return end, csi.IsWallClock(end) && captured.Sub(end).Seconds() >= -maxLateness
	case csi.IsWallClock(end):
		return end, !end.After(now.Add(maxClockSkew))
	default:
		return end, !end.IsZero() && !csi.IsWallClock(captured)
	}
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// resumeEnrolment replaces the tracks by those of the enrolment, which ended at the given time.
func (s *Session) resumeEnrolment(end clock) {
	s.links = nil
	if s.recorded() {
		s.newest = end.newest
	}
	for _, profile := range s.model.profiles {
		s.addLink(profile.report.Receiver, profile.space, end).resume(end.newest)
	}
}

// link finds or starts the link of a frame's receiver, grid and kind of clock.
func (s *Session) link(frame *csi.Frame, kind clockKind) *link {
	grid := signature.GridOf(frame)
	strange, idlest := 0, -1
	for i, l := range s.links {
		if l.receiver == frame.Receiver && l.kind == kind && l.space.Grid().Equal(grid) {
			return l
		}
		if l.profile == nil {
			if strange++; idlest < 0 || l.onServer(l.worth()) < s.links[idlest].onServer(s.links[idlest].worth()) {
				idlest = i
			}
		}
	}
	if strange >= maxStrangeLinks {
		s.dropLink(s.links[idlest])
	}
	return s.addLink(frame.Receiver, grid.Space(), clock{kind: kind, newest: never})
}

func (s *Session) dropLink(l *link) {
	s.links = slices.DeleteFunc(s.links, func(other *link) bool { return other == l })
	if l.log != nil && !slices.ContainsFunc(s.links, func(other *link) bool { return other.log == l.log }) {
		l.log.Leave()
	}
	// Its suspects keep no more of it than its clock.
	*l = link{clock: l.clock, latest: l.latest}
}

func (s *Session) addLink(receiver string, space *signature.Space, start clock) *link {
	l := newLink(receiver, space, start, s.model)
	s.linkSerial++
	l.serial, s.links = s.linkSerial, append(s.links, l)
	return l
}

// SetModel makes a new version of the device's model judge from here on. The live tracks carry on,
// unless the new enrolment turns out, at the next frame, to be later than all of them.
func (s *Session) SetModel(model *Model) {
	s.enrolledAgain = s.begun && (s.enrolledAgain || model.end.After(s.model.end))
	s.model = model
	for _, l := range s.links {
		l.setModel(model)
	}
}

// Size is about how many bytes the session holds, besides its model.
func (s *Session) Size() int {
	size := s.replays.size() + s.verdicts.size() + 8*s.kept.values
	size += (cap(s.rivals.waiting) + cap(s.rivals.found)) * int(unsafe.Sizeof(suspect{}))
	for i, l := range s.links {
		if l.log != nil && !slices.ContainsFunc(s.links[:i], func(other *link) bool { return other.log == l.log }) {
			size += l.log.Size()
		}
		if l.overlay != nil && !slices.ContainsFunc(s.links[:i], l.sharesOverlay) {
			size += l.overlay.Size()
		}
		size += int(unsafe.Sizeof(*l)) + len(l.beliefs)*int(unsafe.Sizeof(belief{})) + l.tracker.Size() + l.sample.size()
		size += len(l.sightings) * int(unsafe.Sizeof(sighting{}))
		if l.profile == nil {
			size += l.space.TableBytes()
		}
	}
	return size
}
