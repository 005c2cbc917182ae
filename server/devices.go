package server

import (
	"context"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/server/internal/audit"
	"github.com/phyauth/phyauth/server/internal/store"
)

func (s registryService) GetDevice(ctx context.Context, request *phyauthv1.GetDeviceRequest) (*phyauthv1.GetDeviceResponse, error) {
	found, err := s.registry.FindLatest(ctx, request.GetDeviceId(), "")
	if err != nil {
		return nil, err
	}
	device, err := s.store.Device(ctx, found.Key)
	return &phyauthv1.GetDeviceResponse{Device: device.Device}, err
}

func (s registryService) ListDevices(ctx context.Context, request *phyauthv1.ListDevicesRequest) (*phyauthv1.ListDevicesResponse, error) {
	page, err := readPage(request)
	if err != nil {
		return nil, err
	}
	devices, err := s.store.Devices(ctx, page.after, page.size+1)
	entries, next := cutPage(page, devices, func(device store.Device) *phyauthv1.Device { return device.Device }, (*phyauthv1.Device).GetId)
	return &phyauthv1.ListDevicesResponse{Devices: entries, NextPageToken: next}, err
}

// changeDevice applies a change to the device of a name, and returns the device as it then is.
func (s registryService) changeDevice(
	ctx context.Context, name string, event audit.Event, change func(context.Context, store.DeviceKey) (store.Device, error),
) (*phyauthv1.Device, error) {
	found, err := s.registry.FindLatest(ctx, name, "")
	if err != nil {
		return nil, err
	}
	device, err := change(ctx, found.Key)
	if err != nil {
		return nil, err
	}
	s.noteWrite(ctx, event.Action, found.ID, event.Detail)
	return device.Device, nil
}

func (s registryService) RevokeDevice(ctx context.Context, request *phyauthv1.RevokeDeviceRequest) (*phyauthv1.RevokeDeviceResponse, error) {
	device, err := s.changeDevice(ctx, request.GetDeviceId(), audit.Event{Action: audit.Revoke}, s.store.Revoke)
	return &phyauthv1.RevokeDeviceResponse{Device: device}, err
}

func (s registryService) ReinstateDevice(ctx context.Context, request *phyauthv1.ReinstateDeviceRequest) (*phyauthv1.ReinstateDeviceResponse, error) {
	device, err := s.changeDevice(ctx, request.GetDeviceId(), audit.Event{Action: audit.Reinstate}, s.store.Reinstate)
	return &phyauthv1.ReinstateDeviceResponse{Device: device}, err
}

func (s registryService) SetMobile(ctx context.Context, request *phyauthv1.SetMobileRequest) (*phyauthv1.SetMobileResponse, error) {
	event := audit.Event{Action: audit.Mobile, Detail: "off"}
	if request.GetMobile() {
		event.Detail = "on"
	}
	device, err := s.changeDevice(ctx, request.GetDeviceId(), event, func(ctx context.Context, key store.DeviceKey) (store.Device, error) {
		return s.store.SetMobile(ctx, key, request.GetMobile())
	})
	return &phyauthv1.SetMobileResponse{Device: device}, err
}

func (s registryService) DeleteDevice(ctx context.Context, request *phyauthv1.DeleteDeviceRequest) (*phyauthv1.DeleteDeviceResponse, error) {
	_, err := s.changeDevice(ctx, request.GetDeviceId(), audit.Event{Action: audit.Delete},
		func(ctx context.Context, key store.DeviceKey) (store.Device, error) {
			return store.Device{}, s.store.Delete(ctx, key)
		})
	return &phyauthv1.DeleteDeviceResponse{}, err
}
