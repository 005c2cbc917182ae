//go:build slow

package e2e

import (
	"context"
	"flag"
	"fmt"
	"io"
	"iter"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/phyauthtest"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/simulator/scenario"
)

var (
	fleetSize = flag.Int("fleet", 500, "devices that TestFleet serves; it needs 0.7 MB of disk for each")
	fleetSoak = flag.Duration("soak", 4*time.Second, "how long TestFleet serves them")
)

// TestFleet serves a tenth of the devices, and then all of them for the length of the soak. It logs
// the times, and holds the server to its memory.
func TestFleet(t *testing.T) {
	const mostMemory = 2e9
	small, large := serveFleet(t, *fleetSize/10, *fleetSoak/10), serveFleet(t, *fleetSize, *fleetSoak)
	if large.peakMemory > mostMemory || large.peakMemory > 10*small.peakMemory {
		t.Errorf("%d devices take %.0f MB, and a tenth of them %.0f MB", *fleetSize, large.peakMemory/1e6, small.peakMemory/1e6)
	}
	// A session's own bounded memory fills as it ages, which the cache counts. Nothing else may grow.
	const slack = 64e6
	if growth := large.lateExcess - large.earlyExcess; growth > slack+0.1*large.peakMemory {
		t.Errorf("memory beyond the cache grew by %.0f MB in the second half of the soak", growth/1e6)
	}
}

type fleetFigures struct {
	peakMemory float64
	// The excess is the live heap that the cache does not account for, at the middle and the end of the soak.
	earlyExcess, lateExcess float64
}

func serveFleet(t *testing.T, size int, soak time.Duration) (figures fleetFigures) {
	u, location := newUser(t), storetest.Location{Dir: t.TempDir()}
	drawn, err := scenario.New("wifi-walking", 1, scenario.Settings{"duration": "86400"})
	wantNoError(t, err)
	trainer := u.serve(storageFlags(location)...)
	enrolSender(t, phyauthtest.Dial(t, trainer.address), "bob", scenario.Case{Enroll: slices.Collect(drawn.Frames(scenario.Enrolment, scenario.Past))})
	trainer.stop()
	storetest.Clone(t, location, "bob", size)

	began := time.Now()
	running := u.serve(append(storageFlags(location), "--metrics", "127.0.0.1:0")...)
	startUp := time.Since(began)
	metrics := running.await(`metrics at (\S+)\s`)[1]
	read := func(name string) float64 { return readMetric(t, metrics, name) }
	excess := func() float64 { return read("go_gc_heap_live_bytes") - read("phyauth_cache_bytes") }
	next, stop := iter.Pull(drawn.Frames(scenario.Legit, scenario.Past))
	defer stop()
	var sent, admitted int
	turn := func() {
		frame, _ := next()
		sent, admitted = sent+size, admitted+sendToFleet(t, running.address, size, frame)
	}

	began = time.Now()
	turn()
	firstTurn, goroutines, cpu := time.Since(began), read("go_goroutines"), read("process_cpu_seconds_total")
	for _, measure := range []*float64{&figures.earlyExcess, &figures.lateExcess} {
		for end := time.Now().Add(soak / 2); time.Now().Before(end); {
			turn()
		}
		*measure = excess()
		t.Logf("%d devices, after %d verdicts: resident %.0f MB, cache %.0f MB, live heap beyond it %.0f MB, %.0f goroutines",
			size, sent, read("process_resident_memory_bytes")/1e6, read("phyauth_cache_bytes")/1e6, *measure/1e6, read("go_goroutines"))
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", running.command.Process.Pid))
	wantNoError(t, err)
	figures.peakMemory = 1024 * findNumber(t, status, `VmHWM:\s+(\d+) kB`)
	t.Logf("%d devices: start %v, first turn of all %v, then %.1f µs of CPU a verdict, %.1f%% accepted, at most %.0f MB resident",
		size, startUp.Round(time.Millisecond), firstTurn.Round(time.Millisecond), 1e6*(read("process_cpu_seconds_total")-cpu)/float64(sent-size),
		100*float64(admitted)/float64(sent), figures.peakMemory/1e6)
	if tracked := read("phyauth_cached_devices"); int(tracked) != size || admitted < size {
		t.Errorf("of %d devices, %.0f have kept their tracks, and %d frames were accepted", size, tracked, admitted)
	}
	// A few start late, such as those of database connections. A leak would leave one for each turn.
	const lateStarters = 20
	eventually(t, "the streams' goroutines to end", func() bool { return read("go_goroutines") <= goroutines+lateStarters })
	return figures
}

// sendToFleet sends a frame for each device, on a connection of its own, and counts those accepted.
func sendToFleet(t *testing.T, address string, size int, frame csi.Frame) (admitted int) {
	client, err := phyauth.New(phyauth.Config{Servers: []string{address}, Plaintext: true})
	wantNoError(t, err)
	defer client.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stream := client.Stream(ctx, phyauth.Options{})
	go func() {
		defer stream.CloseSend()
		for i := range size {
			if stream.Send(storetest.CloneName(i), frame) != nil {
				return // Recv then fails
			}
		}
	}()
	for range size {
		response, err := stream.Recv()
		wantNoError(t, err)
		if accepted(response.Verdicts[0]) {
			admitted++
		}
	}
	return admitted
}

func readMetric(t *testing.T, url, name string) float64 {
	response, err := http.Get(url)
	wantNoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	wantNoError(t, err)
	return findNumber(t, page, `(?m)^`+name+` (\S+)$`)
}

func findNumber(t *testing.T, text []byte, pattern string) float64 {
	match := regexp.MustCompile(pattern).FindSubmatch(text)
	if match == nil {
		t.Fatalf("nothing matches %s", pattern)
	}
	value, err := strconv.ParseFloat(string(match[1]), 64)
	wantNoError(t, err)
	return value
}
