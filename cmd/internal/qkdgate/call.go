package qkdgate

import (
	"crypto/x509"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/phyauth/phyauth/api/alias"
	"github.com/phyauth/phyauth/internal/pki"
)

const maxRequestBytes = 1 << 20

// IDField is the part of a certificate that holds an SAE's ID. The standard leaves it open.
type IDField string

// The fields that can hold an ID.
const (
	CommonName IDField = "common-name"
	DNSName    IDField = "dns-name" // the only DNS name among the subject's alternative names
	Serial     IDField = "serial"   // in upper-case hexadecimal, as OpenSSL prints it
)

func (f IDField) of(certificate *x509.Certificate) string {
	switch {
	case f == "" || f == CommonName:
		return certificate.Subject.CommonName
	case f == DNSName && len(certificate.DNSNames) == 1:
		return certificate.DNSNames[0]
	case f == Serial:
		return pki.SerialOf(certificate)
	}
	return ""
}

// call is an SAE's whole request. Nothing else of it reaches the KME: some take the caller's
// identity from headers, and some have more paths than these.
type call struct {
	sae, peer   string
	chains      [][]*x509.Certificate // from the SAE's certificate to a trusted authority
	name        string                // status, enc_keys or dec_keys
	method      string
	path, query string // as the SAE escaped them
	contentType string
	body        []byte
}

var (
	callPath = regexp.MustCompile(`^/api/v1/keys/([^/]+)/(status|enc_keys|dec_keys)$`)
	// A proxy before the KME may decode such an ID and then read it as a way to another path.
	dotSegment = regexp.MustCompile(`(^|[/\\])\.\.?($|[/\\;])`)
)

func readCall(w http.ResponseWriter, r *http.Request, field IDField) (call, *refusal) {
	certificate := r.TLS.PeerCertificates[0]
	asked := call{sae: field.of(certificate), chains: r.TLS.VerifiedChains, method: r.Method, path: r.URL.EscapedPath(), query: r.URL.RawQuery}
	switch role := pki.RoleOf(certificate); {
	case time.Now().After(certificate.NotAfter): // the connection may be older
		return asked, refuse(badCertificate, nil, "the certificate has expired")
	case role != "" && role != pki.SAE:
		return asked, refuse(badCertificate, nil, "the certificate has the role %s: use an SAE's", role)
	case asked.sae == "":
		return asked, refuse(badCertificate, nil, "the certificate holds no SAE ID")
	}

	parts := callPath.FindStringSubmatch(asked.path)
	if parts == nil {
		return asked, refuse(malformed, nil, "expected /api/v1/keys/SAE_ID/ and then status, enc_keys or dec_keys")
	}
	asked.name = parts[2]
	peer, err := url.PathUnescape(parts[1])
	if err != nil || len(peer) > alias.MaxBytes || !utf8.ValidString(peer) || strings.ContainsFunc(peer, alias.Hidden) || dotSegment.MatchString(peer) {
		return asked, refuse(malformed, err, "the SAE ID in the path must be up to %d bytes of printable text, with no . or .. between slashes", alias.MaxBytes)
	}
	asked.peer = peer

	switch {
	case r.Method == http.MethodGet:
	case r.Method == http.MethodPost && asked.spendsKeys():
		// It is read before the decision, or an SAE could hold it back until its standing had gone.
		asked.contentType = r.Header.Get("Content-Type")
		if asked.body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes)); err != nil {
			return asked, refuse(malformed, err, "the body was cut off, or is over the limit of %d bytes", maxRequestBytes)
		}
	default:
		return asked, refuse(malformed, nil, "status takes GET, and the key calls GET or POST")
	}
	return asked, nil
}

func (c call) spendsKeys() bool { return c.name != "status" }

// purpose is what the audit trail says of a key call. Other calls stay out of it.
func (c call) purpose() string {
	if !c.spendsKeys() {
		return ""
	}
	const maxPeerBytes = 128 // the purpose as a whole is an identifier
	return c.name + " for " + strings.TrimSpace(strings.ToValidUTF8(c.peer[:min(len(c.peer), maxPeerBytes)], ""))
}
