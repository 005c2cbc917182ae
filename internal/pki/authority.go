package pki

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gofrs/flock"

	"github.com/phyauth/phyauth/api/alias"
)

const (
	// DefaultLifetime is how long an issued certificate lasts.
	DefaultLifetime   = 365 * 24 * time.Hour
	authorityLifetime = 20 * DefaultLifetime
	// Certificates start this far in the past, for peers whose clocks are behind.
	clockSkew = time.Hour
	// X.509's limit on a common name.
	maxNameLength = 64
)

// Authority is the certificate authority of a data folder.
type Authority struct {
	dir         string
	certificate *x509.Certificate
	key         crypto.PrivateKey
}

// OpenAuthority loads the authority in dir, and creates one if there is none.
func OpenAuthority(dir string) (*Authority, error) {
	files := FilesOf(dir, authorityName)
	if !exists(files.Cert) {
		if err := locked(dir, func() error { return createAuthority(dir) }); err != nil {
			return nil, fmt.Errorf("create a certificate authority in %s: %w", dir, err)
		}
	}
	if !exists(files.Key) {
		return nil, fmt.Errorf("%s has no %s beside it: issue certificates where that authority's key is", files.Cert, filepath.Base(files.Key))
	}
	pair, err := loadPair(files)
	if err != nil {
		return nil, err
	}
	if !pair.Leaf.IsCA {
		return nil, fmt.Errorf("%s is not the certificate of an authority", files.Cert)
	}
	return &Authority{dir: dir, certificate: pair.Leaf, key: pair.PrivateKey}, nil
}

// locked keeps processes that start together from each writing half of a pair of files.
func locked(dir string, action func() error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, ".certificates.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	return errors.Join(action(), lock.Unlock())
}

func createAuthority(dir string) error {
	files := FilesOf(dir, authorityName)
	if exists(files.Cert) {
		return nil
	}
	// A key without its certificate is an interrupted first start's, or an operator's. Keep it.
	if !exists(files.Key) {
		_, keyPEM, err := newKey()
		if err != nil {
			return err
		}
		if err := writePrivate(files.Key, keyPEM); err != nil {
			return err
		}
	}
	key, err := readKey(files.Key)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		// Unique, so that a bundle can hold several and a foreign one is reported as unknown.
		Subject:               pkix.Name{CommonName: "phyauth CA " + rand.Text()[:8]},
		NotBefore:             time.Now().Add(-clockSkew),
		NotAfter:              time.Now().Add(authorityLifetime),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	return writePrivate(files.Cert, encodeCertificate(der))
}

func newKey() (crypto.Signer, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}

func readKey(path string) (crypto.Signer, error) {
	text, err := readPEM(path)
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(text); block != nil {
		key, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if signer, ok := key.(crypto.Signer); ok {
			return signer, nil
		}
	}
	return nil, fmt.Errorf("%s has no certificate beside it: add that, or remove the key", path)
}

// Request describes a certificate to issue.
type Request struct {
	Name     string // the common name: a caller's name in the audit trail, or an SAE ID
	Role     Role
	Hosts    []string      // for the server role: names and addresses beside the loopback ones
	Lifetime time.Duration // zero means DefaultLifetime
}

func (r Request) check() error {
	switch {
	case r.Name == "" || utf8.RuneCountInString(r.Name) > maxNameLength || !utf8.ValidString(r.Name) ||
		strings.ContainsFunc(r.Name, alias.Hidden) || strings.TrimSpace(r.Name) != r.Name:
		return fmt.Errorf("name %.80q: expected 1 to %d printable characters with no space at either end", r.Name, maxNameLength)
	case strings.EqualFold(r.Name, authorityName):
		return fmt.Errorf("the name %q is the authority's own: choose another", r.Name)
	case !r.Role.known():
		return fmt.Errorf("unknown role %q", r.Role)
	case len(r.Hosts) > 0 && r.Role != Server:
		return fmt.Errorf("only the role %s has hosts, not %s", Server, r.Role)
	}
	for _, host := range r.Hosts {
		if net.ParseIP(host) == nil && (host == "" || strings.ContainsAny(host, ":/ ")) {
			return fmt.Errorf("host %q: expected a name or an IP address, with no scheme or port", host)
		}
	}
	return nil
}

func (r Request) template() *x509.Certificate {
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: r.Name, OrganizationalUnit: []string{rolePrefix + string(r.Role)}},
		NotBefore:             time.Now().Add(-clockSkew),
		NotAfter:              time.Now().Add(cmp.Or(r.Lifetime, DefaultLifetime)),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
	}
	if r.Role != Server {
		return template
	}
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	hosts := append([]string{"localhost", "127.0.0.1", "::1"}, r.Hosts...)
	slices.Sort(hosts)
	for _, host := range slices.Compact(hosts) {
		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}

// Issue writes a new key and certificate to outDir, in place of any of that name, with a copy of
// ca.crt. It refuses a folder that trusts another authority.
func (a *Authority) Issue(request Request, outDir string) (Files, error) {
	if err := request.check(); err != nil {
		return Files{}, err
	}
	files := FilesOf(outDir, request.Name)
	if err := a.copyTo(files.CA); err != nil {
		return Files{}, err
	}
	key, keyPEM, err := newKey()
	if err != nil {
		return Files{}, err
	}
	der, err := x509.CreateCertificate(rand.Reader, request.template(), a.certificate, key.Public(), a.key)
	if err != nil {
		return Files{}, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return Files{}, err
	}
	// The record comes first: a certificate that is in use can always be listed and revoked.
	if err := writePrivate(filepath.Join(a.dir, issuedFolder, SerialOf(certificate)+".crt"), encodeCertificate(der)); err != nil {
		return Files{}, err
	}
	if err := writePrivate(files.Key, keyPEM); err != nil {
		return Files{}, err
	}
	return files, writePrivate(files.Cert, encodeCertificate(der))
}

func (a *Authority) copyTo(path string) error {
	if !exists(path) {
		bundle, err := readPEM(FilesOf(a.dir, authorityName).Cert)
		if err != nil {
			return err
		}
		return writePrivate(path, bundle)
	}
	trusted, err := loadPool(path)
	if err != nil {
		return err
	}
	if _, err := a.certificate.Verify(x509.VerifyOptions{Roots: trusted, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}); err != nil {
		return fmt.Errorf("%s does not trust this authority; write to another folder: %w", path, err)
	}
	return nil
}

// Issued returns every certificate that the authority in dir has issued, oldest first.
func Issued(dir string) ([]*x509.Certificate, error) {
	entries, err := os.ReadDir(filepath.Join(dir, issuedFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var issued []*x509.Certificate
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".crt" {
			continue
		}
		certificate, err := ReadCertificate(filepath.Join(dir, issuedFolder, entry.Name()))
		if err != nil {
			return nil, err
		}
		issued = append(issued, certificate)
	}
	slices.SortFunc(issued, func(a, b *x509.Certificate) int {
		return cmp.Or(a.NotBefore.Compare(b.NotBefore), cmp.Compare(a.Subject.CommonName, b.Subject.CommonName))
	})
	return issued, nil
}
