package forward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/periodic"
)

const (
	// A request carries what has queued up for one device, up to these.
	batchFrames, batchBytes = 256, 1 << 20
	// mostUnanswered requests are on their way. They are what is lost if the server goes.
	mostUnanswered = 64
	// drainTimeout is how long the server has to answer what is left once the capture has stopped.
	drainTimeout = 3 * time.Second
)

var errDrainOver = errors.New("the server did not answer in time")

// run is one call of Authenticate.
type run struct {
	*Forwarder
	queue  *queue
	stream *phyauth.Stream
	// ctx ends with a fatal error, or after drainTimeout.
	ctx  context.Context
	fail context.CancelCauseFunc

	recorded   bool
	unanswered chan request
	// failing is set from a failure to reach the server until its next answer.
	failing atomic.Bool
	// These are the receiver's own.
	firstRefusal error
	refusalsTold int
}

// request is the frames of one device and receiver.
type request struct {
	device string
	frames []csi.Frame
	// refusal is set if it was refused before it could be sent.
	refusal error
}

// Authenticate forwards frames until the source ends. The end of ctx closes the source, and leaves
// the server a few seconds to answer what is queued. If the source ends first, a run in which no frame
// was judged has failed.
func (f *Forwarder) Authenticate(ctx context.Context, client *phyauth.Client) error {
	defer context.AfterFunc(ctx, f.source.Close)()
	first, err := f.nextClaim()
	if errors.Is(err, io.EOF) {
		return f.whyNoneJudged(ctx.Err() != nil, nil)
	}
	if err != nil {
		return err
	}
	r := &run{Forwarder: f, queue: newQueue(), recorded: f.source.Recorded(), unanswered: make(chan request, mostUnanswered)}
	r.ctx, r.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	defer r.fail(nil)
	context.AfterFunc(r.ctx, f.source.Close)
	defer context.AfterFunc(ctx, r.startDrain)()
	options := f.config.Options
	options.Recorded = r.recorded
	r.stream = client.Stream(r.ctx, options)

	var workers sync.WaitGroup
	workers.Go(r.send)
	workers.Go(r.receive)
	err = r.read(first)
	workers.Wait()
	if cause := context.Cause(r.ctx); !errors.Is(cause, errDrainOver) {
		err = cmp.Or(cause, err)
	}
	return cmp.Or(err, f.whyNoneJudged(ctx.Err() != nil, r.firstRefusal))
}

func (r *run) startDrain() { time.AfterFunc(drainTimeout, func() { r.fail(errDrainOver) }) }

func (f *Forwarder) whyNoneJudged(stopped bool, refusal error) error {
	switch totals := f.Totals(); {
	case totals.Judged() > 0 || stopped:
		return nil
	case refusal != nil:
		return refusal
	case totals.Dropped > 0:
		return errors.New("no frame reached the server")
	case f.taken > 0:
		return errors.New("no frame has a sender's address; name the device with --device")
	default:
		return fmt.Errorf("no frame comes from %q; `phyauth inspect` lists the senders of a file", f.config.Sender)
	}
}

// nextClaim returns the next frame that names a device.
func (f *Forwarder) nextClaim() (csi.Frame, error) {
	for {
		frame, err := f.next()
		if err != nil || f.claimOf(&frame) != "" {
			return frame, err
		}
		f.update(func(t *Totals) { t.Ignored++ })
		f.unnamed.Do(func() {
			f.notify("Ignoring frames without a sender's address; --device makes all frames claim one device.")
		})
	}
}

func (f *Forwarder) claimOf(frame *csi.Frame) string { return cmp.Or(f.config.Device, frame.Source) }

func (r *run) drop(frames int) { r.update(func(t *Totals) { t.Dropped += frames }) }

func (r *run) read(frame csi.Frame) (err error) {
	defer close(r.queue.frames)
	for ; err == nil; frame, err = r.nextClaim() {
		if !r.recorded {
			r.drop(r.queue.force(frame))
		} else if !r.queue.put(r.ctx, frame) {
			r.drop(1)
			return nil
		}
	}
	if !r.recorded {
		r.startDrain()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (r *run) send() {
	defer close(r.unanswered)
	defer r.stream.CloseSend()
	pauses := backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, RandomizationFactor: 0.2, Multiplier: 2, MaxInterval: time.Second}
	for frame, ok := r.queue.take(); ok; {
		next := request{device: r.claimOf(&frame)}
		for size := 0; ok && r.fits(&next, &frame) && size < batchBytes; frame, ok = r.queue.poll() {
			next.frames, size = append(next.frames, frame), size+capture.ValueBytes(&frame)
		}
		if r.deliver(&next, &pauses) {
			for i := range next.frames {
				next.frames[i].IQ, next.frames[i].Amplitude = nil, nil
			}
			r.unanswered <- next
		}
		if !ok {
			frame, ok = r.queue.take()
		}
	}
}

func (r *run) fits(next *request, frame *csi.Frame) bool {
	n := len(next.frames)
	return n == 0 || n < batchFrames && r.claimOf(frame) == next.device && frame.Receiver == next.frames[0].Receiver
}

// deliver sends a request, and tries again while the server is away. It counts the frames if it cannot.
func (r *run) deliver(next *request, pauses *backoff.ExponentialBackOff) bool {
	for r.ctx.Err() == nil {
		if r.failing.Load() {
			periodic.Sleep(r.ctx, pauses.NextBackOff())
		} else {
			pauses.Reset()
		}
		if next.refusal = r.stream.Send(next.device, next.frames...); next.refusal == nil || !r.isLinkFailure(next.refusal) {
			return true
		}
	}
	r.drop(len(next.frames))
	return false
}

// isLinkFailure tells an error of the connection from one of a single request. It ends the run if
// trying again cannot help.
func (r *run) isLinkFailure(err error) bool {
	switch code := status.Code(err); {
	case r.ctx.Err() != nil:
	case code == codes.Unauthenticated || code == codes.PermissionDenied || code == codes.Unimplemented:
		r.fail(err)
	case code == codes.InvalidArgument || code == codes.NotFound || code == codes.FailedPrecondition || code == codes.DataLoss ||
		apierror.ReasonOf(err) == apierror.LimitExceeded:
		return false
	case r.recorded && r.Totals().Judged() > 0:
		r.fail(fmt.Errorf("a recording cannot be resumed in its middle, so run the command again: %w", err))
	case r.recorded:
		r.fail(err)
	case !r.failing.Swap(true):
		r.notify("The server does not answer (%s); trying again.", status.Convert(err).Message())
	}
	return true
}

func (r *run) receive() {
	for sent := range r.unanswered {
		if sent.refusal != nil {
			r.refuse(sent, sent.refusal)
			continue
		}
		response, err := r.stream.Recv()
		if err != nil && r.isLinkFailure(err) {
			// Sending them again could make a replay of frames that the server has seen.
			r.drop(len(sent.frames))
			continue
		}
		if r.failing.Swap(false) {
			r.notify("The server answers again.")
		}
		if err != nil {
			r.refuse(sent, err)
			continue
		}
		verdicts := response.GetVerdicts()
		if len(verdicts) != len(sent.frames) {
			r.refuse(sent, fmt.Errorf("the server gave %d verdicts for %d frames", len(verdicts), len(sent.frames)))
			continue
		}
		r.answered(sent.device, verdicts, 0)
		if r.config.Judged != nil {
			results := make([]Result, len(verdicts))
			for i, verdict := range verdicts {
				results[i] = Result{cmp.Or(response.GetDeviceId(), sent.device), &sent.frames[i], verdict}
			}
			r.config.Judged(results)
		}
	}
}

func (r *run) refuse(sent request, err error) {
	const mostTold = 8
	r.firstRefusal = cmp.Or(r.firstRefusal, err)
	if r.answered(sent.device, nil, len(sent.frames)) && r.refusalsTold < mostTold {
		r.refusalsTold++
		r.notify("Frames of %s are refused: %s.", sent.device, status.Convert(err).Message())
	}
}
