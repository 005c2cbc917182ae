package source

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// PipeContent is what a pipe carries.
type PipeContent int

// Without being told, a pipe is watched for a moment: a recording is old, ends at once, or outruns real time.
const (
	Unknown PipeContent = iota
	Recording
	Live
)

const (
	watchTime   = 500 * time.Millisecond
	watchFrames = 2000
	// A live pipe's buffers may hold so much of its first frames' time, or so much if they have dates.
	longestBurst, oldestDate = time.Second, time.Minute
)

type pipe struct {
	ctx     context.Context
	input   io.Reader
	options Options
	reader  *capture.Reader
	content PipeContent
	// held are the frames read while watching, and failure is what ended the pipe meanwhile.
	held    []arrival
	failure error
	clock   liveClock
	player  player
}

type arrival struct {
	frame csi.Frame
	at    time.Time
}

func openPipe(ctx context.Context, path string, options Options) record.Decoder {
	// Nothing interrupts a read of standard input, or the opening of a named pipe, so another goroutine waits in them.
	input, feed := io.Pipe()
	context.AfterFunc(ctx, func() { feed.CloseWithError(ctx.Err()) })
	go func() { feed.CloseWithError(copyFrom(path, feed)) }()
	options.Live = true
	return &pipe{ctx: ctx, input: input, options: options, content: options.Pipe, player: player{pace: options.Pace}}
}

func copyFrom(path string, to io.Writer) (err error) {
	from := os.Stdin
	if path != "-" {
		if from, err = os.Open(path); err != nil {
			return err
		}
		defer from.Close()
	}
	_, err = io.Copy(to, from)
	return err
}

func (p *pipe) Recorded() bool { return p.content == Recording }

func (p *pipe) Next(frame *csi.Frame) (err error) {
	if p.reader == nil {
		if p.reader, err = capture.NewReader(p.input, p.options.Options); err != nil {
			return err
		}
	}
	if err := p.watch(); err != nil {
		return err
	}
	var at time.Time
	switch {
	case len(p.held) > 0:
		*frame, at, p.held = p.held[0].frame, p.held[0].at, p.held[1:]
	case p.failure != nil:
		return p.failure
	default:
		if err := step(p.reader, frame, &p.options); err != nil {
			return err
		}
		at = time.Now()
	}
	if p.content == Recording {
		return p.player.play(p.ctx, frame)
	}
	p.clock.date(frame, at)
	return nil
}

// watch holds frames back until it knows what the pipe carries. It returns early with a record.Skip.
func (p *pipe) watch() error {
	for p.content == Unknown {
		var next arrival
		err := step(p.reader, &next.frame, &p.options)
		if _, skipped := errors.AsType[*record.Skip](err); skipped {
			return err
		}
		if p.failure = err; err != nil {
			p.content = Recording
			break
		}
		next.at = time.Now()
		p.held = append(p.held, next)
		if p.content = p.judge(&p.held[0], &next); p.content == Recording {
			p.options.notify("The pipe carries a recording, which is judged apart from live frames. If it is live, pass --live.")
		}
	}
	return nil
}

func (p *pipe) judge(first, last *arrival) PipeContent {
	dated, span, waited := csi.IsWallClock(first.frame.Time), last.frame.Time.Sub(first.frame.Time), last.at.Sub(first.at)
	switch {
	case p.reader.IsFinished(),
		dated && first.at.Sub(first.frame.Time) > oldestDate,
		!dated && span > waited+longestBurst,
		len(p.held) == watchFrames && (span <= 0 || span > 2*waited):
		return Recording
	case dated || waited > watchTime || len(p.held) == watchFrames:
		return Live
	default:
		return Unknown
	}
}
