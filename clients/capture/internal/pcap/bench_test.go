package pcap_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/ip4defrag"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/phyauth/phyauth/clients/capture/internal/pcap"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/capturetest"
)

// BenchmarkDatagrams takes them out of 32 MB of pcap with an MTU of 1,500, beside gopacket's own reader and defragmenter.
func BenchmarkDatagrams(b *testing.B) {
	for _, size := range []int{1000, 30_000} {
		container, count := capturetest.Pcap{MTU: 1500}, 32<<20/size
		file := container.Header()
		for i := range count {
			file = append(file, container.Packets(time.UnixMilli(int64(i)), fmt.Appendf(nil, "%*d", size, i))...)
		}
		for _, peer := range []struct {
			name string
			read func([]byte) (int, error)
		}{{"phyauth", payloadBytes}, {"gopacket", payloadBytesByGopacket}} {
			b.Run(fmt.Sprintf("%d bytes/%s", size, peer.name), func(b *testing.B) {
				b.SetBytes(int64(len(file)))
				for b.Loop() {
					if got, err := peer.read(file); got != count*size {
						b.Fatalf("%d bytes, then %v", got, err)
					}
				}
			})
		}
	}
}

func payloadBytes(file []byte) (total int, err error) {
	reader, err := pcap.NewReader(record.NewWindow(bytes.NewReader(file)), false)
	for err == nil {
		var datagram record.Datagram
		datagram, err = reader.Next()
		total += len(datagram.Payload)
	}
	return total, err
}

func payloadBytesByGopacket(file []byte) (total int, err error) {
	reader, err := pcapgo.NewReader(bytes.NewReader(file))
	if err != nil {
		return 0, err
	}
	var (
		ethernet  layers.Ethernet
		ip        layers.IPv4
		udp       layers.UDP
		fragments = ip4defrag.NewIPv4Defragmenter()
	)
	for {
		data, info, err := reader.ZeroCopyReadPacketData()
		if err == nil {
			err = ethernet.DecodeFromBytes(data, gopacket.NilDecodeFeedback)
		}
		if err == nil {
			err = ip.DecodeFromBytes(ethernet.Payload, gopacket.NilDecodeFeedback)
		}
		whole := &ip
		if err == nil && (ip.FragOffset > 0 || ip.Flags&layers.IPv4MoreFragments != 0) {
			kept := ip
			kept.Payload = bytes.Clone(ip.Payload)
			whole, err = fragments.DefragIPv4WithTimestamp(&kept, info.Timestamp)
		}
		if err == nil && whole != nil {
			err = udp.DecodeFromBytes(whole.Payload, gopacket.NilDecodeFeedback)
			total += len(udp.Payload)
		}
		if err != nil {
			return total, err
		}
	}
}
