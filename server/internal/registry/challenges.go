package registry

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server/internal/store"
)

const (
	// onAirFor is how long after a frame that needed a proof the device is still asked for one.
	onAirFor = 5 * time.Second
	// mostNeeds bounds the receivers at which one device waits at once.
	mostNeeds     = 8
	challengePoll = 50 * time.Millisecond
)

// A Challenge asks for a proof of a device that is heard at a receiver.
type Challenge struct {
	Device   *Device
	Receiver string
	Reason   verify.Reason
}

type need struct {
	Challenge
	heard time.Time
}

// challenges holds the devices that wait for a proof.
type challenges struct {
	mutex sync.Mutex
	needs map[*Device][]need
}

// note takes a request's verdicts, under the device's lock. The last that shows whether a proof is needed counts.
func (c *challenges) note(d *Device, request Request, verdicts []verify.Verdict) {
	for _, verdict := range slices.Backward(verdicts) {
		if verdict.NeedsProof || verdict.Assurance == verify.Anchored {
			if verdict.NeedsProof || d.waiting {
				c.set(need{Challenge{d, request.Receiver, verdict.Reason}, request.Now}, verdict.NeedsProof)
			}
			return
		}
	}
}

func (c *challenges) set(latest need, needed bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	d := latest.Device
	needs := slices.DeleteFunc(c.needs[d], func(n need) bool { return n.Receiver == latest.Receiver })
	if needed {
		if len(needs) == mostNeeds {
			needs = slices.Delete(needs, 0, 1)
		}
		needs = append(needs, latest)
	}
	c.needs[d], d.waiting = needs, len(needs) > 0
}

func (c *challenges) answered(d *Device) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.needs, d)
	d.anchors.Add(1)
}

// current returns the needs of devices that are on the air and can be anchored, and forgets the others.
func (c *challenges) current(now time.Time) (all []Challenge) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for d, needs := range c.needs {
		state := d.state.Load()
		c.needs[d] = slices.DeleteFunc(needs, func(n need) bool { return now.Sub(n.heard) > onAirFor || state.deleted || state.blocked() != 0 })
		for _, n := range c.needs[d] {
			all = append(all, n.Challenge)
		}
		if len(c.needs[d]) == 0 {
			delete(c.needs, d)
		}
	}
	return all
}

// WatchChallenges sends challenges until ctx ends, send fails or the database is lost. A receiver of nil stands for all.
func (r *Registry) WatchChallenges(ctx context.Context, receiver *string, send func(Challenge) error) error {
	paces := map[*Device]verify.Pacing{}
	for ticks := time.Tick(challengePoll); ; {
		if err := r.confirm(ctx); err != nil {
			return err
		}
		now := r.config.Now()
		maps.DeleteFunc(paces, func(_ *Device, p verify.Pacing) bool { return p.Idle(now) })
		for _, challenge := range r.challenges.current(now) {
			d := challenge.Device
			if pace := paces[d]; (receiver == nil || *receiver == challenge.Receiver) && pace.Due(now, d.anchors.Load()) {
				paces[d] = pace
				d.noteChallenge(challenge, now)
				if err := send(challenge); err != nil {
					return err
				}
			}
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Aliases returns the device's other names that hold at a receiver now.
func (d *Device) Aliases(receiver string) (aliases []string) {
	r := d.registry
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	for _, name := range d.names {
		bound := r.names[name]
		if name.Text != d.ID && bound.device == d && !bound.expired(r.config.Now) && name == store.CanonicalName(name.Text, receiver) {
			aliases = append(aliases, name.Text)
		}
	}
	return aliases
}
