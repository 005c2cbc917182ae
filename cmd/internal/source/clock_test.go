package source

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
)

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func dated(clock *liveClock, board time.Duration, arrival time.Time) time.Time {
	frame := csi.Frame{Time: time.Unix(1, 0).Add(board)}
	clock.date(&frame, arrival)
	return frame.Time
}

func TestLiveFramesAreDatedBetweenCaptureAndArrival(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var clock liveClock
		speed := 1 + rapid.Float64Range(-100e-6, 100e-6).Draw(t, "crystal error")
		for i := range 200 {
			since := time.Duration(i) * time.Minute
			arrival := noon.Add(since + time.Duration(rapid.IntRange(0, 300).Draw(t, "delay"))*time.Millisecond)
			if got := dated(&clock, time.Duration(float64(since)*speed), arrival); got.After(arrival) || got.Before(noon.Add(since)) {
				t.Fatalf("captured at %v, arrived at %v, dated %v", noon.Add(since), arrival, got)
			}
		}
	})
}

func TestABurstKeepsItsSpacing(t *testing.T) {
	var clock liveClock
	dated(&clock, 0, noon)
	first := dated(&clock, 100*time.Millisecond, noon.Add(500*time.Millisecond))
	second := dated(&clock, 200*time.Millisecond, noon.Add(500*time.Millisecond))
	if gap := second.Sub(first).Round(time.Millisecond); gap != 100*time.Millisecond {
		t.Errorf("the frames are %v apart", gap)
	}
}

func TestAClockThatSlippedIsTiedAnew(t *testing.T) {
	var clock liveClock
	dated(&clock, 0, noon)
	if later := noon.Add(72 * time.Minute); !dated(&clock, 24*time.Second, later).Equal(later) {
		t.Error("after a silence in which the counter wrapped, frames stay in the past")
	}
}

func TestADateOfItsOwnIsNeverReplaced(t *testing.T) {
	frame := csi.Frame{Time: noon}
	if new(liveClock).date(&frame, noon.Add(time.Hour)); !frame.Time.Equal(noon) {
		t.Errorf("restamped as %v", frame.Time)
	}
}

func TestARecordingIsPlayedAtItsOwnPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		paced, start := player{pace: true}, time.Now()
		for _, since := range []time.Duration{0, time.Second, 40 * time.Second} {
			frame := csi.Frame{Time: noon.Add(since)}
			if err := paced.play(ctx, &frame); err != nil || time.Since(start) != since || !frame.Time.Equal(noon.Add(since)) {
				t.Errorf("played after %v as %v, error %v", time.Since(start), frame.Time, err)
			}
		}
		if err := paced.play(ctx, &csi.Frame{Time: noon.Add(time.Hour)}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a long pause ended with %v", err)
		}
	})
}

func TestWhatAPipeCarries(t *testing.T) {
	uptime := time.Unix(100, 0)
	for name, c := range map[string]struct {
		first, last time.Time
		waited      time.Duration
		want        PipeContent
	}{
		"fresh dates":        {noon, noon, 0, Live},
		"old dates":          {noon.Add(-time.Hour), noon.Add(-time.Hour), 0, Recording},
		"too early to say":   {uptime, uptime.Add(300 * time.Millisecond), 0, Unknown},
		"outruns real time":  {uptime, uptime.Add(2 * time.Second), 10 * time.Millisecond, Recording},
		"keeps to real time": {uptime, uptime.Add(time.Second), 600 * time.Millisecond, Live},
	} {
		p := pipe{reader: &capture.Reader{}}
		if got := p.judge(&arrival{csi.Frame{Time: c.first}, noon}, &arrival{csi.Frame{Time: c.last}, noon.Add(c.waited)}); got != c.want {
			t.Errorf("%s: %d, want %d", name, got, c.want)
		}
	}
}

func TestAFastRecordingIsNotTakenForLive(t *testing.T) {
	p, uptime := pipe{reader: &capture.Reader{}, held: make([]arrival, watchFrames)}, time.Unix(100, 0)
	for waited, want := range map[time.Duration]PipeContent{10 * time.Millisecond: Recording, 390 * time.Millisecond: Live} {
		last := arrival{csi.Frame{Time: uptime.Add(400 * time.Millisecond)}, noon.Add(waited)}
		if got := p.judge(&arrival{csi.Frame{Time: uptime}, noon}, &last); got != want {
			t.Errorf("0.4 s of frames in %v: %d, want %d", waited, got, want)
		}
	}
}

func TestDatagramsOfOtherMachinesAreSkipped(t *testing.T) {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := conn.WriteTo([]byte("forged"), conn.LocalAddr()); err != nil {
		t.Fatal(err)
	}
	onlyNexmon := socket{conn: conn, allowed: []netip.Prefix{nexmonSender}, quiet: true}
	if _, err := onlyNexmon.Next(); err == nil || !strings.Contains(err.Error(), "--from 127.0.0.1") {
		t.Errorf("error %v", err)
	}
}
