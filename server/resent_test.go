package server_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/server"
	"github.com/phyauth/phyauth/server/internal/store"
)

func withoutCache(config *server.Config) { config.CacheBytes = 1 }

func (r *replica) countAccepted(t *testing.T, device string, frames []csi.Frame, options phyauth.Options) (count int) {
	t.Helper()
	response, err := r.Authenticate(t.Context(), device, frames, options)
	check(t, err)
	for _, verdict := range response.Verdicts {
		if verdict.Decision == accept {
			count++
		}
	}
	return count
}

func TestAJudgedRequestIsNeverAcceptedAgain(t *testing.T) {
	still := stillCase(t)
	for _, age := range []string{"old", "current"} {
		for _, interruption := range []string{"reinstatement", "restart", "eviction"} {
			t.Run(age+" times and a "+interruption, func(t *testing.T) {
				location := store.Location{Dir: t.TempDir()}
				r, request, next := start(t, location, withoutCache), still.Legit[:20], still.Legit[20:40]
				enrolAndTrain(t, r.Client, "bob", still.Enroll)
				enrolAndTrain(t, r.Client, "carol", still.Enroll)
				if interruption == "eviction" {
					r.hear(t, "carol", (&air{frames: still.Legit}).take(5)) // the older session stays
				}
				bob := &air{frames: still.Legit}
				if age == "current" {
					request = bob.take(20)
				}
				verdict := r.hear(t, "bob", request)
				wantSame(t, verdict.Decision, accept)
				switch interruption {
				case "reinstatement":
					r.revoke(t, "bob")
					r.reinstate(t, "bob")
				case "restart":
					r.stop()
					r = start(t, location)
				default:
					eventually(t, "the eviction", func() bool { return r.Anchor(t.Context(), "bob", verdict.Id) != nil })
				}
				wantSame(t, r.countAccepted(t, "bob", request, phyauth.Options{}), 0)
				if age == "current" {
					time.Sleep(20 * time.Millisecond)
					next = bob.take(20)
				}
				wantSame(t, r.hear(t, "bob", next).Reason, phyauthv1.Reason_REASON_PROFILE_MATCH)
			})
		}
	}
}

func TestReplayMemoryOutlastsARevocation(t *testing.T) {
	r, still := startFresh(t), stillCase(t)
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	r.hear(t, "bob", still.Legit[:20])
	r.revoke(t, "bob")
	r.reinstate(t, "bob")
	wantSame(t, r.hear(t, "bob", (&air{frames: still.Legit}).take(20)).Reason, phyauthv1.Reason_REASON_REPLAY)
}

func TestAnUpgradeTakesEveryEarlierFrameAsJudged(t *testing.T) {
	location := unpack(t, "data-1")
	storetest.Exec(t, location, `UPDATE devices SET holder = 0; UPDATE devices SET holder = 1 WHERE name = 'wifi'`)
	before := time.Now().UnixMicro()
	database := must(store.Open(t.Context(), location))
	defer database.Close()
	for _, device := range must(database.Devices(t.Context(), "", 10)) {
		if device.Mobile || (device.JudgedUntil >= before) != (device.Id == "wifi") {
			t.Errorf("%s has been judged until %d", device.Device, device.JudgedUntil)
		}
	}
}

func TestARequestWithAnIDGetsItsAnswerAgain(t *testing.T) {
	r, still := startFresh(t), stillCase(t)
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	ask := func(id string, frames []csi.Frame) *phyauthv1.AuthenticateResponse {
		return must(r.Authenticate(t.Context(), "bob", frames, phyauth.Options{RequestID: id}))
	}
	first := ask("a", still.Legit[:5])
	wantSame(t, first.Decision, accept)
	ask("b", still.Legit[5:10])
	wantSame(t, ask("a", still.Legit[:5]), first)
	for id, frames := range map[string][]csi.Frame{"": still.Legit[:5], "c": still.Legit[:5], "a": still.Legit[1:5]} {
		wantSame(t, ask(id, frames).Decision, reject)
	}
	r.revoke(t, "bob")
	wantSame(t, ask("a", still.Legit[:5]).Decision, reject)
}

// impatient is a context that ends after so many looks at it.
type impatient struct {
	context.Context
	looks int
}

func (c *impatient) Err() error {
	if c.looks--; c.looks < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

func TestARequestThatWasCutOffCanBeSentAgainOnce(t *testing.T) {
	r, still := startFresh(t), stillCase(t)
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	r.hear(t, "bob", still.Legit[:1])
	request, hear := &phyauthv1.AuthenticateRequest{DeviceId: "bob"}, r.server.Answerer()
	for _, frame := range still.Legit[1:21] {
		request.Frames = append(request.Frames, frame.Proto())
	}
	if _, err := hear(&impatient{t.Context(), 10}, must(proto.Marshal(request))); err == nil {
		t.Fatal("the deadline did not cut the request off")
	}
	wantSame(t, must(hear(t.Context(), must(proto.Marshal(request)))).Decision, accept)
	wantSame(t, must(hear(t.Context(), must(proto.Marshal(request)))).Decision, reject)
}

func TestAFailedReadOfTheAutoencoderJudgesNothing(t *testing.T) {
	location, still := store.Location{Dir: t.TempDir()}, stillCase(t)
	r, byPlace := start(t, location, withoutCache), phyauth.Options{AllowPlace: true}
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	r.hear(t, "bob", still.Legit[:5])
	request := slices.Concat(still.Legit[5:10], still.Impostor[10:11])
	storetest.Exec(t, location, `ALTER TABLE models RENAME data TO hidden`)
	wantError(t, errorOf(r.Authenticate(t.Context(), "bob", request, byPlace)), apierror.StorageUnavailable)
	storetest.Exec(t, location, `ALTER TABLE models RENAME hidden TO data`)
	wantSame(t, r.countAccepted(t, "bob", request, byPlace), 5)
}

func TestNoVerdictWaitsForTheDatabasesWriter(t *testing.T) {
	location, still := store.Location{Dir: t.TempDir()}, stillCase(t)
	r := start(t, location)
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	enrolAndTrain(t, r.Client, "carol", still.Enroll)
	r.revoke(t, "carol") // her anchor will have to be stored
	r.reinstate(t, "carol")
	carol := &air{frames: still.Legit}
	proof := r.hear(t, "carol", carol.take(12))

	database := must(sql.Open("sqlite", "file:"+filepath.Join(location.Dir, store.FileName)+"?_txlock=immediate&_pragma=busy_timeout(60000)"))
	defer database.Close()
	writer := must(database.BeginTx(t.Context(), nil))
	anchor := make(chan error, 1)
	go func() { anchor <- r.Anchor(t.Context(), "carol", proof.Id) }()
	wantSame(t, r.hear(t, "bob", still.Legit[:5]).Decision, accept)
	eventually(t, "the anchor's start", func() bool {
		return r.hear(t, "carol", carol.follow(1)).Assurance == phyauthv1.Assurance_ASSURANCE_ANCHORED
	})
	r.wantStanding(t, "carol", neverAnchored)
	wantSame(t, len(anchor), 0)

	check(t, writer.Rollback())
	check(t, <-anchor)
	r.wantStanding(t, "carol", anchored)
}
