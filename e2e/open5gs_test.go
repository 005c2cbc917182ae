package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

func TestRecordedUEsGetKeysOnceTheyRegisterAndTheOneThatVanishesLosesThem(t *testing.T) {
	t.Parallel()
	s := newRANSite(t)
	for _, ue := range []recordedUE{firstUE, secondUE} {
		wantText(t, s.enrol(ue, "--others"), "Enrolled 30 frames", "Other senders sampled for its cohort: 1.", "nr 1x1x1248")
	}
	s.run("phyauth", "devices", "alias", secondUE.supi, "sae-bob")
	s.wantWithheld("before it registers", "401", "never anchored")
	first, second := s.watch(firstUE.supi), s.watch(secondUE.supi)
	bridge, metrics := s.startBridge()
	bridge.await(`connected peer=authenticator`)
	capture := s.startCapture()

	joined := slices.IndexFunc(s.soundings, func(event []byte) bool { return rntiOf(event) == secondUE.rnti })
	log, item := s.recorded("nrMAC_stats-two-ues.log"), s.registered(firstUE)
	s.show(log, ueInfoOf(item))
	s.gNB.Play(s.soundings[:joined], 1)
	s.show(log, ueInfoOf(item, s.registered(secondUE)))
	s.gNB.Play(s.soundings[joined:], 1)
	s.wantKey("after it registered")

	eventually(t, "the first UE to lose its standing", func() bool { return strings.HasSuffix(first(), "STALE") })
	// The recordings of a release are of another run, in which the second UE had another RNTI.
	s.show(strings.ReplaceAll(s.recorded("nrMAC_stats-one-released.log"), "3bc2", "7f63"), s.recorded("ue-info-one-released.json"))
	s.awaitOwner(firstUE.alias(), "")
	s.awaitOwner(secondUE.alias(), secondUE.supi)
	s.show(s.recorded("nrMAC_stats-all-released.log"), s.recorded("ue-info-all-released.json"))
	s.awaitOwner(secondUE.alias(), "")

	const lifetime = "NEVER_ANCHORED ANCHORED STALE"
	if first() != lifetime || strings.TrimSuffix(second(), " STALE")+" STALE" != lifetime {
		t.Errorf("the standings were %q and %q", first(), second())
	}
	capture.stop()
	wantText(t, capture.output(), "3 x failed sounding, only noise")
	if strings.Contains(capture.output(), "DECISION_REJECT") {
		t.Error("a sounding was rejected")
	}
	wantPatterns(t, s.run("curl", "-sS", "--noproxy", "*", metrics), `proofs_total{outcome="anchored"} 2\n`, `connections{peer="authenticator"} 1\n`)
	if strings.Contains(bridge.output(), firstUE.supi) {
		t.Error("the log holds a whole SUPI")
	}
}

func TestAReusedRNTINeverContestsItsLastOwner(t *testing.T) {
	t.Parallel()
	for name, enrolled := range map[string]bool{"by a stranger": false, "by another device": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newRANSite(t)
			s.enrol(firstUE)
			heir := ""
			if enrolled {
				s.enrol(secondUE)
				heir = secondUE.supi
			}
			// An operator's alias lasts an hour, so only the bridge can end it in time.
			s.run("phyauth", "devices", "alias", firstUE.supi, "rnti-0x7f63")
			standings := s.watch(firstUE.supi)
			bridge, _ := s.startBridge()
			bridge.await(`connected peer=authenticator`)
			capture := s.startCapture()

			s.show(s.recorded("nrMAC_stats-two-ues.log"), ueInfoOf(s.registered(firstUE), s.registered(secondUE)))
			s.awaitOwner("rnti-0x7f63", heir)
			s.gNB.Play(s.soundings[:100], 2)
			capture.stop()
			if got := standings(); got != "NEVER_ANCHORED ANCHORED" {
				t.Errorf("the standings were %q", got)
			}

			// The two swap their RNTIs between two writes of the log.
			swap := strings.NewReplacer("b39d", "7f63", "7f63", "b39d", "ID 1", "ID 3", "ID 2", "ID 4")
			s.show(swap.Replace(s.recorded("nrMAC_stats-two-ues.log")), ueInfoOf(
				s.registered(firstUE, `"ran_ue_ngap_id":1`, `"ran_ue_ngap_id":3`), s.registered(secondUE, `"ran_ue_ngap_id":2`, `"ran_ue_ngap_id":4`)))
			s.awaitOwner("rnti-0x7f63", firstUE.supi)
			s.awaitOwner("rnti-0xb39d", heir)
		})
	}
}

func TestOnlyARegistrationThatTheBridgeSeesCompleteIsAProof(t *testing.T) {
	t.Parallel()
	s := newRANSite(t)
	s.enrol(secondUE)
	standings, log := s.watch(secondUE.supi), s.recorded("nrMAC_stats-two-ues.log")
	s.startCapture()
	soundings := s.soundingsOf(secondUE, secondUE.rnti)
	sound := func(count int) {
		s.gNB.Play(soundings[:count], 1.5)
		soundings = soundings[count:]
	}
	const guti = "CC0000025"

	s.show(log, ueInfoOf(s.registered(secondUE)))
	bridge, _ := s.startBridge()
	s.awaitOwner(secondUE.alias(), secondUE.supi)
	sound(10) // it registered before the bridge started
	bridge.await("have the UE register again")

	s.show(log, ueInfoOf(s.registered(secondUE)))
	sound(10) // a request in its name, which renews the time stamp alone

	s.show(log, `{"items":[{"supi":`)
	bridge.await("not an AMF's list of UEs")
	lapse := time.Now().Add(13 * time.Second)
	sound(10)
	eventually(t, "the alias to be renewed 3 s into the AMF's outage", func() bool {
		found, err := s.client.Registry().GetDevice(t.Context(), &phyauthv1.GetDeviceRequest{DeviceId: secondUE.supi})
		return err == nil && slices.ContainsFunc(found.GetDevice().GetAliases(), func(a *phyauthv1.Alias) bool { return a.GetExpireTime().AsTime().After(lapse) })
	})
	s.show(log, ueInfoOf(s.registered(secondUE, guti, "CC0000026")))
	bridge.await(`no proof.*may be over 3s old`)

	s.show("", ueInfoOf(s.registered(secondUE, guti, "CC0000026")))
	bridge.await("nrMAC_stats.log is stale")
	unheard := ueInfoOf(s.registered(secondUE, guti, "CC0000027"))
	s.show("", unheard)
	sound(10)
	time.Sleep(3 * time.Second)
	s.show(log, unheard)
	bridge.await(`(?s)is stale.*no proof.*may be over 3s old`)
	sound(8)
	if got := standings(); got != "NEVER_ANCHORED" || strings.Contains(bridge.output(), "msg=anchored") {
		t.Fatalf("with no proof, the standings were %q", got)
	}

	// Its PDU session, and so its first sounding, comes after the first window has been refused.
	s.show(log, ueInfoOf(s.registered(secondUE, guti, "CC0000028")))
	time.Sleep(1500 * time.Millisecond)
	sound(len(soundings))
	bridge.await("msg=anchored")
	eventually(t, "good standing", func() bool { return strings.HasPrefix(standings(), "NEVER_ANCHORED ANCHORED") })

	s.amf.Close()
	bridge.await("the AMF cannot be reached")
	if code := bridge.stop(); code != 0 {
		t.Errorf("SIGTERM gave exit code %d", code)
	}
}

func TestARegistrationFromAnotherPlaceCountsOnlyForAMobileUE(t *testing.T) {
	t.Parallel()
	s := newRANSite(t)
	s.enrol(firstUE)
	standings, log := s.watch(firstUE.supi), s.recorded("nrMAC_stats-two-ues.log")
	bridge, metrics := s.startBridge()
	bridge.await(`connected peer=authenticator`)
	s.startCapture()
	elsewhere := s.soundingsOf(secondUE, firstUE.rnti)

	s.show(log, ueInfoOf(s.registered(firstUE)))
	s.gNB.Play(elsewhere[:40], 1)
	bridge.await("not where the device was last anchored")
	wantText(t, s.run("curl", "-sS", "--noproxy", "*", metrics), `proofs_total{outcome="refused"} 1`)
	if got := standings(); got != "NEVER_ANCHORED" {
		t.Errorf("the standings were %q", got)
	}

	s.run("phyauth", "devices", "mobile", firstUE.supi, "on")
	s.show(log, ueInfoOf(s.registered(firstUE, "CC0000008", "CC0000009")))
	s.gNB.Play(elsewhere[40:], 1)
	eventually(t, "good standing", func() bool { return strings.HasPrefix(standings(), "NEVER_ANCHORED ANCHORED") })
}
