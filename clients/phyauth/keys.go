package phyauth

import (
	"context"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

// ProvisionalStanding is [Client.Standing] for a key manager that has yet to fetch the key, and will
// ask again before it releases it. Only a refusal enters the audit trail.
func (c *Client) ProvisionalStanding(ctx context.Context, device, purpose string) (*phyauthv1.GetStandingResponse, error) {
	return ask(ctx, c.At(""), device, c.auth.GetStanding, &phyauthv1.GetStandingRequest{DeviceId: device, Purpose: purpose, Provisional: true})
}

// RevokedCertificates returns the revoked serial numbers, in upper-case hexadecimal. Given a serial
// number, it returns only that one, or none.
func (c *Client) RevokedCertificates(ctx context.Context, serial string) ([]string, error) {
	list, err := c.registry.ListRevokedCertificates(ctx, &phyauthv1.ListRevokedCertificatesRequest{Serial: serial})
	return list.GetSerials(), err
}
