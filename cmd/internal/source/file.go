package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/periodic"
)

// file is a finished file, which is always a recording.
type file struct {
	ctx     context.Context
	reader  *capture.Reader
	options Options
	player  player
}

func openFile(ctx context.Context, path string, options Options) (record.Decoder, error) {
	if options.Pipe == Live {
		return nil, errors.New("a finished file is a recording, and cannot be sent as live; pass --follow if it is still being written")
	}
	reader, err := capture.Open(path, options.Options)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { reader.Close() })
	return &file{ctx, reader, options, player{pace: options.Pace}}, nil
}

func (*file) Recorded() bool { return true }

func (f *file) Next(frame *csi.Frame) error {
	if err := step(f.reader, frame, &f.options); err != nil {
		return err
	}
	return f.player.play(f.ctx, frame)
}

// growingFile gives the frames that are added to a file. It starts again if the file is emptied or replaced.
type growingFile struct {
	tail
	options Options
	reader  *capture.Reader
	clock   liveClock
}

// tail reads a file, and waits at its end.
type tail struct {
	ctx      context.Context
	path     string
	file     *os.File
	release  func() bool
	offset   int64
	caughtUp bool
}

var (
	errReplaced = errors.New("the file was replaced")
	errBacklog  = &record.Skip{Reason: "frame that was in the file already", Detail: "it is not live; without --follow it is judged as a recording"}
)

func follow(ctx context.Context, path string, options Options) (record.Decoder, error) {
	options.Live = true
	g := &growingFile{tail: tail{ctx: ctx, path: path}, options: options}
	return g, g.open()
}

func (g *growingFile) Next(frame *csi.Frame) error {
	for {
		var err error
		if g.reader == nil {
			err = g.detect()
		}
		if err == nil {
			err = step(g.reader, frame, &g.options)
		}
		switch {
		case err == nil && !g.caughtUp:
			return errBacklog
		case err == nil:
			g.clock.date(frame, time.Now())
			return nil
		case !errors.Is(err, errReplaced):
			return err
		}
		g.options.notify("%s was emptied or replaced; following the new file.", g.path)
		g.reader, g.clock = nil, liveClock{}
		if err := g.open(); err != nil {
			return err
		}
	}
}

func (g *growingFile) detect() (err error) {
	if g.reader, err = capture.NewReader(&g.tail, g.options.Options); err != nil {
		return err
	}
	switch {
	case g.reader.IsFinished():
		return fmt.Errorf("%s: a packed file, or one of arrays, does not grow; leave out --follow", g.path)
	case g.reader.Format() == capture.Table:
		g.caughtUp = false // it has read ahead, and old rows may be among those that it holds
	}
	return nil
}

func (t *tail) open() error {
	if t.file != nil && t.release() {
		t.file.Close()
	}
	file, err := os.Open(t.path)
	if err == nil {
		*t = tail{ctx: t.ctx, path: t.path, file: file, release: context.AfterFunc(t.ctx, func() { file.Close() })}
	}
	return err
}

func (t *tail) Read(p []byte) (int, error) {
	const poll = 10 * time.Millisecond
	for {
		n, err := t.file.Read(p)
		if t.offset += int64(n); !errors.Is(err, io.EOF) {
			return n, err
		}
		t.caughtUp = true
		opened, err := t.file.Stat()
		if err != nil {
			return 0, err
		}
		// While a log is being rotated, its name may be missing for a moment.
		if named, err := os.Stat(t.path); opened.Size() < t.offset || err == nil && !os.SameFile(opened, named) {
			return 0, errReplaced
		}
		if periodic.Sleep(t.ctx, poll); t.ctx.Err() != nil {
			return 0, t.ctx.Err()
		}
	}
}
