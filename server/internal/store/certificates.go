package store

import "context"

// RevokeCertificate records a serial number as revoked. Doing so twice changes nothing.
func (s *Store) RevokeCertificate(ctx context.Context, serial string) error {
	return s.write(ctx, func(tx *transaction) error {
		return tx.exec(`INSERT INTO revoked_certificates (serial, revision) VALUES ($1, $2) ON CONFLICT DO NOTHING`, serial, tx.revision)
	})
}

// RevokedCertificates returns the revoked serial numbers, in order of revocation.
func (s *Store) RevokedCertificates(ctx context.Context) ([]string, error) {
	return fetch(ctx, s, func(tx *transaction) ([]string, error) { return tx.revokedCertificates(0) })
}

// CertificateRevoked reports whether a serial number is revoked.
func (s *Store) CertificateRevoked(ctx context.Context, serial string) (bool, error) {
	return value[bool](ctx, s, `SELECT TRUE FROM revoked_certificates WHERE serial = $1`, serial)
}

func (tx *transaction) revokedCertificates(since int64) ([]string, error) {
	return collect(tx, scanValue[string], `SELECT serial FROM revoked_certificates WHERE revision > $1 ORDER BY revision`, since)
}
