package verify

import "time"

// Decision is what the channel says of a claim. Its values are those of the proto enum, as are
// those of Assurance, Reason and Recipe; the zero grants nothing.
type Decision int32

// The decisions.
const (
	Accept Decision = iota + 1
	Reject
	Undecided
)

// Assurance is what ties a frame to the device, weakest first.
type Assurance int32

// The assurances.
const (
	NoAssurance Assurance = iota
	// ByPlace: it comes from where the device enrolled, as a neighbour's frame would.
	ByPlace
	// ByProfile: it matches the enrolment closely enough to exclude a neighbour.
	ByProfile
	// Anchored: an unbroken track leads back to the enrolment or to an anchor.
	Anchored
)

// Reason is the cause of a decision. The proto enum explains each.
type Reason int32

// The reasons, grouped by the decision that they give.
const (
	TrackContinues Reason = iota + 1
	ProfileMatch
	PlaceMatch
	WithinThreshold

	OverThreshold
	OtherSender
	Elsewhere
	Replay
	Revoked

	TrackLost
	Ambiguous
	PlaceOnly
	UnknownLayout
	UnknownReceiver
	WeakChannel
	Late
	Future
	Rebuilding
)

// Decision is the one decision that goes with the reason.
func (r Reason) Decision() Decision {
	switch {
	case r >= TrackContinues && r <= WithinThreshold:
		return Accept
	case r >= OverThreshold && r <= Revoked:
		return Reject
	default:
		return Undecided
	}
}

// VerdictID numbers a session's verdicts from 1.
type VerdictID uint64

// Verdict is the judgement of one frame.
type Verdict struct {
	ID        VerdictID
	Reason    Reason
	Assurance Assurance
	// Score is higher for a frame less like the device; no score over Threshold is accepted.
	Score, Threshold float64
	// NextFrameWithin is how soon the next frame must come to keep a trusted track.
	NextFrameWithin time.Duration
	// NeedsProof is set on a live frame if an anchor would give the device trust or standing that it lacks.
	NeedsProof bool
	// Sender is whose track a live frame joined.
	Sender SenderID
}

// Decision is what the channel says of the frame.
func (v Verdict) Decision() Decision { return v.Reason.Decision() }
