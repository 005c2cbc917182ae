package bridge_test

import (
	"context"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/cmd/internal/bridge"
)

// Key handshakes need a radio, so these stations are made up. The tests of e2e run EAP with a real hostapd.
var stations = map[string]string{
	"02:00:00:00:00:01": "keyid=bob\n",
	"02:00:00:00:00:02": "flags=[AUTH][ASSOC]\n",
	"02:00:00:00:00:03": "dot1xAuthPaeState=4\ndot1xAuthSessionUserName=bob\n",
	"02:00:00:00:00:04": "dot1xAuthPaeState=5\ndot1xAuthSessionUserName=\ndot1xAuthSessionUserName=bob\nkeyid=bob\n",
	"02:00:00:00:00:05": "dot1xAuthPaeState=5\ndot1xAuthSessionUserName=bob\n",
}

// serveControl answers as hostapd does, and lets every exchange pass.
func serveControl(conn net.PacketConn) {
	var listener net.Addr
	events := map[string]string{"REKEY_PTK": "<3>EAPOL-4WAY-HS-COMPLETED ", "EAPOL_REAUTH": "<3>CTRL-EVENT-EAP-SUCCESS "}
	for message := make([]byte, 256); ; {
		length, sender, err := conn.ReadFrom(message)
		if err != nil {
			return
		}
		command, address, _ := strings.Cut(string(message[:length]), " ")
		reply := "OK\n"
		switch fields := stations[address]; {
		case command == "ATTACH":
			listener = sender
		case fields == "":
			reply = "FAIL\n"
		case command == "STA":
			reply = address + "\n" + fields
		case strings.Contains(fields, "dot1x") == (command == "EAPOL_REAUTH"):
			_, _ = conn.WriteTo([]byte(events[command]+address), listener)
		default:
			reply = "FAIL\n"
		}
		_, _ = conn.WriteTo([]byte(reply), sender) // the bridge says if nothing comes
	}
}

func TestHostapdReportsWhoseCredentialsPassed(t *testing.T) {
	hostapd := &bridge.Hostapd{Socket: filepath.Join(t.TempDir(), "ap")}
	conn, err := net.ListenPacket("unixgram", hostapd.Socket)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	go serveControl(conn)

	ctx, cancel := context.WithCancel(t.Context())
	connected, proofs, ended := make(chan struct{}), make(chan bridge.Proof, len(stations)), make(chan struct{})
	go func() {
		defer close(ended)
		if err := hostapd.Listen(ctx, func() { close(connected) }, func(p bridge.Proof) { proofs <- p }); ctx.Err() == nil {
			t.Error(err)
		}
	}()
	defer func() { cancel(); <-ended }()
	<-connected
	challenge := func(number string) error {
		return hostapd.Challenge(ctx, &phyauth.Challenge{DeviceId: "bob", Aliases: []string{"02:00:00:00:00:ff", "02:00:00:00:00:0" + number}}, nil)
	}
	for _, number := range []string{"1", "2", "3", "4", "5"} {
		if err := challenge(number); err != nil {
			t.Fatal(err)
		}
	}
	// The third is in the middle of another exchange, and gives none.
	for _, want := range []string{"1 bob", "2 ", "4 ", "5 bob"} {
		if proof := <-proofs; proof.Device+" "+proof.Identity != "02:00:00:00:00:0"+want {
			t.Errorf("got %+v, want %q", proof, want)
		}
	}
	if err := challenge("9"); err == nil || !strings.Contains(err.Error(), "no station") {
		t.Errorf("an absent station gave %v", err)
	}
}

func TestAnEventThatWaitedGivesNoLaterWindow(t *testing.T) {
	hostapd := &bridge.Hostapd{Socket: filepath.Join(t.TempDir(), "ap")}
	conn, err := net.ListenPacket("unixgram", hostapd.Socket)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	go serveControl(conn)

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	pass := func(number string) {
		if err := hostapd.Challenge(ctx, &phyauth.Challenge{DeviceId: "02:00:00:00:00:0" + number}, nil); err != nil {
			t.Fatal(err)
		}
	}
	// The bridge stalls before it reads either event: long for the first, and briefly for the second.
	var passed time.Time
	stall := func() {
		pass("1")
		time.Sleep(1500 * time.Millisecond)
		pass("5")
		passed = time.Now()
		time.Sleep(20 * time.Millisecond)
	}
	var first bridge.Proof
	err = hostapd.Listen(ctx, stall, func(proof bridge.Proof) {
		if ctx.Err() == nil {
			first = proof
		}
		cancel()
	})
	if first.Device != "02:00:00:00:00:05" || first.Until.After(passed) || first.From.After(first.Until) {
		t.Errorf("the first proof is %+v (%v), want the second station's, ending by %v", first, err, passed)
	}
}
