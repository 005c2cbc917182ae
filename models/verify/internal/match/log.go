// Package match finds the frames that several receivers have made of one transmission.
//
// Each receiver has a [Log] of the frames that it heard under one device's name. Every two logs learn the
// offset between their clocks, and whether their frames are the same transmissions at all. Anyone can echo
// a sender's timing and sequence numbers, so a match says nothing of who sent a frame.
package match

import (
	"iter"
	"math"
	"slices"
	"unsafe"

	"github.com/phyauth/phyauth/api/csi"
)

const (
	// A log keeps its frames of keptFor seconds, within these counts.
	keptFor              = 3.0
	fewestKept, mostKept = 32, 1024
	// patience is how long another receiver's frame of a transmission is waited for, in seconds.
	patience = 1.0
)

// Simultaneous is how far apart, in seconds, a receiver's frames must be to be of two transmissions.
const Simultaneous = finest

// A Line names a run of frames that may be one sender's, across breaks in their track.
type Line uint64

// A Frame is what is remembered of one.
type Frame struct {
	// At is in seconds, by its receiver's clock.
	At       float64
	Line     Line
	Sequence csi.Sequence
	// Own is set if its receiver takes it for the device's.
	Own bool
	// Evidence is by how many nats its own receiver's test was cleared or missed. Lent is what others may add to theirs.
	Evidence, Lent float32
}

// A Log holds one receiver's latest frames. The zero value is ready.
type Log struct {
	// frames are in order of time. Any up to forgotten may be gone.
	frames    []Frame
	forgotten float64
	// behind is how much the server's clock was ahead of the newest frame's time when that came.
	behind float64
	// owned is set once there has been an own frame, and ownAt is the time of the latest.
	owned bool
	ownAt float64
	peers []peer
}

// A peer is another log, as one sees it.
type peer struct {
	*Log
	*alignment
	// sign is -1 if the peer is the alignment's first log.
	sign float64
}

// there turns a time of ours into the peer's, and here turns it back.
func (p peer) there(at float64) float64 { return p.across(at, p.sign) }
func (p peer) here(at float64) float64  { return p.across(at, -p.sign) }

// Join has two logs compared from now on.
func (l *Log) Join(other *Log) {
	shared := newAlignment()
	l.peers, other.peers = append(l.peers, peer{other, shared, 1}), append(other.peers, peer{l, shared, -1})
}

// Leave ends all comparisons with the log.
func (l *Log) Leave() {
	for _, p := range l.peers {
		p.peers = slices.DeleteFunc(p.peers, func(back peer) bool { return back.Log == l })
	}
	l.peers = nil
}

// Restart forgets all that was learned under the receiver's former clock.
func (l *Log) Restart() {
	*l = Log{frames: l.frames[:0], peers: l.peers}
	for _, p := range l.peers {
		*p.alignment = *newAlignment()
	}
}

// Add takes a frame, with how far its receiver's clock is behind the server's. It reports a clash, a few times
// a second, while one receiver hears the device and another hears unrelated transmissions.
func (l *Log) Add(frame Frame, behind float64) (clash bool) {
	if len(l.frames) == 0 {
		l.forgotten = math.Inf(-1)
	} else if len(l.frames) == cap(l.frames) || len(l.frames) == mostKept {
		l.trim()
	}
	if frame.Own && l.owned && frame.At-l.ownAt > 2*reach {
		for _, p := range l.peers {
			clash = p.takesTurns(l.ownAt, frame.At) || clash
		}
	}
	place := len(l.frames)
	for place > 0 && l.frames[place-1].At > frame.At {
		place--
	}
	if l.frames, l.behind = slices.Insert(l.frames, place, frame), behind; frame.Own {
		l.own(frame.At)
	}
	for _, p := range l.peers {
		clash = l.align(p) && p.clashes() || clash
	}
	return clash
}

// takesTurns takes a pause in the device's frames here, and reports whether it is the second of late that the peer
// filled. Senders that are slow, or keep to each other's pauses, leave no sample to judge, and a handover happens once.
func (p peer) takesTurns(from, until float64) bool {
	if p.relation >= Plausible || (view{p.Log, true}).count(p.there(from+reach), p.there(until-reach)) == 0 {
		return false
	}
	last := p.filledAt
	if p.filledAt = until; p.sign < 0 {
		p.filledAt = p.there(until)
	}
	return p.filledAt-last <= longestSpan
}

func (l *Log) own(at float64) {
	if !l.owned || at > l.ownAt {
		l.owned, l.ownAt = true, at
	}
}

// trim drops a quarter of the frames or none, so that they are seldom moved.
func (l *Log) trim() {
	quarter := len(l.frames) / 4
	if len(l.frames) == mostKept || len(l.frames)-quarter >= fewestKept && l.newest()-l.frames[quarter].At > keptFor {
		l.forgotten = l.frames[quarter-1].At
		l.frames = slices.Delete(l.frames, 0, quarter)
	}
}

// MarkOwn takes a line's frames for the device's, after a proof.
func (l *Log) MarkOwn(line Line) {
	for i := range l.frames {
		if f := &l.frames[i]; f.Line == line {
			f.Own = true
			l.own(f.At)
		}
	}
}

func (l *Log) newest() float64 {
	if len(l.frames) == 0 {
		return math.Inf(-1)
	}
	return l.frames[len(l.frames)-1].At
}

// before counts the frames that are earlier than a time.
func (l *Log) before(at float64) int {
	low, high := 0, len(l.frames)
	for low < high {
		if middle := (low + high) / 2; l.frames[middle].At < at {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

func (l *Log) between(from, until float64) []Frame {
	return l.frames[l.before(min(from, until)):l.before(math.Nextafter(until, math.Inf(1)))]
}

// counterpart finds the log's frame of another's transmission, which should be at the given time. An own one comes first.
func (l *Log) counterpart(of *Frame, at, tolerance float64) (found *Frame) {
	for i := l.before(at - coarsest); i < len(l.frames) && l.frames[i].At <= at+coarsest; i++ {
		f := &l.frames[i]
		numbered := f.Sequence.Known && f.Sequence == of.Sequence
		if !numbered && (f.Sequence.Contradicts(of.Sequence) || math.Abs(f.At-at) > tolerance) {
			continue
		}
		if found == nil || f.Own && !found.Own || f.Own == found.Own && math.Abs(f.At-at) < math.Abs(found.At-at) {
			found = f
		}
	}
	return found
}

func (p peer) find(of *Frame) *Frame { return p.counterpart(of, p.there(of.At), p.tolerance) }

// inStep yields the peers that hear the same transmissions.
func (l *Log) inStep() iter.Seq[peer] {
	return func(yield func(peer) bool) {
		for _, p := range l.peers {
			if p.relation == Same && !yield(p) {
				return
			}
		}
	}
}

// RelationTo says what is known of the two logs' transmissions.
func (l *Log) RelationTo(other *Log) Relation {
	if i := slices.IndexFunc(l.peers, func(p peer) bool { return p.Log == other }); i >= 0 {
		return l.peers[i].relation
	}
	return Unknown
}

// Size is about how many bytes the log holds.
func (l *Log) Size() int {
	return int(unsafe.Sizeof(*l)) + cap(l.frames)*int(unsafe.Sizeof(Frame{})) + len(l.peers)*int(unsafe.Sizeof(peer{})+unsafe.Sizeof(alignment{})/2)
}
