package registry

import (
	"context"
	"errors"
	"time"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server/internal/store"
)

const (
	// windowPatience is how long after its end a window's frames are waited for.
	windowPatience = 2 * time.Second
	windowPoll     = 10 * time.Millisecond
)

// Proof names a transmission by its verdict, by a window, or with neither as the only live track.
type Proof struct {
	VerdictID string
	verify.Window
	// SamePlace does not bind a mobile device.
	SamePlace bool
}

// Anchor ties the track that carried a proof to the device. Frames are judged while it waits for the window or the store.
func (d *Device) Anchor(ctx context.Context, proof Proof) error {
	if err := d.awaitWindow(ctx, proof.Window); err != nil {
		return err
	}
	if err := d.awaitFirstHold(ctx); err != nil {
		return err
	}
	wanted := verify.Proof{Window: proof.Window, SamePlace: proof.SamePlace && !d.state.Load().mobile}
	if wanted.SamePlace {
		var err error
		if wanted.Anchored, err = d.registry.config.Store.LatestAnchoredFrames(ctx, d.Key); err != nil {
			return err
		}
	}
	d.anchoring.Lock()
	defer d.anchoring.Unlock()
	proven, holder, err := d.prove(ctx, proof.VerdictID, wanted)
	if err != nil {
		return err
	}
	if holder != proven.id {
		err = d.registry.config.Store.Hold(ctx, d.Key, holder, proven.id)
		d.registry.AfterWrite(ctx)
	}
	d.mutex.Lock()
	defer d.unlock()
	if err == nil {
		d.registry.challenges.answered(d)
	} else if d.session == proven {
		d.endSession() // an anchor that failed must leave no trust behind
	}
	d.standing(d.registry.config.Now())
	return err
}

func (d *Device) awaitWindow(ctx context.Context, window verify.Window) error {
	for now := d.registry.config.Now(); now.Before(window.Until.Add(windowPatience)); now = d.registry.config.Now() {
		d.mutex.Lock()
		heard := d.session != nil && d.session.HasHeard(window)
		d.mutex.Unlock()
		if heard {
			break
		}
		select {
		case <-time.After(max(window.Until.Sub(now), windowPoll)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// prove anchors the live session, and returns it with the holder that the store names.
func (d *Device) prove(ctx context.Context, verdictID string, proof verify.Proof) (*session, store.Holder, error) {
	d.mutex.Lock()
	defer d.unlock()
	current := d.currentState()
	if current.revoked {
		return nil, 0, store.ErrRevoked
	}
	if current.outdated {
		return nil, 0, apierror.New(apierror.AnchorRefused,
			"the model of %q is being rebuilt for this release's detector; once ListJobs shows that done, challenge the device again", d.ID)
	}
	if err := d.loadModel(ctx, current, proof.SamePlace); err != nil {
		return nil, 0, err
	}
	id, err := d.ownVerdict(verdictID)
	if err != nil {
		return nil, 0, err
	}
	proof.Verdict = id
	err = d.session.Prove(proof, d.registry.config.Now())
	if errors.Is(err, verify.ErrAnchorRefused) {
		err = apierror.New(apierror.AnchorRefused, "%v", err)
	}
	return d.session, current.holder, err
}
