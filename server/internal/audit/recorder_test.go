package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"
)

var quiet = slog.New(slog.DiscardHandler)

type memoryStore struct {
	mutex  sync.Mutex
	down   bool
	events []Event
}

func (s *memoryStore) AppendAudit(_ context.Context, events []Event) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.down {
		return errors.New("the store is down")
	}
	s.events = append(s.events, events...)
	return nil
}

func (s *memoryStore) TrimAudit(_ context.Context, share Share, keep int) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	slices.Reverse(s.events)
	s.events = slices.DeleteFunc(s.events, func(event Event) bool {
		if event.Share() != share {
			return false
		}
		keep--
		return keep < 0
	})
	slices.Reverse(s.events)
	return nil
}

func (s *memoryStore) ExpireAudit(_ context.Context, action Action, before time.Time) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.events = slices.DeleteFunc(s.events, func(event Event) bool { return event.Action == action && event.Time.Before(before) })
	return nil
}

func (s *memoryStore) of(action Action) []Event {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(s.events), func(event Event) bool { return event.Action != action })
}

func total(events []Event) (count uint64) {
	for _, event := range events {
		count += event.Count
	}
	return count
}

func TestAFloodIsBoundedAndPushesNothingElseOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &memoryStore{}
		recorder := NewRecorder(store, Retention{Events: 50, Age: time.Hour}, quiet)
		go recorder.Run(t.Context())
		recorder.Commit(t.Context(), Event{Action: Revoke, Device: "bob"})
		if len(store.of(Revoke)) != 1 {
			t.Error("Commit returned before it wrote")
		}
		for i := range 10_000 {
			recorder.Record(Event{Action: Refused, Detail: fmt.Sprint(i)})
			recorder.Record(Event{Action: KeyWithheld, Device: "bob"})
		}
		time.Sleep(2 * flushInterval)
		if refused := store.of(Refused); len(refused) != maxPending+1 || total(refused) != 10_000 {
			t.Errorf("different events gave %d entries, which count %d", len(refused), total(refused))
		}
		if withheld := store.of(KeyWithheld); len(withheld) != 1 || total(withheld) != 10_000 {
			t.Errorf("like events gave %d entries, which count %d", len(withheld), total(withheld))
		}
		time.Sleep(trimInterval)
		if refused, revoked := len(store.of(Refused)), len(store.of(Revoke)); refused != 50 || revoked != 1 {
			t.Errorf("kept %d refusals and %d revocations", refused, revoked)
		}
		time.Sleep(time.Hour + trimInterval)
		if old := store.of(Revoke); len(old) != 0 {
			t.Errorf("kept %v past its age", old)
		}
	})
}

func TestNoFloodCostsAnotherDeviceOrCallerAGrant(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const keep = 20
		store := &memoryStore{}
		recorder := NewRecorder(store, Retention{Events: keep}, quiet)
		victim := Share{Action: KeyGranted, Device: "bob", Caller: "gate"}
		flooders := []Share{{KeyGranted, "eve", "gate"}, {KeyGranted, "bob", "core"}, {KeyWithheld, "bob", "gate"}}
		var want, got []string
		for round := range rapid.IntRange(1, 5).Draw(t, "rounds") {
			flooder := rapid.SampledFrom(flooders).Draw(t, "flooder")
			for i := range rapid.SampledFrom([]int{1, keep, maxPending + 1}).Draw(t, "flood") {
				recorder.Record(Event{Action: flooder.Action, Device: flooder.Device, Caller: flooder.Caller, Detail: fmt.Sprint(round, i)})
			}
			want = append(want, fmt.Sprint("grant ", round))
			recorder.Record(Event{Action: victim.Action, Device: victim.Device, Caller: victim.Caller, Detail: want[round]})
			if err := errors.Join(recorder.Flush(t.Context()), recorder.trim(t.Context())); err != nil {
				t.Fatal(err)
			}
		}
		sizes := map[Share]int{}
		for _, event := range store.events {
			if sizes[event.Share()]++; sizes[event.Share()] > keep+keep/10 {
				t.Fatalf("%v is over its limit", event.Share())
			}
			if event.Share() == victim {
				got = append(got, event.Detail)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("kept %q, want %q", got, want)
		}
	})
}

func TestOutagesLoseNoEventAndKeepTheLastStanding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		store := &memoryStore{}
		recorder := NewRecorder(store, Retention{}, quiet)
		standings := rapid.SliceOfN(rapid.SampledFrom([]string{"good", "stale", "contested"}), 1, 30).Draw(t, "standings")
		for _, standing := range standings {
			recorder.Record(Event{Action: Standing, Device: "bob", Detail: standing})
			if store.down = rapid.Bool().Draw(t, "down"); rapid.Bool().Draw(t, "flush") {
				_ = recorder.Flush(t.Context())
			}
		}
		store.down = false
		stopped, stop := context.WithCancel(t.Context())
		stop()
		recorder.Run(stopped)
		var stored []string
		for _, event := range store.events {
			stored = append(stored, slices.Repeat([]string{event.Detail}, int(event.Count))...)
		}
		if !slices.Equal(stored, standings) {
			t.Errorf("stored %v", stored)
		}
	})
}

func TestAnyTextCanBeStored(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := storable(string(rapid.SliceOfN(rapid.Byte(), 0, 2*maxTextBytes).Draw(t, "text")))
		if len(text) > maxTextBytes || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			t.Errorf("got %q", text)
		}
	})
}
