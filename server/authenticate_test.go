package server_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server"
	"github.com/phyauth/phyauth/server/internal/store"
)

func wantSame[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func (r *replica) replay(t *testing.T, device string, frames []csi.Frame) []*phyauthv1.Verdict {
	t.Helper()
	verdicts, err := r.AuthenticateRecording(t.Context(), device, frames, phyauth.Options{})
	check(t, err)
	return verdicts
}

func TestABadRequestJudgesNothingAndLeavesTheStreamOpen(t *testing.T) {
	r, still := startFresh(t), stillCase(t)
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	must(r.Enroll(t.Context(), phyauth.Enrolment{Device: "carol", Frames: still.Enroll}))
	good := frames(still.Legit[0].Proto())
	stream := must(r.auth.AuthenticateStream(t.Context()))
	refused := func(request *phyauthv1.AuthenticateRequest, reason apierror.Reason, part string) {
		t.Helper()
		wantError(t, errorOf(r.auth.Authenticate(t.Context(), request)), reason, part)
		check(t, stream.Send(request))
		response := must(stream.Recv())
		wantError(t, apierror.FromProto(response.Error), reason, part)
		if response.Decision != 0 || len(response.Verdicts) != 0 {
			t.Errorf("an error came with a decision: %v", response)
		}
	}
	for _, bad := range badFrames {
		refused(&phyauthv1.AuthenticateRequest{DeviceId: "bob", Frames: slices.Concat(good, bad.frames)}, bad.reason, bad.part)
	}
	refused(&phyauthv1.AuthenticateRequest{DeviceId: "bob"}, apierror.InvalidRequest, "frames is empty")
	refused(&phyauthv1.AuthenticateRequest{Frames: good}, apierror.InvalidRequest, "deviceId")
	refused(&phyauthv1.AuthenticateRequest{DeviceId: "dave", Frames: good}, apierror.UnknownDevice, `"dave"`)
	refused(&phyauthv1.AuthenticateRequest{DeviceId: "carol", Frames: good}, apierror.Untrained, "Train")
	refused(&phyauthv1.AuthenticateRequest{DeviceId: "bob", Frames: good, RecordingStart: phyauthv1.RecordingStart_RECORDING_START_GENUINE}, apierror.InvalidRequest, "recorded")

	// Had the good frame been judged, it would now be a replay.
	check(t, stream.Send(&phyauthv1.AuthenticateRequest{DeviceId: "bob", Frames: good}))
	if response := must(stream.Recv()); response.Decision != accept || response.DeviceId != "bob" || response.Verdicts[0].ModelVersion != 1 {
		t.Errorf("the good frame got %v", response)
	}
	check(t, stream.CloseSend())
}

func TestARequestIsAsGoodAsItsWorstFrame(t *testing.T) {
	r, still := startFresh(t), stillCase(t)
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	good, replayed, future := still.Legit[0], still.Enroll[0], still.Legit[1]
	future.Time = future.Time.AddDate(100, 0, 0)
	for want, claim := range map[phyauthv1.Decision][]csi.Frame{
		phyauthv1.Decision_DECISION_UNDECIDED: {future, good},
		reject:                                {future, replayed, future, still.Legit[2]},
	} {
		if response := must(r.Authenticate(t.Context(), "bob", claim, phyauth.Options{})); response.Decision != want || response.Verdicts[len(claim)-1].Decision != accept {
			t.Errorf("got %v, want %v", response, want)
		}
	}
}

func TestARecordingGetsTheVerdictsOfVerifyAndLeavesNoMark(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location store.Location) {
		r, still := start(t, location), stillCase(t)
		enrolAndTrain(t, r.Client, "bob", still.Enroll)
		mixed := slices.SortedStableFunc(slices.Values(slices.Concat(still.Legit, still.Impostor)), func(a, b csi.Frame) int { return a.Time.Compare(b.Time) })
		verdicts := r.replay(t, "bob", mixed)
		direct := verify.NewSession(must(verify.Train(t.Context(), verify.Enrolment{Frames: still.Enroll}, verify.Options{})), verify.Recorded)
		for i, got := range verdicts {
			want := direct.Judge(&mixed[i], verify.Context{})
			if int32(got.Reason) != int32(want.Reason) || int32(got.Assurance) != int32(want.Assurance) ||
				got.Score != want.Score || got.NextFrameWithin.AsDuration() != want.NextFrameWithin {
				t.Fatalf("frame %d got %v, want %+v", i, got, want)
			}
		}
		wantSame(t, r.hear(t, "bob", still.Legit[:3]).Assurance, phyauthv1.Assurance_ASSURANCE_ANCHORED)
		wantError(t, r.Anchor(t.Context(), "bob", verdicts[0].Id), apierror.AnchorRefused, "recording")

		devices := all(t, r.Devices(t.Context()))
		r.stop()
		r = start(t, location)
		wantSame(t, all(t, r.Devices(t.Context())), devices)
		wantSame(t, r.replay(t, "bob", mixed), verdicts)
	})
}

func TestAStreamStaysRecorded(t *testing.T) {
	r, still := startFresh(t), stillCase(t)
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	stream := must(r.auth.AuthenticateStream(t.Context()))
	for i := range 2 {
		check(t, stream.Send(&phyauthv1.AuthenticateRequest{DeviceId: "bob", Frames: frames(still.Legit[i].Proto()), Recorded: i == 0}))
		must(stream.Recv())
	}
	check(t, stream.CloseSend())
	wantError(t, r.Anchor(t.Context(), "bob", ""), apierror.AnchorRefused, "no live track")
}

func TestADamagedModelGivesAnErrorUntilItIsReplaced(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location store.Location) {
		r, still := start(t, location), stillCase(t)
		bob := &air{frames: still.Legit}
		enrolAndTrain(t, r.Client, "bob", still.Enroll)
		r.prove(t, bob)
		must(r.Train(t.Context(), phyauth.Training{Device: "bob"}))
		storetest.Exec(t, location, `UPDATE models SET data = $1 WHERE version = 2`, []byte("damaged"))
		activate := func(version uint32) error {
			return errorOf(r.Registry().ActivateModel(t.Context(), &phyauthv1.ActivateModelRequest{DeviceId: "bob", Version: version}))
		}

		wantError(t, errorOf(r.Authenticate(t.Context(), "bob", bob.take(1), phyauth.Options{})), apierror.CorruptModel, "version 2", "train again")
		wantError(t, errorOf(r.Standing(t.Context(), "bob", "")), apierror.CorruptModel)
		wantError(t, errorOf(r.ExportModel(t.Context(), &phyauthv1.ExportModelRequest{DeviceId: "bob"})), apierror.CorruptModel)
		check(t, activate(1))
		wantError(t, activate(2), apierror.CorruptModel)
		wantSame(t, r.hear(t, "bob", bob.take(1)).Decision, accept)
	})
}

func TestAFullCacheKeepsTheTracksThatItHas(t *testing.T) {
	r, still := startFresh(t, func(config *server.Config) { config.CacheBytes = 1 }), stillCase(t)
	bob, carol := &air{frames: still.Legit}, &air{frames: still.Legit}
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	enrolAndTrain(t, r.Client, "carol", still.Enroll)
	r.prove(t, bob)
	evicted := r.hear(t, "carol", carol.take(5))
	eventually(t, "carol's eviction", func() bool { return r.Anchor(t.Context(), "carol", evicted.Id) != nil })
	r.hear(t, "carol", carol.take(10))
	wantError(t, r.Anchor(t.Context(), "carol", evicted.Id), apierror.AnchorRefused)
	r.wantStanding(t, "carol", neverAnchored)
	wantSame(t, r.hear(t, "bob", bob.follow(1)).Assurance, phyauthv1.Assurance_ASSURANCE_ANCHORED)

	recording := r.Stream(t.Context(), phyauth.Options{Recorded: true})
	defer recording.CloseSend()
	check(t, recording.Send("bob", still.Legit[0]))
	check(t, recording.Send("carol", still.Legit[0]))
	must(recording.Recv())
	wantError(t, errorOf(recording.Recv()), apierror.LimitExceeded, "fewer devices")
}

func TestVerdictsAreTheSameWithoutRoomForTheAutoencoder(t *testing.T) {
	location, still := store.Location{Dir: t.TempDir()}, stillCase(t)
	roomy, tight := startFresh(t), start(t, location, func(config *server.Config) { config.CacheBytes = 1 })
	// After a silence, with allowPlace, the autoencoder is asked of each frame that the profile does not know.
	for i := range still.Legit {
		still.Legit[i].Time = still.Legit[i].Time.Add(time.Hour)
		still.Impostor[i].Time = still.Legit[i].Time.Add(time.Hour)
	}
	byPlace := phyauth.Options{AllowPlace: true}
	var verdicts [2][]*phyauthv1.Verdict
	for i, r := range []*replica{roomy, tight} {
		enrolAndTrain(t, r.Client, "bob", still.Enroll)
		for frame := range slices.Chunk(slices.Concat(still.Legit[:20], still.Impostor[:20]), 1) {
			verdict := must(r.Authenticate(t.Context(), "bob", frame, byPlace)).Verdicts[0]
			verdict.Id, verdicts[i] = "", append(verdicts[i], verdict)
		}
	}
	wantSame(t, verdicts[1], verdicts[0])
	wantSame(t, verdicts[1][19].Assurance, phyauthv1.Assurance_ASSURANCE_PROFILE)

	storetest.Exec(t, location, `UPDATE models SET data = $1`, []byte("damaged"))
	if verdict := tight.hear(t, "bob", still.Impostor[20:40]); verdict.Decision == accept {
		t.Errorf("the impostor gets %v", verdict)
	}
	wantError(t, errorOf(tight.Authenticate(t.Context(), "bob", still.Impostor[40:], byPlace)), apierror.CorruptModel)
}

func TestAVerdictAllocatesOnlyItsMessages(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector allocates")
	}
	r, still := startFresh(t), stillCase(t)
	enrolAndTrain(t, r.Client, "bob", still.Enroll)
	var requests [][]byte
	for _, frame := range still.Legit {
		requests = append(requests, must(proto.Marshal(&phyauthv1.AuthenticateRequest{DeviceId: "bob", Frames: frames(frame.Proto())})))
	}
	hear := r.server.Answerer()
	next := func() { must(hear(t.Context(), requests[0])); requests = requests[1:] }
	for range 20 {
		next()
	}
	// Other goroutines allocate too, now and then.
	fewest := testing.AllocsPerRun(9, next)
	for len(requests) >= 10 {
		fewest = min(fewest, testing.AllocsPerRun(9, next))
	}
	if fewest > 12 {
		t.Errorf("a verdict takes %v allocations", fewest)
	}
}
