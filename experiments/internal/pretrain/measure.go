package pretrain

import (
	"context"
	"math"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/dtrn"
	"github.com/phyauth/phyauth/simulator/nr"
)

// A Trial is a kind of cell to measure a network in.
type Trial struct {
	Name   string
	Config nr.Config
	// Enrolment is the number of soundings, 20 ms apart, that each UE enrols with.
	Enrolment int
}

// Trials are at 3 dB, in the paper's setting but for what their names say. Training draws neither
// the array nor the carrier that are called unseen.
func Trials() []Trial {
	trial := func(name string, change func(*Trial)) Trial {
		t := Trial{name, nr.DefaultConfig(), 300}
		t.Config.Scattering = nr.OwnClusters
		change(&t)
		return t
	}
	return []Trial{
		trial("own clusters", func(*Trial) {}),
		trial("48 soundings", func(t *Trial) { t.Enrolment = 48 }),
		trial("shared table", func(t *Trial) { t.Config.Scattering = nr.SharedTable }),
		trial("unseen array, 2x6x2", func(t *Trial) { t.Config.Array = panel{2, 6, 2}.on(t.Config.Array) }),
		trial("unseen carrier, 78 blocks at 30 kHz", func(t *Trial) { t.Config.Blocks, t.Config.SubcarrierHz = 78, 30e3 }),
		trial("line of sight", func(t *Trial) { t.Config.Profile = nr.CDLD }),
		trial("4 antennas", func(t *Trial) { t.Config.Array = panel{1, 2, 2}.on(t.Config.Array) }),
	}
}

// An Outcome counts frames at each claim's own thresholds.
type Outcome struct {
	// Missed counts the UE's frames that were not accepted, and Rejected those called from elsewhere.
	Missed, Rejected dtrn.Rate
	Admitted         dtrn.Rate
}

const (
	// Each UE is attacked by the others of its group.
	trialGroup = 40
	// Later frames are spread over this long, so that each is a new fade.
	trialPeriod = 7 * time.Second
	trialFrames = 20
)

// Measure enrols so many new UEs, of 1, 2 or 4 ports, and judges later frames of each, and of
// others as attackers.
func Measure(ctx context.Context, m *dtrn.Matcher, trial Trial, ues int, seed uint64) (outcome Outcome, err error) {
	cell, err := nr.NewCell(trial.Config, seed)
	if err != nil {
		return Outcome{}, err
	}
	for first := 0; first < ues; first += trialGroup {
		senders := make([]*nr.UE, max(2, min(trialGroup, ues-first)))
		for i := range senders {
			// Training's IDs count up from zero.
			if senders[i], err = cell.NewUE(nr.Spec{ID: math.MaxUint64 - uint64(first+i)}); err != nil {
				return Outcome{}, err
			}
		}
		if err := outcome.add(ctx, m, cell, senders, trial.Enrolment); err != nil {
			return Outcome{}, err
		}
	}
	return outcome, nil
}

func (o *Outcome) add(ctx context.Context, m *dtrn.Matcher, cell *nr.Cell, senders []*nr.UE, soundings int) error {
	later := make([][]csi.Frame, trialFrames)
	for n := range later {
		later[n] = cell.Sound(time.Minute+time.Duration(n)*trialPeriod, senders...)
	}
	for i, ue := range senders {
		if err := ctx.Err(); err != nil {
			return err
		}
		enrolment := make([]csi.Frame, soundings)
		for n := range enrolment {
			enrolment[n] = cell.Sound(time.Duration(n)*20*time.Millisecond, ue)[0]
		}
		claim, bars, err := m.Enrol(enrolment, uint64(i))
		if err != nil {
			return err
		}
		for _, frames := range later {
			for sender := range frames {
				score := m.Score(claim, &frames[sender])
				if sender != i {
					o.Admitted.Count(score <= bars.Accept)
					continue
				}
				o.Missed.Count(score > bars.Accept)
				o.Rejected.Count(score > bars.Reject)
			}
		}
	}
	return nil
}
