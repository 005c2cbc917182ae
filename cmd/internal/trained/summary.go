package trained

import (
	"fmt"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/cli/terminal"
)

// Shares of the held-out frames.
const (
	// From often, a user will notice the loss, and is told what would help.
	often = 0.2
	most  = 0.5
)

// smallCohort is too few senders to show how near a stranger comes.
const smallCohort = 8

// Summary says, in lines, what to expect of a profile.
func Summary(recipe phyauthv1.Recipe, p *phyauthv1.Profile) []string {
	if recipe == phyauthv1.Recipe_RECIPE_PAPER {
		return []string{fmt.Sprintf("The threshold, %.4g, turns away %s of the device's held-out frames.", p.GetThreshold(), terminal.Percent(p.GetMissRate()))}
	}
	lines := []string{fmt.Sprintf("While frames keep coming, tracking loses %s of the device's held-out frames.", terminal.Percent(p.GetTrackMissRate()))}
	if p.GetCohort() > 0 {
		lines = append(lines, fmt.Sprintf("Other senders at the receiver that it was set against: %d.", p.GetCohort()))
	}
	switch {
	case p.GetWeakRate() >= often:
		lines = append(lines, fmt.Sprintf("For %s of the frames this channel cannot tell senders apart, so expect UNDECIDED (WEAK_CHANNEL).", terminal.Percent(p.GetWeakRate())))
		lines = append(lines, remedies(p)...)
	case p.GetTrackMissRate() >= often:
		lines = append(lines, "This channel is too noisy or fast to follow well, so expect UNDECIDED.")
		lines = append(lines, remedies(p)...)
	}
	if p.GetWeakRate() > most {
		return append(lines, "Until then an anchor does not last, and the device must prove itself by other means.")
	}
	return append(lines, afterSilence(p)...)
}

// Grade says in a word how far a link of the default recipe can be relied on: "weak", "unsteady" or "good".
func Grade(p *phyauthv1.Profile) string {
	switch {
	case p.GetWeakRate() >= often:
		return "weak"
	case p.GetTrackMissRate() >= often:
		return "unsteady"
	default:
		return "good"
	}
}

func remedies(p *phyauthv1.Profile) []string {
	lines := []string{"More antennas, bandwidth or frames a second would help."}
	if p.GetCohort() < smallCohort {
		lines = append(lines,
			"So might a cohort of more senders at this receiver: enrol with --others or --others-from FILE,",
			"or enrol other devices and then train this one again.")
	}
	return lines
}

func afterSilence(p *phyauthv1.Profile) []string {
	if !p.GetExcludesNeighbours() {
		return []string{"The profile cannot tell the device from a neighbour, so after a silence the device needs an anchor."}
	}
	outlook := "It tells the device from a neighbour, so after a silence a device whose channel has not changed needs no anchor."
	if p.GetMissRate() >= often || p.GetTrackMissRate() >= often {
		outlook = "It does not know the device reliably, so after a silence expect to need an anchor."
	}
	return []string{
		fmt.Sprintf("The profile alone misses %s of the held-out frames. Of simulated impostors it matches %s next to",
			terminal.Percent(p.GetMissRate()), terminal.Percent(p.GetNeighbourAdmitRate())),
		fmt.Sprintf("the device and %s elsewhere.", terminal.Percent(p.GetElsewhereAdmitRate())),
		outlook,
	}
}
