package server_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/server/internal/store"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// BenchmarkWatchedDevice compares the server's CPU time for one device's verdicts with and without WatchTracks,
// in turns. The device sends as fast as it can, or 100 frames a second.
func BenchmarkWatchedDevice(b *testing.B) {
	for _, c := range []struct {
		name, scenario string
		rate           float64
		frames         int
	}{{"wifi", "wifi-still", 0, 5000}, {"nr", "nr-neighbour", 0, 400}, {"wifi-100Hz", "wifi-still", 100, 100}} {
		b.Run(c.name, func(b *testing.B) {
			dir := b.TempDir()
			full, drawn := startApart(b, roleServer, dir), must(scenario.New(c.scenario, 1, scenario.Settings{"duration": "36000"}))
			enrolAndTrain(b, full.client, "bob", slices.Collect(drawn.Frames(scenario.Enrolment, scenario.Past)))
			storetest.Clone(b, store.Location{Dir: dir}, "bob", 1)
			device := newFleet(b, full.client, drawn.Frames(scenario.Legit, scenario.Past), 1)
			turn := func() time.Duration {
				requests, start := device.prepare(c.frames), full.cpu()
				device.send(b, requests, c.rate)
				return full.cpu() - start
			}
			turn()
			var plain, ratios []float64
			for b.Loop() {
				unwatched := turn()
				ctx, stop := context.WithCancel(b.Context())
				watching, glimpses := make(chan struct{}), make(chan int)
				go func() {
					count, opened := 0, watching
					for update, err := range full.client.WatchTracks(ctx, storetest.CloneName(0)) {
						if err != nil && ctx.Err() == nil {
							b.Error(err)
						}
						if count += len(update.GetGlimpses()); opened != nil {
							close(opened)
							opened = nil
						}
					}
					glimpses <- count
				}()
				<-watching
				watched := turn()
				time.Sleep(300 * time.Millisecond)
				if stop(); <-glimpses == 0 {
					b.Fatal("the watcher saw nothing")
				}
				plain, ratios = append(plain, 1e6*unwatched.Seconds()/float64(c.frames)), append(ratios, watched.Seconds()/unwatched.Seconds())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(plain), "unwatched-µs/verdict")
			b.ReportMetric(median(ratios), "x-watched")
		})
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
