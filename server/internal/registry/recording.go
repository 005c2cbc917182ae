package registry

import (
	"context"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/models/verify"
)

// Recording judges one stream's recorded frames, apart from all live tracks. Each device keeps the model that it
// started with. Its zero value is ready, Close must be called, and it is not safe for concurrent use.
type Recording struct {
	sessions map[*Device]*recordedSession
	bytes    int64
}

type recordedSession struct {
	// Session is nil if the model was outdated. The rebuilt one cannot take over, since the start describes the first frame alone.
	*verify.Session
	version           uint32
	modelBytes, bytes int64
	// refusal is set once the session has been dropped for room.
	refusal error
}

// Judge judges frames after those that came before. Start applies to the device's first request.
func (r *Recording) Judge(ctx context.Context, device *Device, start verify.Start, request Request, judgement *Judgement) error {
	if current := device.state.Load(); current.revoked {
		judgement.answerAll(request, verify.Revoked, current.version)
		return nil
	}
	session := r.sessions[device]
	if session == nil {
		model, version, err := device.servingModel(ctx, request)
		if err != nil {
			return err
		}
		if session = (&recordedSession{version: version}); model != nil {
			session.Session, session.modelBytes = verify.NewSession(model, start), int64(model.Size())
			if err := r.charge(device.registry, session); err != nil {
				return err
			}
		}
		if r.sessions == nil {
			r.sessions = map[*Device]*recordedSession{}
		}
		r.sessions[device] = session
	}
	if session.Session == nil {
		judgement.answerAll(request, verify.Rebuilding, session.version)
		return session.refusal
	}
	judgement.ModelVersion, judgement.session = session.version, 0
	err := judgement.judge(ctx, session.Session, request, nil)
	if session.refusal = r.charge(device.registry, session); session.refusal != nil {
		return session.refusal
	}
	return err
}

// charge counts a session's size against the budget of all recordings. If it has grown past that, it is dropped,
// unless it is the only one.
func (r *Recording) charge(registry *Registry, session *recordedSession) error {
	budget, growth := registry.config.CacheBytes/4, session.modelBytes+int64(session.Size())-session.bytes
	session.bytes, r.bytes = session.bytes+growth, r.bytes+growth
	if total := registry.recordedBytes.Add(growth); growth <= 0 || total <= budget || total == session.bytes {
		return nil
	}
	reason, remedy := apierror.Overloaded, "send this device's recording again later, on a new stream"
	if r.bytes > budget && r.bytes > session.bytes {
		reason, remedy = apierror.LimitExceeded, "send fewer devices on a stream"
	}
	registry.recordedBytes.Add(-session.bytes)
	session.Session, r.bytes = nil, r.bytes-session.bytes
	return apierror.New(reason, "recordings fill a quarter of the server's cache, which is their limit; %s", remedy)
}

// Close gives the recording's share of the budget back.
func (r *Recording) Close(registry *Registry) { registry.recordedBytes.Add(-r.bytes) }

// servingModel returns no model for an outdated version.
func (d *Device) servingModel(ctx context.Context, request Request) (model *verify.Model, version uint32, err error) {
	d.mutex.Lock()
	defer d.unlock()
	d.lastUsed = request.Now
	current := d.currentState()
	if current.outdated {
		return nil, current.version, nil
	}
	err = d.loadModel(ctx, current, true)
	return d.model.whole, d.model.version, err
}
