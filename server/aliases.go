package server

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/phyauth/phyauth/api/alias"
	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/server/internal/access"
	"github.com/phyauth/phyauth/server/internal/audit"
	"github.com/phyauth/phyauth/server/internal/store"
)

const defaultRNTILifetime = time.Hour

func (s registryService) AddAlias(ctx context.Context, request *phyauthv1.AddAliasRequest) (*phyauthv1.AddAliasResponse, error) {
	name, err := readAlias(ctx, request.GetAlias(), request.GetReceiverId())
	if err := cmp.Or(alias.Check("alias", request.GetAlias()), alias.CheckOptional("receiverId", request.GetReceiverId()), err); err != nil {
		return nil, err
	}
	ttl := request.GetTtl().AsDuration()
	switch {
	case request.GetTtl() != nil && ttl <= 0:
		return nil, apierror.New(apierror.InvalidRequest, "ttl is %s; give a positive time, or omit it", ttl)
	case alias.IsRNTI(name.Text):
		ttl = cmp.Or(ttl, defaultRNTILifetime)
	case request.GetReceiverId() != "":
		return nil, apierror.New(apierror.InvalidRequest, `receiverId is set, but only an RNTI belongs to a receiver; write the alias as "rnti-0x4601", or omit receiverId`)
	}
	found, err := s.registry.FindLatest(ctx, request.GetDeviceId(), "")
	if err != nil {
		return nil, err
	}
	renewal := alias.IsRNTI(name.Text) && found.HasName(name)
	device, err := s.store.AddAlias(ctx, found.Key, name, ttl)
	if err != nil {
		return nil, err
	}
	// A bridge renews an RNTI every few seconds, which would crowd its changes out of the audit trail.
	if s.registry.AfterWrite(ctx); !renewal {
		s.noteAction(ctx, audit.Alias, found.ID, aliasDetail("added", name))
	}
	return &phyauthv1.AddAliasResponse{Device: visibleToCaller(ctx, device.Device)}, nil
}

func (s registryService) RemoveAlias(ctx context.Context, request *phyauthv1.RemoveAliasRequest) (*phyauthv1.RemoveAliasResponse, error) {
	name, err := readAlias(ctx, request.GetAlias(), request.GetReceiverId())
	if err != nil {
		return nil, err
	}
	device, err := s.changeDevice(ctx, request.GetDeviceId(), audit.Event{Action: audit.Alias, Detail: aliasDetail("removed", name)},
		func(ctx context.Context, key store.DeviceKey) (store.Device, error) {
			return s.store.RemoveAlias(ctx, key, name)
		})
	return &phyauthv1.RemoveAliasResponse{Device: visibleToCaller(ctx, device)}, err
}

// readAlias leaves lasting names to admins: with an SAE ID, a caller could send one device's keys to another.
func readAlias(ctx context.Context, spelling, receiver string) (store.Name, error) {
	if err := cmp.Or(checkStoredAlias(spelling), alias.CheckStored("receiverId", receiver)); err != nil {
		return store.Name{}, err
	}
	name := store.NewName(spelling, receiver)
	if !alias.IsRNTI(name.Text) && !access.IsAdmin(ctx) {
		return store.Name{}, apierror.New(apierror.PermissionDenied,
			`the role core may add and remove only RNTIs, such as "rnti-0x4601"; use an admin's certificate for %q`, name.Text)
	}
	return name, nil
}

func checkStoredAlias(spelling string) error {
	if spelling == "" {
		return alias.Check("alias", spelling)
	}
	return alias.CheckStored("alias", spelling)
}

// visibleToCaller keeps a device's record from the roles that may not call GetDevice.
func visibleToCaller(ctx context.Context, device *phyauthv1.Device) *phyauthv1.Device {
	if access.IsAdmin(ctx) {
		return device
	}
	return &phyauthv1.Device{Id: device.GetId()}
}

func aliasDetail(verb string, name store.Name) string {
	return strings.TrimSpace(verb + " " + name.Text + " " + name.Receiver)
}
