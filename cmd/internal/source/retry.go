package source

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/phyauth/phyauth/internal/periodic"
)

// waitFor says that something was lost, and opens it again and again until that works or ctx ends.
func (o Options) waitFor(ctx context.Context, what string, cause error, open func() error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	o.notify("Lost %s (%v); waiting for it.", what, cause)
	pauses := backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
	for pauses.Reset(); ; {
		if periodic.Sleep(ctx, pauses.NextBackOff()); ctx.Err() != nil {
			return ctx.Err()
		}
		if open() == nil {
			o.notify("%s is back.", what)
			return nil
		}
	}
}
