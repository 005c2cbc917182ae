package phyauth

import (
	"context"
	"errors"
	"io"
	"iter"

	"google.golang.org/grpc"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

// Registry manages devices, models, jobs and certificates. Any replica can answer its calls.
func (c *Client) Registry() phyauthv1.RegistryServiceClient { return c.registry }

// Devices yields every device, by name. An error ends the sequence.
func (c *Client) Devices(ctx context.Context) iter.Seq2[*phyauthv1.Device, error] {
	return pages(func(token string) ([]*phyauthv1.Device, string, error) {
		page, err := c.registry.ListDevices(ctx, &phyauthv1.ListDevicesRequest{PageToken: token})
		return page.GetDevices(), page.GetNextPageToken(), err
	})
}

// SetMobile says whether a device may turn up anywhere, so that [Proof.SamePlace] does not bind it.
func (c *Client) SetMobile(ctx context.Context, device string, mobile bool) error {
	_, err := c.registry.SetMobile(ctx, &phyauthv1.SetMobileRequest{DeviceId: device, Mobile: mobile})
	return err
}

// Jobs yields the training jobs, newest first. An error ends the sequence.
func (c *Client) Jobs(ctx context.Context) iter.Seq2[*phyauthv1.Job, error] {
	return pages(func(token string) ([]*phyauthv1.Job, string, error) {
		page, err := c.registry.ListJobs(ctx, &phyauthv1.ListJobsRequest{PageToken: token})
		return page.GetJobs(), page.GetNextPageToken(), err
	})
}

// AuditEvents yields a device's audit trail, newest first, or the whole trail if device is empty.
// An error ends the sequence.
func (c *Client) AuditEvents(ctx context.Context, device string) iter.Seq2[*phyauthv1.AuditEvent, error] {
	return pages(func(token string) ([]*phyauthv1.AuditEvent, string, error) {
		page, err := c.registry.ListAuditEvents(ctx, &phyauthv1.ListAuditEventsRequest{DeviceId: device, PageToken: token})
		return page.GetEvents(), page.GetNextPageToken(), err
	})
}

// RevokedCertificates returns the revoked serial numbers, in upper-case hexadecimal. Given a serial
// number, it returns only that one, or none.
func (c *Client) RevokedCertificates(ctx context.Context, serial string) ([]string, error) {
	list, err := c.registry.ListRevokedCertificates(ctx, &phyauthv1.ListRevokedCertificatesRequest{Serial: serial})
	return list.GetSerials(), err
}

// ExportModel returns a version of a model as one safetensors file.
func (c *Client) ExportModel(ctx context.Context, request *phyauthv1.ExportModelRequest) ([]byte, error) {
	var file []byte
	for part, err := range receive(ctx, c.registry.ExportModel, request) {
		if err != nil {
			return nil, err
		}
		file = append(file, part.GetData()...)
	}
	return file, nil
}

func pages[Item any](fetch func(token string) (items []*Item, next string, err error)) iter.Seq2[*Item, error] {
	return func(yield func(*Item, error) bool) {
		for token := ""; ; {
			items, next, err := fetch(token)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if token = next; token == "" {
				return
			}
		}
	}
}

// receive makes a call that streams its responses, and yields them.
func receive[Request, Response any](
	ctx context.Context,
	call func(context.Context, *Request, ...grpc.CallOption) (grpc.ServerStreamingClient[Response], error),
	request *Request,
) iter.Seq2[*Response, error] {
	return func(yield func(*Response, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stream, err := call(ctx, request)
		for err == nil {
			var response *Response
			if response, err = stream.Recv(); err == nil && !yield(response, nil) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(nil, err)
		}
	}
}
