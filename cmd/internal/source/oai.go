package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/capture/record"
)

const (
	tracerPort = "2021"
	// greetingTime bounds connecting, and then the list of events.
	greetingTime = 10 * time.Second
)

// A gNB without UEs says nothing, so only probes can show that its machine has gone.
var tracerDialer = net.Dialer{Timeout: greetingTime, KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 3}}

// tracer reads an OpenAirInterface gNB's T tracer, and waits for a gNB that has stopped.
type tracer struct {
	ctx     context.Context
	address string
	options Options
	reader  *capture.Reader
	close   context.CancelFunc
	// lost is why the connection ended.
	lost  error
	clock liveClock
}

func openTracer(ctx context.Context, address string, options Options) (record.Decoder, error) {
	t := &tracer{ctx: ctx, address: withPort(strings.TrimSuffix(address, "/"), tracerPort), options: options}
	if err := t.connect(); err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("the gNB at %s: %w", t.address, err))
	}
	options.notify("Reading the gNB at %s. With do_SRS = 1, a UE sounds once it has a PDU session.", t.address)
	return t, nil
}

func (t *tracer) connect() error {
	conn, err := tracerDialer.DialContext(t.ctx, "tcp", t.address)
	if err != nil {
		return fmt.Errorf("%w; start nr-softmodem with --T_stdout 2 --T_nowait", err)
	}
	var connected context.Context
	connected, t.close = context.WithCancel(t.ctx)
	context.AfterFunc(connected, func() { conn.Close() })
	t.lost, t.clock = nil, liveClock{}
	_ = conn.SetDeadline(time.Now().Add(greetingTime)) // it fails only once conn is closed, and so will reading
	t.reader, err = capture.NewTracerReader(watched{conn, &t.lost}, t.options.Options)
	_ = conn.SetDeadline(time.Time{})
	if err != nil {
		t.close()
	}
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, io.EOF) {
		return fmt.Errorf("%w; check the port, and that no other tracer is connected, since a gNB serves one", err)
	}
	return err
}

// watched notes a connection's first failure, to tell it from one of decoding.
type watched struct {
	net.Conn
	failure *error
}

func (w watched) Read(p []byte) (n int, err error) {
	n, *w.failure = w.Conn.Read(p)
	return n, *w.failure
}

func (t *tracer) Next(frame *csi.Frame) error {
	for {
		err := t.reader.Step(frame)
		if err == nil {
			t.clock.date(frame, time.Now())
			return nil
		}
		if _, skipped := errors.AsType[*record.Skip](err); skipped || t.lost == nil {
			return err
		}
		t.close()
		if errors.Is(t.lost, io.EOF) {
			t.lost = errors.New("it closed the connection")
		}
		if err := t.reconnect(); err != nil {
			return err
		}
	}
}

func (t *tracer) reconnect() error {
	told := false
	return t.options.waitFor(t.ctx, "oai://"+t.address, t.lost, func() error {
		err := t.connect()
		if _, isNetwork := errors.AsType[*net.OpError](err); err != nil && !isNetwork && !told {
			told = true
			t.options.notify("The gNB answers, but: %v.", err)
		}
		return err
	})
}
