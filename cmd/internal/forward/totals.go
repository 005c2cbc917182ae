package forward

import (
	"maps"
	"slices"
	"sync"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/capture"
)

// maxDevices bounds the devices that are counted one by one, since anyone on the air can make up addresses.
const maxDevices = 256

// Totals say what became of the frames. Once the forwarder has stopped, each one read is counted in
// exactly one of Outcomes, Ignored and Dropped.
type Totals struct {
	Read int
	Outcomes
	// Ignored frames were another sender's than the chosen one, or named no device.
	Ignored int
	// Dropped frames found the queue full, or were on their way when the server went.
	Dropped int
	// Skipped records gave no frame.
	Skipped capture.Skipped
	// Devices holds the outcomes of the first few hundred claimed names.
	Devices map[string]Outcomes
}

// Outcomes count frames by the server's answer.
type Outcomes struct {
	Accepted, Rejected, Undecided int
	// Refused frames got an error, such as that their device is unknown.
	Refused int
}

// Judged is the number of frames that got a verdict.
func (o Outcomes) Judged() int { return o.Accepted + o.Rejected + o.Undecided }

func (o *Outcomes) add(verdicts []*phyauthv1.Verdict, refused int) {
	o.Refused += refused
	for _, verdict := range verdicts {
		switch verdict.GetDecision() {
		case phyauthv1.Decision_DECISION_ACCEPT:
			o.Accepted++
		case phyauthv1.Decision_DECISION_REJECT:
			o.Rejected++
		default:
			o.Undecided++
		}
	}
}

// counter guards the totals.
type counter struct {
	mutex  sync.Mutex
	totals Totals
}

func (c *counter) update(change func(*Totals)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	change(&c.totals)
}

// Totals may be called at any time.
func (c *counter) Totals() (totals Totals) {
	c.update(func(t *Totals) {
		totals = *t
		totals.Skipped, totals.Devices = slices.Clone(t.Skipped), maps.Clone(t.Devices)
	})
	return totals
}

// answered reports whether this is the first refusal of a device that is counted on its own.
func (c *counter) answered(device string, verdicts []*phyauthv1.Verdict, refused int) (firstRefusal bool) {
	c.update(func(t *Totals) {
		t.add(verdicts, refused)
		if own, known := t.Devices[device]; known || len(t.Devices) < maxDevices {
			firstRefusal = refused > 0 && own.Refused == 0
			own.add(verdicts, refused)
			t.Devices[device] = own
		}
	})
	return firstRefusal
}
