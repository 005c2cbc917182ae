package server

import (
	"context"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

type unlimited struct{}

func (unlimited) ReserveVerdicts(int) error { return nil }

func (unlimited) BuildTables(build func() int) error { build(); return nil }

// Answerer returns what a stream does with each encoded request, without gRPC.
func (s *Server) Answerer() func(context.Context, []byte) (*phyauthv1.AuthenticateResponse, error) {
	return (&authentication{server: s, allowance: unlimited{}}).answer
}
