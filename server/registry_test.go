package server_test

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/server"
	"github.com/phyauth/phyauth/server/internal/store"
)

func (r *replica) enrolBriefly(t *testing.T, devices ...string) {
	for _, device := range devices {
		must(r.enrolRaw(t, &phyauthv1.EnrollRequest{DeviceId: device, Frames: frames(plainFrame)}))
	}
}

func TestAliasesResolveHoweverTheyAreSpelled(t *testing.T) {
	r := startFresh(t)
	r.enrolBriefly(t, "bob", "carol")
	add := func(device, name, receiver string, ttl *durationpb.Duration) error {
		return errorOf(r.Registry().AddAlias(t.Context(), &phyauthv1.AddAliasRequest{DeviceId: device, Alias: name, ReceiverId: receiver, Ttl: ttl}))
	}
	owner := func(name, receiver string) string {
		standing := must(r.auth.GetStanding(t.Context(), &phyauthv1.GetStandingRequest{DeviceId: name, ReceiverId: receiver}))
		resolved, _ := r.auth.Resolve(t.Context(), &phyauthv1.ResolveRequest{Alias: name, ReceiverId: receiver})
		wantSame(t, resolved.GetDeviceId(), standing.DeviceId)
		return standing.DeviceId
	}
	check(t, add("bob", "AA-BB-CC-DD-EE-FF", "", nil))
	check(t, add("aabbccddeeff", "rnti-0x4601", "north", nil))
	check(t, add("bob", "rnti-0x4601", "", nil))
	check(t, add("bob", "rnti-0x4601", "south", nil))
	check(t, add("carol", "RNTI-17921", "south", nil))
	wantSame(t, []string{owner("aabb.ccdd.eeff", "north"), owner("rnti-17921", "north"), owner("rnti-0x4601", "south"), owner("rnti-0x4601", "west")},
		[]string{"bob", "bob", "carol", ""})
	wantError(t, add("bob", "sae-bob", "north", nil), apierror.InvalidRequest, "only an RNTI")
	wantError(t, add("bob", "sae-bob", "", durationpb.New(-time.Second)), apierror.InvalidRequest, "ttl")

	check(t, add("bob", "fleeting", "", durationpb.New(50*time.Millisecond)))
	eventually(t, "the alias to expire", func() bool { return errorOf(r.Resolve(t.Context(), "fleeting", "")) != nil })
	left := must(r.Registry().RemoveAlias(t.Context(), &phyauthv1.RemoveAliasRequest{DeviceId: "bob", Alias: "aa:bb:cc:dd:ee:ff"})).Device
	if len(left.Aliases) != 2 || left.Aliases[0].ExpireTime == nil || owner("aabbccddeeff", "") != "" {
		t.Errorf("bob is left as %v", left)
	}
	r.delete(t, "bob")
	wantSame(t, []string{owner("rnti-0x4601", "north"), owner("rnti-0x4601", "south")}, []string{"", "carol"})
}

func TestPagesRepeatAndSkipNothing(t *testing.T) {
	r := startFresh(t)
	r.enrolBriefly(t, "a", "b", "c", "d")
	first := must(r.Registry().ListDevices(t.Context(), &phyauthv1.ListDevicesRequest{PageSize: 2}))
	r.delete(t, "a")
	second := must(r.Registry().ListDevices(t.Context(), &phyauthv1.ListDevicesRequest{PageSize: 2, PageToken: first.NextPageToken}))
	wantSame(t, []string{first.Devices[1].Id, second.Devices[0].Id, second.Devices[1].Id, second.NextPageToken}, []string{"b", "c", "d", ""})

	var trail []string
	for request := (&phyauthv1.ListAuditEventsRequest{PageSize: 2}); request.PageToken != "" || trail == nil; {
		page := must(r.Registry().ListAuditEvents(t.Context(), request))
		for _, event := range page.Events {
			trail = append(trail, fmt.Sprint(event.Caller, " ", event.Action, " ", event.DeviceId))
		}
		request.PageToken = page.NextPageToken
	}
	wantSame(t, trail, []string{"dev delete a", "dev enroll d", "dev enroll c", "dev enroll b", "dev enroll a"})
	for _, token := range []string{"!", first.NextPageToken} {
		wantError(t, errorOf(r.Registry().ListJobs(t.Context(), &phyauthv1.ListJobsRequest{PageToken: token})), apierror.InvalidRequest, "pageToken")
	}
}

func TestNothingIsGrantedWhileTheDatabaseCannotBeRead(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location store.Location) {
		r, still := start(t, location), stillCase(t)
		bob := &air{frames: still.Legit}
		enrolAndTrain(t, r.Client, "bob", still.Enroll)
		r.prove(t, bob)
		healthy := func() bool {
			return must(grpc_health_v1.NewHealthClient(r.Conn()).Check(t.Context(), nil)).Status == grpc_health_v1.HealthCheckResponse_SERVING
		}

		storetest.Exec(t, location, `ALTER TABLE counters RENAME TO hidden`)
		eventually(t, "standing to fail", func() bool { return errorOf(r.Standing(t.Context(), "bob", "")) != nil && !healthy() })
		wantError(t, errorOf(r.Standing(t.Context(), "bob", "")), apierror.StorageUnavailable, "retry")
		wantError(t, errorOf(r.Authenticate(t.Context(), "bob", bob.take(1), phyauth.Options{})), apierror.StorageUnavailable)
		wantError(t, r.Anchor(t.Context(), "bob", ""), apierror.StorageUnavailable)

		storetest.Exec(t, location, `ALTER TABLE hidden RENAME TO counters`)
		eventually(t, "health", healthy)
		r.prove(t, bob)
	})
}

func TestPlaintextIsServedOnLoopbackOnly(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	err := must(server.Open(t.Context(), server.Config{DataDir: t.TempDir()})).Serve(t.Context(), everywhere{listener})
	if err == nil || !strings.Contains(err.Error(), "loopback only") {
		t.Fatal(err)
	}
}

// everywhere claims to listen on every address.
type everywhere struct{ net.Listener }

func (everywhere) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero, Port: 7450} }

func TestAReplicaNoticesThatItsRevisionsWereUsedAgain(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location store.Location) {
		r := start(t, location)
		r.enrolBriefly(t, "bob", "lost")
		// A failover loses the last enrolment, and other writes take its revisions before the next poll.
		storetest.Exec(t, location, `BEGIN; UPDATE counters SET revision = revision + 1; UPDATE revision_times SET write_time = write_time + 1;
			DELETE FROM devices WHERE name = 'lost'; UPDATE devices SET revoked = TRUE; COMMIT`)
		eventually(t, "the enrolment to go", func() bool { return errorOf(r.Resolve(t.Context(), "lost", "")) != nil })
		r.wantStanding(t, "bob", phyauthv1.StandingReason_STANDING_REASON_REVOKED)
	})
}

func TestInvisibleCharactersMakeNoNewNameAndHideNoOldOne(t *testing.T) {
	const hidden = "b\u200bob"
	location := store.Location{Dir: t.TempDir()}
	r := start(t, location)
	r.enrolBriefly(t, "bob", "carol")
	wantError(t, errorOf(r.enrolRaw(t, &phyauthv1.EnrollRequest{DeviceId: hidden, Frames: frames(plainFrame)})), apierror.InvalidRequest, `\u200b`)
	wantError(t, errorOf(r.Registry().AddAlias(t.Context(), &phyauthv1.AddAliasRequest{DeviceId: "bob", Alias: hidden})), apierror.InvalidRequest, "invisible")
	r.stop()

	storetest.Exec(t, location, `UPDATE devices SET name = $1 WHERE name = 'bob'`, hidden)
	r = start(t, location)
	token := must(r.Registry().ListDevices(t.Context(), &phyauthv1.ListDevicesRequest{PageSize: 1})).NextPageToken
	wantSame(t, must(r.Registry().ListDevices(t.Context(), &phyauthv1.ListDevicesRequest{PageToken: token})).Devices[0].Id, "carol")
	wantSame(t, must(r.Resolve(t.Context(), hidden, "")), hidden)
	r.delete(t, hidden)
}
