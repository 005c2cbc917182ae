package store_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server/internal/store"
)

func (f fixture) frames(key store.DeviceKey) verify.Enrolment {
	var unpacked store.Unpacker
	if err := f.EachChunk(f.t.Context(), key, time.Time{}, true, unpacked.Add); err != nil {
		f.t.Fatal(err)
	}
	return unpacked.Enrolment
}

func sameFrames(a, b []csi.Frame) bool {
	return slices.EqualFunc(a, b, func(a, b csi.Frame) bool {
		return a.Equal(b.Layout) && a.Time.Equal(b.Time) && a.Receiver == b.Receiver && slices.Equal(a.IQ, b.IQ) && slices.Equal(a.Amplitude, b.Amplitude)
	})
}

var anyFrame = rapid.Custom(func(t *rapid.T) csi.Frame {
	frame := noise(csi.WiFi, 1, rapid.IntRange(1, 3).Draw(t, "tones"))[0]
	frame.Rx = rapid.IntRange(1, 2).Draw(t, "rx")
	frame.Receiver = rapid.SampledFrom([]string{"", "north", "süd"}).Draw(t, "receiver")
	frame.Time = rapid.SampledFrom([]time.Time{{}, time.Unix(0, 0), time.Unix(1.8e9, 123456789), time.Unix(2e11, 0)}).Draw(t, "time")
	value := rapid.SampledFrom([]*rapid.Generator[float32]{
		rapid.Float32Range(0, 1e30), rapid.SampledFrom([]float32{0, 7, 32767}), rapid.SampledFrom([]float32{1, 32768, 65536}),
	}).Draw(t, "kind")
	frame.Amplitude = rapid.SliceOfN(value, frame.Values(), frame.Values()).Draw(t, "values")
	if rapid.Bool().Draw(t, "complex") {
		for _, v := range frame.Amplitude {
			frame.IQ = append(frame.IQ, complex(-v, v))
		}
		frame.Amplitude = nil
	}
	return frame
})

func TestFramesComeBackAsTheyWent(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		devices := 0
		rapid.Check(t, func(rt *rapid.T) {
			devices++
			upload := f.upload(storetest.CloneName(devices), false, nil)
			want := map[bool][]csi.Frame{}
			for _, frame := range rapid.SliceOfN(anyFrame, 1, 8).Draw(rt, "frames") {
				malicious := rapid.Bool().Draw(rt, "malicious")
				check(t, upload.Add(t.Context(), &frame, malicious))
				want[malicious] = append(want[malicious], frame)
			}
			if got := f.frames(must(upload.Commit(t.Context())).Key); !sameFrames(got.Frames, want[false]) || !sameFrames(got.Malicious, want[true]) {
				rt.Fatalf("got %v, want %v", got, want)
			}
		})
	})
}

func TestWholeNumbersTakeHalfTheRoom(t *testing.T) {
	f, frames := open(t, store.Location{Dir: t.TempDir()}), noise(csi.WiFi, 100, 242)
	for _, frame := range frames {
		clear(frame.Amplitude)
	}
	must(f.upload("bob", false, frames).Commit(t.Context()))
	wantEqual(t, storetest.Count(t, f.location, "enrolled_frames WHERE LENGTH(data) < 100*242*2*11/10"), 1)
}

// manyChunks is an enrolment that is written in several turns.
func manyChunks(t *testing.T) []csi.Frame {
	skipIfShort(t)
	return noise(csi.WiFi, 20, 1<<17)
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it writes megabytes")
	}
}

func TestAnUploadIsSeenWholeOrNotAtAll(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		frames := manyChunks(t)
		slow, abandoned := f.upload("bob", false, frames), f.upload("bob", false, frames)
		f.enrol("carol", csi.WiFi) // is not held up by them
		wantEqual(t, len(must(f.Devices(t.Context(), "", 10))), 1)

		bob := must(slow.Commit(t.Context()))
		slow.Close(t.Context())
		wantRefusal(t, errorOf(abandoned.Commit(t.Context())), store.Exists)
		abandoned.Close(t.Context())
		if bob.Frames != 20 || !sameFrames(f.frames(bob.Key).Frames, frames) {
			t.Errorf("bob has other frames than were sent: %v", bob)
		}
		wantEqual(t, storetest.Count(t, f.location, "uploads"), 2)
	})
}

func TestOnlyStalledUploadsAreDropped(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		carol := f.enrol("carol", csi.WiFi)
		stalled := f.upload("bob", false, manyChunks(t))
		storetest.Exec(t, f.location, `UPDATE uploads SET write_time = 1`)
		active := f.upload("dave", false, manyChunks(t))
		check(t, f.DropAbandonedUploads(t.Context()))
		wantRefusal(t, errorOf(stalled.Commit(t.Context())), store.Ended)
		wantEqual(t, len(f.frames(must(active.Commit(t.Context())).Key).Frames), 20)
		wantEqual(t, len(f.frames(carol).Frames), 2)
	})
}

func TestAnUploadIsCheckedAgainAtItsEnd(t *testing.T) {
	skipIfShort(t)
	onBoth(t, func(t *testing.T, f fixture) {
		otherRadio := f.upload("bob", true, noise(csi.NR, 1, 8))
		bob := f.enrol("bob", csi.WiFi)
		wantRefusal(t, errorOf(otherRadio.Commit(t.Context())), store.WrongRadio)

		half := noise(csi.WiFi, store.MaxFrames/2, 1)
		first, second := f.upload("bob", true, half), f.upload("bob", true, half)
		wantEqual(t, must(first.Commit(t.Context())).Frames, store.MaxFrames/2+2)
		wantRefusal(t, errorOf(second.Commit(t.Context())), store.OverLimit)

		late := f.upload("bob", true, half[:1])
		check(t, f.Delete(t.Context(), bob))
		wantRefusal(t, errorOf(late.Commit(t.Context())), store.NoDevice)
	})
}

func TestTheByteLimitCountsStoredFrames(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		f.enrol("bob", csi.WiFi)
		storetest.Exec(t, f.location, `UPDATE devices SET frame_bytes = $1`, store.MaxFrameBytes-32)
		frames := noise(csi.WiFi, 2, 8)
		wantRefusal(t, f.upload("bob", true, frames[:1]).Add(t.Context(), &frames[1], false), store.OverLimit)
	})
}

func TestDamagedFramesAreNotTrainedOn(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		wantRefusal(t, f.EachChunk(t.Context(), f.enrol("bob", csi.WiFi), time.Time{}, false, func(chunk store.Chunk) error {
			chunk.Data[len(chunk.Data)-1] ^= 1
			return new(store.Unpacker).Add(chunk)
		}), store.Damaged)
	})
}

func TestAFirstSessionsFramesAreKeptBeforeItsHolderIsStored(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		bob := f.enrol("bob", csi.WiFi)
		batch := []store.AnchoredFrames{{Device: bob, Holder: store.NewHolder(), Frames: noise(csi.WiFi, 3, 8)}}
		check(t, f.AddAnchoredFrames(t.Context(), batch))
		wantEqual(t, len(f.frames(bob).Anchored), 3)
		must(f.Revoke(t.Context(), bob))
		check(t, f.AddAnchoredFrames(t.Context(), batch))
		wantEqual(t, len(f.frames(bob).Anchored), 0)
	})
}

func TestAnchoredFramesAreBoundedAndNeedTheHolder(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		bob, holder := f.enrol("bob", csi.WiFi), store.NewHolder()
		add := func(from store.Holder, frames []csi.Frame) []csi.Frame {
			check(t, f.AddAnchoredFrames(t.Context(), []store.AnchoredFrames{{Device: bob, Holder: from, Frames: frames}}))
			return f.frames(bob).Anchored
		}
		check(t, f.Hold(t.Context(), bob, 0, holder))
		wantEqual(t, len(add(store.NewHolder(), noise(csi.WiFi, 1, 8))), 0)

		const batch = store.MaxAnchoredFrames / 4
		frames := noise(csi.WiFi, 6*batch, 8)
		var kept []csi.Frame
		for part := range slices.Chunk(frames, batch) {
			kept = add(holder, part)
		}
		if !sameFrames(kept, frames[2*batch:]) {
			t.Errorf("%d frames are kept, and not the newest %d", len(kept), store.MaxAnchoredFrames)
		}
		wantEqual(t, len(add(holder, manyChunks(t))), store.MaxAnchoredBytes/(4<<17))

		must(f.Revoke(t.Context(), bob))
		must(f.Reinstate(t.Context(), bob))
		wantEqual(t, len(add(holder, frames[:1])), 0)
	})
}

func TestADeletedDeviceLeavesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		frames := noise(csi.WiFi, 50, 242)
		bob, holder := must(f.upload("bob", false, frames).Commit(t.Context())).Key, store.NewHolder()
		must(f.AddAlias(t.Context(), bob, store.NewName("imsi-001010123456789", ""), 0))
		f.train(bob, store.Outcome{Models: []store.Model{model(bob, "the weights of bob", false)}})
		check(t, f.Hold(t.Context(), bob, 0, holder))
		check(t, f.AddAnchoredFrames(t.Context(), []store.AnchoredFrames{{Device: bob, Holder: holder, Frames: frames}}))
		traces := func() (found int) {
			for _, path := range must(filepath.Glob(filepath.Join(f.location.Dir, "*"))) {
				content := must(os.ReadFile(path))
				for _, trace := range [][]byte{must(binary.Append(nil, binary.LittleEndian, frames[0].Amplitude[:8])), []byte("the weights"), []byte("imsi-")} {
					found += bytes.Count(content, trace)
				}
			}
			return found
		}
		if f.location.URL == "" && traces() < 3 {
			t.Fatal("the files show nothing of bob even before he is deleted")
		}

		check(t, f.Delete(t.Context(), bob))
		wantEqual(t, traces(), 0)
		for _, table := range []string{"devices", "aliases", "uploads", "enrolled_frames", "anchored_frames", "models", "jobs"} {
			wantEqual(t, storetest.Count(t, f.location, table), 0)
		}
		wantRefusal(t, f.Delete(t.Context(), bob), store.NoDevice)
		if f.enrol("bob", csi.WiFi) == bob {
			t.Error("a new bob has the old one's key")
		}
	})
}
