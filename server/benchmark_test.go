package server_test

import (
	"context"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/phyauthtest"
	"github.com/phyauth/phyauth/internal/servertest"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/server"
	"github.com/phyauth/phyauth/server/internal/store"
	"github.com/phyauth/phyauth/simulator/scenario"
)

const fleetSize = 1000

var benchmarkScenarios = []string{"wifi-walking", "wifi-still", "nr-cell"}

// apart is a server in another process, whose CPU time is its own.
type apart struct {
	client *phyauth.Client
	in     io.Writer
	out    io.Reader
}

func startApart(b *testing.B, args ...string) *apart {
	return startCommand(b, exec.Command(os.Args[0], args...))
}

func startCommand(b *testing.B, command *exec.Cmd) *apart {
	in, out := must(command.StdinPipe()), must(command.StdoutPipe())
	command.Stderr = os.Stderr
	check(b, command.Start())
	b.Cleanup(func() {
		in.Close()
		check(b, command.Wait())
	})
	var address string
	must(fmt.Fscanln(out, &address))
	return &apart{client: phyauthtest.Dial(b, address), in: in, out: out}
}

func (a *apart) cpu() (used time.Duration) {
	must(fmt.Fprintln(a.in))
	must(fmt.Fscanln(a.out, &used))
	return used
}

// fleet is a stream on which trained devices take turns, each sending the same frames. Requests are
// encoded beforehand, so that the client keeps the server busy.
type fleet struct {
	stream grpc.ClientStream
	names  [][]byte
	next   func() (csi.Frame, bool)
}

func newFleet(b *testing.B, client *phyauth.Client, frames iter.Seq[csi.Frame], count int) *fleet {
	ctx, cancel := context.WithCancel(b.Context())
	next, stop := iter.Pull(frames)
	b.Cleanup(cancel)
	b.Cleanup(stop)
	f := &fleet{next: next, stream: must(client.Conn().NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true},
		phyauthv1.AuthService_AuthenticateStream_FullMethodName, grpc.ForceCodecV2(encodedRequests{})))}
	for i := range count {
		f.names = append(f.names, must(proto.Marshal(&phyauthv1.AuthenticateRequest{DeviceId: storetest.CloneName(i)})))
	}
	return f
}

type encodedRequests struct{}

func (encodedRequests) Name() string                           { return "proto" }
func (encodedRequests) Marshal(v any) (mem.BufferSlice, error) { return v.(mem.BufferSlice), nil }
func (encodedRequests) Unmarshal(in mem.BufferSlice, v any) error {
	return proto.Unmarshal(in.Materialize(), v.(proto.Message))
}

// prepare returns the requests of so many turns of every device.
func (f *fleet) prepare(turns int) (requests []mem.BufferSlice) {
	for range turns {
		frame, _ := f.next()
		encoded := must(proto.Marshal(&phyauthv1.AuthenticateRequest{Frames: []*phyauthv1.Frame{frame.Proto()}}))
		for _, name := range f.names {
			requests = append(requests, mem.BufferSlice{mem.SliceBuffer(name), mem.SliceBuffer(encoded)})
		}
	}
	return requests
}

// send sends requests, at a rate a second if that is not zero. It returns how long each waited for its answer.
func (f *fleet) send(b *testing.B, requests []mem.BufferSlice, rate float64) (waits []time.Duration, accepted int) {
	sent := make(chan time.Time, len(requests))
	go func() {
		start := time.Now()
		for i, request := range requests {
			if rate > 0 {
				time.Sleep(time.Until(start.Add(time.Duration(float64(i) / rate * float64(time.Second)))))
			}
			sent <- time.Now()
			if f.stream.SendMsg(request) != nil {
				return // RecvMsg has the cause
			}
		}
	}()
	for range requests {
		var response phyauthv1.AuthenticateResponse
		if err := f.stream.RecvMsg(&response); err != nil || response.Error != nil {
			b.Error(err, response.Error)
			return nil, 0
		}
		waits = append(waits, time.Since(<-sent))
		if response.Decision == phyauthv1.Decision_DECISION_ACCEPT {
			accepted++
		}
	}
	return waits, accepted
}

// trainFleet enrols and trains "bob" and gives the server copies of him. It returns his next frames, which start now:
// each frame with an old date would be noted in the store.
func trainFleet(b *testing.B, client *phyauth.Client, dir, name string) iter.Seq[csi.Frame] {
	now, drawn := scenario.Timeline{Origin: time.Now()}, must(scenario.New(name, 1, scenario.Settings{"duration": "3600"}))
	enrolAndTrain(b, client, "bob", slices.Collect(drawn.Frames(scenario.Enrolment, now)))
	storetest.Clone(b, store.Location{Dir: dir}, "bob", fleetSize)
	must(client.Resolve(b.Context(), storetest.CloneName(0), ""))
	return drawn.Frames(scenario.Legit, now)
}

// BenchmarkStreamedVerdict compares the server's CPU time for a verdict with that of a bare grpc-go
// server for the same request. They run in turn.
func BenchmarkStreamedVerdict(b *testing.B) {
	for _, name := range benchmarkScenarios {
		b.Run(name, func(b *testing.B) {
			dir := b.TempDir()
			full, bare := startApart(b, roleServer, dir), startApart(b, roleBare)
			frames := trainFleet(b, full.client, dir, name)
			toFull, toBare := newFleet(b, full.client, frames, fleetSize), newFleet(b, bare.client, frames, fleetSize)
			toFull.send(b, toFull.prepare(3), 0)
			fullStart, bareStart := full.cpu(), bare.cpu()
			var verdicts, accepted int
			for b.Loop() {
				requests := toFull.prepare(5)
				_, good := toFull.send(b, requests, 0)
				toBare.send(b, requests, 0)
				verdicts, accepted = verdicts+len(requests), accepted+good
			}
			fullCPU, bareCPU := (full.cpu() - fullStart).Seconds(), (bare.cpu() - bareStart).Seconds()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(1e6*fullCPU/float64(verdicts), "µs/verdict")
			b.ReportMetric(1e6*bareCPU/float64(verdicts), "bare-µs/request")
			b.ReportMetric(fullCPU/bareCPU, "x-bare")
			b.ReportMetric(100*float64(accepted)/float64(verdicts), "%accepted")
		})
	}
}

// BenchmarkTwoCores compares two goroutines that judge different devices with one, without gRPC.
// It takes the best round of each.
func BenchmarkTwoCores(b *testing.B) {
	for _, name := range benchmarkScenarios {
		b.Run(name, func(b *testing.B) {
			dir := b.TempDir()
			opened, address, _ := servertest.Run(b, server.Config{DataDir: dir, Workers: 1})
			next, stop := iter.Pull(trainFleet(b, phyauthtest.Dial(b, address), dir, name))
			defer stop()
			round := func(cores int) time.Duration {
				frame, _ := next()
				frames := []*phyauthv1.Frame{frame.Proto()}
				var judges sync.WaitGroup
				start := time.Now()
				for core := range cores {
					judges.Go(func() {
						hear := opened.Answerer()
						for i := core; i < fleetSize; i += cores {
							must(hear(b.Context(), must(proto.Marshal(&phyauthv1.AuthenticateRequest{DeviceId: storetest.CloneName(i), Frames: frames}))))
						}
					})
				}
				judges.Wait()
				return time.Since(start)
			}
			for range 20 {
				round(2)
			}
			one, two := time.Duration(math.MaxInt64), time.Duration(math.MaxInt64)
			for b.Loop() {
				one, two = min(one, round(1)), min(two, round(2))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(1e6*one.Seconds()/fleetSize, "µs/verdict")
			b.ReportMetric(one.Seconds()/two.Seconds(), "x-one-core")
		})
	}
}

func BenchmarkEnroll50000Frames(b *testing.B) {
	frames := slices.Repeat(draw(b, "wifi-walking", 1, scenario.Settings{"enrolment": "10"}).Enroll, 50)
	onEachDatabase(b, func(b *testing.B, client *phyauth.Client, _ store.Location) {
		for i := 0; b.Loop(); i++ {
			must(client.Enroll(b.Context(), phyauth.Enrolment{Device: storetest.CloneName(i), Frames: frames}))
		}
	})
}

func BenchmarkList10000Devices(b *testing.B) {
	onEachDatabase(b, func(b *testing.B, client *phyauth.Client, location store.Location) {
		enrolAndTrain(b, client, "bob", stillCase(b).Enroll)
		storetest.Exec(b, location, `UPDATE models SET data = $1`, []byte("never read")) // saves gigabytes
		storetest.Clone(b, location, "bob", 9999)
		for b.Loop() {
			if listed := len(all(b, client.Devices(b.Context()))); listed != 10_000 {
				b.Fatalf("listed %d devices", listed)
			}
		}
	})
}

func onEachDatabase(b *testing.B, benchmark func(*testing.B, *phyauth.Client, store.Location)) {
	for name, create := range storetest.Kinds {
		b.Run(name, func(b *testing.B) {
			location := create(b)
			benchmark(b, start(b, location).Client, location)
		})
	}
}
