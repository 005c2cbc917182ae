package qkdgate

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"os"
	"strings"
	"testing"

	"github.com/phyauth/phyauth/internal/pki"
)

func TestAKMEWithOnlyACommonName(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		expected string
		foreign  bool
		usage    x509.ExtKeyUsage
		logged   string // empty if the call passes
	}{
		"named":             {expected: "KME-1", usage: x509.ExtKeyUsageServerAuth},
		"not named":         {usage: x509.ExtKeyUsageServerAuth, logged: "--kme-name"},
		"another name":      {expected: "kme-2", usage: x509.ExtKeyUsageServerAuth, logged: "its common name is"},
		"another authority": {expected: "kme-1", usage: x509.ExtKeyUsageServerAuth, foreign: true, logged: "unknown authority"},
		"a client's":        {expected: "kme-1", usage: x509.ExtKeyUsageClientAuth, logged: "incompatible key usage"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, func(s *site, config *Config) {
				signer := s.kmes
				if test.foreign {
					signer = s.saes
				}
				signer.Sign(&x509.Certificate{Subject: pkix.Name{CommonName: "kme-1"}, ExtKeyUsage: []x509.ExtKeyUsage{test.usage}},
					pki.FilesOf(s.kmes.Dir, pki.ServerName))
				config.KMEName = test.expected
			})
			if test.logged == "" {
				s.want(s.saes.SAE("bob"), "GET", "alice/enc_keys", "", 200, secret)
				return
			}
			s.want(s.saes.SAE("bob"), "GET", "alice/enc_keys", "", 503, "KME")
			s.wantReceived()
			if logged := string(must(os.ReadFile(s.logFile))); !strings.Contains(logged, test.logged) {
				t.Errorf("no %q in:\n%s", test.logged, logged)
			}
		})
	}
}
