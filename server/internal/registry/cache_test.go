package registry

import (
	"slices"
	"testing"
	"time"
)

func TestTheOrderOfEviction(t *testing.T) {
	now := time.Now()
	ago := func(seconds time.Duration) time.Time { return now.Add(-seconds * time.Second) }
	want := []resident{
		{lastUsed: ago(60), sessionStart: ago(70)},
		{lastUsed: ago(20), sessionStart: ago(900)},
		{lastUsed: ago(0)}, // only a recording has used it
		{lastUsed: ago(0), sessionStart: ago(1)},
		{lastUsed: ago(3), sessionStart: ago(500)},
	}
	got := slices.Clone(want)
	slices.Reverse(got)
	if slices.SortFunc(got, func(a, b resident) int { return a.compare(b, now) }); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
