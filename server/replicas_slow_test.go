//go:build slow

package server_test

import (
	"fmt"
	"testing"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/server/internal/store"
)

func TestReplicasShareDevicesButNotStanding(t *testing.T) {
	location, still := store.Location{URL: storetest.Postgres(t)}, stillCase(t)
	first, second, bob := start(t, location, withoutWorkers), start(t, location), &air{frames: still.Legit}
	reaches := func(r *replica, want phyauthv1.StandingReason) {
		t.Helper()
		eventually(t, want.String(), func() bool { return must(r.Standing(t.Context(), "bob", "")).Reason == want })
	}
	enrolAndTrain(t, first.Client, "bob", still.Enroll)
	reaches(second, neverAnchored)
	first.prove(t, bob)

	// Frames and anchors that reach the wrong replica gain nothing there, and cost nothing here.
	second.hear(t, "bob", bob.take(10))
	wantError(t, second.Anchor(t.Context(), "bob", first.hear(t, "bob", bob.take(1)).Id), apierror.AnchorRefused, "replica")
	second.wantStanding(t, "bob", neverAnchored)
	first.wantStanding(t, "bob", anchored)

	second.prove(t, bob)
	reaches(first, neverAnchored)
	first.revoke(t, "bob")
	first.reinstate(t, "bob")
	reaches(second, neverAnchored)
	first.delete(t, "bob")
	reaches(second, unknown)
}

func TestReplicasRebuildEachOutdatedModelOnce(t *testing.T) {
	const clones = store.MaxOpenRebuilds + 20
	location := store.Location{URL: storetest.Postgres(t), Dir: t.TempDir()}
	restoreFirstRelease(t, location)
	storetest.Exec(t, location, fmt.Sprintf(`
		INSERT INTO devices (id, name, radio, revision, create_time, model_version)
			SELECT 1000000 + i, 'clone-' || i, radio, revision, create_time, 1 FROM devices, generate_series(1, %d) i WHERE name = 'wifi';
		INSERT INTO uploads SELECT id, id, 1 FROM devices WHERE id > 1000000;
		INSERT INTO enrolled_frames SELECT c.id, f.revision, f.checksum, f.data FROM devices c, devices d, uploads u, enrolled_frames f
			WHERE c.id > 1000000 AND d.name = 'wifi' AND u.device = d.id AND f.upload = u.id;
		INSERT INTO models SELECT c.id, 1, m.recipe, m.network, m.create_time, m.profiles, m.checksum, m.data FROM devices c, devices d, models m
			WHERE c.id > 1000000 AND d.name = 'wifi' AND m.device = d.id`, clones))
	watcher := start(t, location, withoutWorkers)
	watcher.deleteProbes(t)
	start(t, location)
	start(t, location)
	for i := range clones {
		watcher.awaitRebuild(t, storetest.CloneName(i+1))
	}
	for device, probe := range readProbes(t, unpack(t, "data-1")) {
		watcher.awaitRebuild(t, device)
		watcher.wantJudged(t, device, probe)
	}
	wantSame(t, storetest.Count(t, location, "jobs WHERE rebuilds <> 0"), clones+2)
	wantSame(t, storetest.Count(t, location, "models"), 2*(clones+2))
}
