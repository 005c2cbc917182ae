package track

import "github.com/phyauth/phyauth/models/signature"

const (
	// A track takes a snapshot every snapshotSteps, and uses it from an age of leastAge.
	snapshotSteps, leastAge = 32, 12
	spreadRate              = 0.02
)

// A snapshot is a signature from a track's past.
type snapshot struct {
	cells, levels signature.Cells
	age           int
}

func (s *snapshot) set(cells, levels signature.Cells, age int) {
	*s = snapshot{append(s.cells[:0], cells...), append(s.levels[:0], levels...), age}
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

// recall sets a frame of the track against its snapshot.
func (t *Track) recall(o *Observation) {
	old := &t.snapshot
	if old.age++; old.age >= leastAge {
		distances := [...]float32{odds(float32(o.space.Mismatch(&o.Signature, old.cells, &o.aligned))), o.space.LevelDistance(o.Levels, old.levels)}
		takeLogs(distances[:])
		t.Spread.learn(distances)
	}
	if old.age == snapshotSteps || len(old.cells) == 0 {
		old.set(o.Cells, o.Levels, 0)
	}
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
	f.Mean, f.Count = s.Mean, logWithin(float64(s.Count), 1, 40)
	for i, residual := range [...]float32{now.Cells[prediction], now.Levels[prediction]} {
		f.Deviation[i], f.Least[i] = logWithin(float64(s.Deviation[i]), 0.1, 2), s.Mean[i]-s.Least[i]
		f.Lead[i] = clamp(s.Mean[i]-residual, -3, 7)
		f.Rarity[i] = clamp(f.Lead[i]/(s.Deviation[i]+0.1), -3, 16)
	}
	return f
}
