package main

import (
	"context"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
)

var auditListing = listing[*phyauthv1.AuditEvent]{
	none:    "The audit trail has no such events.",
	columns: []any{"TIME", "ACTION", "CALLER", "DEVICE", "COUNT", "DETAIL"},
	row: func(event *phyauthv1.AuditEvent) []any {
		return []any{
			localTime(event.GetTime()), event.GetAction(), orDash(event.GetCaller()), orDash(event.GetDeviceId()), event.GetCount(), orDash(event.GetDetail()),
		}
	},
}

type auditCommand struct {
	Device string `arg:"" help:"List only the events of this device." optional:""`
	limitFlag
	listFlags
}

func (c *auditCommand) Run(ctx context.Context, client *phyauth.Client) error {
	return auditListing.print(client.AuditEvents(ctx, c.Device), c.JSON, c.Limit)
}
