package track

import "github.com/phyauth/phyauth/models/signature"

const (
	// A track keeps up to mostSnapshots, as far as they fit in albumCells. All of them together span at least leastSpan
	// steps, and each is used from an age of leastAge.
	mostSnapshots, albumCells = 6, 4096
	leastSpan, leastAge       = 32, 12
	spreadRate                = 0.008
)

// A snapshot is a signature from a track's past.
type snapshot struct{ cells, levels signature.Cells }

func (s *snapshot) set(cells, levels signature.Cells) {
	*s = snapshot{append(s.cells[:0], cells...), append(s.levels[:0], levels...)}
}

// An album is a ring of snapshots.
type album struct {
	snapshots [mostSnapshots]snapshot
	// age is that of the newest.
	count, newest, age int
}

func (a *album) copyFrom(other *album) {
	a.count, a.newest, a.age = other.count, other.newest, other.age
	for i, s := range other.snapshots[:a.count] {
		a.snapshots[i].set(s.cells, s.levels)
	}
}

// next returns each snapshot in its turn, and nil in that of one that is too recent.
func (a *album) next() *snapshot {
	a.age++
	if turn := a.age % max(a.count, 1); a.count > 0 && (turn != a.newest || a.age >= leastAge) {
		return &a.snapshots[turn]
	}
	return nil
}

// offer takes a snapshot if one is due.
func (a *album) offer(frame *signature.Signature) {
	room := min(max(albumCells/len(frame.Cells), 1), mostSnapshots)
	if a.count == 0 || a.age >= max(leastAge, leastSpan/room) {
		a.newest, a.age = min(a.newest+1, a.count)%room, 0
		a.count = max(a.count, a.newest+1)
		a.snapshots[a.newest].set(frame.Cells, frame.Levels)
	}
}

// A spread has the logs of how far a sender's frames lie from its own past, in cells and in levels. One that
// moves is soon a stranger to its past, and so shows how near strangers come on its link. The more ways in
// which a channel can vary, the less that distance does.
type spread struct {
	Mean, Deviation, Least [2]float32
	Count                  float32
}

type spreadFeatures struct {
	Mean, Deviation, Least [2]float32
	// Lead is how much nearer the frame is to the prediction, and Rarity is that in deviations.
	Lead, Rarity [2]float32
	Count        float32
}

// recall sets a frame of the track against one of its snapshots.
func (t *Track) recall(o *Observation) {
	if old := t.album.next(); old != nil {
		distances := [...]float32{odds(float32(o.space.Mismatch(&o.Signature, old.cells, &o.aligned))), o.space.LevelDistance(o.Levels, old.levels)}
		takeLogs(distances[:])
		t.Spread.learn(distances)
	}
	t.album.offer(&o.Signature)
}

func (s *spread) learn(distances [2]float32) {
	if s.Count++; s.Count == 1 {
		s.Mean, s.Least, s.Deviation = distances, distances, [2]float32{1, 1}
	}
	for i, distance := range distances {
		excess := distance - s.Mean[i]
		s.Mean[i] += max(spreadRate, 1/s.Count) * excess
		s.Deviation[i] += max(spreadRate, 1/(s.Count+2)) * (max(excess, -excess) - s.Deviation[i])
		s.Least[i] = min(distance, s.Least[i]+spreadRate*(s.Mean[i]-s.Least[i]))
	}
}

func (s *spread) describe(now *totals) (f spreadFeatures) {
	if s.Count == 0 {
		return f
	}
	f.Mean, f.Count = s.Mean, logWithin(float64(s.Count), 1, 100)
	for i, residual := range [...]float32{now.Cells[prediction], now.Levels[prediction]} {
		f.Deviation[i], f.Least[i] = logWithin(float64(s.Deviation[i]), 0.1, 2), s.Mean[i]-s.Least[i]
		f.Lead[i] = clamp(s.Mean[i]-residual, -3, 7)
		f.Rarity[i] = clamp(f.Lead[i]/(s.Deviation[i]+0.1), -3, 16)
	}
	return f
}
