package verify

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/models/internal/impostor"
	"github.com/phyauth/phyauth/models/signature"
	"github.com/phyauth/phyauth/models/track"
)

const (
	// mostCheckedFrames of an enrolment train its place network and try its templates.
	mostCheckedFrames = 1500
	// trialValues bounds the synthetic frames of one kind by their size, between these counts.
	trialValues              = 1 << 18
	fewestTrials, mostTrials = 64, 500
	// Templates that match more than this share of the synthetic neighbours are all dropped.
	mostNeighbours = 0.01
)

// A profile is what training learned of a device on one grid at one receiver.
type profile struct {
	report ProfileReport
	space  *signature.Space
	place  *place
	// learned is nil under the paper recipe.
	learned *track.Profile
}

// ProfileReport says what training learned of one layout at one receiver. Its rates are fractions
// of frames, and the first three are for the profile alone.
type ProfileReport struct {
	Receiver string
	Layout   csi.Layout
	Frames   int
	// Threshold is the network's highest accepted score.
	Threshold float64
	// MissRate is of the device's held-out frames.
	MissRate float64
	// NeighbourAdmitRate and ElsewhereAdmitRate are of synthetic impostors.
	NeighbourAdmitRate, ElsewhereAdmitRate float64
	// ExcludesNeighbours says whether a match gives [ByProfile] rather than [ByPlace].
	ExcludesNeighbours bool
	// TrackMissRate is of the held-out frames that continued no track, and WeakRate of those whose channel could not tell.
	TrackMissRate, WeakRate float64
	// Cohort counts the other senders that it was set against.
	Cohort int
}

func (l *trainingSet) newProfile() *profile {
	return &profile{space: l.grid.Space(), report: ProfileReport{Receiver: l.receiver, Layout: l.all[0].Layout, Frames: len(l.all)}}
}

func learnProfile(ctx context.Context, set *trainingSet, others [][]csi.Frame, model *Model, options Options) (*profile, error) {
	p, checked := set.newProfile(), buffers.Thin(set.all, mostCheckedFrames)
	if err := checkTones(checked); err != nil {
		return nil, err
	}
	others = model.cohortAt(set.receiver, others)
	p.learned = track.Learn(p.space, model.scorer, set.enrolled, set.later, model.end, others).Pruned(checked)
	if options.Brief {
		return p, ctx.Err()
	}
	rng := rand.New(rand.NewPCG(options.Seed, uint64(len(model.profiles))))
	neighbours, strangers := trials(rng, checked)
	if err := p.learnPlace(ctx, checked, neighbours, strangers, model, options); err != nil {
		return nil, err
	}
	training, heldOut := splitByTime(set.all)
	if len(set.enrolled) >= MinFrames {
		training, heldOut = splitByTime(set.enrolled)
	}
	rehearsal := track.Learn(p.space, model.scorer, training, nil, model.end, others)
	p.report.Cohort = p.learned.Members()
	p.report.TrackMissRate, p.report.WeakRate = rehearsal.Losses(heldOut, model.end)
	admitted := p.learned.Matches(neighbours)
	if admitted > mostNeighbours {
		p.learned = p.learned.Pruned(nil)
	}
	if p.report.ExcludesNeighbours = p.learned.Templates() > 0; p.report.ExcludesNeighbours {
		p.report.MissRate, p.report.NeighbourAdmitRate = 1-rehearsal.Matches(buffers.Thin(heldOut, mostCheckedFrames)), admitted
		if len(strangers) > 0 {
			p.report.ElsewhereAdmitRate = p.learned.Matches(strangers)
		}
	}
	return p, ctx.Err()
}

// cohortAt returns each sender's frames at one receiver. One that has any of the device's own is the device under another name.
func (m *Model) cohortAt(receiver string, senders [][]csi.Frame) (cohort [][]csi.Frame) {
	for _, frames := range senders {
		if !slices.ContainsFunc(frames, func(f csi.Frame) bool { return m.enrolled.contains(fingerprintOf(&f)) }) {
			cohort = append(cohort, slices.DeleteFunc(slices.Clone(frames), func(f csi.Frame) bool { return f.Receiver != receiver }))
		}
	}
	return cohort
}

// trials makes the synthetic impostors that a profile is measured against. A 5G profile's
// strangers are the shared network's own affair.
func trials(rng *rand.Rand, frames []csi.Frame) (neighbours, strangers []csi.Frame) {
	forge, count := impostor.NewForge(rng, frames[0].Layout), min(max(trialValues/frames[0].Values(), fewestTrials), mostTrials)
	for i := range count {
		like := &frames[i*len(frames)/count]
		neighbours = append(neighbours, forge.Neighbour(like))
		if !signature.GridOf(like).IsArray() {
			strangers = append(strangers, forge.Indoors(like))
		}
	}
	return neighbours, strangers
}
