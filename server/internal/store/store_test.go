package store_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/server/internal/store"
)

// The tests of this package are the conformance suite: each runs on both databases.

const defaultRecipe = phyauthv1.Recipe_RECIPE_DEFAULT

// fixture is an open store in a test.
type fixture struct {
	*store.Store
	t        *testing.T
	location store.Location
}

func open(t *testing.T, location store.Location) fixture {
	t.Helper()
	opened, err := store.Open(t.Context(), location)
	check(t, err)
	t.Cleanup(func() { opened.Close() })
	return fixture{Store: opened, t: t, location: location}
}

func onBoth(t *testing.T, test func(*testing.T, fixture)) {
	storetest.Each(t, func(t *testing.T, location store.Location) { test(t, open(t, location)) })
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantRefusal(t *testing.T, err error, want store.Kind) {
	t.Helper()
	if got := store.KindOf(err); got != want {
		t.Fatalf("got %v (%v), want %v", got, err, want)
	}
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

// noise returns frames of random amplitudes, a millisecond apart.
func noise(radio csi.Radio, count, tones int) []csi.Frame {
	subcarriers, spacing := csi.UsualGrid(radio, tones)
	frames := make([]csi.Frame, count)
	for i := range frames {
		frames[i] = csi.Frame{
			Layout: csi.Layout{Radio: radio, Tx: 1, Rx: 1, Subcarriers: subcarriers, SpacingHz: spacing},
			Time:   time.UnixMilli(int64(i)), Amplitude: make([]float32, tones),
		}
		for k := range tones {
			frames[i].Amplitude[k] = rand.Float32()
		}
	}
	return frames
}

func (f fixture) upload(name string, allowAppend bool, frames []csi.Frame) *store.Upload {
	f.t.Helper()
	upload, err := f.BeginUpload(f.t.Context(), store.NewName(name, ""), allowAppend)
	check(f.t, err)
	for i := range frames {
		check(f.t, upload.Add(f.t.Context(), &frames[i], false))
	}
	return upload
}

func (f fixture) enrol(name string, radio csi.Radio) store.DeviceKey {
	return must(f.upload(name, false, noise(radio, 2, 8)).Commit(f.t.Context())).Key
}

// train runs a job whose outcome is given.
func (f fixture) train(device store.DeviceKey, outcome store.Outcome) uint32 {
	job := must(f.AddJob(f.t.Context(), store.Order{Device: device, Recipe: defaultRecipe}))
	return must(f.FinishJob(f.t.Context(), job.Id, outcome))
}

func model(device store.DeviceKey, data string, usesNetwork bool) store.Model {
	return store.Model{Device: device, Recipe: defaultRecipe, Data: []byte(data), UsesNetwork: usesNetwork}
}

func TestANewerSchemaIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		check(t, f.Close())
		storetest.Exec(t, f.location, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (1000, TRUE)`)
		if _, err := store.Open(t.Context(), f.location); !errors.Is(err, store.ErrNewerVersion) {
			t.Errorf("Open: %v", err)
		}
		if err := store.Copy(t.Context(), f.location, store.Location{Dir: t.TempDir()}); !errors.Is(err, store.ErrNewerVersion) {
			t.Errorf("Copy: %v", err)
		}
	})
}

func TestAFolderHasOnePrivateOwner(t *testing.T) {
	location := store.Location{Dir: filepath.Join(t.TempDir(), "odd ?#%25 name")}
	first := open(t, location)
	bob := first.enrol("bob", csi.WiFi)
	if _, err := store.Open(t.Context(), location); err == nil || !strings.Contains(err.Error(), "in use by another server") {
		t.Fatalf("a second Open: %v", err)
	}
	for _, entry := range must(os.ReadDir(location.Dir)) {
		if mode := must(entry.Info()).Mode(); mode.Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", entry.Name(), mode)
		}
	}
	check(t, first.Close())
	wantEqual(t, must(open(t, location).Device(t.Context(), bob)).Id, "bob")
}

func TestAMalformedURLIsNotRepeated(t *testing.T) {
	if _, err := store.Open(t.Context(), store.Location{URL: "mysql://user:secret@127.0.0.1/db"}); err == nil || strings.Contains(err.Error(), "secret") {
		t.Fatal(err)
	}
}

func TestWritersTakeTurnsWhateverTheDefaultIsolation(t *testing.T) {
	f := open(t, store.Location{URL: storetest.Postgres(t) + "&default_transaction_isolation=serializable"})
	var writers errgroup.Group
	for range 64 {
		writers.Go(func() error { return f.CheckWritable(t.Context()) })
	}
	check(t, writers.Wait())
}
