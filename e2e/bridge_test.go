package e2e

import (
	"os"
	"slices"
	"testing"
	"time"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/pki"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// bridgedSite is a key site whose device is still, and whose impostor stands across the room.
type bridgedSite struct{ *keySite }

func newBridgedSite(t *testing.T) bridgedSite {
	return bridgedSite{newKeySite(t, "wifi-still", scenario.Settings{"enrolment": "2", "duration": "1h", "rate": "50", "distance": "5"})}
}

// bridge starts one with the role core, and returns it with the address of its metrics.
func (s bridgedSite) bridge(kind string, args ...string) (*process, string) {
	s.t.Helper()
	files := pki.FilesOf(s.dir, "bridge")
	if _, err := os.Stat(files.Cert); err != nil {
		s.issue("bridge", pki.Core)
	}
	started := s.start("phyauth", slices.Concat([]string{"bridge", kind, "--cert", files.Cert, "--key", files.Key, "--metrics", "127.0.0.1:0"}, args)...)
	return started, started.await(`metrics at (\S+)\s`)[1]
}

// onAir reports a sender's frames as they are captured, through any outage, until it is stopped.
func (s bridgedSite) onAir(part scenario.Part) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stopping:
				return
			case <-s.t.Context().Done():
				return
			default:
				_, _ = s.client.Authenticate(s.t.Context(), "bob", s.transmit(part, 2), phyauth.Options{}) // the server may be down
			}
		}
	}()
	s.t.Cleanup(func() { <-stopped })
	return func() { close(stopping); <-stopped }
}

// awaitKey logs how long the keys took to come, which no assertion may depend on.
func (s bridgedSite) awaitKey(when string) {
	s.t.Helper()
	began := time.Now()
	eventually(s.t, "a key "+when, func() bool { return len(s.curl("sae-bob", "sae-alice/enc_keys").Keys) == 1 })
	s.t.Logf("a key came %s in %s", when, time.Since(began).Round(10*time.Millisecond))
}

func (s bridgedSite) killServer() {
	s.phyauth.kill()
	s.phyauth = s.serve("--listen", s.phyauth.address)
}

func TestACommandBridgeAnchorsOnlyAProofFromTheDevicesPlace(t *testing.T) {
	t.Parallel()
	s := newBridgedSite(t)
	const alias = "$(touch injected); bob"
	s.run("phyauth", "devices", "alias", "bob", alias)
	stop := s.onAir(scenario.Legit)
	s.start("phyauth", "challenges").await(`bob needs a proof \(profile match\)`)
	for complaint, args := range map[string][]string{
		"exit status 1":     {"--", "false"},
		"deadline exceeded": {"--timeout", "100ms", "--", "sleep", "60"},
	} {
		failing, _ := s.bridge("command", args...)
		failing.await("(?s)" + complaint + ".*" + complaint)
		s.wantWithheld("with "+complaint, "401", "never anchored")
		if code := failing.stop(); code != 0 {
			t.Errorf("SIGTERM gave exit code %d", code)
		}
	}

	passing, metrics := s.bridge("command", "--", "sh", "-c", `printf '%s\n' "$PHYAUTH_DEVICE" "$PHYAUTH_ALIASES" >&2`)
	s.awaitKey("at the start")
	wantText(t, passing.output(), "\nbob\n", "\n"+alias+"\n", "\nsae-bob\n")
	stop()

	// The impostor has the device's keys, and the device is off.
	s.killServer()
	s.onAir(scenario.Impostor)
	passing.await("not where the device was last anchored")
	s.wantWithheld("an impostor elsewhere", "401", "never anchored")
	wantText(t, s.run("phyauth", "devices", "mobile", "bob", "on")+s.run("phyauth", "devices"), "ready, mobile")
	s.awaitKey("to a mobile device's impostor")
	wantPatterns(t, s.run("curl", "-sS", "--noproxy", "*", metrics),
		`proofs_total{outcome="anchored"} [1-9]`, `proofs_total{outcome="refused"} [1-9]`, `connections{peer="phyauth"} 1\n`)
}

func TestABridgeRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	address := u.serve("--dev").address
	wantText(t, u.fail("phyauth", "bridge", "command", "--", "no-such-program"), "no-such-program", "not found")
	wantText(t, u.fail("phyauth", "bridge", "command", "--timeout", "1m", "--", "true"), "at most 4s")
	wantText(t, u.fail("phyauth", "bridge", "hostapd", "--socket", "wlan0", "--margin", "2s"), "--margin")
	for _, amf := range []string{"127.0.0.1:9090", "localhost:9090"} {
		wantText(t, u.fail("phyauth", "bridge", "open5gs", "--mac-stats", "nrMAC_stats.log", "--amf", amf), "--amf")
	}
	wantText(t, u.fail("phyauth", "bridge", "command", "--server", "dns:///"+address, "--", "true"), "each by its own address")
}

func TestARequestIsNotAcceptedAgainAfterASIGKILL(t *testing.T) {
	t.Parallel()
	s := newBridgedSite(t)
	request := s.prove(10)
	s.awaitKey("after an anchor")
	if verdict := s.report(request, phyauth.Options{})[0]; verdict.GetDecision() != phyauthv1.Decision_DECISION_ACCEPT {
		t.Fatalf("the request got %v", verdict)
	}
	s.killServer()
	s.client = clientAs(t, pki.FilesOf(s.dataDir(), pki.AdminName), s.phyauth.address)
	for _, verdict := range s.report(request, phyauth.Options{}) {
		if verdict.GetReason() != phyauthv1.Reason_REASON_LATE {
			t.Errorf("sent again, it got %v", verdict)
		}
	}
}
