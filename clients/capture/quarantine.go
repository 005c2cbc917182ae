package capture

import (
	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/internal/channel"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// quarantineFrames is how many frames may show a faint channel together.
const quarantineFrames = 64

// quarantine holds frames back until they show a channel, so that a variant of a format that no reader
// knows cannot pass as noise. Mostly the first frame does. From then on it lets all through.
type quarantine struct {
	isOpen   bool
	evidence channel.Evidence
	held     []csi.Frame
	// refused counts the frames that have yet to be reported with refusal.
	refused int
	refusal error
}

// admit reports whether a frame may go on at once. If not, it keeps a copy.
func (q *quarantine) admit(frame *csi.Frame) bool {
	if q.isOpen {
		return true
	}
	q.evidence.Add(frame)
	// After a refusal only a full set counts, or a long capture of noise would get through by luck.
	if q.isOpen = q.refusal == nil && q.evidence.IsChannel(); q.isOpen && len(q.held) == 0 {
		return true
	}
	if q.held = append(q.held, frame.Clone()); len(q.held) == quarantineFrames {
		q.decide()
	}
	return false
}

// decide judges the frames that are held, and reports whether there were any.
func (q *quarantine) decide() bool {
	if q.isOpen || len(q.held) == 0 {
		return false
	}
	if q.isOpen = q.evidence.IsChannel(); !q.isOpen {
		q.refusal = record.Skipf("frame that is no radio channel", "%s; if this is Nexmon, check --chip", &q.evidence)
		q.refused, q.held, q.evidence = len(q.held), nil, channel.Evidence{}
	}
	return true
}

// release gives the outcome for the oldest frame that has one.
func (q *quarantine) release(frame *csi.Frame) (isReleased bool, refusal error) {
	switch {
	case q.refused > 0:
		q.refused--
		return true, q.refusal
	case q.isOpen && len(q.held) > 0:
		*frame, q.held = q.held[0], q.held[1:]
		return true, nil
	default:
		return false, nil
	}
}
