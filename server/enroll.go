package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/phyauth/phyauth/api/alias"
	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/server/internal/access"
	"github.com/phyauth/phyauth/server/internal/audit"
	"github.com/phyauth/phyauth/server/internal/store"
)

func (s authService) Enroll(stream phyauthv1.AuthService_EnrollServer) error {
	ctx := stream.Context()
	inbox := access.OpenInbox(ctx)
	defer inbox.Close()
	request, err := readEnrollRequest(inbox)
	if errors.Is(err, io.EOF) {
		return apierror.New(apierror.InvalidRequest, "the stream is empty; send a deviceId and its frames")
	} else if err != nil {
		return err
	}
	if err := alias.Check("deviceId", request.GetDeviceId()); err != nil {
		return err
	}
	name := store.NewName(request.GetDeviceId(), request.GetReceiverId())
	upload, err := s.store.BeginUpload(ctx, name, request.GetAppend())
	if err != nil {
		return err
	}
	defer upload.Close(ctx)
	for err == nil {
		if err := addFrames(ctx, upload, name, request); err != nil {
			return err
		}
		request, err = readEnrollRequest(inbox)
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	device, err := upload.Commit(ctx)
	if err != nil {
		return err
	}
	s.noteWrite(ctx, audit.Enroll, device.Id, fmt.Sprintf("%d frames", upload.Added()))
	return stream.SendAndClose(&phyauthv1.EnrollResponse{
		DeviceId: device.Id, FramesAdded: upload.Added(), FramesTotal: device.Frames + device.MaliciousFrames,
	})
}

// enrollRequest is a message whose frames are yet to be decoded.
type enrollRequest struct {
	*phyauthv1.EnrollRequest
	frames, others [][]byte
}

func readEnrollRequest(inbox *access.Inbox) (enrollRequest, error) {
	request := enrollRequest{EnrollRequest: &phyauthv1.EnrollRequest{}}
	wire, err := inbox.Next()
	if err == nil {
		request.frames, request.others, err = splitRequest(wire, request.EnrollRequest)
	}
	return request, cmp.Or(err, alias.CheckOptional("receiverId", request.GetReceiverId()))
}

func addFrames(ctx context.Context, upload *store.Upload, name store.Name, request enrollRequest) error {
	if other := request.GetDeviceId(); other != "" && alias.Canonical(other) != name.Text {
		return apierror.New(apierror.InvalidRequest, "deviceId is %.256q, but the stream began with %q; enrol each device in a call of its own", other, name.Text)
	}
	var frame csi.Frame
	reader := frameReader{radio: upload.Radio(), receiver: request.GetReceiverId()}
	for _, wire := range request.frames {
		if err := reader.read(&frame, wire, "frames", int(upload.Added())); err != nil {
			return err
		}
		reader.radio = frame.Radio
		if err := upload.Add(ctx, &frame, request.GetMalicious()); err != nil {
			return err
		}
	}
	for i, wire := range request.others {
		if err := reader.read(&frame, wire, "others", i); err != nil {
			return err
		}
		if err := upload.AddOther(&frame); err != nil {
			return err
		}
	}
	return nil
}
