package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/phyauth/phyauth/clients/phyauth"
)

const (
	// longestExchange is how far back from its event a proof's window reaches, unless the challenge was later.
	longestExchange = time.Second
	// oldestEvent bounds the time from an event to the look at its station, whose identity may be a later exchange's.
	oldestEvent = time.Second
)

// passedEvent matches the events that end a proof. SUCCESS2 is that of a RADIUS server's verdict.
var passedEvent = regexp.MustCompile(`^<\d+>(?:CTRL-EVENT-EAP-SUCCESS2?|EAPOL-4WAY-HS-COMPLETED) ((?:[[:xdigit:]]{2}:){5}[[:xdigit:]]{2})\b`)

// Hostapd gets proofs from the EAP exchanges and key handshakes of one hostapd interface.
type Hostapd struct {
	// Socket is the interface's control socket.
	Socket string
	// Receiver is the name that its frames are sent under.
	Receiver string
	// AnyIdentity takes any credentials that hostapd accepts as those of the station's address.
	AnyIdentity bool

	// asked holds when each station was last challenged.
	asked sync.Map
}

// Challenge has hostapd authenticate again the first of the device's addresses that it knows.
func (h *Hostapd) Challenge(ctx context.Context, challenge *phyauth.Challenge, _ func(Proof)) error {
	for _, name := range append([]string{challenge.GetDeviceId()}, challenge.GetAliases()...) {
		address, err := net.ParseMAC(name)
		if err != nil || len(address) != 6 {
			continue
		}
		station, err := h.station(ctx, address.String())
		if err != nil {
			return err
		} else if station == nil {
			continue
		}
		command := "REKEY_PTK "
		if station.usesEAP() {
			command = "EAPOL_REAUTH "
		}
		h.asked.Store(address.String(), time.Now())
		reply, err := ask(ctx, h.Socket, command+address.String())
		if err == nil && reply != "OK" {
			err = fmt.Errorf("hostapd answered %s%s with %.64q", command, address, reply)
		}
		return err
	}
	return errors.New("hostapd has no station with any of the device's addresses; if it is connected, add its MAC address as an alias")
}

// Listen reports every proof that passes, asked for or not.
func (h *Hostapd) Listen(ctx context.Context, connected func(), report func(Proof)) error {
	events, err := dialControl(ctx, h.Socket)
	if err != nil {
		return err
	}
	defer events.close()
	if err := events.dateMessages(); err != nil {
		return err
	}
	if reply, err := events.ask("ATTACH"); err != nil || reply != "OK" {
		return cmp.Or(err, fmt.Errorf("%s answered ATTACH with %.64q; name hostapd's control socket", h.Socket, reply))
	}
	connected()
	for {
		event, err := events.read()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			// A datagram socket shows no loss until it is written to, and hostapd drops a listener that falls behind.
			event, err = events.ask("ATTACH")
		}
		if match := passedEvent.FindStringSubmatch(event); match != nil {
			err = h.reportPassed(ctx, match[1], events.sent, report)
		}
		if err != nil {
			return err
		}
	}
}

func (h *Hostapd) reportPassed(ctx context.Context, address string, passed time.Time, report func(Proof)) error {
	proof := Proof{Device: address, Receiver: h.Receiver, Identity: address, From: passed.Add(-longestExchange), Until: passed}
	if asked, ok := h.asked.Load(address); ok && !asked.(time.Time).After(passed) {
		h.asked.CompareAndDelete(address, asked)
		if asked := asked.(time.Time); asked.After(proof.From) {
			proof.From = asked
		}
	}
	if !h.AnyIdentity {
		station, err := h.station(ctx, address)
		if err != nil || !station.settled() || time.Since(passed) > oldestEvent {
			return err
		}
		proof.Identity = station.identity()
	}
	report(proof)
	return nil
}

// station is what hostapd says of one, by field. It is nil for an address that hostapd does not know.
type station map[string]string

func (s station) has(field string) bool {
	_, found := s[field]
	return found
}

func (s station) usesEAP() bool { return s.has("dot1xAuthPaeState") }

func (s station) identity() string {
	if s.usesEAP() {
		return s["dot1xAuthSessionUserName"]
	}
	return s["keyid"]
}

// settled is false during an exchange, when the identity is only a claim.
func (s station) settled() bool {
	const authenticated = "5"
	return s != nil && (!s.usesEAP() || s["dot1xAuthPaeState"] == authenticated)
}

func (h *Hostapd) station(ctx context.Context, address string) (station, error) {
	reply, err := ask(ctx, h.Socket, "STA "+address)
	if err != nil || !strings.HasPrefix(reply, address) {
		return nil, err
	}
	fields := station{}
	for line := range strings.SplitSeq(reply, "\n") {
		// The first of a name counts, since a station chooses its identity, line breaks included.
		if name, value, _ := strings.Cut(line, "="); !fields.has(name) {
			fields[name] = value
		}
	}
	return fields, nil
}
