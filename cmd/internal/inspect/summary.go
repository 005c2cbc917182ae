// Package inspect describes a capture: as counts, as JSON frames and as a picture. Each takes frames
// one at a time, in bounded memory.
package inspect

import (
	"cmp"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
)

// maxGroups bounds a summary, since a capture of a busy channel can name any number of senders.
const maxGroups = 4096

// Summary counts frames by sender, receiver and layout. The zero value is ready to use.
type Summary struct {
	// All covers every frame.
	All Span

	bySource map[string][]*Group
	groups   []*Group
	last     *Group
}

// Group is the frames of one sender that can be compared with each other.
type Group struct {
	Source, Receiver string
	Layout           csi.Layout
	HasPhase         bool
	Span
}

// Span counts frames, and holds the earliest and latest of their times.
type Span struct {
	Frames      int
	First, Last time.Time
}

func (s *Span) add(at time.Time) {
	if s.Frames++; s.Frames == 1 || at.After(s.Last) {
		s.Last = at
	}
	if s.Frames == 1 || at.Before(s.First) {
		s.First = at
	}
}

// RateHz is the mean number of frames a second, or 0 if no time passes.
func (s Span) RateHz() float64 {
	if !s.Last.After(s.First) {
		return 0
	}
	return float64(s.Frames-1) / s.Last.Sub(s.First).Seconds()
}

func (g *Group) holds(frame *csi.Frame) bool {
	if g.Source != frame.Source || g.Receiver != frame.Receiver || g.Layout.Tx != frame.Tx || g.Layout.Rx != frame.Rx {
		return false
	}
	// Readers share their lists of tones, which saves comparing them.
	own, other := g.Layout.Subcarriers, frame.Subcarriers
	return len(own) == len(other) && &own[0] == &other[0] && g.Layout.SpacingHz == frame.SpacingHz || g.Layout.Equal(frame.Layout)
}

// Add counts a frame and returns its group, or nil if there is no room for another.
func (s *Summary) Add(frame *csi.Frame) *Group {
	s.All.add(frame.Time)
	if s.last == nil || !s.last.holds(frame) {
		if s.last = s.groupOf(frame); s.last == nil {
			return nil
		}
	}
	s.last.add(frame.Time)
	return s.last
}

func (s *Summary) groupOf(frame *csi.Frame) *Group {
	for _, group := range s.bySource[frame.Source] {
		if group.holds(frame) {
			return group
		}
	}
	if len(s.groups) == maxGroups {
		return nil
	}
	if s.bySource == nil {
		s.bySource = map[string][]*Group{}
	}
	group := &Group{Source: frame.Source, Receiver: frame.Receiver, Layout: frame.Layout, HasPhase: frame.HasPhase()}
	s.groups, s.bySource[frame.Source] = append(s.groups, group), append(s.bySource[frame.Source], group)
	return group
}

// Groups returns the groups, largest first.
func (s *Summary) Groups() []*Group {
	return slices.SortedStableFunc(slices.Values(s.groups), func(a, b *Group) int { return cmp.Compare(b.Frames, a.Frames) })
}
