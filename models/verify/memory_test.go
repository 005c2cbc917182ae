package verify_test

import (
	"runtime"
	"slices"
	"testing"

	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// BenchmarkMemory measures the heap that a device's light model and session hold after so many seconds of
// frames, as one of a large fleet. The device is anchored whenever it asks for a proof.
func BenchmarkMemory(b *testing.B) {
	for _, c := range []struct{ name, seconds string }{{"wifi-walking", "300"}, {"wifi-still", "300"}, {"nr-cell", "520"}} {
		b.Run(c.name, func(b *testing.B) {
			drawn, err := scenario.New(c.name, 1, scenario.Settings{"duration": c.seconds})
			if err != nil {
				b.Fatal(err)
			}
			stored, err := train(b, verify.Enrolment{Frames: slices.Collect(drawn.Frames(scenario.Enrolment, scenario.Past))}, verify.Options{}).MarshalBinary()
			if err != nil {
				b.Fatal(err)
			}
			shared := loadLight(b, stored) // keeps what all devices share
			for b.Loop() {
				model := loadLight(b, stored)
				session := verify.NewSession(model, verify.Live)
				session.Gather(false)
				for frame := range drawn.Frames(scenario.Legit, scenario.Past) {
					if verdict := session.Judge(&frame, verify.Context{Now: frame.Time}); verdict.NeedsProof {
						mustAnchor(b, session, verdict.ID, frame.Time)
					}
				}
				session.ShedEnding()
				counted, withSession := model.Size()+session.Size(), liveHeap()
				runtime.KeepAlive(session)
				withModel := liveHeap()
				runtime.KeepAlive(model)
				without := liveHeap()
				b.ReportMetric(float64(withSession-without)/1e3, "kB")
				b.ReportMetric(float64(withModel-without)/1e3, "model-kB")
				b.ReportMetric(float64(counted)/1e3, "counted-kB")
			}
			runtime.KeepAlive(shared)
			b.ReportMetric(0, "ns/op")
		})
	}
}

func loadLight(tb testing.TB, stored []byte) *verify.Model {
	model, err := verify.UnmarshalLight(stored, nil)
	if err != nil {
		tb.Fatal(err)
	}
	return model
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestASessionThatDoesNotGatherKeepsOnlyTheMarkOfItsPlace(t *testing.T) {
	c := still(t)
	gathering, paused := verify.NewSession(c.model, verify.Live), verify.NewSession(c.model, verify.Live)
	judge(gathering, c.Legit[:500]...)
	judge(paused, c.Legit[:200]...)
	paused.Gather(false)
	judge(paused, c.Legit[200:500]...)
	const kept = 13 // one a second
	if saved, frame := gathering.Size()-paused.Size(), 8*c.Legit[0].Values(); saved != (kept-1)*frame || len(paused.TakeAnchored()) > 0 {
		t.Errorf("it saves %d bytes, of %d frames of %d", saved, kept, frame)
	}
	paused.Gather(true)
	judge(paused, c.Legit[500:]...)
	if taken := paused.TakeAnchored(); len(taken) != 3 || taken[0].Time.Before(c.Legit[460].Time) {
		t.Errorf("it gathers %d frames again, want 3 from the newest on", len(taken))
	}
}

func TestSheddingTheEndingSavesMemoryAndChangesNoVerdict(t *testing.T) {
	c := still(t)
	light := c.model.Light()
	keeping, shedding := verify.NewSession(c.model, verify.Live), verify.NewSession(light, verify.Live)
	if shedding.ShedEnding() {
		t.Error("it sheds the tracks before it has resumed them")
	}
	frames, before := slices.Concat(c.Legit[:200], c.Impostor[200:300], c.Legit[300:400]), light.Size()
	want, got := judge(keeping, frames...), judge(shedding, frames[0])
	if !shedding.ShedEnding() || light.Size() >= before || c.model.Light().Size() != before {
		t.Errorf("the copy has %d bytes and the original %d, of %d", light.Size(), c.model.Light().Size(), before)
	}
	if got = append(got, judge(shedding, frames[1:]...)...); !slices.Equal(got, want) {
		t.Error("the verdicts differ")
	}
}
