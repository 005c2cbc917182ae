package verify

import "testing"

func TestEveryTransitionOfTrust(t *testing.T) {
	const same = trust(len(transitions))
	// The columns are the states, in order: unproven, ousted, onProbation, profiled, vouched, anchored, reaffirmed, secondSender.
	for e, row := range [...][len(transitions)]trust{
		broke:           {same, unproven, unproven, unproven, unproven, unproven, unproven, same},
		matched:         {onProbation, onProbation, same, same, same, same, same, same},
		mismatched:      {same, same, unproven, same, same, same, same, same},
		servedProbation: {same, same, profiled, same, same, same, same, same},
		profileReplaced: {same, same, same, onProbation, same, same, same, same},
		proved:          {anchored, reaffirmed, anchored, anchored, anchored, same, same, anchored},
		vouchedFor:      {vouched, same, vouched, same, same, same, same, same},
		provedElsewhere: {same, same, ousted, ousted, ousted, ousted, ousted, same},
		provedSibling:   {same, same, same, same, ousted, ousted, same, same},
		ranBeside:       {secondSender, secondSender, same, same, same, same, same, same},
		outlasted:       {same, same, same, same, same, same, same, unproven},
	} {
		for from, want := range row {
			got := trust(from)
			if got.on(event(e)); want == same && got != trust(from) || want != same && got != want {
				t.Errorf("event %d takes state %d to %d", e, from, got)
			}
		}
	}
}

func TestAssuranceRisesOnlyByAProofOrAMatchAndNoneOutlastsABreak(t *testing.T) {
	for from := range trust(len(transitions)) {
		for e := range outlasted + 1 {
			to, most := from, from.assurance()
			switch to.on(e); e {
			case proved, vouchedFor:
				most = Anchored
			case matched:
				most = max(most, ByProfile)
			case broke, provedElsewhere:
				most = NoAssurance
			}
			if to.assurance() > most || e == proved && to.assurance() != Anchored {
				t.Errorf("event %d takes state %d to the assurance %d", e, from, to.assurance())
			}
		}
	}
}
