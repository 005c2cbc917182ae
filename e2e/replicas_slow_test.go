//go:build slow

package e2e

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/phyauthtest"
	"github.com/phyauth/phyauth/internal/storetest"
)

// startReplicas starts three servers on one database. Only the last trains.
func startReplicas(u *user, flags ...string) (replicas []*server, addresses []string) {
	flags = append(flags, "--database", storetest.Postgres(u.t))
	for _, workers := range []string{"0", "0", "2"} {
		replica := u.serve(append(flags, "--workers", workers)...)
		replicas, addresses = append(replicas, replica), append(addresses, replica.address)
	}
	return replicas, addresses
}

func TestAChangeReachesEveryReplicaWithinASecond(t *testing.T) {
	t.Parallel()
	u, room := newUser(t), drawRoom(t)
	_, addresses := startReplicas(u, "--dev")
	admin, other := phyauthtest.Dial(t, addresses[0]), phyauthtest.Dial(t, addresses[1])
	var senders []*sender
	for _, name := range []string{"retrained", "revoked", "deleted"} {
		senders = append(senders, enrolSender(t, admin, name, room))
	}
	time.Sleep(propagation)
	for _, device := range senders {
		device.prove(t, other)
	}

	u.setenv("PHYAUTH_SERVER", addresses[0])
	u.run("phyauth", "train", "retrained")
	u.run("phyauth", "devices", "revoke", "revoked")
	_, err := admin.Registry().DeleteDevice(t.Context(), &phyauthv1.DeleteDeviceRequest{DeviceId: "deleted"})
	wantNoError(t, err)
	time.Sleep(propagation)
	if verdict, err := senders[0].next(t.Context(), other); err != nil || verdict.ModelVersion != 2 || verdict.Assurance != phyauthv1.Assurance_ASSURANCE_ANCHORED {
		t.Errorf("the retrained device gets %v, %v", verdict, err)
	}
	if verdict, err := senders[1].next(t.Context(), other); err != nil || verdict.Reason != phyauthv1.Reason_REASON_REVOKED {
		t.Errorf("the revoked device gets %v, %v", verdict, err)
	}
	_, err = senders[2].next(t.Context(), other)
	wantReason(t, err, apierror.UnknownDevice)
}

func TestARevokedCertificateIsRefusedByEveryReplica(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	_, addresses := startReplicas(u)
	u.run("phyauth", "cert", "issue", "amf", "--role", "admin", "--out", ".")
	asAMF := []string{"devices", "list", "--server", addresses[1], "--cert", "amf.crt", "--key", "amf.key"}
	u.run("phyauth", asAMF...)
	u.run("phyauth", "cert", "revoke", "amf", "--server", addresses[0])
	time.Sleep(propagation)
	wantText(t, u.fail("phyauth", asAMF...), "revoked")
}

// pair is a device and its impostor.
type pair struct {
	device, impostor *sender
	// home is the index of the replica that held its tracks at first.
	home int
}

// exchange sends a frame of each. It fails the test if the impostor's is accepted.
func (p *pair) exchange(t *testing.T, client *phyauth.Client) (*phyauthv1.Verdict, error) {
	p.impostor.last = p.device.last
	if verdict, _ := p.impostor.next(t.Context(), client); accepted(verdict) {
		t.Errorf("the impostor of %s was admitted: %v", p.device.device, verdict)
	}
	p.device.last = p.impostor.last
	return p.device.next(t.Context(), client)
}

func TestAKilledReplicaCostsOnlyItsOwnDevicesAnAnchor(t *testing.T) {
	t.Parallel()
	u, room := newUser(t), drawRoom(t)
	replicas, addresses := startReplicas(u, "--dev")
	client := phyauthtest.Dial(t, addresses...)
	var pairs []*pair
	// Ports, and so the ring, differ from run to run.
	for homes := map[int]int{}; min(homes[0], homes[1], homes[2]) < 2; {
		name := fmt.Sprint("device-", len(pairs))
		p := &pair{device: enrolSender(t, client, name, room), impostor: &sender{device: name, frames: room.Impostor}}
		p.device.prove(t, client)
		for i, address := range addresses {
			if standing, _ := phyauthtest.Dial(t, address).Standing(t.Context(), name, ""); standing.GetStanding() == phyauthv1.Standing_STANDING_GOOD {
				p.home = i
			}
		}
		pairs = append(pairs, p)
		homes[p.home]++
	}

	const victim, before, after = 0, 30, 60
	var load, underWay sync.WaitGroup
	underWay.Add(len(pairs))
	killed := make(chan struct{})
	for _, p := range pairs {
		load.Go(func() {
			for i, left := 0, after; left > 0 && len(p.device.frames) > 20; i++ {
				if i == before {
					underWay.Done()
				}
				select {
				case <-killed:
					left--
				default:
				}
				verdict, err := p.exchange(t, client)
				if p.home != victim && (err != nil || verdict.Assurance != phyauthv1.Assurance_ASSURANCE_ANCHORED) {
					t.Errorf("%s, whose replica lives, gets %v, %v", p.device.device, verdict, err)
				}
				time.Sleep(10 * time.Millisecond)
			}
		})
	}
	underWay.Wait()
	replicas[victim].kill()
	close(killed)
	load.Wait()

	for _, p := range pairs {
		if p.home != victim {
			continue
		}
		if verdict, err := p.exchange(t, client); err != nil || verdict.Assurance == phyauthv1.Assurance_ASSURANCE_ANCHORED {
			t.Errorf("before its anchor, %s gets %v, %v", p.device.device, verdict, err)
		}
		wantStanding(t, client, p.device.device, phyauthv1.StandingReason_STANDING_REASON_NEVER_ANCHORED)
		p.device.anchor(t, client)
		if verdict, err := p.exchange(t, client); err != nil || verdict.Assurance != phyauthv1.Assurance_ASSURANCE_ANCHORED {
			t.Errorf("after its anchor, %s gets %v, %v", p.device.device, verdict, err)
		}
	}
}
