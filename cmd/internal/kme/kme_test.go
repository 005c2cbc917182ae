package kme

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/phyauth/phyauth/internal/pki/pkitest"
)

type reply struct {
	status  int
	Keys    []key
	Message string
}

func TestKeysGoToTheirSlaveOnce(t *testing.T) {
	authority := pkitest.New(t)
	manager, err := New(authority.Server(), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = manager.Serve(t.Context(), listener) }()
	ask := func(sae *http.Client, method, path, body string) (got reply) {
		t.Helper()
		request, _ := http.NewRequest(method, "https://"+listener.Addr().String()+"/api/v1/keys/"+path, strings.NewReader(body))
		response, err := sae.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if err := json.NewDecoder(response.Body).Decode(&got); err != nil {
			t.Fatal(err)
		}
		got.status = response.StatusCode
		return got
	}
	alice, bob, eve := authority.SAE("alice"), authority.SAE("bob/1"), authority.SAE("eve")
	older := alice.Transport.(*http.Transport).TLSClientConfig
	older.MinVersion, older.MaxVersion = tls.VersionTLS12, tls.VersionTLS12

	sent := ask(alice, "GET", "bob%2F1/enc_keys?number=2&size=512", "").Keys
	if len(sent) != 2 || len(sent[0].Key) != 64 || reflect.DeepEqual(sent[0].Key, sent[1].Key) {
		t.Fatalf("got %v", sent)
	}
	ids := func(a, b string) string { return fmt.Sprintf(`{"key_IDs":[{"key_ID":%q},{"key_ID":%q}]}`, a, b) }
	if got := ask(eve, "GET", "alice/dec_keys?key_ID="+sent[0].ID, ""); got.status != 401 || got.Keys != nil {
		t.Errorf("another SAE got %v", got)
	}
	if got := ask(bob, "POST", "alice/dec_keys", ids(sent[0].ID, "missing")); got.Message != "one or more keys specified are not found on KME" {
		t.Errorf("a missing key: %v", got)
	}
	if got := ask(bob, "POST", "alice/dec_keys", ids(sent[0].ID, sent[1].ID)); !reflect.DeepEqual(got.Keys, sent) {
		t.Errorf("the slave got %v, want %v", got, sent)
	}
	if got := ask(bob, "GET", "alice/dec_keys?key_ID="+sent[0].ID, ""); got.status != 400 {
		t.Errorf("a second redemption: %v", got)
	}

	for body, want := range map[string]string{
		`{"size":257}`:                        "size shall be a multiple of 8",
		`{"extension_mandatory":[{"a_b":1}]}`: "not all extension_mandatory parameters are supported",
		`{"number":0}`:                        "number shall be",
		`{"size":1000000}`:                    "size shall be from",
		`[`:                                   "not a request",
	} {
		if got := ask(alice, "POST", "bob/enc_keys", body); got.status != 400 || !strings.Contains(got.Message, want) {
			t.Errorf("%s: got %v, want %q", body, got, want)
		}
	}
	if got := ask(alice, "POST", "bob/enc_keys", ""); len(got.Keys) != 1 || manager.Spent() != 3 {
		t.Errorf("an empty request got %v, and %d keys are spent", got, manager.Spent())
	}
}
