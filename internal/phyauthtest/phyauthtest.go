// Package phyauthtest connects tests to their servers.
package phyauthtest

import (
	"testing"

	"github.com/phyauth/phyauth/clients/phyauth"
)

// Dial returns a client of plaintext servers, which is closed when the test ends.
func Dial(t testing.TB, addresses ...string) *phyauth.Client {
	t.Helper()
	client, err := phyauth.New(phyauth.Config{Servers: addresses, Plaintext: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}
