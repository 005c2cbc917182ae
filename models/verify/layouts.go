package verify

import (
	"cmp"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/signature"
	"github.com/phyauth/phyauth/models/track"
	"github.com/phyauth/phyauth/models/verify/internal/overlay"
)

// isSibling reports whether two links differ at most in their layout.
func (l *link) isSibling(other *link) bool {
	return l.receiver == other.receiver && l.kind == other.kind
}

// layOver places a frame among the senders of all its receiver's layouts, while there are several.
func (s *Session) layOver(l *link, frame *csi.Frame, at float64) overlay.Mark {
	live := func(other *link) bool { return l.isSibling(other) && at-other.heardAt <= track.Lifetime }
	layouts, known := 0, true
	for _, other := range s.links {
		if live(other) {
			layouts, l.overlay = layouts+1, cmp.Or(l.overlay, other.overlay)
			known = known && l.overlay != nil && l.overlay == other.overlay && l.overlay.Knows(other.space)
		}
	}
	if layouts < 2 {
		return overlay.Mark{}
	}
	if !known {
		l.overlay = cmp.Or(l.overlay, new(overlay.Overlay))
		var spaces []*signature.Space
		for _, other := range s.links {
			if live(other) {
				spaces, other.overlay = append(spaces, other.space), l.overlay
			}
		}
		l.overlay.Reset(s.model.scorer, spaces)
	}
	return l.overlay.Follow(l.space, frame, at)
}

// sharesOverlay reports whether the other link is another layout that this one is compared with.
func (l *link) sharesOverlay(other *link) bool {
	return l != other && l.overlay != nil && l.overlay == other.overlay
}

// hasKin reports whether a frame of another layout comes from one of the link's trusted senders.
func (l *link) hasKin(other *link, mark overlay.Mark) bool {
	return l.sharesOverlay(other) && slices.ContainsFunc(l.beliefs, func(held belief) bool {
		return held.isDevice() && l.overlay.Near(held.mark, mark)
	})
}
