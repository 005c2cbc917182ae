// Package source opens the places that frames come from: a file, a growing file, a pipe, a UDP port,
// a gNB, a serial port or the simulator service. It tells a recording from live frames, and gives
// live ones the time of their capture.
package source

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/periodic"
)

// Source gives frames until it ends, is closed, or the context that it was opened with ends.
type Source struct {
	ctx context.Context
	// frames is one kind of source. The end of ctx releases what it holds.
	frames record.Decoder
	cancel context.CancelFunc
}

// Next fills frame, reusing its value buffers. Its errors are those of a record.Decoder, and the context's.
func (s *Source) Next(frame *csi.Frame) error {
	if err := s.frames.Next(frame); err != nil {
		return cmp.Or(s.ctx.Err(), err) // a stop breaks off the read
	}
	return nil
}

// Recorded reports whether the frames were captured earlier. It is valid once Next has given one.
func (s *Source) Recorded() bool {
	kind, canBe := s.frames.(interface{ Recorded() bool })
	return canBe && kind.Recorded()
}

// Close ends the source, and a call of Next that waits. It may be called again, from any goroutine.
func (s *Source) Close() {
	s.cancel()
	if socket, ok := s.frames.(*datagrams); ok {
		socket.close() // FeitCSI must be told before the program ends
	}
}

// Options say how to open a source.
type Options struct {
	capture.Options
	// Follow reads what is added to a file from now on, as live frames.
	Follow bool
	// Pace plays a recording as fast as it was captured.
	Pace bool
	// AtOnce takes a simulator's frames as fast as it makes them, dated in the past.
	AtOnce bool
	// Pipe overrides the guess whether a pipe carries a recording.
	Pipe PipeContent
	// Baud is the speed of a serial port. It defaults to 921600.
	Baud int
	// From lists other machines whose datagrams are taken.
	From []netip.Prefix
	// FeitCSI holds the options that FeitCSI is to measure with.
	FeitCSI string
	// LeaveRadioOpen makes frames as [capture.Assumed.Clear] does.
	LeaveRadioOpen bool
	// Notify, if set, is told of events in a sentence each.
	Notify func(string)
}

func (o Options) notify(format string, args ...any) {
	if o.Notify != nil {
		o.Notify(fmt.Sprintf(format, args...))
	}
}

// Open opens a source. Its name is a path, "-" for standard input,
// udp://[HOST]:PORT to listen on, oai://HOST[:PORT], feitcsi://HOST[:PORT], serial:PORT or simulator://HOST:PORT/SCENARIO.
// A path may be that of a file, a named pipe or a serial port.
func Open(ctx context.Context, name string, options Options) (*Source, error) {
	ctx, cancel := context.WithCancel(ctx)
	opened, err := open(ctx, name, options)
	if err != nil {
		cancel()
		return nil, err
	}
	return &Source{ctx, opened, cancel}, nil
}

func open(ctx context.Context, name string, options Options) (record.Decoder, error) {
	scheme, rest, _ := strings.Cut(name, ":")
	switch scheme {
	case "udp":
		return listen(ctx, strings.TrimPrefix(rest, "//"), options)
	case "feitcsi":
		return askFeitCSI(ctx, strings.TrimPrefix(rest, "//"), options)
	case "oai":
		return openTracer(ctx, strings.TrimPrefix(rest, "//"), options)
	case "serial":
		return openSerial(ctx, strings.TrimPrefix(rest, "//"), options)
	case "simulator":
		return openSimulator(ctx, name, options)
	}
	if strings.HasPrefix(rest, "//") {
		return nil, fmt.Errorf("%s: no source starts with %s://; give a path, -, udp://, oai://, feitcsi://, serial: or simulator://", name, scheme)
	}
	info, err := os.Stdin.Stat()
	if name != "-" {
		info, err = os.Stat(name)
	}
	switch {
	case err != nil:
		return nil, err
	case info.Mode()&fs.ModeCharDevice != 0 && name != "-":
		return openSerial(ctx, name, options)
	case !info.Mode().IsRegular():
		return openPipe(ctx, name, options), nil
	case options.Follow && name != "-":
		return follow(ctx, name, options)
	default:
		return openFile(ctx, name, options)
	}
}

// withPort gives an address the usual port, unless it has one.
func withPort(address, usual string) string {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return net.JoinHostPort(strings.Trim(address, "[]"), usual)
	}
	return address
}

// step reads one record.
func step(reader *capture.Reader, frame *csi.Frame, options *Options) error {
	err := reader.Step(frame)
	if err == nil && options.LeaveRadioOpen {
		reader.Assumed().Clear(frame)
	}
	return err
}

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
