package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/pki"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// keySite is a default server, a gate and a test KME, with curl as each SAE. The device "bob" has
// the SAE ID "sae-bob", and its peer "sae-alice" is wired.
type keySite struct {
	*user
	phyauth, gate *server
	client        *phyauth.Client
	air           *scenario.Scenario
	origin        time.Time
	enrolment     []csi.Frame
}

// newGate starts the programs, with no device. The flags are the gate's.
func newGate(t *testing.T, flags ...string) *keySite {
	s := &keySite{user: newUser(t)}
	s.phyauth = s.serve()
	s.client = clientAs(t, pki.FilesOf(s.dataDir(), pki.AdminName), s.phyauth.address)
	listener, caller := s.issue("listener", pki.Server), s.issue("gate", pki.Gate)
	s.issue("sae-alice", pki.SAE)
	s.issue("sae-bob", pki.SAE)
	tls := []string{"--tls-cert", listener.Cert, "--tls-key", listener.Key, "--sae-ca", listener.CA}
	kme := s.listen("test-kme", tls...)
	s.gate = s.listen("qkd-gate", slices.Concat(tls, flags, []string{
		"--kme", "https://" + kme.address, "--identities", s.dir, "--wired", "sae-alice", "--cert", caller.Cert, "--key", caller.Key,
	})...)
	return s
}

func newKeySite(t *testing.T, name string, settings scenario.Settings) *keySite {
	s := newGate(t)
	s.wantWithheld("an unknown device", "401", "unknown")

	var err error
	if s.air, err = scenario.New(name, 1, settings); err != nil {
		t.Fatal(err)
	}
	s.origin = time.Now().Add(-time.Minute)
	s.enrolment = slices.Collect(s.air.Frames(scenario.Enrolment, scenario.Timeline{Origin: s.origin}))
	if _, err := s.client.Enroll(t.Context(), phyauth.Enrolment{Device: "bob", Frames: s.enrolment}); err != nil {
		t.Fatal(err)
	}
	s.run("phyauth", "devices", "alias", "bob", "sae-bob")
	s.wantWithheld("an untrained device", "401", "untrained")
	s.run("phyauth", "train", "bob")
	return s
}

// transmit returns a sender's next frames, once the last has been on the air.
func (s *keySite) transmit(part scenario.Part, count int) []csi.Frame {
	var frames []csi.Frame
	for frame := range s.air.Frames(part, scenario.Timeline{Origin: s.origin, Elapsed: time.Since(s.origin)}) {
		if frames = append(frames, frame); len(frames) == count {
			break
		}
	}
	time.Sleep(time.Until(frames[count-1].Time))
	return frames
}

func (s *keySite) report(frames []csi.Frame, options phyauth.Options) []*phyauthv1.Verdict {
	s.t.Helper()
	response, err := s.client.Authenticate(s.t.Context(), "bob", frames, options)
	if err != nil {
		s.t.Fatal(err)
	}
	return response.GetVerdicts()
}

// prove puts the device on the air and anchors it, as a core network does after a challenge. It
// returns the frames that follow, which nobody has reported yet.
func (s *keySite) prove(following int) []csi.Frame {
	s.t.Helper()
	const before, after = 5, 5
	frames := s.transmit(scenario.Legit, before+after+following)
	proof := s.report(frames[:before], phyauth.Options{})[before-1]
	if err := s.client.Anchor(s.t.Context(), "bob", proof.GetId()); err != nil {
		s.t.Fatal(err)
	}
	s.report(frames[before:before+after], phyauth.Options{})
	return frames[before+after:]
}

type keyAnswer struct {
	status  string
	Message string
	Keys    []struct {
		ID  string `json:"key_ID"`
		Key string
	}
	Extension struct {
		Spent int `json:"phyauth_keys_spent"`
	} `json:"status_extension"`
}

func (s *keySite) curl(sae, path string, flags ...string) keyAnswer {
	s.t.Helper()
	files := pki.FilesOf(s.dir, sae)
	output := s.run("curl", append(flags, "-sS", "--noproxy", "*", "-w", "%{http_code}", "--cacert", files.CA, "--cert", files.Cert, "--key", files.Key,
		"https://"+s.gate.address+"/api/v1/keys/"+path)...)
	body := output[:len(output)-3]
	answer := keyAnswer{status: output[len(body):]}
	if err := json.Unmarshal([]byte(body), &answer); err != nil {
		s.t.Fatalf("%s: %v", output, err)
	}
	return answer
}

func (s *keySite) wantKey(when string) {
	s.t.Helper()
	sent := s.curl("sae-bob", "sae-alice/enc_keys")
	if len(sent.Keys) != 1 {
		s.t.Fatalf("%s: got %+v, want a key", when, sent)
	}
	redeemed := s.curl("sae-alice", "sae-bob/dec_keys", "--json", `{"key_IDs":[{"key_ID":"`+sent.Keys[0].ID+`"}]}`)
	if !slices.Equal(redeemed.Keys, sent.Keys) || strings.Contains(s.gate.output(), sent.Keys[0].Key) {
		s.t.Errorf("%s: the peer got %+v, want %+v, and no key in:\n%s", when, redeemed, sent, s.gate.output())
	}
}

// wantWithheld checks that the device can neither fetch a key nor redeem one, and that it spends none trying.
func (s *keySite) wantWithheld(when, status, why string) {
	s.t.Helper()
	waiting := s.curl("sae-alice", "sae-bob/enc_keys").Keys[0].ID
	before := s.curl("sae-alice", "sae-bob/status").Extension.Spent
	for _, got := range []keyAnswer{s.curl("sae-bob", "sae-alice/enc_keys"), s.curl("sae-bob", "sae-alice/dec_keys?key_ID="+waiting)} {
		if got.status != status || !strings.Contains(got.Message, why) || got.Keys != nil {
			s.t.Errorf("%s: got %+v, want %s and %q", when, got, status, why)
		}
	}
	if after := s.curl("sae-alice", "sae-bob/status").Extension.Spent; before == 0 || after != before {
		s.t.Errorf("%s: spent keys went from %d to %d", when, before, after)
	}
}

// replayed returns frames stamped as if they had just been captured.
func replayed(frames []csi.Frame) []csi.Frame {
	frames = slices.Clone(frames)
	shift := time.Since(frames[len(frames)-1].Time)
	for i := range frames {
		frames[i].Time = frames[i].Time.Add(shift)
	}
	return frames
}

func TestKeysFollowTheDevicesStanding(t *testing.T) {
	t.Parallel()
	s := newKeySite(t, "wifi-still", scenario.Settings{"distance": "0.5", "rate": "50"})

	recording := s.enrolment[len(s.enrolment)-20:]
	s.report(recording, phyauth.Options{})
	s.report(s.transmit(scenario.Legit, 10), phyauth.Options{Recorded: true, Start: phyauthv1.RecordingStart_RECORDING_START_GENUINE})
	s.wantWithheld("with only old recordings played", "401", "")
	s.prove(0)
	s.wantKey("the genuine device")

	s.run("phyauth", "devices", "revoke", "bob")
	s.wantWithheld("after revocation", "401", "revoked")
	s.run("phyauth", "devices", "reinstate", "bob")
	s.prove(0)
	s.wantKey("after reinstatement")
	wantText(t, s.run("phyauth", "audit", "bob"), "key-granted", "key-withheld", "enc_keys for sae-alice")

	s.phyauth.kill()
	s.wantWithheld("with phyauth down", "503", "phyauth")
	s.serve("--listen", s.phyauth.address)
	eventually(t, "both clients to reconnect", func() bool {
		_, err := s.client.Standing(t.Context(), "bob", "")
		return err == nil && s.curl("sae-bob", "sae-alice/status").status != "503"
	})
	s.report(s.transmit(scenario.Legit, 10), phyauth.Options{})
	s.wantWithheld("just after a restart", "401", "never anchored")
	s.prove(0)
	s.wantKey("after an anchor")

	s.report(s.transmit(scenario.Mixed, 8), phyauth.Options{})
	s.wantWithheld("with a rival on the air", "401", "contested")
	if told := s.curl("sae-bob", "sae-alice/enc_keys").Message; !strings.HasSuffix(told, "standing: contested") {
		t.Errorf("the SAE is told %q, which is more than the reason", told)
	}
	s.gate.await(`contested.* frames since `)
	wantPatterns(t, s.run("phyauth", "tracks", "bob"), `bad \(contested\): .* frames since.*TRUST.*contests\n`)
}

func TestNoKeyAfterSilenceOrForAReplay(t *testing.T) {
	t.Parallel()
	s := newKeySite(t, "wifi-still", scenario.Settings{"rate": "50"})
	heard := s.prove(10)
	s.report(heard, phyauth.Options{})
	s.wantKey("the genuine device")
	time.Sleep(time.Until(heard[len(heard)-1].Time.Add(5 * time.Second)))
	s.wantWithheld("after 5 s of silence", "401", "stale")
	s.report(replayed(heard), phyauth.Options{})
	s.report(replayed(s.enrolment[:20]), phyauth.Options{})
	s.wantWithheld("with a recording played as new", "401", "")
}

func TestNoKeyAfterATakeover(t *testing.T) {
	t.Parallel()
	s := newKeySite(t, "wifi-walking", nil)
	s.prove(0)
	s.wantKey("the genuine device")
	s.prove(0)
	s.report(s.transmit(scenario.Impostor, 5), phyauth.Options{})
	s.wantWithheld("after a takeover", "401", "contested")
}

func TestKeyManagerPage(t *testing.T) {
	t.Parallel()
	wantText(t, newUser(t).followPage("docs/key-manager.md"), `"key_ID"`, "not in good standing: revoked", "key-withheld", "the certificate is revoked")
}
