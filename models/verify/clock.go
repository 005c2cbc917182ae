package verify

import (
	"maps"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
)

const (
	// maxLateness is how far behind its link's newest frame another may be, in seconds.
	maxLateness = 1.0
	// restartStep is how far an uptime must step back to count as restarted, in seconds.
	restartStep = 5.0
	// maxClockSkew is how far ahead of the server's clock any frame may be.
	maxClockSkew = 500 * time.Millisecond
	// MaxClockLead is how far ahead a receiver's clock may run, once three frames have shown that it does.
	MaxClockLead = 5 * time.Second
)

// A clock is the time of one link's frames. No link's times are compared with another's but by way of the server's.
type clock struct {
	kind clockKind
	// undated is set if the latest frame had no date of its own.
	undated bool
	newest  float64
	// behind is how much the server's clock was ahead of the newest frame's time when that came.
	behind float64
}

type clockKind int8

const (
	// An uptime counts from an arbitrary start, and may restart.
	uptime clockKind = iota
	dated
	// belated frames are LATE. They are followed apart, only to see whether they are a rival's.
	belated
)

func kindOf(t time.Time) clockKind {
	if csi.IsWallClock(t) {
		return dated
	}
	return uptime
}

// Judged has the latest capture times that earlier sessions may have judged.
type Judged struct {
	// Anywhere is by any receiver's clock, and At by that of the one named.
	Anywhere time.Time
	At       map[string]time.Time
}

func (j Judged) until(receiver string) time.Time {
	if own := j.At[receiver]; own.After(j.Anywhere) {
		return own
	}
	return j.Anywhere
}

func (j Judged) latest() time.Time {
	return slices.MaxFunc(slices.AppendSeq([]time.Time{j.Anywhere}, maps.Values(j.At)), time.Time.Compare)
}

// onServer is a time of this clock by the server's.
func (c *clock) onServer(at float64) float64 { return at + c.behind }

// earlyFrames tells a clock that runs ahead from a stray time.
type earlyFrames struct {
	count  int
	latest time.Time
}

// isFuture reports whether a frame is too far ahead to be judged. A run of such frames may be anybody's, so it contests.
func (s *Session) isFuture(captured, now time.Time) bool {
	if !captured.After(now.Add(maxClockSkew)) {
		return false
	}
	if now.Sub(s.early.latest) > duration(contestedFor) {
		s.early.count = 0
	}
	s.early = earlyFrames{s.early.count + 1, now}
	usual, beyond := s.early.count >= rivalFrames, captured.After(now.Add(MaxClockLead))
	if usual && beyond && s.begun {
		s.contest(suspect{heardAt: s.seconds(now)})
	}
	return !usual || beyond
}

// newestOn is the time of the latest frame by any clock of one kind.
func (s *Session) newestOn(kind clockKind) float64 {
	newest := never
	for _, l := range s.links {
		if l.kind == kind {
			newest = max(newest, l.newest)
		}
	}
	return newest
}
