package bridge

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	controlTimeout = time.Second
	// longestReply is twice the size of hostapd's own buffer.
	longestReply = 8192
)

// control is a connection to hostapd's control socket, which speaks in datagrams of text.
type control struct {
	conn  *net.UnixConn
	close func()
	// sent is when the message last read was sent, or when it was read if the kernel does not say.
	sent time.Time
}

// dialControl listens on a file of its own, since hostapd could not answer an abstract address from another
// network namespace. The connection ends with ctx.
func dialControl(ctx context.Context, socket string) (*control, error) {
	dir, err := os.MkdirTemp("", "phyauth-bridge-")
	if err != nil {
		return nil, err
	}
	conn, err := net.DialUnix("unixgram", &net.UnixAddr{Name: filepath.Join(dir, "reply")}, &net.UnixAddr{Name: socket})
	if err != nil {
		cause := errors.Unwrap(err) // without the file's name, which differs each time
		return nil, errors.Join(fmt.Errorf("hostapd cannot be reached at %s: %w", socket, cause), os.RemoveAll(dir))
	}
	release := context.AfterFunc(ctx, func() { conn.Close() })
	return &control{conn: conn, close: func() {
		release()
		conn.Close()
		os.RemoveAll(dir)
	}}, nil
}

// ask sends one command on a connection of its own, so that no event or late reply is taken for its answer.
func ask(ctx context.Context, socket, command string) (string, error) {
	c, err := dialControl(ctx, socket)
	if err != nil {
		return "", err
	}
	defer c.close()
	return c.ask(command)
}

func (c *control) ask(command string) (string, error) {
	if err := c.conn.SetWriteDeadline(time.Now().Add(controlTimeout)); err != nil {
		return "", err
	}
	if _, err := c.conn.Write([]byte(command)); err != nil {
		return "", err
	}
	return c.read()
}

func (c *control) read() (string, error) {
	if err := c.conn.SetReadDeadline(time.Now().Add(controlTimeout)); err != nil {
		return "", err
	}
	message, extra := make([]byte, longestReply), make([]byte, syscall.CmsgSpace(binary.Size(syscall.Timeval{})))
	length, extraLength, _, _, err := c.conn.ReadMsgUnix(message, extra)
	if err != nil {
		return "", err
	}
	c.sent = sendingTime(extra[:extraLength])
	return strings.TrimSpace(string(message[:length])), nil
}

// dateMessages has the kernel date each message as it is sent, since it may wait to be read.
func (c *control) dateMessages() error {
	raw, err := c.conn.SyscallConn()
	if err != nil {
		return err
	}
	var refusal error
	err = raw.Control(func(fd uintptr) {
		refusal = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_TIMESTAMP, 1)
	})
	return errors.Join(err, refusal)
}

func sendingTime(extra []byte) time.Time {
	if messages, err := syscall.ParseSocketControlMessage(extra); err == nil && len(messages) == 1 && messages[0].Header.Type == syscall.SCM_TIMESTAMP {
		var sent syscall.Timeval
		if _, err := binary.Decode(messages[0].Data, binary.NativeEndian, &sent); err == nil {
			return time.Unix(sent.Unix())
		}
	}
	return time.Now()
}
