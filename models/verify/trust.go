package verify

// trust is what is believed of one track's sender. Later states rank higher.
type trust uint8

const (
	// unproven: nothing is known of it.
	unproven trust = iota
	// ousted: it was trusted until a proof came on another track.
	ousted
	// onProbation: it matches the profile, and each frame must still do so.
	onProbation
	// profiled: it has matched the profile long enough not to be passing through.
	profiled
	// vouched: it leads back to an anchor but for breaks that other receivers made up for, and must keep in step with one.
	vouched
	// anchored: it leads back to the enrolment or to a proof.
	anchored
	// reaffirmed: it was ousted and then proved itself, so the other track was the device's too, or a mistake.
	reaffirmed
	// secondSender: it ran beside the device. That outranks all else, so no merge of tracks can clear it.
	secondSender
)

// An event is what can change trust.
type event uint8

const (
	// broke: its track's continuity did.
	broke event = iota
	matched
	mismatched
	servedProbation
	profileReplaced
	proved
	// vouchedFor: with the other receivers' evidence, its break was none.
	vouchedFor
	// provedElsewhere: another track was proved. provedSibling: that one may be another mode of the same device.
	provedElsewhere
	provedSibling
	ranBeside
	// outlasted: it has not run beside the device for as long as the device's track could live.
	outlasted
)

// transitions is the whole state machine. An event that a state does not list leaves it as it is.
var transitions = [...]map[event]trust{
	unproven:     {proved: anchored, vouchedFor: vouched, matched: onProbation, ranBeside: secondSender},
	ousted:       {proved: reaffirmed, matched: onProbation, ranBeside: secondSender, broke: unproven},
	onProbation:  {proved: anchored, vouchedFor: vouched, broke: unproven, provedElsewhere: ousted, mismatched: unproven, servedProbation: profiled},
	profiled:     {proved: anchored, broke: unproven, provedElsewhere: ousted, profileReplaced: onProbation},
	vouched:      {proved: anchored, broke: unproven, provedElsewhere: ousted, provedSibling: ousted},
	anchored:     {broke: unproven, provedElsewhere: ousted, provedSibling: ousted},
	reaffirmed:   {broke: unproven, provedElsewhere: ousted},
	secondSender: {proved: anchored, outlasted: unproven},
}

func (t *trust) on(e event) {
	if next, listed := transitions[*t][e]; listed {
		*t = next
	}
}

func (t trust) assurance() Assurance {
	switch t {
	case onProbation, profiled:
		return ByProfile
	case vouched, anchored, reaffirmed:
		return Anchored
	default:
		return NoAssurance
	}
}

func (t trust) trusted() bool { return t.assurance() != NoAssurance }
