package forward_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/cmd/internal/forward"
	ct "github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/dot11"
	"github.com/phyauth/phyauth/internal/phyauthtest"
	"github.com/phyauth/phyauth/internal/servertest"
)

var layout = dot11.Layout(1, 2, dot11.PlanOf(dot11.Legacy, 20).Used)

// list is a source of the given frames. One without values stands for a damaged record.
type list struct {
	frames   []csi.Frame
	recorded bool
	// atEnd, if set, is called in place of ending, and the source then waits to be closed.
	atEnd  func()
	closed chan struct{}
	close  sync.Once
}

func newList(recorded bool, frames []csi.Frame) *list {
	return &list{frames: frames, recorded: recorded, closed: make(chan struct{})}
}

func (l *list) Recorded() bool { return l.recorded }
func (l *list) Close()         { l.close.Do(func() { close(l.closed) }) }

func (l *list) Next(frame *csi.Frame) error {
	switch {
	case len(l.frames) > 0:
		if *frame, l.frames = l.frames[0], l.frames[1:]; !frame.HasPhase() {
			return &record.Skip{Reason: record.Damaged}
		}
		return nil
	case l.atEnd == nil:
		return io.EOF
	}
	l.atEnd()
	<-l.closed
	return context.Canceled
}

// serveBob returns the client of a server that knows the first 300 of Bob's frames, and n more of them.
func serveBob(t *testing.T, n int) (*phyauth.Client, []csi.Frame) {
	t.Helper()
	client, frames := phyauthtest.Dial(t, servertest.Start(t)), ct.Frames(layout, 300+n, 1)
	if _, err := client.Enroll(t.Context(), phyauth.Enrolment{Device: ct.Bob, Frames: frames[:300]}); err != nil {
		t.Fatal(err)
	}
	if _, err := client.Train(t.Context(), phyauth.Training{Device: ct.Bob}); err != nil {
		t.Fatal(err)
	}
	return client, frames[300:]
}

func TestEveryFrameOfARecordingIsAccountedFor(t *testing.T) {
	const n = 6000 // more than the queue holds
	client, frames := serveBob(t, n)
	for i := range 300 {
		frames[20*i].Source = fmt.Sprintf("02:00:00:00:%02x:%02x", i>>8, i&255)
	}
	frames[1].Source, frames[2].IQ = "", nil
	var results, notices int
	var mutex sync.Mutex
	forwarder := forward.New(newList(true, frames), forward.Config{
		Judged: func(judged []forward.Result) { results += len(judged) },
		Notify: func(string) { mutex.Lock(); notices++; mutex.Unlock() },
	})
	if err := forwarder.Authenticate(t.Context(), client); err != nil {
		t.Fatal(err)
	}
	totals := forwarder.Totals()
	if totals.Read != n-1 || totals.Skipped.Total() != 1 || totals.Ignored != 1 || totals.Refused != 300 || totals.Dropped != 0 ||
		totals.Devices[ct.Bob].Judged() != n-302 || results != n-302 || len(totals.Devices) != 256 || notices > 10 {
		t.Errorf("%d results and %d notices for %+v, %d read", results, notices, totals.Outcomes, totals.Read)
	}

	t.Run("as one device, from one sender, up to a limit", func(t *testing.T) {
		forwarder := forward.New(newList(true, frames), forward.Config{Device: ct.Bob, Sender: frames[20].Source, Limit: 1})
		err := forwarder.Authenticate(t.Context(), client)
		if totals := forwarder.Totals(); err != nil || totals.Judged() != 1 || totals.Ignored != 19 {
			t.Errorf("%+v, error %v", totals, err)
		}
	})
	t.Run("and a run without a verdict fails", func(t *testing.T) {
		err := forward.New(newList(true, frames[:1]), forward.Config{}).Authenticate(t.Context(), client)
		if apierror.ReasonOf(err) != apierror.UnknownDevice {
			t.Errorf("an unknown device: %v", err)
		}
		err = forward.New(newList(true, frames[1:2]), forward.Config{}).Authenticate(t.Context(), client)
		if err == nil || !strings.Contains(err.Error(), "--device") {
			t.Errorf("no address: %v", err)
		}
	})
}

func absentServer(t *testing.T) *phyauth.Client {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return phyauthtest.Dial(t, listener.Addr().String())
}

func TestAnAbsentServerNeverStallsLiveFrames(t *testing.T) {
	t.Parallel()
	const n = 5000
	ctx, stop := context.WithCancel(t.Context())
	live := newList(false, ct.Frames(layout, n, 1))
	forwarder := forward.New(live, forward.Config{})
	live.atEnd = func() {
		// The queue holds 4,096 frames, and the request in hand 256 and one.
		if dropped := forwarder.Totals().Dropped; dropped < n-4096-257 || dropped > n-4096 {
			t.Errorf("%d frames were dropped on the way", dropped)
		}
		stop()
	}
	err := forwarder.Authenticate(ctx, absentServer(t))
	if totals := forwarder.Totals(); err != nil || totals.Read != n || totals.Dropped != n {
		t.Errorf("%+v, error %v", totals, err)
	}
}

func TestARecordingFailsWithoutAServer(t *testing.T) {
	forwarder := forward.New(newList(true, ct.Frames(layout, 10, 1)), forward.Config{})
	if err := forwarder.Authenticate(t.Context(), absentServer(t)); err == nil || !strings.Contains(err.Error(), "connection refused") {
		t.Errorf("error %v", err)
	}
}

func TestAnInterruptCompletesOnlyALiveCollection(t *testing.T) {
	for _, recorded := range []bool{false, true} {
		ctx, interrupt := context.WithCancel(t.Context())
		from := newList(recorded, ct.Frames(layout, 3, 1))
		from.atEnd = interrupt
		if got, err := forward.New(from, forward.Config{}).Collect(ctx); (err != nil) != recorded || (len(got) == 3) == recorded {
			t.Errorf("recorded %t: %d frames, error %v", recorded, len(got), err)
		}
	}
}

func TestCollectingLiveFramesEndsAtASecondSender(t *testing.T) {
	frames := ct.Frames(layout, 10, 1)
	frames[0].Source, frames[4].Source, frames[1].Receiver = "", "02:00:00:00:00:01", "antennas-AC"
	for recorded, want := range map[bool]int{false: 5, true: 10} {
		got, err := forward.New(newList(recorded, frames), forward.Config{Receiver: "lab"}).Collect(t.Context())
		if err != nil || len(got) != want || got[0].Receiver != "lab" || got[1].Receiver != "lab/antennas-AC" {
			t.Errorf("recorded %t: %d frames, error %v", recorded, len(got), err)
		}
	}
}
