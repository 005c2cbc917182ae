package store_test

import (
	"fmt"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/server/internal/audit"
	"github.com/phyauth/phyauth/server/internal/store"
)

func names(devices []store.Device) (ids []string) {
	for _, device := range devices {
		ids = append(ids, device.Id)
	}
	return ids
}

func TestNamesKeepTheirCaseAndSortByBytes(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		sorted := []string{"007", "7", "7.0", "Bob", "Zoe", "bob", "x'; DROP TABLE devices; --", "émile"}
		for _, i := range []int{3, 7, 0, 5, 1, 6, 2, 4} {
			f.enrol(sorted[i], csi.WiFi)
		}
		wantEqual(t, names(must(f.Devices(t.Context(), "", 100))), sorted)
		wantEqual(t, names(must(f.Devices(t.Context(), "Bob", 2))), sorted[4:6])
	})
}

func TestAliases(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		bob, carol := f.enrol("bob", csi.NR), f.enrol("carol", csi.NR)
		add := func(key store.DeviceKey, name, receiver string, ttl time.Duration) error {
			return errorOf(f.AddAlias(t.Context(), key, store.NewName(name, receiver), ttl))
		}
		count := func(key store.DeviceKey) int { return len(must(f.Device(t.Context(), key)).Aliases) }

		check(t, add(bob, "AA-BB-CC-DD-EE-FF", "", 0))
		check(t, add(bob, "aabb.ccdd.eeff", "", 0))
		wantRefusal(t, add(carol, "aa:bb:cc:dd:ee:ff", "", 0), store.Exists)
		wantRefusal(t, add(carol, "bob", "", 0), store.Exists)
		wantRefusal(t, errorOf(f.BeginUpload(t.Context(), store.NewName("AABBCCDDEEFF", ""), false)), store.Exists)
		wantRefusal(t, errorOf(f.RemoveAlias(t.Context(), carol, store.NewName("aabbccddeeff", ""))), store.NotFound)

		check(t, add(bob, "rnti-0x4601", "north", time.Hour))
		check(t, add(bob, "rnti-0x4601", "south", time.Hour))
		check(t, add(carol, "rnti-17921", "north", time.Hour))
		wantEqual(t, []int{count(bob), count(carol)}, []int{2, 1})

		check(t, add(bob, "fleeting", "", time.Nanosecond))
		check(t, add(carol, "fleeting", "", 0))
		for i := count(carol); i < store.MaxAliases; i++ {
			check(t, add(carol, fmt.Sprint("sae-", i), "", 0))
		}
		wantRefusal(t, add(carol, "one too many", "", 0), store.OverLimit)
		wantEqual(t, []int{count(bob), count(carol)}, []int{2, store.MaxAliases})
	})
}

func TestOneSessionHoldsADevice(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		bob, first, second := f.enrol("bob", csi.WiFi), store.NewHolder(), store.NewHolder()
		check(t, f.Hold(t.Context(), bob, 0, first))
		wantRefusal(t, f.Hold(t.Context(), bob, 0, second), store.HolderChanged)
		revoked := must(f.Revoke(t.Context(), bob))
		wantRefusal(t, f.Hold(t.Context(), bob, revoked.Holder, second), store.HolderChanged)
		must(f.Reinstate(t.Context(), bob))
		wantRefusal(t, f.Hold(t.Context(), bob, first, second), store.HolderChanged)
		check(t, f.Hold(t.Context(), bob, revoked.Holder, second))
	})
}

func TestAFollowerMissesNoChange(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		var writers sync.WaitGroup
		for writer := range 4 {
			writers.Go(func() {
				for i := range 6 {
					key := f.enrol(fmt.Sprint(writer, "-", i), csi.WiFi)
					switch i % 3 {
					case 0:
						must(f.Revoke(t.Context(), key))
					case 1:
						must(0, f.Delete(t.Context(), key))
					default:
						must(f.AddAlias(t.Context(), key, store.NewName(fmt.Sprint("alias-", key), ""), 0))
						f.train(key, store.Outcome{Models: []store.Model{model(key, "weights", false)}})
						must(0, f.RevokeCertificate(t.Context(), fmt.Sprint(key)))
					}
				}
			})
		}
		done := make(chan struct{})
		go func() { writers.Wait(); close(done) }()

		var (
			position store.Position
			serials  []string
			seen     = map[store.DeviceKey]store.Device{}
		)
		for last := false; !last; {
			select {
			case <-done:
				last = true
			case <-time.After(time.Millisecond):
			}
			changes := must(f.Changes(t.Context(), position))
			for _, device := range changes.Devices {
				seen[device.Key] = device
			}
			for _, key := range changes.Deleted {
				delete(seen, key)
			}
			position, serials = changes.Position, append(serials, changes.RevokedCertificates...)
		}
		stored := must(f.Devices(t.Context(), "", 100))
		wantEqual(t, []int{len(seen), len(stored), len(serials)}, []int{16, 16, 8})
		for _, device := range stored {
			wantEqual(t, seen[device.Key].Device, device.Device)
		}
		wantEqual(t, serials, must(f.RevokedCertificates(t.Context())))
		wantEqual(t, []bool{must(f.CertificateRevoked(t.Context(), serials[0])), must(f.CertificateRevoked(t.Context(), "FFFF"))}, []bool{true, false})
		if changes := must(f.Changes(t.Context(), store.Position{Revision: position.Revision + 1})); !changes.Rewound || len(changes.Devices) != 16 {
			t.Errorf("a follower that is ahead gets %+v", changes)
		}
	})
}

func TestTheAuditTrailIsTrimmedByShareAndAge(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		start := time.Unix(1.8e9, 0)
		events := []audit.Event{{ID: 1, Time: start, Action: audit.Revoke, Caller: "admin", Device: "bob", Detail: "lost", Count: 1}}
		for i := range 100 {
			events = append(events, audit.Event{ID: int64(i + 2), Time: start.Add(time.Duration(i) * time.Second), Action: audit.Refused, Count: 3})
		}
		check(t, f.AppendAudit(t.Context(), events))
		list := func(device string, before int64) []audit.Event {
			return must(f.AuditEvents(t.Context(), device, before, 1000))
		}
		wantEqual(t, list("bob", math.MaxInt64), events[:1])

		check(t, f.TrimAudit(t.Context(), audit.Share{Action: audit.Refused}, 50))
		wantEqual(t, len(list("", math.MaxInt64)), 51)
		check(t, f.ExpireAudit(t.Context(), audit.Refused, start.Add(98*time.Second)))
		wantEqual(t, list("", 101), []audit.Event{events[99], events[0]})

		grant := func(device, caller string) audit.Event {
			return audit.Event{Time: start, Action: audit.KeyGranted, Device: device, Caller: caller, Count: 1}
		}
		flood := grant("bob", "core")
		check(t, f.AppendAudit(t.Context(), []audit.Event{grant("bob", "gate"), grant("eve", "core"), flood, flood, flood}))
		check(t, f.TrimAudit(t.Context(), flood.Share(), 1))
		var kept []int64
		for _, event := range list("", math.MaxInt64) {
			kept = append(kept, event.ID)
		}
		wantEqual(t, kept, []int64{106, 103, 102, 101, 100, 1})
	})
}
