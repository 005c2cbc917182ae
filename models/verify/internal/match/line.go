package match

import (
	"math"
	"slices"
)

// IsEchoed reports whether another receiver has a frame's transmission as the device's.
func (l *Log) IsEchoed(frame Frame) bool {
	for p := range l.inStep() {
		if f := p.find(&frame); f != nil && f.Own {
			return true
		}
	}
	return false
}

// IsCorroborated reports whether a receiver that hears the same transmissions had the device just before a time.
func (l *Log) IsCorroborated(at float64) bool {
	for p := range l.inStep() {
		if p.owned && at-p.here(p.ownAt) <= reach {
			return true
		}
	}
	return false
}

// LastEchoed is the time of the line's latest such frame, or since if there is none after that.
func (l *Log) LastEchoed(line Line, since float64) float64 {
	for _, f := range slices.Backward(l.frames[l.before(since):]) {
		if f.Line == line && l.IsEchoed(f) {
			return f.At
		}
	}
	return since
}

// Follows reports whether the line's latest frames are the device's transmissions at another receiver: half of them,
// or of that receiver's if it heard fewer. That is not known unless one had the device on the air.
func (l *Log) Follows(line Line) (follows, known bool) {
	for _, p := range l.peers {
		if p.relation == Unknown || !p.owned {
			continue
		}
		frames, matched, from, until := 0, 0, 0.0, 0.0
		for _, f := range slices.Backward(l.frames[:l.before(p.here(p.ownAt)+p.tolerance)]) {
			if f.Line != line {
				continue
			}
			if frames, from = frames+1, p.there(f.At); frames == 1 {
				until = from
			}
			if g := p.find(&f); g != nil && g.Own {
				matched++
			}
			if frames == usualSample {
				break
			}
		}
		fewer := min(frames, view{p.Log, true}.count(from-p.tolerance, until+p.tolerance))
		if known = known || fewer > 0; p.relation == Same && matched > 0 && 2*matched >= fewer {
			return true, true
		}
	}
	return false, known
}

// A Balance is the evidence for a line's transmissions, each summed over its receivers.
type Balance struct {
	// ShortAt is the time of the first that lacks any, or +Inf.
	ShortAt float64
	// Settled is the time before which no more evidence can come.
	Settled float64
}

// Weigh sums the evidence from a time on. What a frame lacks that no other receiver has a word on, the next must make up.
func (l *Log) Weigh(line Line, from float64) Balance {
	b, debt, settling := Balance{math.Inf(1), from}, float32(0), true
	for i := l.before(from); i < len(l.frames); i++ {
		f := &l.frames[i]
		if f.Line != line {
			continue
		}
		lent, final := l.lent(f)
		if f.Evidence < 0 || debt == 0 { // its own receiver cannot make up for a break
			debt += f.Evidence
		}
		switch {
		case debt+lent >= 0:
			b.ShortAt, debt = math.Inf(1), 0
			if settling = settling && final; settling {
				b.Settled = math.Nextafter(f.At, math.Inf(1))
			}
		case lent != 0:
			b.ShortAt = min(b.ShortAt, f.At)
			return b
		default:
			b.ShortAt = min(b.ShortAt, f.At)
		}
	}
	return b
}

// Remembers reports whether all frames from a time on are still there.
func (l *Log) Remembers(from float64) bool { return from > l.forgotten }

// lent sums the other receivers' evidence on a frame's transmission. It is final once none is still to report on it.
func (l *Log) lent(frame *Frame) (sum float32, final bool) {
	final = true
	for p := range l.inStep() {
		if f := p.find(frame); f != nil {
			sum += f.Lent
		}
		reported := p.here(p.newest())
		final = final && (reported >= frame.At-p.tolerance || l.newest()-reported > patience)
	}
	return sum, final
}
