package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/phyauth/phyauth/api/alias"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/causes"
	"github.com/phyauth/phyauth/internal/enum"
	"github.com/phyauth/phyauth/server/internal/access"
	"github.com/phyauth/phyauth/server/internal/audit"
	"github.com/phyauth/phyauth/server/internal/registry"
	"github.com/phyauth/phyauth/server/internal/store"
)

// noteWrite makes an administrator's write take effect on this replica, and enters it in the trail.
func (s *Server) noteWrite(ctx context.Context, action audit.Action, device, detail string) {
	s.registry.AfterWrite(ctx)
	s.noteAction(ctx, action, device, detail)
}

func (s *Server) noteAction(ctx context.Context, action audit.Action, device, detail string) {
	s.audit.Commit(ctx, audit.Event{Action: action, Caller: access.Caller(ctx), Device: device, Detail: detail})
}

func (s *Server) noteRefusal(refusal access.Refusal) {
	s.metrics.Refused(refusal.Reason)
	s.audit.Record(audit.Event{Action: audit.Refused, Caller: refusal.Caller, Detail: path.Base(cmp.Or(refusal.Method, "handshake")) + ": " + refusal.Detail})
}

func (s *Server) noteStanding(device string, standing registry.Standing) {
	detail, cause := enum.Word(standing.Reason), standing.Cause
	fields := []slog.Attr{slog.String("device", device), slog.String("reason", detail)}
	if cause.GetSince() != nil {
		detail += ": " + causes.Full(cause, time.UTC)
		fields = append(fields, slog.String("cause", enum.Word(cause.Kind)), slog.String("receiver", cause.ReceiverId),
			slog.String("alias", cause.Alias), slog.Time("since", cause.Since.AsTime()), slog.Uint64("frames", cause.Frames))
	}
	s.audit.Record(audit.Event{Action: audit.Standing, Device: device, Detail: detail})
	switch {
	case standing.Reason == phyauthv1.StandingReason_STANDING_REASON_CONTESTED && s.contestLines.Allow():
		s.config.Logger.LogAttrs(context.Background(), slog.LevelWarn, "a device is contested", fields...)
	case standing.Reason != phyauthv1.StandingReason_STANDING_REASON_CONTESTED && cause.GetSince() != nil && s.lapseLines.Allow():
		s.config.Logger.LogAttrs(context.Background(), slog.LevelInfo, "a device has no standing", fields...)
	}
}

// noteAnswer counts an answer about standing, and enters it in the trail if it decides something.
func (s *Server) noteAnswer(ctx context.Context, request *phyauthv1.GetStandingRequest, response *phyauthv1.GetStandingResponse) {
	s.metrics.Standing(response.Reason)
	good := response.Standing == phyauthv1.Standing_STANDING_GOOD
	if request.GetPurpose() == "" || good && request.GetProvisional() {
		return
	}
	action, why := audit.KeyWithheld, enum.Word(response.Reason)
	if good {
		action = audit.KeyGranted
	}
	if response.DeviceId == "" {
		// As an entry's device, every invented name would get a share of the trail.
		why += " " + alias.Canonical(request.GetDeviceId())
	}
	why += ": " + request.GetPurpose()
	if response.Cause != nil { // without its count of frames, so that like refusals make one entry
		why += ": " + causes.Brief(response.Cause)
	}
	s.audit.Record(audit.Event{Action: action, Caller: access.Caller(ctx), Device: response.DeviceId, Detail: why})
}

func (s *Server) noteJobEnd(job store.Job, took time.Duration) {
	s.metrics.Trained(job.State, took)
	s.config.Logger.Info("a training job has ended", slog.Int64("job", job.Id), slog.String("state", enum.Word(job.State)), slog.Duration("took", took))
	if job.State != phyauthv1.JobState_JOB_STATE_CANCELLED { // CancelJob has entered that, with its caller
		s.audit.Record(audit.Event{Action: audit.Train, Device: job.DeviceId, Detail: describeJob(job)})
	}
}

func describeJob(job store.Job) string {
	text := fmt.Sprintf("job %d, %s recipe: %s", job.Id, enum.Word(job.Recipe), enum.Word(job.State))
	if job.RebuildsVersion != 0 {
		text = fmt.Sprintf("job %d, rebuilding version %d: %s", job.Id, job.RebuildsVersion, enum.Word(job.State))
	}
	switch job.State {
	case phyauthv1.JobState_JOB_STATE_SUCCEEDED:
		return fmt.Sprintf("%s, version %d serves", text, job.ModelVersion)
	case phyauthv1.JobState_JOB_STATE_FAILED:
		return text + ", " + job.Error.GetMessage()
	default:
		return text
	}
}

func (s registryService) ListAuditEvents(ctx context.Context, request *phyauthv1.ListAuditEventsRequest) (*phyauthv1.ListAuditEventsResponse, error) {
	page, before, err := readNumberedPage(request)
	if err := cmp.Or(err, alias.CheckStored("deviceId", request.GetDeviceId())); err != nil {
		return nil, err
	}
	// The trail of a deleted device is still found under its own name.
	name := alias.Canonical(request.GetDeviceId())
	if device, err := s.registry.FindLatest(ctx, name, ""); err == nil {
		name = device.ID
	}
	// With a full disk, what is stored can still be listed.
	if err := s.audit.Flush(context.WithoutCancel(ctx)); err != nil {
		s.logFault(err)
	}
	events, err := s.store.AuditEvents(ctx, name, before, page.size+1)
	entries, next := cutPage(page, events, func(event audit.Event) *phyauthv1.AuditEvent {
		return &phyauthv1.AuditEvent{
			Id: event.ID, Time: timestamppb.New(event.Time), Action: string(event.Action),
			Caller: event.Caller, DeviceId: event.Device, Detail: event.Detail, Count: event.Count,
		}
	}, numberKey)
	return &phyauthv1.ListAuditEventsResponse{Events: entries, NextPageToken: next}, err
}
