package eval

import (
	"context"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/verify"
)

// A standingSession also takes proofs by window, and has a standing.
type standingSession interface {
	Session
	Prove(proof verify.Proof, now time.Time) error
	TakeAnchored() []csi.Frame
	Standing(now time.Time) (verify.Standing, time.Time)
}

// Bridged is how a lone device fares with a bridge. Its time runs from the end of the first proof, and leaves out silences.
type Bridged struct {
	Seconds float64 `json:"seconds"`
	Good    float64 `json:"good"`
	// Of the other seconds, Unanswered are those in which the recording had no frame to carry a proof that was
	// needed. Contested are those of the rest that had that standing.
	Unanswered float64 `json:"unanswered"`
	Contested  float64 `json:"contested"`
	// Proofs counts those after the first, and Refused those of them that gave no anchor.
	Proofs  int `json:"proofs"`
	Refused int `json:"refused"`
}

func (b *Bridged) add(other Bridged) {
	*b = Bridged{
		b.Seconds + other.Seconds, b.Good + other.Good, b.Unanswered + other.Unanswered, b.Contested + other.Contested,
		b.Proofs + other.Proofs, b.Refused + other.Refused,
	}
}

// silence is a gap after which a device counts as having been off, and starts with a first proof again.
const silence = 5 * time.Second

// A bridge is challenged as a server would challenge it, and anchors the window of each proof.
type bridge struct {
	Plan
	session standingSession
	// anchored are the frames that a server would have stored.
	anchored []csi.Frame
	pacing   verify.Pacing
	anchors  uint64
	// waiting has the receivers that need a proof, and due when each of the proofs under way can end.
	waiting map[string]bool
	due     map[string]time.Time
	// begun is set once the first proof has ended, or none was needed.
	begun bool
	tally Bridged
}

// bridge plays a lone device. A proof ends with the receiver's first frame after the plan's delay.
func (p Plan) bridge(ctx context.Context, session standingSession, frames []csi.Frame) (Bridged, error) {
	b := bridge{Plan: p, session: session, waiting: map[string]bool{}, due: map[string]time.Time{}}
	for i := range frames {
		if err := ctx.Err(); err != nil {
			return Bridged{}, err
		}
		frame := &frames[i]
		verdict := session.Judge(frame)
		b.anchored = append(b.anchored, session.TakeAnchored()...)
		b.challenge(frame, verdict)
		b.prove(frame)
		if i+1 < len(frames) {
			b.wait(frame.Time, frames[i+1].Time)
		}
	}
	return b.tally, nil
}

func (b *bridge) challenge(frame *csi.Frame, verdict verify.Verdict) {
	if verdict.NeedsProof {
		b.waiting[frame.Receiver] = true
	} else if verdict.Assurance == verify.Anchored {
		delete(b.waiting, frame.Receiver)
	}
	if len(b.waiting) == 0 || !b.pacing.Due(frame.Time, b.anchors) {
		return
	}
	for receiver := range b.waiting {
		if _, underWay := b.due[receiver]; !underWay {
			b.due[receiver] = frame.Time.Add(b.AnchorDelay)
		}
	}
}

func (b *bridge) prove(frame *csi.Frame) {
	if due, underWay := b.due[frame.Receiver]; underWay && !frame.Time.Before(due) {
		delete(b.due, frame.Receiver)
		window := verify.Window{Receiver: frame.Receiver, From: frame.Time.Add(-b.AnchorDelay), Until: frame.Time}
		err := b.session.Prove(verify.Proof{Window: window, SamePlace: b.SamePlace, Anchored: b.anchored}, frame.Time)
		if err == nil {
			b.anchors++
			clear(b.waiting)
		}
		if b.begun {
			if b.tally.Proofs++; err != nil {
				b.tally.Refused++
			}
		}
	}
	b.begun = b.begun || len(b.due) == 0
}

// wait counts the time between two frames.
func (b *bridge) wait(from, until time.Time) {
	gap := until.Sub(from)
	if gap > silence {
		b.begun, b.pacing = false, verify.Pacing{}
		clear(b.waiting)
		clear(b.due)
	}
	if !b.begun {
		return
	}
	b.tally.Seconds += gap.Seconds()
	// Without a frame a standing can only get worse, so that at the end holds for the whole gap.
	standing, _ := b.session.Standing(until)
	if standing == verify.Good {
		b.tally.Good += gap.Seconds()
		return
	}
	if len(b.waiting) > 0 && gap > b.AnchorDelay {
		b.tally.Unanswered, gap = b.tally.Unanswered+(gap-b.AnchorDelay).Seconds(), b.AnchorDelay
	}
	if standing == verify.Contested {
		b.tally.Contested += gap.Seconds()
	}
}
