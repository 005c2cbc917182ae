package pki

import "testing"

func TestRequireLoopback(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1:0": true, "[::1]:7450": true, "localhost:7450": true,
		":7450": false, "0.0.0.0:7450": false, "[::]:7450": false, "192.0.2.1:7450": false, "7450": false,
	} {
		if err := RequireLoopback(address); (err == nil) != want {
			t.Errorf("%s: %v", address, err)
		}
	}
}
