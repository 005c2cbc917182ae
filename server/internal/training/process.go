package training

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/phyauth/phyauth/internal/periodic"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server/internal/store"
)

// Go's scheduler has no priorities, so training inside the server would keep verdicts waiting for
// milliseconds at a time. In a process of its own it can give way to them, and running out of
// memory ends the job instead of the server.

// reply is a message from that process: progress, until one has a result or a failure.
type reply struct {
	Progress verify.Progress
	Result   *result
	Failure  *failure
}

// Learn is the whole work of the process that [Config.Command] starts. It reads a task and its pieces, up to an
// empty one, and writes replies. It stops when in is closed, as it is if the server dies, and not on a
// signal to the whole service: the server then queues the job again, where this would fail it.
func Learn(in io.Reader, out io.Writer) error {
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	debug.SetGCPercent(30) // the heap is mostly frames, which stay
	var t task
	requests, replies := gob.NewDecoder(in), gob.NewEncoder(out)
	if err := requests.Decode(&t); err != nil {
		return fmt.Errorf("reading the task: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	frames := func(send func(piece) error) error {
		for next := (piece{}); ; {
			next = piece{Chunk: store.Chunk{Data: next.Chunk.Data[:0]}} // the last has been unpacked
			if err := requests.Decode(&next); err != nil || len(next.Chunk.Data) == 0 {
				go func() {
					_, _ = io.Copy(io.Discard, in) // any end of it will do
					cancel()
				}()
				return err
			}
			if err := send(next); err != nil {
				return err
			}
		}
	}
	learned, err := learn(ctx, t, frames, func(progress verify.Progress) {
		_ = replies.Encode(reply{Progress: progress}) // the last reply shows a broken pipe
	})
	if err != nil && failureOf(err) == nil {
		return err
	}
	return replies.Encode(reply{Result: &learned, Failure: failureOf(err)})
}

// learnApart is learn in a new process, which gives way once verdicts are being given.
func (t *Trainer) learnApart(ctx context.Context, work task, frames feed, progress func(verify.Progress)) (result, error) {
	running, kill := context.WithCancel(ctx)
	defer kill()
	var complaints bytes.Buffer
	command := exec.CommandContext(running, t.config.Command[0], t.config.Command[1:]...)
	command.Stderr = &complaints
	yield, serving := prepareToYield(command), t.config.Serving()
	if serving { // a verdict wakes sooner on an idle core
		command.Env = append(os.Environ(), fmt.Sprint("GOMAXPROCS=", max(runtime.GOMAXPROCS(0)-1, 1)))
	}
	in, inErr := command.StdinPipe()
	out, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr, command.Start()); err != nil {
		return result{}, fmt.Errorf("starting the training process: %w", err)
	}
	if serving {
		yield()
	}
	go periodic.Run(running, reportInterval, func() {
		if t.config.Serving() {
			yield()
		}
	})
	last, err := exchange(in, out, work, frames, progress)
	kill()
	ending := command.Wait()
	switch {
	case errors.Is(err, errPipe):
		return result{}, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w: %s", err, ending, &complaints))
	case err != nil:
		return result{}, err
	case last.Failure != nil:
		return result{}, last.Failure
	}
	return *last.Result, nil
}

var errPipe = errors.New("the training process ended early, perhaps for lack of memory")

func exchange(in io.Writer, out io.Reader, work task, frames feed, progress func(verify.Progress)) (reply, error) {
	requests, replies := gob.NewEncoder(in), gob.NewDecoder(out)
	_ = requests.Encode(work) // the next write shows a broken pipe
	send := func(next piece) error {
		if requests.Encode(next) != nil {
			return errPipe
		}
		return nil
	}
	if err := frames(send); err != nil {
		return reply{}, err
	}
	_ = send(piece{}) // as does the next read
	for {
		var next reply
		if replies.Decode(&next) != nil {
			return reply{}, errPipe
		}
		if next.Result != nil || next.Failure != nil {
			return next, nil //nolint:nilerr // a failure is part of the reply
		}
		progress(next.Progress)
	}
}
