//go:build slow

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/phyauthtest"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/simulator/scenario"
)

var (
	fleetSize = flag.Int("fleet", 500, "devices that TestFleet serves; it needs 0.7 MB of disk for each")
	fleetSoak = flag.Duration("soak", 4*time.Second, "how long TestFleet serves them")
)

const (
	// These are a second, for the whole fleet.
	fleetFrames, fleetQueries = 10_000, 200
	// From a minute on, each device falls silent once in each cycle, for long enough to need a proof.
	firstSilence, silenceCycle, silenceLength = time.Minute, 5 * time.Minute, 25 * time.Second
)

// TestFleet serves still devices at a fixed rate, after a restart. It answers their challenges and asks for their standing
// meanwhile. It logs the server's CPU time and memory for each tenth of the soak, and holds it to its memory.
func TestFleet(t *testing.T) {
	u, location := newUser(t), storetest.Location{Dir: t.TempDir()}
	rate := float64(fleetFrames) / float64(*fleetSize)
	drawn, err := scenario.New("wifi-still", 1, scenario.Settings{"rate": fmt.Sprint(rate), "enrolment": fmt.Sprint(1000 / rate), "duration": "86400"})
	wantNoError(t, err)
	trainer, enrolled := u.serve(storageFlags(location)...), slices.Collect(drawn.Frames(scenario.Enrolment, scenario.Past))
	enrolSender(t, phyauthtest.Dial(t, trainer.address), "bob", scenario.Case{Enroll: enrolled})
	trainer.stop()
	storetest.Clone(t, location, "bob", *fleetSize)

	began := time.Now()
	running := u.serve(append(storageFlags(location), "--metrics", "127.0.0.1:0")...)
	startUp := time.Since(began)
	metrics := running.await(`metrics at (\S+)\s`)[1]
	read := func(name string) float64 { return readMetric(t, metrics, name) }

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	load, goroutines := &fleetLoad{client: phyauthtest.Dial(t, running.address)}, read("go_goroutines")
	for i := range *fleetSize {
		_, err := load.client.Authenticate(ctx, storetest.CloneName(i), enrolled[:1], phyauth.Options{}) // a replay, which only loads the model
		wantNoError(t, err)
	}
	t.Logf("%d devices: start in %v, and all models loaded in %.1f s of CPU", *fleetSize, startUp.Round(time.Millisecond), read("process_cpu_seconds_total"))
	callers, ctx := errgroup.WithContext(ctx)
	stream := load.client.Stream(ctx, phyauth.Options{})
	callers.Go(func() error { return sendFleetFrames(stream, drawn.Frames(scenario.Legit, scenario.Past)) })
	callers.Go(func() error { return load.countVerdicts(stream) })
	callers.Go(func() error { return load.answerChallenges(ctx) })
	callers.Go(func() error { return load.askForStanding(ctx) })
	var excess [10]float64 // the live heap that the cache does not account for
	var accepted, good int64
	ticks, cpu := time.Tick(*fleetSoak/time.Duration(len(excess))), read("process_cpu_seconds_total")
	for i := 0; i < len(excess) && ctx.Err() == nil; i++ {
		<-ticks
		before, cache := cpu, read("phyauth_cache_bytes")
		cpu, excess[i], accepted, good = read("process_cpu_seconds_total"), read("go_gc_heap_live_bytes")-cache, load.verdicts.good.Load(), load.standings.good.Load()
		t.Logf("tenth %d: %.1f s of CPU, resident %.0f MB, cache %.0f MB, live heap beyond it %.0f MB; %s frames accepted, %s challenges anchored, %s standings good",
			i+1, cpu-before, read("process_resident_memory_bytes")/1e6, cache/1e6, excess[i]/1e6, load.verdicts.take(), load.anchors.take(), load.standings.take())
	}
	if ctx.Err() != nil {
		t.Fatal(callers.Wait())
	}
	stop()
	_ = callers.Wait() // each ends with the cancellation

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", running.command.Process.Pid))
	wantNoError(t, err)
	const mostMemory, slack = 2e9, 64e6
	peak := 1024 * findNumber(t, status, `VmHWM:\s+(\d+) kB`)
	t.Logf("at most %.0f MB resident", peak/1e6)
	// A session's own bounded memory fills as it ages, which the cache counts. Nothing else may grow.
	if growth := excess[9] - excess[4]; peak > mostMemory || growth > slack+0.1*peak {
		t.Errorf("that is too much, or memory beyond the cache grew in the second half: by %.0f MB", growth/1e6)
	}
	if tracked := read("phyauth_cached_devices"); int(tracked) != *fleetSize || accepted == 0 || good == 0 {
		t.Errorf("%.0f devices have kept their tracks; in the last tenth %d frames were accepted and %d standings good", tracked, accepted, good)
	}
	const lateStarters = 20 // such as those of database connections
	eventually(t, "the calls' goroutines to end", func() bool { return read("go_goroutines") <= goroutines+lateStarters })
}

// sendFleetFrames has the devices take turns with each frame. One that is a second overdue is dropped, as by a full queue.
func sendFleetFrames(stream *phyauth.Stream, frames iter.Seq[csi.Frame]) error {
	defer stream.CloseSend()
	start, due := time.Now(), time.Duration(0)
	for frame := range frames {
		for i := range *fleetSize {
			due += time.Second / fleetFrames
			silentFor := due - firstSilence - silenceCycle*time.Duration(i)/time.Duration(*fleetSize)
			if frame.Time = start.Add(due); time.Since(frame.Time) > time.Second || silentFor >= 0 && silentFor%silenceCycle < silenceLength {
				continue
			}
			time.Sleep(time.Until(frame.Time))
			if err := stream.Send(storetest.CloneName(i), frame); err != nil {
				return err
			}
		}
	}
	return nil
}

// fleetLoad counts the answers to a fleet's calls. Its methods return only with an error.
type fleetLoad struct {
	client                       *phyauth.Client
	verdicts, anchors, standings tally
}

type tally struct{ good, bad atomic.Int64 }

func (t *tally) count(good bool) {
	if good {
		t.good.Add(1)
	} else {
		t.bad.Add(1)
	}
}

// take says how many were good, and starts again.
func (t *tally) take() string {
	good := t.good.Swap(0)
	return fmt.Sprint(good, " of ", good+t.bad.Swap(0))
}

func (l *fleetLoad) countVerdicts(stream *phyauth.Stream) error {
	for {
		response, err := stream.Recv()
		if err != nil {
			return err
		}
		l.verdicts.count(accepted(response.Verdicts[0]))
	}
}

func (l *fleetLoad) answerChallenges(ctx context.Context) error {
	const atOnce = 16
	var answers errgroup.Group
	answers.SetLimit(atOnce)
	for challenge, err := range l.client.WatchChallenges(ctx) {
		if err != nil {
			return errors.Join(err, answers.Wait())
		}
		answers.Go(func() error {
			l.anchors.count(l.client.Anchor(ctx, challenge.DeviceId, "") == nil)
			return nil
		})
	}
	return answers.Wait()
}

func (l *fleetLoad) askForStanding(ctx context.Context) error {
	random := rand.New(rand.NewPCG(1, 1))
	for ticks := time.Tick(time.Second / fleetQueries); ; <-ticks {
		response, err := l.client.Standing(ctx, storetest.CloneName(random.IntN(*fleetSize)), "")
		if err != nil {
			return err
		}
		l.standings.count(response.Standing == phyauthv1.Standing_STANDING_GOOD)
	}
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
