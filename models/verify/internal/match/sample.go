package match

const (
	// A sample spans sampleSpan seconds, or up to longestSpan for the sake of usualSample frames.
	sampleSpan, longestSpan = 1.0, 10.0
	usualSample, mostSample = 16, 48
	// mostDrift is far beyond any crystal's, and some capture tools have half of it.
	mostDrift = 0.01
)

// A view is a log's own frames if it has had any of late, and otherwise all.
type view struct {
	*Log
	ownOnly bool
}

func (l *Log) view() view { return view{l, l.owned && l.newest()-l.ownAt <= patience} }

func (v view) shows(f *Frame) bool { return f.Own || !v.ownOnly }

func (v view) count(from, until float64) (count int) {
	frames := v.between(from, until)
	for i := range frames {
		if v.shows(&frames[i]) {
			count++
		}
	}
	return count
}

// A sample is frames from the latest time that two logs share, of the one that heard fewer: the other has lost less.
type sample struct {
	// frames have the times that the other should have for them.
	frames []Frame
	other  view
	skew
	// sign is -1 if they are the second log's.
	sign float64
}

func newSample(room []Frame, x, y view, given skew) sample {
	until := min(x.newest(), given.across(y.newest(), -1))
	earliest := max(x.frames[0].At, given.across(y.frames[0].At, -1), until-longestSpan)
	from, xs, ys := until, 0, 0
	for span := sampleSpan; from > earliest && min(xs, ys) < usualSample; span *= 2 {
		from = max(until-span, earliest)
		xs, ys = x.count(from, until), y.count(given.across(from, 1), given.across(until, 1))
	}
	s := sample{room, y, given, 1}
	if ys < xs {
		x, xs, from, until, s = y, ys, given.across(from, 1), given.across(until, 1), sample{room, x, given, -1}
	}
	nth := 0
	for _, f := range x.between(from, until) {
		if x.shows(&f) && nth < xs {
			if nth++; nth*mostSample/max(xs, mostSample) > len(s.frames) {
				f.At = given.across(f.At, s.sign)
				s.frames = append(s.frames, f)
			}
		}
	}
	return s
}

// turns counts the frames that follow one of the other log's.
func (s sample) turns() (turns int) {
	for i := 1; i < len(s.frames); i++ {
		turns += min(s.other.count(s.frames[i-1].At, s.frames[i].At), 1)
	}
	return turns
}

// refine fits the skew, by least squares, to the frames that match when shifted so much.
func (s sample) refine(shift, tolerance float64) (_ skew, matched int) {
	// steady keeps a few frames, close in time, from showing a drift. It is in seconds squared.
	const steady = 0.5
	var x, y, xx, xy float64
	for i := range s.frames {
		f := &s.frames[i]
		if g := s.other.counterpart(f, f.At+shift, tolerance); g != nil && s.other.shows(g) {
			since, off := f.At-s.frames[0].At, s.sign*(g.At-f.At)
			matched, x, y, xx, xy = matched+1, x+since, y+off, xx+since*since, xy+since*off
		}
	}
	if matched == 0 {
		return s.skew, 0
	}
	n := float64(matched)
	centre := s.frames[0].At + x/n
	if s.sign > 0 {
		centre = s.across(centre, -1)
	}
	drift := s.drift + (xy-x*y/n)/(xx-x*x/n+steady)
	return skew{offset: s.across(centre, 1) - centre + y/n, drift: min(max(drift, -mostDrift), mostDrift), origin: centre}, matched
}
