package source

import (
	"context"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/internal/periodic"
)

// liveClock dates live frames. A board's own clock keeps their spacing when they arrive in bursts, so
// it is tied to the host's by the frame that was delayed least. No frame is dated after its arrival.
type liveClock struct {
	board, host time.Time // the same moment
	// prompt is when a frame last came with little delay.
	prompt time.Time
}

const (
	// drift is how much slower than the host's a board's crystal may run.
	drift = 200e-6
	// If every frame seems later than slipDelay for slipTime, the board's clock has slipped.
	slipDelay, slipTime = time.Second, 10 * time.Second
)

// date leaves alone a frame that has a date of its own, however old.
func (c *liveClock) date(frame *csi.Frame, arrival time.Time) {
	if csi.IsWallClock(frame.Time) {
		return
	}
	elapsed := frame.Time.Sub(c.board)
	dated := c.host.Add(elapsed + time.Duration(drift*float64(elapsed)))
	if frame.Time.IsZero() || c.host.IsZero() || elapsed == 0 || dated.After(arrival) ||
		arrival.Sub(dated) > slipDelay && arrival.Sub(c.prompt) > slipTime {
		c.board, c.host, dated = frame.Time, arrival, arrival
	}
	if arrival.Sub(dated) <= slipDelay {
		c.prompt = arrival
	}
	frame.Time = dated
}

// player hands on a recording's frames, at their own pace if asked to.
type player struct {
	pace           bool
	first, started time.Time
}

func (p *player) play(ctx context.Context, frame *csi.Frame) error {
	switch {
	case frame.Time.IsZero():
		return capture.ErrNoTimes
	case !p.pace:
		return ctx.Err()
	case p.started.IsZero():
		p.first, p.started = frame.Time, time.Now()
	}
	periodic.Sleep(ctx, frame.Time.Sub(p.first)-time.Since(p.started))
	return ctx.Err()
}
