package source

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/capture/record"
)

const (
	// quietTime without a datagram ends a frame that comes in several.
	quietTime   = 50 * time.Millisecond
	socketBytes = 4 << 20
	feitCSIPort = "8008"
)

// Nexmon's firmware gives its datagrams this sender.
var nexmonSender = netip.MustParsePrefix("10.10.10.10/32")

// socket reads datagrams. Nothing authenticates them, so it takes only those of known machines.
type socket struct {
	conn    *net.UDPConn
	allowed []netip.Prefix
	buffer  [1 << 16]byte
	quiet   bool
}

func listen(ctx context.Context, address string, options Options) (record.Decoder, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	conn, err := new(net.ListenConfig).ListenPacket(ctx, "udp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; give udp://:PORT or udp://HOST:PORT, with a port that is free", err)
	}
	options.notify("listening on %s", conn.LocalAddr())
	return readSocket(ctx, conn.(*net.UDPConn), slices.Concat(ownAddresses(), options.From), options, "")
}

func ownAddresses() []netip.Prefix {
	own := []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128"), nexmonSender}
	addresses, _ := net.InterfaceAddrs() // without them, --from can name this machine
	for _, address := range addresses {
		if network, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, only(network.Addr()))
		}
	}
	return own
}

func only(address netip.Addr) netip.Prefix {
	return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
}

// askFeitCSI starts a measurement on a FeitCSI that runs with --udp-socket, and stops it at the end of ctx.
func askFeitCSI(ctx context.Context, address string, options Options) (record.Decoder, error) {
	if options.FeitCSI == "" {
		return nil, errors.New(`FeitCSI sends nothing until it is told what to measure; pass --feitcsi="--frequency 5180 --channel-width 80 --format VHT"`)
	}
	dialled, err := new(net.Dialer).DialContext(ctx, "udp", withPort(address, feitCSIPort))
	if err != nil {
		return nil, err
	}
	conn := dialled.(*net.UDPConn)
	if _, err := conn.Write([]byte("feitcsi --mode measure " + options.FeitCSI)); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return readSocket(ctx, conn, []netip.Prefix{only(conn.RemoteAddr().(*net.UDPAddr).AddrPort().Addr())}, options, "stop")
}

func readSocket(ctx context.Context, conn *net.UDPConn, allowed []netip.Prefix, options Options, stopCommand string) (record.Decoder, error) {
	closeSocket := sync.OnceFunc(func() {
		if stopCommand != "" {
			_, _ = conn.Write([]byte(stopCommand)) // there is no answer either way
		}
		conn.Close()
	})
	context.AfterFunc(ctx, closeSocket)
	_ = conn.SetReadBuffer(socketBytes) // the system may grant less
	reader, err := capture.NewDatagramReader(&socket{conn: conn, allowed: allowed}, options.Options)
	return &datagrams{reader, closeSocket}, err
}

func (s *socket) Next() (record.Datagram, error) {
	deadline := time.Now().Add(quietTime)
	if s.quiet {
		deadline = time.Time{}
	}
	if err := s.conn.SetReadDeadline(deadline); err != nil {
		return record.Datagram{}, err
	}
	n, from, err := s.conn.ReadFromUDPAddrPort(s.buffer[:])
	sender := from.Addr().Unmap().WithZone("")
	switch s.quiet = errors.Is(err, os.ErrDeadlineExceeded); {
	case s.quiet:
		return record.Datagram{}, nil
	case errors.Is(err, syscall.ECONNREFUSED):
		return record.Datagram{}, fmt.Errorf("nothing listens at %s; start FeitCSI there with --udp-socket", s.conn.RemoteAddr())
	case err != nil:
		return record.Datagram{}, err
	case !slices.ContainsFunc(s.allowed, func(network netip.Prefix) bool { return network.Contains(sender) }):
		return record.Datagram{}, record.Skipf("datagram from another machine", "to take it, pass --from %s", sender)
	}
	return record.Datagram{Payload: s.buffer[:n], From: from, Time: time.Now()}, nil
}

// datagrams may come from several machines, whose clocks differ, so frames without a date take that of their arrival.
type datagrams struct {
	reader *capture.Reader
	close  func()
}

func (d *datagrams) Next(frame *csi.Frame) error {
	err := d.reader.Step(frame)
	if err == nil && !csi.IsWallClock(frame.Time) {
		frame.Time = time.Now()
	}
	return err
}
