package verify

import "github.com/phyauth/phyauth/models/verify/internal/recall"

const (
	// At least so many of the latest frames are remembered.
	rememberedAccepted = 8192
	rememberedOthers   = 1024
	// archived is the size of the sample of all accepted frames before those. It is drawn once there are twice as many.
	archived = 8192
)

// replayMemory keeps accepted frames apart, so that a flood of others cannot push them out.
type replayMemory struct {
	accepted, others recall.Recent
	archive          recall.Sample
}

func (r *replayMemory) contains(mark fingerprint) bool {
	return r.accepted.Contains(uint64(mark)) || r.others.Contains(uint64(mark))
}

func (r *replayMemory) add(mark fingerprint, accepted bool) {
	if accepted {
		r.accepted.Add(uint64(mark), rememberedAccepted, func(forgotten []uint64) { r.archive.Add(forgotten, archived) })
	} else {
		r.others.Add(uint64(mark), rememberedOthers, func([]uint64) {})
	}
}

func (r *replayMemory) size() int { return r.accepted.Size() + r.others.Size() + r.archive.Size() }

// recalls reports whether a frame is in the sample of old ones.
func (r *replayMemory) recalls(mark fingerprint) bool { return r.archive.Contains(uint64(mark)) }

// distrust answers an old frame's values with a new time. Most of that age are forgotten, so those around it may be
// replays too: no sender on the link keeps its trust, or gets any from the profile for a while.
func (s *Session) distrust(l *link, at float64) {
	for slot := range l.beliefs {
		l.beliefs[slot].trust.on(broke)
		l.beliefs[slot].claims = false
	}
	l.distrustedUntil = at + contestedFor
	s.contest(suspect{heardAt: s.newest})
}
