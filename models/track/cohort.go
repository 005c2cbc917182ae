package track

import (
	"cmp"
	"math"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/signature"
)

const (
	// MostMembers of a cohort are kept: those nearest to the device.
	MostMembers = 32
	// MemberFrames give the mean levels that a member is known by: half from its start, and half from its end.
	MemberFrames = 2 * averaged
	averaged     = 8
)

// A cohort is other senders at the same receiver, as in speaker verification. It shows what every
// sender there shares, such as the receiver's filter, and so how near a stranger really comes.
type cohort struct {
	members []member
	// spacing is the mean log distance from a member to its nearest other.
	spacing float32
}

type member [2]signature.Cells

type cohortFeatures struct {
	Exists, Members float32
	// These are distances from the frame.
	Nearest, SecondNearest, Mean float32
	// Spacing is between the members, and zero for a single one.
	HasSpacing, Spacing float32
}

// margin is the log of a distance in levels that other senders are not expected to come within.
func (f *cohortFeatures) margin() float32 {
	const alone, widest, shortOfNearest = -6, -3, 0.5 // 0.4 dB and 2 dB
	if f.Exists == 0 {
		return alone
	}
	return min(f.Nearest-shortOfNearest, widest)
}

// newCohort keeps the senders that have a signal on the space's grid. The device's levels choose among too many.
func newCohort(space *signature.Space, senders [][]csi.Frame, device signature.Cells) cohort {
	var members []member
	for _, frames := range senders {
		frames = slices.DeleteFunc(slices.Clone(frames), func(f csi.Frame) bool { return !signature.GridOf(&f).Equal(space.Grid()) })
		first, last := meanLevels(space, frames[:min(len(frames), averaged)]), meanLevels(space, frames[max(len(frames)-averaged, 0):])
		if first != nil && last != nil {
			members = append(members, member{first, last})
		}
	}
	if len(members) > MostMembers {
		slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(a.distance(space, device), b.distance(space, device)) })
		members = slices.Clone(members[:MostMembers])
	}
	return cohortOf(space, members)
}

func cohortOf(space *signature.Space, members []member) cohort {
	c := cohort{members: members}
	if len(members) < 2 {
		return c
	}
	for i, own := range members {
		least := float32(math.Inf(1))
		for j, other := range members {
			if j != i {
				least = min(least, other.distance(space, own[0]), other.distance(space, own[1]))
			}
		}
		c.spacing += logWithin(float64(least), leastEnergy, 10) / float32(len(members))
	}
	return c
}

// meanLevels is nil if no frame has a signal.
func meanLevels(space *signature.Space, frames []csi.Frame) (mean signature.Cells) {
	var count float32
	for i := range frames {
		if o := Observe(space, &frames[i], 0); o != nil {
			if count++; mean == nil {
				mean = slices.Clone(o.Levels)
			}
			kernel.Blend(mean, 1-1/count, complex(1/count, 0), o.Levels)
			o.Release()
		}
	}
	return mean
}

func (m member) distance(space *signature.Space, levels signature.Cells) float32 {
	return min(space.LevelDistance(m[0], levels), space.LevelDistance(m[1], levels))
}

func (c *cohort) describe(o *Observation) cohortFeatures {
	if len(c.members) == 0 {
		return cohortFeatures{}
	}
	var all [MostMembers]float32
	distances := all[:len(c.members)]
	for i, m := range c.members {
		distances[i] = m.distance(o.space, o.Levels)
	}
	takeLogs(distances)
	farthest := slices.Max(distances)
	f := cohortFeatures{
		Exists: 1, Members: logWithin(float64(len(distances)), 1, MostMembers), Nearest: farthest, SecondNearest: farthest,
		HasSpacing: flag(len(distances) > 1), Spacing: c.spacing,
	}
	for _, distance := range distances {
		f.Nearest, f.SecondNearest = min(f.Nearest, distance), min(f.SecondNearest, max(f.Nearest, distance))
		f.Mean += distance / float32(len(distances))
	}
	return f
}
