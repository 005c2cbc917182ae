package bench

import (
	"context"
	"errors"
	"iter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/phyauth"
)

const (
	// drainTimeout is how long answers may take to come after the last request.
	drainTimeout = 30 * time.Second
	// maxInFlight bounds the unanswered requests of a stream.
	maxInFlight = 256
)

// load sends the devices' frames in turn.
type load struct {
	client  *phyauth.Client
	devices []*device
	callers int
	unary   bool
}

// run offers requests at a rate, or as fast as they are answered if the rate is 0.
func (l load) run(ctx context.Context, rate float64, duration time.Duration) (*tally, error) {
	ctx, cancel := context.WithTimeout(ctx, duration+drainTimeout)
	defer cancel()
	start := time.Now()
	callers := make([]*caller, l.callers)
	var group errgroup.Group
	for i := range callers {
		c := &caller{
			client:   l.client,
			devices:  l.devices[i*len(l.devices)/l.callers : (i+1)*len(l.devices)/l.callers],
			schedule: schedule{start: start, end: start.Add(duration), rate: rate, next: i, step: l.callers},
		}
		callers[i] = c
		if l.unary {
			group.Go(func() error { return c.call(ctx) })
		} else {
			group.Go(func() error { return c.stream(ctx) })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	total := &tally{elapsed: max(time.Since(start), duration)}
	for _, c := range callers {
		for due := range c.schedule.overdue() {
			c.tally.addUnsent(start.Add(total.elapsed).Sub(due))
		}
		total.merge(&c.tally)
	}
	if total.answered() == 0 {
		return nil, errors.Join(errors.New("no request was answered"), total.failure)
	}
	return total, nil
}

// schedule is one caller's share of the requests: every step-th, starting with next.
type schedule struct {
	start, end time.Time
	rate       float64
	next, step int
}

func (s *schedule) due() time.Time {
	return s.start.Add(time.Duration(float64(s.next) / s.rate * float64(time.Second)))
}

// turns waits for each request's turn, and yields the time that its latency counts from. That is
// when it was due, or when the sleep that spanned that moment ended: a timer fires up to a
// millisecond late, which is no fault of the server. It gives up on requests long overdue at the end.
func (s *schedule) turns(ctx context.Context) iter.Seq[time.Time] {
	const grace = time.Second
	return func(yield func(time.Time) bool) {
		for woke := s.start; ctx.Err() == nil && s.next < maxRequests; s.next += s.step {
			now := time.Now()
			due := now
			if s.rate > 0 {
				due = s.due()
			}
			if !due.Before(s.end) || now.Sub(s.end) > grace {
				return
			}
			if due.After(now) {
				time.Sleep(due.Sub(now))
				woke = time.Now()
			}
			if due.Before(woke) {
				due = woke
			}
			if !yield(due) {
				return
			}
		}
	}
}

// overdue yields the due time of each request that turns gave up on.
func (s *schedule) overdue() iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		for s.rate > 0 && s.due().Before(s.end) && yield(s.due()) {
			s.next += s.step
		}
	}
}

// caller sends for its own devices, so that each device's frames arrive in order.
type caller struct {
	client   *phyauth.Client
	devices  []*device
	schedule schedule
	tally    tally
	sent     int
	frame    [1]csi.Frame
}

func (c *caller) nextRequest() (device string, frames []csi.Frame) {
	sender := c.devices[c.sent%len(c.devices)]
	c.sent++
	sender.next(&c.frame[0])
	return sender.name, c.frame[:]
}

func (c *caller) call(ctx context.Context) error {
	for due := range c.schedule.turns(ctx) {
		device, frames := c.nextRequest()
		response, err := c.client.Authenticate(ctx, device, frames, phyauth.Options{})
		c.tally.add(time.Since(due), response, err)
	}
	return ctx.Err()
}

func (c *caller) stream(ctx context.Context) error {
	stream := c.client.Stream(ctx, phyauth.Options{})
	inFlight := make(chan time.Time, maxInFlight)
	var sender errgroup.Group
	sender.Go(func() error {
		defer close(inFlight)
		defer stream.CloseSend()
		for due := range c.schedule.turns(ctx) {
			device, frames := c.nextRequest()
			if err := stream.Send(device, frames...); err != nil {
				return err
			}
			inFlight <- due
		}
		return nil
	})
	for due := range inFlight {
		response, err := stream.Recv()
		c.tally.add(time.Since(due), response, err)
	}
	if err := sender.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
