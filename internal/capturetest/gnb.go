package capturetest

import (
	"bytes"
	"io"
	"net"
	"regexp"
	"testing"
	"time"
)

// SplitTracer cuts a tracer's stream into its greeting and its events.
func SplitTracer(stream []byte) (greeting []byte, events [][]byte) {
	for len(stream) > 0 {
		event := stream[:4+le.Uint32(stream)]
		if stream = stream[len(event):]; eventNumber(event) < 0 {
			greeting = append(greeting, event...)
		} else {
			events = append(events, event)
		}
	}
	return greeting, events
}

func eventNumber(event []byte) int { return int(int32(le.Uint32(event[20:]))) }

func eventTime(event []byte) time.Time {
	return time.Unix(int64(le.Uint64(event[4:])), int64(le.Uint64(event[12:])))
}

// GNB is a mock of an OpenAirInterface gNB's T tracer, on loopback. Like the real one it speaks
// first, serves one client at a time, and sends only the events that the client has asked for.
type GNB struct {
	// Address is HOST:PORT, and stays the same over a restart.
	Address string
	tb      testing.TB
	clients chan tracerClient
	client  tracerClient
	stop    func()
}

type tracerClient struct {
	net.Conn
	request []byte
}

const gnbTimeout = time.Minute

// StartGNB starts a gNB that runs until the test ends.
func StartGNB(tb testing.TB, greeting []byte) *GNB {
	tb.Helper()
	g := &GNB{Address: "127.0.0.1:0", tb: tb}
	g.Start(greeting)
	tb.Cleanup(g.Stop)
	return g
}

// Start starts it again after [GNB.Stop], perhaps as another version.
func (g *GNB) Start(greeting []byte) {
	g.tb.Helper()
	listener, err := net.Listen("tcp", g.Address)
	if err != nil {
		g.tb.Fatal(err)
	}
	clients := make(chan tracerClient, 64)
	g.Address, g.clients, g.client = listener.Addr().String(), clients, tracerClient{}
	g.stop = func() { listener.Close() }
	go func() {
		defer close(clients)
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			clients <- greet(conn, greeting)
		}
	}()
}

// greet leaves out the request of a client that does not make a whole one.
func greet(conn net.Conn, greeting []byte) tracerClient {
	var text []byte
	for rest := greeting; eventNumber(rest) == -1; rest = rest[4+le.Uint32(rest):] {
		text = append(text, rest[28:4+le.Uint32(rest)]...)
	}
	events := len(regexp.MustCompile(`(?m)^ID = `).FindAll(text, -1))
	request := make([]byte, 5+4*events)
	_ = conn.SetDeadline(time.Now().Add(gnbTimeout)) // reading and writing report a closed connection
	_, _ = conn.Write(greeting)
	if _, err := io.ReadFull(conn, request); err != nil || !bytes.HasPrefix(request, le.AppendUint32([]byte{1}, uint32(events))) {
		request = nil
	}
	_ = conn.SetDeadline(time.Time{})
	return tracerClient{conn, request}
}

// Stop closes the port and the connections.
func (g *GNB) Stop() {
	g.stop()
	g.HangUp()
	for client := range g.clients {
		client.Close()
	}
}

// HangUp ends the present client's connection, so that what follows goes to the next client.
func (g *GNB) HangUp() {
	if g.client.Conn != nil {
		g.client.Close()
	}
	g.client = tracerClient{}
}

// Request waits for a client, and returns what it sent.
func (g *GNB) Request() []byte {
	g.tb.Helper()
	if g.client.Conn == nil {
		select {
		case g.client = <-g.clients:
		case <-time.After(gnbTimeout):
		}
	}
	if g.client.request == nil {
		g.tb.Fatal("no client has asked the gNB for events")
	}
	return g.client.request
}

// Play waits for a client, and sends it events, each dated as it leaves. They come at so many times
// their recorded speed, which may be infinite. It returns early if the client goes.
func (g *GNB) Play(events [][]byte, speed float64) {
	g.tb.Helper()
	request, began := g.Request(), time.Now()
	for _, event := range events {
		time.Sleep(time.Duration(float64(eventTime(event).Sub(eventTime(events[0])))/speed) - time.Since(began))
		if le.Uint32(request[5+4*eventNumber(event):]) == 0 {
			continue
		}
		if _, err := g.client.Write(TracerEvent(time.Now(), eventNumber(event), event[24:])); err != nil {
			g.HangUp()
			return
		}
	}
}
