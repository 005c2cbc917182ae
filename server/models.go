package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/server/internal/audit"
	"github.com/phyauth/phyauth/server/internal/registry"
)

const exportPartBytes = 1 << 20

// modelRequest is a request about a device's model or the shared network.
type modelRequest interface {
	GetDeviceId() string
	GetShared() bool
}

// deviceOrShared returns the request's device, or nil for the shared network.
func (s *Server) deviceOrShared(ctx context.Context, request modelRequest) (*registry.Device, error) {
	switch {
	case request.GetShared() == (request.GetDeviceId() != ""):
		return nil, apierror.New(apierror.InvalidRequest, "set exactly one of deviceId and shared")
	case request.GetShared():
		return nil, nil
	}
	return s.registry.FindLatest(ctx, request.GetDeviceId(), "")
}

func (s registryService) ListModels(ctx context.Context, request *phyauthv1.ListModelsRequest) (*phyauthv1.ListModelsResponse, error) {
	device, err := s.deviceOrShared(ctx, request)
	if err != nil {
		return nil, err
	}
	response := &phyauthv1.ListModelsResponse{}
	if device != nil {
		response.Models, err = s.store.Models(ctx, device.Key)
	} else if _, err = s.trainer.DefaultNetwork(ctx); err == nil {
		response.Models, err = s.store.Networks(ctx)
	}
	return response, err
}

func (s registryService) ActivateModel(ctx context.Context, request *phyauthv1.ActivateModelRequest) (*phyauthv1.ActivateModelResponse, error) {
	device, err := s.deviceOrShared(ctx, request)
	if err != nil {
		return nil, err
	}
	if request.GetVersion() == 0 {
		return nil, apierror.New(apierror.InvalidRequest, "version is missing; ListModels shows those that are stored")
	}
	model, err := s.activate(ctx, device, request.GetVersion())
	if err != nil {
		return nil, err
	}
	detail := fmt.Sprintf("version %d", model.Version)
	if device == nil {
		detail += " of the shared network"
	}
	s.noteWrite(ctx, audit.Activate, model.DeviceId, detail)
	return &phyauthv1.ActivateModelResponse{Model: model}, nil
}

// activate reads the version first, so that a damaged one cannot replace one that serves.
func (s registryService) activate(ctx context.Context, device *registry.Device, version uint32) (*phyauthv1.Model, error) {
	if device == nil {
		if err := s.registry.CheckNetwork(ctx, version); err != nil {
			return nil, err
		}
		return s.store.ActivateNetwork(ctx, version)
	}
	if err := device.CheckModel(ctx, version); err != nil {
		return nil, err
	}
	return s.store.ActivateModel(ctx, device.Key, version)
}

func (s registryService) ExportModel(request *phyauthv1.ExportModelRequest, stream phyauthv1.RegistryService_ExportModelServer) error {
	data, err := s.modelFile(stream.Context(), request)
	if err != nil {
		return err
	}
	for part := range slices.Chunk(data, exportPartBytes) {
		if err := stream.Send(&phyauthv1.ExportModelResponse{Data: part}); err != nil {
			return err
		}
	}
	return nil
}

func (s registryService) modelFile(ctx context.Context, request *phyauthv1.ExportModelRequest) ([]byte, error) {
	device, err := s.deviceOrShared(ctx, request)
	if err != nil {
		return nil, err
	}
	if device == nil {
		active, err := s.trainer.DefaultNetwork(ctx)
		if err != nil {
			return nil, err
		}
		return s.store.NetworkData(ctx, cmp.Or(request.GetVersion(), active))
	}
	version := cmp.Or(request.GetVersion(), device.ModelVersion())
	if version == 0 {
		return nil, device.ErrUntrained()
	}
	data, _, err := s.store.ModelData(ctx, device.Key, version)
	return data, err
}
