package main

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/cli/connect"
	"github.com/phyauth/phyauth/internal/cli/terminal"
	"github.com/phyauth/phyauth/internal/pki"
)

type certCommand struct {
	Issue  certIssueCommand  `cmd:"" help:"Write NAME.crt, NAME.key and ca.crt. It needs no running server."`
	List   certListCommand   `cmd:"" help:"List the certificates that a data folder's authority has issued."`
	Revoke certRevokeCommand `cmd:"" help:"Make every replica and gate refuse a caller's or an SAE's certificate, at once."`
}

type certIssueCommand struct {
	Name     string        `arg:"" help:"The caller's name in the audit trail, or an SAE ID."`
	Role     pki.Role      `enum:"admin,core,capture,gate,server,sae" help:"One of ${enum}." required:""`
	Host     []string      `help:"For the role server: the names and addresses that clients dial, beside loopback." placeholder:"NAME"`
	Lifetime time.Duration `default:"8760h" help:"How long it lasts."`
	Out      string        `default:"." help:"The folder to write to." placeholder:"DIR" type:"path"`
	Replace  bool          `help:"Overwrite a certificate of this name. The old one stays valid until it is revoked."`
	Data     string        `help:"The folder of the authority, which is created if there is none (default: ~/.phyauth)." placeholder:"DIR" type:"path"`
}

func (c *certIssueCommand) Run() error {
	if c.Lifetime <= 0 {
		return errors.New("--lifetime must be positive, such as 720h")
	}
	files := pki.FilesOf(c.Out, c.Name)
	for _, path := range []string{files.Cert, files.Key} {
		if _, err := os.Stat(path); err == nil && !c.Replace {
			return fmt.Errorf("%s exists: add --replace, or choose another name or --out", path)
		}
	}
	authority, err := pki.OpenAuthority(cmp.Or(c.Data, pki.DefaultDir()))
	if err != nil {
		return err
	}
	if files, err = authority.Issue(pki.Request{Name: c.Name, Role: c.Role, Hosts: c.Host, Lifetime: c.Lifetime}, c.Out); err != nil {
		return err
	}
	issued, err := pki.ReadCertificate(files.Cert)
	if err != nil {
		return err
	}
	table := terminal.NewTable(os.Stdout)
	table.Row("certificate", files.Cert)
	table.Row("key", files.Key)
	table.Row("authority", files.CA)
	table.Row("serial", pki.SerialOf(issued))
	table.Row("expires", issued.NotAfter.Format(time.RFC3339))
	return table.Flush()
}

type certListCommand struct{ connect.Flags }

func (c *certListCommand) Run(ctx context.Context) error {
	dir := cmp.Or(c.Data, pki.DefaultDir())
	issued, err := pki.Issued(dir)
	if err != nil {
		return err
	}
	if len(issued) == 0 {
		return fmt.Errorf("no certificate has been issued from %s: name the authority's folder with --data", dir)
	}
	var revoked []string
	client, err := c.ProvideClient()
	if err == nil {
		revoked, err = client.RevokedCertificates(ctx, "")
	}
	unrevoked := "valid"
	if err != nil {
		unrevoked = "unknown"
		fmt.Fprintln(os.Stderr, "Only the server knows which are revoked, and it was not asked:", terminal.Error(err))
	}
	table := terminal.NewTable(os.Stdout)
	table.Row("NAME", "ROLE", "SERIAL", "EXPIRES", "STATE")
	for _, certificate := range issued {
		state := unrevoked
		if slices.Contains(revoked, pki.SerialOf(certificate)) {
			state = "revoked"
		} else if time.Now().After(certificate.NotAfter) {
			state = "expired"
		}
		table.Row(certificate.Subject.CommonName, pki.RoleOf(certificate), pki.SerialOf(certificate), certificate.NotAfter.Format(time.DateOnly), state)
	}
	return table.Flush()
}

type certRevokeCommand struct {
	Certificate string `arg:"" help:"A name, for all its certificates; a certificate's file; or a serial number."`
	connect.Flags
}

func (c *certRevokeCommand) Run(ctx context.Context) error {
	serials, err := c.serials()
	if err != nil {
		return err
	}
	client, err := c.ProvideClient()
	if err != nil {
		return err
	}
	for _, serial := range serials {
		if _, err := client.Registry().RevokeCertificate(ctx, &phyauthv1.RevokeCertificateRequest{Serial: serial}); err != nil {
			return err
		}
		fmt.Println("revoked", serial)
	}
	return nil
}

func (c *certRevokeCommand) serials() ([]string, error) {
	dir := cmp.Or(c.Data, pki.DefaultDir())
	issued, err := pki.Issued(dir)
	if err != nil {
		return nil, err
	}
	serial, _ := pki.ParseSerial(c.Certificate) // empty for a name or a file
	named := slices.DeleteFunc(issued, func(certificate *x509.Certificate) bool {
		return certificate.Subject.CommonName != c.Certificate && pki.SerialOf(certificate) != serial
	})
	if len(named) > 0 {
		return clientSerials(named)
	}
	if certificate, err := pki.ReadCertificate(c.Certificate); err == nil {
		return clientSerials([]*x509.Certificate{certificate})
	}
	// A mistyped name such as "face" is hexadecimal too, and revoking it would seem to succeed.
	const shortestSerial = 16
	if len(serial) >= shortestSerial || serial != "" && strings.HasPrefix(c.Certificate, "0x") {
		return []string{serial}, nil
	}
	return nil, fmt.Errorf("%q is no name issued from %s, no certificate file and no serial number (write a short one with 0x): see `phyauth cert list`", c.Certificate, dir)
}

// clientSerials refuses to revoke only listeners' certificates, which nothing would check.
func clientSerials(certificates []*x509.Certificate) ([]string, error) {
	var serials []string
	for _, certificate := range certificates {
		if pki.RoleOf(certificate) != pki.Server {
			serials = append(serials, pki.SerialOf(certificate))
		}
	}
	if len(serials) == 0 {
		return nil, errors.New("a certificate with the role server cannot be revoked, since clients read no list: replace its authority")
	}
	return serials, nil
}
