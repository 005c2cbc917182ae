// Package overlay follows one receiver's frames of several layouts with a single tracker, on the tones and
// antennas that all of them have. That shows which frames of one layout come from the sender of another.
package overlay

import (
	"math"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/signature"
	"github.com/phyauth/phyauth/models/track"
)

// fewestTones are needed to compare two layouts.
const fewestTones = 12

// An Overlay is not safe for concurrent use. The zero value knows no layout.
type Overlay struct {
	layouts []layout
	space   *signature.Space
	tracker *track.Tracker
	// Its identities are the tracker's plus base, so that none comes twice.
	base, latest track.Identity
	cropped      csi.Frame
}

type layout struct {
	space *signature.Space
	// tones are the places of the shared ones among its own, and nil if it is left out.
	tones []int
}

// A Mark places a frame among an overlay's senders. The zero value is that of a frame that says nothing.
type Mark struct {
	Track track.Identity
	// Doubted is the track that the frame may have continued instead.
	Doubted track.Identity
}

// Knows reports whether the space was among those of the last Reset.
func (o *Overlay) Knows(space *signature.Space) bool { return o.find(space) != nil }

func (o *Overlay) find(space *signature.Space) *layout {
	if i := slices.IndexFunc(o.layouts, func(l layout) bool { return l.space == space }); i >= 0 {
		return &o.layouts[i]
	}
	return nil
}

// Reset starts anew with the given layouts. One that shares too little with those before it is left out.
func (o *Overlay) Reset(scorer track.Scorer, spaces []*signature.Space) {
	shared := spaces[0].Grid()
	for _, space := range spaces[1:] {
		if both := intersect(shared, space.Grid()); len(both.Subcarriers) >= fewestTones {
			shared = both
		}
	}
	*o = Overlay{space: shared.Space(), base: o.latest, latest: o.latest}
	o.tracker = track.Blank(o.space, scorer).NewTracker()
	for _, space := range spaces {
		l := layout{space: space}
		if intersect(shared, space.Grid()).Equal(shared) {
			for _, tone := range shared.Subcarriers {
				l.tones = append(l.tones, toneAt(space.Grid(), float64(tone)*shared.SpacingHz))
			}
		}
		o.layouts = append(o.layouts, l)
	}
}

// intersect numbers the tones by the wider spacing. It has none unless both grids are of one radio.
func intersect(a, b signature.Grid) signature.Grid {
	if b.SpacingHz > a.SpacingHz {
		a, b = b, a
	}
	both := signature.Grid{Layout: csi.Layout{Radio: a.Radio, Tx: min(a.Tx, b.Tx), Rx: min(a.Rx, b.Rx), SpacingHz: a.SpacingHz}, HasPhase: a.HasPhase && b.HasPhase}
	for _, tone := range a.Subcarriers {
		if a.Radio == b.Radio && toneAt(b, float64(tone)*a.SpacingHz) >= 0 {
			both.Subcarriers = append(both.Subcarriers, tone)
		}
	}
	return both
}

// toneAt returns the place of the tone at a frequency, or -1.
func toneAt(grid signature.Grid, hertz float64) int {
	tone := int32(hertz / grid.SpacingHz)
	if place, found := slices.BinarySearch(grid.Subcarriers, tone); found && float64(tone)*grid.SpacingHz == hertz {
		return place
	}
	return -1
}

// Follow gives a frame of a known space to its sender's track.
func (o *Overlay) Follow(space *signature.Space, frame *csi.Frame, at float64) Mark {
	tones := o.find(space).tones
	if tones == nil {
		return Mark{}
	}
	seen := track.Observe(o.space, o.crop(frame, tones), at)
	if seen == nil {
		return Mark{}
	}
	defer seen.Release()
	o.tracker.Compare(seen)
	step := o.tracker.Update(seen)
	mark := Mark{Track: o.base + o.tracker.Track(step.Slot).Identity()}
	if o.latest = max(o.latest, mark.Track); step.Continuity == track.Doubted && !o.tracker.Weak(o.tracker.Track(step.Parent)) {
		mark.Doubted = o.base + o.tracker.Track(step.Parent).Identity()
	}
	return mark
}

func (o *Overlay) crop(frame *csi.Frame, tones []int) *csi.Frame {
	grid, c := o.space.Grid(), &o.cropped
	if c.Layout, c.IQ, c.Amplitude = grid.Layout, c.IQ[:0], c.Amplitude[:0]; grid.IsArray() {
		c.Tx = frame.Tx
	}
	for stream := range c.Streams() {
		first := (stream/c.Rx*frame.Rx + stream%c.Rx) * len(frame.Subcarriers)
		for _, tone := range tones {
			if grid.HasPhase {
				c.IQ = append(c.IQ, frame.IQ[first+tone])
			} else {
				c.Amplitude = append(c.Amplitude, float32(math.Sqrt(frame.Power(first+tone))))
			}
		}
	}
	return c
}

// Same reports whether two identities are shown to be one sender's.
func (o *Overlay) Same(a, b track.Identity) bool {
	if a <= o.base || b <= o.base {
		return false
	}
	for _, t := range o.tracker.Live(math.Inf(-1)) {
		if t.Continues(a-o.base) && t.Continues(b-o.base) {
			return true
		}
	}
	return false
}

// Near reports whether two frames are one sender's, or one was in doubt on the other's track.
func (o *Overlay) Near(a, b Mark) bool {
	return o.Same(a.Track, b.Track) || o.Same(a.Doubted, b.Track) || o.Same(a.Track, b.Doubted)
}

// Size is about how many bytes the overlay holds.
func (o *Overlay) Size() int {
	return o.tracker.Size() + o.space.TableBytes() + 8*cap(o.cropped.IQ) + 4*cap(o.cropped.Amplitude)
}
