package phyauth_test

import (
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"google.golang.org/grpc/resolver/dns"

	"github.com/phyauth/phyauth/internal/phyauthtest"
)

func init() { dns.SetMinResolutionInterval(0) }

// serveNames gives every name the first so many loopback addresses.
func serveNames(t *testing.T, count *atomic.Int32) net.Addr {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	go func() {
		for packet := make([]byte, 512); ; {
			var message dnsmessage.Message
			n, from, err := conn.ReadFrom(packet)
			if err != nil || message.Unpack(packet[:n]) != nil {
				return
			}
			message.Response, message.Authoritative = true, true
			for i := range byte(count.Load()) {
				if question := message.Questions[0]; question.Type == dnsmessage.TypeA {
					message.Answers = append(message.Answers, dnsmessage.Resource{
						Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1 + i}},
					})
				}
			}
			answer, _ := message.Pack()
			_, _ = conn.WriteTo(answer, from)
		}
	}()
	return conn.LocalAddr()
}

func TestARunningClientSeesANewReplica(t *testing.T) {
	var addresses atomic.Int32
	addresses.Store(1)
	_, port, _ := net.SplitHostPort(startReplica(t, "127.0.0.1:0").address)
	added := startReplica(t, "127.0.0.2:"+port)
	client := phyauthtest.Dial(t, fmt.Sprintf("dns://%s/replicas.test.:%s", serveNames(t, &addresses), port))
	for i, deadline := 0, time.Now().Add(time.Minute); time.Now().Before(deadline); i++ {
		standing, err := client.Standing(t.Context(), fmt.Sprint(i), "")
		if err != nil {
			t.Fatal(err)
		}
		if addresses.Store(2); standing.GetDeviceId() == added.address {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Error("no device went to the new replica")
}
