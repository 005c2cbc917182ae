package pki

import (
	"fmt"
	"net"
)

// RequireLoopback returns an error unless only this machine can reach the address, which is the
// condition for serving in plaintext.
func RequireLoopback(address string) error {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return err
	}
	if !resolved.IP.IsLoopback() {
		return fmt.Errorf("plaintext is served on loopback only, and %s is not loopback: listen on 127.0.0.1, or use TLS", address)
	}
	return nil
}
