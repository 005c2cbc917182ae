package server

import (
	"context"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/pki"
	"github.com/phyauth/phyauth/server/internal/access"
	"github.com/phyauth/phyauth/server/internal/audit"
)

func (s registryService) RevokeCertificate(ctx context.Context, request *phyauthv1.RevokeCertificateRequest) (*phyauthv1.RevokeCertificateResponse, error) {
	serial, err := parseSerial(request.GetSerial())
	if err != nil {
		return nil, err
	}
	if err := s.store.RevokeCertificate(ctx, serial); err != nil {
		return nil, err
	}
	s.noteWrite(ctx, audit.RevokeCertificate, "", serial)
	return &phyauthv1.RevokeCertificateResponse{}, nil
}

func (s registryService) ListRevokedCertificates(ctx context.Context, request *phyauthv1.ListRevokedCertificatesRequest) (*phyauthv1.ListRevokedCertificatesResponse, error) {
	if request.GetSerial() == "" {
		serials, err := s.store.RevokedCertificates(ctx)
		return &phyauthv1.ListRevokedCertificatesResponse{Serials: serials}, err
	}
	serial, err := parseSerial(request.GetSerial())
	if err != nil {
		return nil, err
	}
	response := &phyauthv1.ListRevokedCertificatesResponse{}
	revoked, err := s.store.CertificateRevoked(ctx, serial)
	if revoked {
		response.Serials = []string{serial}
		// A gate asks about one certificate for each call that it gets with it.
		s.audit.Record(audit.Event{Action: audit.KeyWithheld, Caller: access.Caller(ctx), Detail: "the certificate " + serial + " is revoked"})
	}
	return response, err
}

func parseSerial(text string) (string, error) {
	serial, err := pki.ParseSerial(text)
	if err != nil {
		return "", apierror.New(apierror.InvalidRequest, "serial: %v", err)
	}
	return serial, nil
}
