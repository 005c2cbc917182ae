//go:build unix

package source_test

import (
	"context"
	"math"
	"net"
	"strings"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/cmd/internal/source"
	ct "github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/dot11"
)

func soundings(layout csi.Layout, n int) []csi.Frame {
	frames := ct.Frames(layout, n, 1)
	for i := range frames {
		frames[i].Source = "rnti-0x4601"
	}
	return frames
}

func TestAGNBIsReadAndWaitedFor(t *testing.T) {
	frames := soundings(csi.Layout{Radio: csi.NR, Tx: 1, Rx: 2, Subcarriers: dot11.Span(-144, 95), SpacingHz: 30e3}, 6)
	older, newer := ct.Tracer{Event: 23}, ct.Tracer{Event: 30, Ports: true, Centred: true}
	gNB := ct.StartGNB(t, older.Header())
	tracer := open(t, "oai://"+gNB.Address, source.Options{})
	play := func(e ct.Tracer, frames []csi.Frame) {
		_, events := ct.SplitTracer(append(ct.TracerEvent(frames[0].Time, 1, make([]byte, 4)), ct.File(frames, e.Encode)...))
		gNB.Play(events, math.Inf(1))
		tracer.want(true, frames...)
	}
	play(older, frames[:3])

	gNB.Stop()
	await(t, tracer.notices, "waiting for it")
	gNB.Start(ct.TracerGreeting("ID = UE_PHY_MEAS\n"))
	await(t, tracer.notices, "nr-softmodem")
	gNB.Stop()
	gNB.Start(newer.Header())
	await(t, tracer.notices, "is back")
	play(newer, frames[3:])

	tracer.Close()
	tracer.wantEnd(context.Canceled)
	if reason, skipped := <-tracer.skips; skipped {
		t.Errorf("skipped: %s", reason)
	}
}

func TestWhatIsNoGNBIsRefusedWithItsCause(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	wantCause := func(cause string) {
		t.Helper()
		if _, err := source.Open(t.Context(), "oai://"+listener.Addr().String(), source.Options{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("error %v, want %q", err, cause)
		}
	}
	for greeting, cause := range map[string]string{"SSH-2.0-OpenSSH\r\n": `no T tracer, since it starts with "SSH`, "": "no other tracer is connected"} {
		go func() {
			if conn, err := listener.Accept(); err == nil {
				_, _ = conn.Write([]byte(greeting)) // the client's error shows what came
				conn.Close()
			}
		}()
		wantCause(cause)
	}
	check(t, listener.Close())
	wantCause("--T_stdout 2")
}

func TestSegmentsOfTwoSendersAreKeptApart(t *testing.T) {
	socket := open(t, "udp://127.0.0.1:0", source.Options{})
	address := strings.TrimPrefix(await(t, socket.notices, "listening on"), "listening on ")
	frames := soundings(csi.Layout{Radio: csi.NR, Tx: 1, Rx: 4, Subcarriers: dot11.Span(0, 103), SpacingHz: 360e3}, 2)
	frames[1].Time = frames[0].Time // and so the same sequence number
	var senders [2]net.Conn
	for i := range senders {
		var err error
		senders[i], err = net.Dial("udp", address)
		check(t, err)
		defer senders[i].Close()
	}
	segments := [2][][]byte{ct.NFAPI{}.Datagrams(&frames[0]), ct.NFAPI{}.Datagrams(&frames[1])}
	for i := range 2 * len(segments[0]) {
		_, err := senders[i%2].Write(segments[i%2][i/2])
		check(t, err)
	}
	socket.want(true, frames...)
	socket.Close()
	socket.wantEnd(context.Canceled)
}
