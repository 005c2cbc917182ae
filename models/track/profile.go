package track

import (
	"math"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/signature"
)

// A Profile is what an enrolment taught of one sender on one grid. It never changes.
type Profile struct {
	space  *signature.Space
	scorer Scorer
	// credit is the most that a safe channel takes off the threshold.
	credit    float64
	cohort    cohort
	templates []*template
	prior     prior
	// ending holds the tracks that were on the air as the enrolment ended, at time zero.
	ending *Tracker
	// modes is how many tracks it ran side by side.
	modes     int
	switching switching
}

// switching has the shares of a sender's frames that came back to a track after another of its own: after
// any, and after one that the first third of the enrolment had not shown.
type switching struct{ Any, Novel float64 }

// A prior is what a new track is expected to be like.
type prior struct {
	Residuals                                           residualModel
	Spread                                              spread
	Cells, Levels                                       regression
	Interval, LogInterval, Irregularity, Range, Overlap float64
	Risk                                                Risk
}

// Blank returns the profile of a sender that was never enrolled in the space.
func Blank(space *signature.Space, scorer Scorer) *Profile {
	p := &Profile{space: space, scorer: scorer, prior: prior{Interval: firstInterval, LogInterval: math.Log(firstInterval), Irregularity: 1}, modes: 1}
	// No recording of an array stands behind the risk network, so there it may only raise the bar.
	if !space.Grid().IsArray() {
		p.credit = scorer.Credit()
	}
	p.ending = p.NewTracker()
	return p
}

// Learn follows one sender's frames, which come oldest first, with times counted from the given end.
// Its later frames, which may be sparse, add only templates. The others are senders at the same receiver.
func Learn(space *signature.Space, scorer Scorer, frames, later []csi.Frame, end time.Time, others [][]csi.Frame) *Profile {
	p, all := Blank(space, scorer), slices.Concat(later, frames)
	if own := meanLevels(space, all[max(len(all)-averaged, 0):]); own != nil {
		p.cohort = newCohort(space, others, own)
	}
	var (
		tracker = p.NewTracker()
		// settled is the latest track that was more than an odd frame or two.
		last, settled *Track
		abreast       [Slots + 1]int
	)
	tracker.follow(frames, end, func(o *Observation, step Step) {
		if step.Continuity >= Followed && tracker.Track(step.Slot) != last {
			if p.switching.Any += 1 / float64(len(frames)); 3*last.Began > int64(len(frames)) {
				p.switching.Novel += 1.5 / float64(len(frames))
			}
		}
		if last = tracker.Track(step.Slot); last.Established() {
			p.hold(o, last)
			p.prior, settled = last.prior(), last
			abreast[tracker.abreast(last)]++
		}
	})
	p.modes = usualMost(abreast[:], len(frames))
	p.ending.clock, p.ending.latest = tracker.clock, tracker.latest
	for _, t := range tracker.tracks {
		if t == last || t.Identity() != 0 && t.Established() && (t == settled || t.RanBeside(settled)) && t.OnAir(last.Last()) {
			t.tries, t.album, p.ending.tracks = 0, album{}, append(p.ending.tracks, t)
		}
	}

	sparse := p.NewTracker()
	sparse.follow(later, end, func(o *Observation, step Step) {
		if t := sparse.Track(step.Slot); t.Established() {
			p.hold(o, t)
		}
	})
	for _, t := range p.templates {
		t.Share /= float64(len(all))
	}
	return p
}

// follow passes frames through the tracker, and reports on each that has a signal.
func (r *Tracker) follow(frames []csi.Frame, end time.Time, stepped func(*Observation, Step)) {
	for i := range frames {
		if o := Observe(r.profile.space, &frames[i], frames[i].Time.Sub(end).Seconds()); o != nil {
			r.Compare(o)
			stepped(o, r.Update(o))
			o.Release()
		}
	}
}

// Losses follows the frames that came after the enrolment. It returns the share that continued no
// track, and the share of those that had no signal or a weak channel.
func (p *Profile) Losses(frames []csi.Frame, end time.Time) (lost, weak float64) {
	tracker, continued, telling := p.Resume(0), 0, 0
	tracker.follow(frames, end, func(_ *Observation, step Step) {
		if step.Continuity == Continued {
			continued++
		} else if !tracker.Weak(tracker.Track(step.Slot)) {
			telling++
		}
	})
	total := float64(max(len(frames), 1))
	return float64(len(frames)-continued) / total, float64(len(frames)-continued-telling) / total
}

// abreast counts a track and the established ones that are taking turns with it. Tracks that hardly
// hold their own frames are pieces of one.
func (r *Tracker) abreast(own *Track) int {
	const window, apart, mostOverlap = 32, 6, 0.3
	count := 1
	for _, t := range r.Live(own.Last()) {
		if t != own && t.Established() && max(t.Overlap, own.Overlap) < mostOverlap && t.RanBeside(own) && r.clock-t.Heard < window &&
			float64(r.profile.space.LevelDistance(t.levels.newest, own.levels.newest)) > apart*own.LevelResidual() {
			count++
		}
	}
	return count
}

// usualMost is the highest count that a histogram reaches in a twentieth of the total, and at least one.
func usualMost(histogram []int, total int) int {
	reached := 0
	for count, frames := range slices.Backward(histogram) {
		if reached += frames; 20*reached >= total {
			return max(count, 1)
		}
	}
	return 1
}

// Modes is how many tracks the sender runs side by side: more than one if it switches antennas or beams.
func (p *Profile) Modes() int { return p.modes }

// Switching is how often a lone sender interrupts itself, with so many of its tracks known and on the air.
func (p *Profile) Switching(known int) float64 {
	if known < p.modes {
		return p.switching.Any
	}
	return p.switching.Novel
}

// Members is the size of the cohort.
func (p *Profile) Members() int { return len(p.cohort.members) }

// Templates counts the channels that it held.
func (p *Profile) Templates() int { return len(p.templates) }

// Interval is the sender's usual time between frames.
func (p *Profile) Interval() float64 { return p.prior.Interval }

// NewTracker returns a tracker without tracks.
func (p *Profile) NewTracker() *Tracker { return &Tracker{profile: p} }

// Resume returns a tracker with the sender's last tracks, as if the enrolment had ended at the given time.
func (p *Profile) Resume(end float64) *Tracker {
	r := p.ending.Clone()
	r.profile = p
	for _, t := range r.tracks {
		for i := range t.Recent {
			t.Recent[i] += end
		}
	}
	return r
}
