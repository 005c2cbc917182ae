package verify

import (
	"math"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/track"
	"github.com/phyauth/phyauth/models/verify/internal/match"
)

// In nats. Whoever echoes the device has the other receivers' evidence on his side, so a link's own must come close.
const (
	// mostBorrowed is by how much a frame may miss its own link's test, for others to make that up.
	mostBorrowed = 4.0
	// mostLent bounds what a break counts against other links, since a fade breaks one too. It is also what a channel
	// that is only just weak counts for them: the odds of 20 to 1 that a stranger fails.
	mostLent = 3.0
	// mostRisk is how weak a channel may be and still borrow: two such are together as telling as one that is not weak.
	mostRisk = mostLent / 2
)

// joinReceivers gives a link its receiver's log, once the device has a link at another.
func (s *Session) joinReceivers(l *link) {
	elsewhere := func(other *link) bool { return csi.Station(other.receiver) != csi.Station(l.receiver) }
	if l.log != nil || !slices.ContainsFunc(s.links, elsewhere) {
		return
	}
	var peers []*match.Log
	for _, other := range s.links {
		switch {
		case other.log == nil:
		case l.isSibling(other):
			l.log = other.log
			return
		case elsewhere(other) && !slices.Contains(peers, other.log):
			peers = append(peers, other.log)
		}
	}
	l.log = new(match.Log)
	for _, peer := range peers {
		l.log.Join(peer)
	}
}

func (l *link) relationTo(other *link) match.Relation {
	if l.log == nil {
		return match.Unknown
	}
	return l.log.RelationTo(other.log)
}

// weigh enters the frame in its receiver's log, and sums its transmission's evidence over the receivers that have reported.
// An anchored track that falls short, by its own test or by theirs, keeps a claim to its trust for as long as they may yet.
func (j *judgement) weigh(parent belief) {
	held := j.held
	entry := match.Frame{At: j.at, Line: held.line, Sequence: j.frame.Sequence}
	isAnchored := held.trust.assurance() == Anchored
	switch {
	case isAnchored:
		entry.Evidence, entry.Lent = float32(j.step.Surplus), float32(j.score())
	case j.step.Continuity == track.Continued:
	case parent.claims:
		held.line, held.weighed = parent.line, parent.weighed
		entry = j.claim(entry)
	case parent.trust.assurance() == Anchored && j.tracker.Track(j.step.Parent).Last() >= j.trustedAt && j.at-j.trustedAt > match.Simultaneous:
		held.weighed = j.at
		entry = j.claim(entry)
	}
	entry.Own = held.isDevice() || held.claims
	j.clashed = j.log.Add(entry, j.behind)
	if isAnchored || held.claims {
		j.settle()
	}
	if j.at-held.followedAt >= followEvery {
		follows, known := j.log.Follows(held.line)
		held.overheard, held.followedAt = follows || held.overheard && !known, j.at
	}
}

// followEvery is how often a track is asked whether it is still heard elsewhere, in seconds.
const followEvery = 0.1

// score is the frame's evidence without the threshold, which a transmission need clear only once.
func (j *judgement) score() float64 { return j.step.Surplus + j.scorer.Threshold() }

// claim enters a frame that broke the device's track, by failing the test or by passing it on a weak channel.
func (j *judgement) claim(entry match.Frame) match.Frame {
	lacking, lent := max(-j.step.Surplus, 0)+max(j.sender.Risk.Weakness, 0), min(max(j.score(), -mostLent), 0)
	if j.step.Continuity == track.Followed {
		lent = max(mostLent-lacking, 0)
	}
	j.held.claims = lacking > 0 && lacking <= mostBorrowed && j.sender.Risk.Weakness <= mostRisk && j.step.Merged == 0
	entry.Line, entry.Evidence, entry.Lent = j.held.line, float32(-lacking), float32(lent)
	return entry
}

func (j *judgement) settle() {
	held := j.held
	balance := j.log.Weigh(held.line, held.weighed)
	switch isAnchored := held.trust.assurance() == Anchored; {
	case !isAnchored && (j.at-balance.ShortAt > maxLateness || !j.log.Remembers(held.weighed)):
		held.claims = false
	case !math.IsInf(balance.ShortAt, 1):
		held.trust.on(broke)
		held.claims, j.short = true, true
	case !isAnchored:
		held.trust.on(vouchedFor)
		held.claims, held.since = false, j.at
	}
	held.weighed = balance.Settled
	// Borrowed trust never stands alone, so that whoever has echoed the device gains nothing from its silence.
	if wait := max(maxLateness, 3*j.sender.Interval); held.trust == vouched && j.at-held.since > wait {
		if held.since = j.log.LastEchoed(held.line, held.since); j.at-held.since > wait {
			held.trust.on(broke)
		}
	}
}

// disown ends the claims of the tracks that began after a trusted one which has gone on after all.
func (l *link) disown(own *track.Track) {
	for slot := range l.beliefs {
		if held, t := &l.beliefs[slot], l.tracker.Track(slot); t != own && t.Began >= own.Began {
			if held.claims = false; held.trust == vouched {
				held.trust.on(broke)
			}
		}
	}
}
