package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/simulator/scenario"
)

const stationAddress = "02:00:00:00:00:0b"

// wiredNetwork is a network namespace with a cable between hostapd and a station, in place of a radio.
type wiredNetwork struct {
	*user
	enter []string
}

func newWiredNetwork(u *user) wiredNetwork {
	u.t.Helper()
	const cable = "ip link add ap type veth peer name station address " + stationAddress + " && ip link set ap up && ip link set station up"
	if output, err := exec.Command("unshare", "-rn", "sh", "-c", cable+" && command -v hostapd && command -v wpa_supplicant").CombinedOutput(); err != nil {
		if os.Getenv("PHYAUTH_TEST_REQUIRE_HOSTAPD") != "" {
			u.t.Fatalf("no network namespace with hostapd and wpa_supplicant: %v\n%s", err, output)
		}
		u.t.Skipf("no network namespace with hostapd and wpa_supplicant: %v\n%s", err, output)
	}
	holder := u.start("unshare", "-rn", "sh", "-c", cable+" && echo ready && exec sleep 1h")
	holder.await("ready")
	return wiredNetwork{u, []string{"--target", strconv.Itoa(holder.command.Process.Pid), "--user", "--net", "--preserve-credentials"}}
}

func (n wiredNetwork) write(name, text string) {
	if err := os.WriteFile(n.path(name), []byte(text), 0o600); err != nil {
		n.t.Fatal(err)
	}
}

func (n wiredNetwork) hostapd() *process {
	n.write("users", `"bob" PWD "bob's secret"`+"\n"+`"mallory" PWD "mallory's secret"`+"\n")
	n.write("hostapd.conf", "interface=ap\ndriver=wired\nieee8021x=1\nuse_pae_group_addr=1\neap_server=1\neap_user_file=users\nctrl_interface=control\n")
	started := n.start("nsenter", append(n.enter, "hostapd", "hostapd.conf")...)
	started.await("AP-ENABLED")
	return started
}

func (n wiredNetwork) station(identity, password string) *process {
	n.write("station.conf", fmt.Sprintf("ap_scan=0\nnetwork={\nkey_mgmt=IEEE8021X\neap=PWD\neapol_flags=0\nidentity=%q\npassword=%q\n}\n", identity, password))
	return n.start("nsenter", append(n.enter, "wpa_supplicant", "-Dwired", "-istation", "-cstation.conf")...)
}

func TestKeysFlowUnattendedThroughHostapd(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits out two silences")
	}
	t.Parallel()
	network := newWiredNetwork(newUser(t))
	s := newBridgedSite(t)
	s.run("phyauth", "devices", "alias", "bob", stationAddress)
	bridge, _ := s.bridge("hostapd", "--socket", network.path("control", "ap"))
	bridge.await("hostapd cannot be reached")
	hostapd := network.hostapd()
	bridge.await(`connected peer=authenticator`)
	stop := s.onAir(scenario.Legit)

	station := network.station("mallory", "mallory's secret")
	bridge.await(`credentials are not the device's.*mallory`)
	s.wantWithheld("another user's password", "401", "never anchored")
	station.stop()

	station = network.station("bob", "a guess")
	station.await("EAP-FAILURE|EAP-PWD.*(fail|did not verify)")
	s.wantWithheld("a wrong password", "401", "never anchored")
	station.stop()
	hostapd.stop() // which would hold the station off for a minute

	hostapd = network.hostapd()
	station = network.station("bob", "bob's secret")
	s.awaitKey("at the start")

	s.killServer()
	s.awaitKey("after a SIGKILL of the server")

	// The silence outlasts every track. Over a radio the station would notice the restart, and associate again.
	stop()
	station.stop()
	hostapd.kill()
	hostapd = network.hostapd()
	station = network.station("bob", "bob's secret")
	time.Sleep(25 * time.Second)
	s.wantWithheld("after a silence", "401", "stale")
	stop = s.onAir(scenario.Legit)
	s.awaitKey("after a restart of hostapd and a silence")

	// A receiver that reboots is as long away, and counts from zero until its clock is set.
	stop()
	station.stop()
	hostapd.kill()
	time.Sleep(21 * time.Second)
	booted := time.Now()
	network.hostapd()
	network.station("bob", "bob's secret")
	for range 10 {
		frames := s.transmit(scenario.Legit, 5)
		for i := range frames {
			frames[i].Time = time.Unix(0, 0).Add(frames[i].Time.Sub(booted))
		}
		s.report(frames, phyauth.Options{})
	}
	s.wantWithheld("on an uptime", "401", "stale")
	s.onAir(scenario.Legit)
	s.awaitKey("after a reboot of the receiver")

	s.onAir(scenario.Impostor)
	eventually(t, "the contest", func() bool { return s.curl("sae-bob", "sae-alice/enc_keys").Keys == nil })
	s.wantWithheld("an impostor beside the device", "401", "contested")
}
