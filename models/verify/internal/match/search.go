package match

import (
	"cmp"
	"math"
	"slices"
)

// In seconds.
const (
	// Frames of one transmission may lie so far apart: as a chip dates them, and as a busy host does.
	finest, middling, coarsest = 0.0005, 0.002, 0.008
	// reach is how far from a guess an offset is sought.
	reach = 0.3
)

const (
	// fewestSample frames are needed for any relation that rests on the share of matches alone.
	fewestSample = 8
	// fewestTurns is how often two senders must alternate to be on the air together.
	fewestTurns = 3
	// mostVotes of one frame bound the cost of a search. Past 160 frames a second, that shortens the reach of those without a number.
	mostVotes = 96
)

// search looks for the skew near a guess.
func search(x, y view, guess skew) fit {
	var room [mostSample]Frame
	s := newSample(room[:0], x, y, guess)
	votes := s.votes()
	if found := s.judge(votes, x.ownOnly && y.ownOnly); found.relation != Unrelated {
		return found
	}
	// A drift smears the peaks. All of them show it, so any will do.
	if near, found := nearestFull(peaks(votes, middling), len(s.frames)); found {
		guess, _ = s.refine(near.offset, middling)
		s = newSample(room[:0], x, y, guess)
		return s.judge(s.votes(), x.ownOnly && y.ownOnly)
	}
	return fit{relation: Unrelated}
}

func (s sample) judge(votes []vote, bothOwn bool) (found fit) {
	matched := 0
	take := func(p peak, tolerance float64, relation Relation) {
		found, matched = fit{relation: relation, tolerance: tolerance}, p.frames
		if found.skew, _ = s.refine(p.offset, tolerance); p.numbered {
			found.tolerance = finest
		}
	}
	for _, tolerance := range []float64{finest, middling, coarsest} {
		all := peaks(votes, tolerance)
		if best := highest(all); best.frames > matched && 4*best.frames >= len(s.frames) && best.standsOut(all, tolerance) {
			take(best, tolerance, Same)
		}
	}
	if matched > 0 || len(s.frames) < fewestSample {
		return found
	}
	switch near, coincide := nearestFull(peaks(votes, finest), len(s.frames)); {
	case coincide && bothOwn:
		take(near, finest, Same)
	case coincide:
		take(near, finest, Plausible)
	case s.turns() >= fewestTurns:
		found.relation = Unrelated
	}
	return found
}

// A vote is the offset, from the sample's, at which one of its frames meets one of the other log's.
type vote struct {
	offset   float64
	voter    int
	numbered bool
}

func (s sample) votes() (votes []vote) {
	for i, f := range s.frames {
		others, numbers := s.other.between(f.At-reach, f.At+reach), 0
		middle := s.other.before(f.At) - s.other.before(f.At-reach)
		for place := range others {
			g := &others[place]
			if !s.other.shows(g) || g.Sequence.Contradicts(f.Sequence) {
				continue
			}
			numbered := g.Sequence.Known && f.Sequence.Known
			if numbered {
				numbers++
			}
			if max(place-middle, middle-place) <= mostVotes/2 || numbered && numbers <= mostVotes/2 {
				votes = append(votes, vote{g.At - f.At, i, numbered})
			}
		}
	}
	slices.SortFunc(votes, func(a, b vote) int { return cmp.Compare(a.offset, b.offset) })
	return votes
}

// A peak is an offset with the count of frames that match within a tolerance of it.
type peak struct {
	offset   float64
	frames   int
	numbered bool
}

func peaks(votes []vote, tolerance float64) []peak {
	var cast [mostSample]int
	all, first, voters, sum := make([]peak, len(votes)), 0, 0, 0.0
	for i, v := range votes {
		if cast[v.voter]++; cast[v.voter] == 1 {
			voters++
		}
		for sum += v.offset; v.offset-votes[first].offset > 2*tolerance; first++ {
			if cast[votes[first].voter]--; cast[votes[first].voter] == 0 {
				voters--
			}
			sum -= votes[first].offset
		}
		all[i] = peak{sum / float64(i+1-first), voters, v.numbered && votes[first].numbered}
	}
	return all
}

func highest(all []peak) (best peak) {
	for _, p := range all {
		if p.frames > best.frames {
			best = p
		}
	}
	return best
}

// standsOut sets a peak against the highest of the others, which shows how many frames match by chance.
func (p peak) standsOut(all []peak, tolerance float64) bool {
	chance := 0
	for _, other := range all {
		if math.Abs(other.offset-p.offset) > 2*tolerance {
			chance = max(chance, other.frames)
		}
	}
	return float64(p.frames-chance) >= 1.5*math.Sqrt(float64(p.frames))
}

// nearestFull finds a peak with three quarters of the frames. A strict period has many, and the nearest is the likeliest.
func nearestFull(all []peak, frames int) (nearest peak, found bool) {
	for _, p := range all {
		if 4*p.frames >= 3*frames && (!found || math.Abs(p.offset) < math.Abs(nearest.offset)) {
			nearest, found = p, true
		}
	}
	return nearest, found
}
