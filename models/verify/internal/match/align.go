package match

import "math"

// A Relation is what two receivers' frames are to each other.
type Relation int8

// The relations. Later ones are closer.
const (
	Unrelated Relation = iota - 1
	// Unknown: too few frames have been heard at both at once.
	Unknown
	// Plausible: they coincide, but so would those of any two senders that keep one strict period.
	Plausible
	// Same: they coincide at one offset of the clocks and no other, or both receivers take them for the device's.
	Same
)

// In seconds.
const (
	// Two logs are compared each time that both have moved on by round. An unrelated pair takes longer, and an unknown one less.
	round = 0.2
	// clashAfter is how long frames must stay unrelated to be a second sender's. Up to patience, one log may just be late.
	clashAfter = 1.15
)

// A skew is how far the second log's clock is ahead of the first's: by offset at the first's time origin.
type skew struct{ offset, drift, origin float64 }

// across turns a time of the first log into the second's, or with a sign of -1 the other way.
func (s skew) across(at, sign float64) float64 {
	first := at
	if sign < 0 {
		first -= s.offset
	}
	return at + sign*(s.offset+s.drift*(first-s.origin))
}

// A fit is what a search has found.
type fit struct {
	relation Relation
	skew
	// tolerance is for frames without a number.
	tolerance float64
}

// An alignment is what two logs know of each other. The first is the one that joined.
type alignment struct {
	fit
	// comparedAt is how far both had come at the last round, and unrelatedAt when they first were so, by the first's clock.
	comparedAt, unrelatedAt float64
	// filledAt is the end of the last pause of either that the other had the device in.
	filledAt float64
}

func newAlignment() *alignment {
	return &alignment{comparedAt: math.Inf(-1), unrelatedAt: math.Inf(1), filledAt: math.Inf(-1)}
}

func (a *alignment) clashes() bool {
	return a.relation == Unrelated && a.comparedAt-a.unrelatedAt >= clashAfter
}

func (a *alignment) pause() float64 {
	switch a.relation {
	case Unrelated:
		return 1.5 * round
	case Unknown:
		return round / 2
	default:
		return round
	}
}

// align runs a round if one is due, and reports whether that had anything to go by.
func (l *Log) align(p peer) bool {
	first, second, a := l, p.Log, p.alignment
	if p.sign < 0 {
		first, second = second, first
	}
	if len(first.frames) == 0 || len(second.frames) == 0 {
		return false
	}
	arrivals := skew{offset: first.behind - second.behind}
	if a.relation < Plausible {
		a.skew = arrivals
	}
	reached := min(first.newest(), a.across(second.newest(), -1))
	if math.Abs(reached-a.comparedAt) < a.pause() {
		return false
	}
	a.comparedAt = reached
	x, y := first.view(), second.view()
	if !x.ownOnly && !y.ownOnly {
		return false
	}
	if a.relation == Same && a.hold(x, y) {
		a.unrelatedAt = math.Inf(1)
		return true
	}
	// Receivers' clocks mostly agree, and then a difference in arrival is only lateness.
	found := search(x, y, skew{})
	if found.relation < Same && math.Abs(arrivals.offset) > reach/2 {
		if skewed := search(x, y, arrivals); skewed.relation > max(found.relation, Unknown) || found.relation == Unknown {
			found = skewed
		}
	}
	if found.relation == Unknown {
		return false
	}
	// A fit may be chance until it has held, so it does not yet end a run of unrelated rounds.
	if a.fit = found; a.relation == Unrelated {
		a.unrelatedAt = min(a.unrelatedAt, reached)
	}
	return true
}

// hold reports whether half of the frames still match, and follows the clocks by those that do.
func (a *alignment) hold(x, y view) bool {
	var room [mostSample]Frame
	s, matched := newSample(room[:0], x, y, a.skew), 0
	a.skew, matched = s.refine(0, a.tolerance)
	return 2*matched >= len(s.frames)
}
