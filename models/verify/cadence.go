package verify

import "github.com/phyauth/phyauth/api/csi"

// A cadence is the rhythm of a link's trusted frames. A second sender adds frames to the device's, while an odd
// frame of the device's own leaves a hole among them: in their times, and in their sequence numbers.
type cadence struct {
	// last is the time of the latest trusted frame, and between counts the other frames since.
	last     float64
	sequence csi.Sequence
	between  int
	// gap is the mean time between trusted frames that nothing interrupted, and holes the part of it that was in holes.
	gap, holes float64
	gaps       int
	// bunched is the share of such gaps that left no room for the frame between them and the one before.
	bunched, previous float64
}

const (
	// A gap is a hole if it is so many times the usual one.
	hole = 1.5
	// Holes say nothing of a device that spends more than this share of its time in them anyway.
	mostHoles = 1.0 / 3
	// Nor does the lack of one, if more than this share of its own frames come without.
	mostBunched = 0.05
	// The means are over about so many gaps, and count from fewestGaps.
	meanGaps, fewestGaps = 64, 8
)

// A vacancy is the room that the device left between two of its frames.
type vacancy struct {
	// frames came in it. If its time tells, it had that for so many turns of the device's.
	frames, turns int
	timed         bool
	after, before csi.Sequence
}

// lostInVacancy is how many of the device's frames may have been lost in one. Any longer is a pause, which says nothing.
const lostInVacancy = 2

// resume takes a trusted frame.
func (c *cadence) resume(frame *csi.Frame, at float64) (v vacancy) {
	gap := at - c.last
	switch v.frames = c.between; {
	case gap < 0:
		return v
	case v.frames == 0 && gap <= rivalWindow:
		c.learn(gap)
	case c.gaps >= fewestGaps && c.holes < mostHoles*c.gap:
		const unevenness = 0.1 // of a gap, for each frame
		slack := unevenness * float64(v.frames-1)
		if turns := gap/c.gap - hole + 1; turns-slack < float64(v.frames+lostInVacancy) {
			v.turns, v.timed = int(turns+slack), c.bunched < mostBunched
		}
	}
	if frame.Radio == csi.WiFi { // any sender's slots are in order
		v.after, v.before = c.sequence, frame.Sequence
	}
	c.last, c.sequence, c.between = at, frame.Sequence, 0
	return v
}

// expects reports whether a frame that has just come between goes on with the device's sequence numbers.
func (c *cadence) expects(sequence csi.Sequence) bool {
	ahead := int((sequence.Number - c.sequence.Number) % csi.SequenceNumbers)
	return sequence.Known && c.sequence.Known && ahead >= c.between && ahead <= 2*c.between+lostInVacancy
}

func (c *cadence) learn(gap float64) {
	c.gaps = min(c.gaps+1, meanGaps)
	c.gap += (gap - c.gap) / float64(c.gaps)
	if c.bunched -= c.bunched / float64(c.gaps); c.gaps > 1 && c.previous+gap < hole*c.gap {
		c.bunched += 1 / float64(c.gaps)
	}
	if c.previous = gap; gap < hole*c.gap {
		gap = 0
	}
	c.holes += (gap - c.holes) / float64(c.gaps)
}

// excuses reports whether one more of the frames that came in the vacancy may have been the device's.
func (v *vacancy) excuses(like likeness, sequence csi.Sequence) bool {
	if like == unlike {
		return false
	}
	if !v.after.Known || !v.before.Known || !sequence.Known {
		v.turns--
		return v.turns >= 0 || !v.timed && like == twin
	}
	place, room := (sequence.Number-v.after.Number)%csi.SequenceNumbers, (v.before.Number-v.after.Number)%csi.SequenceNumbers
	if place == 0 || place >= room || int(room) > v.frames+1+lostInVacancy {
		return false
	}
	v.after = sequence
	return true
}
