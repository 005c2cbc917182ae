package eval

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/internal/ocsvm"
	"github.com/phyauth/phyauth/models/verify"
)

// Session judges one device's frames, each at its own time.
type Session interface {
	Judge(frame *csi.Frame) verify.Verdict
	Anchor(id verify.VerdictID, now time.Time) error
}

// Detector is something trained on a case's enrolment. Each call starts a session at the enrolment's end.
type Detector func() Session

// Verifier trains a model as a server does, and judges with it as a server would whose clock is at
// each frame's time.
func Verifier(ctx context.Context, c Case, options verify.Options, allowPlace bool) (Detector, error) {
	options.Brief = !allowPlace
	model, err := verify.Train(ctx, verify.Enrolment{Frames: c.Enroll, Malicious: c.Malicious, Others: c.Others}, options)
	if err != nil {
		return nil, err
	}
	return func() Session { return liveSession{verify.NewSession(model, verify.Live), allowPlace} }, nil
}

type liveSession struct {
	*verify.Session
	allowPlace bool
}

func (s liveSession) Judge(frame *csi.Frame) verify.Verdict {
	return s.Session.Judge(frame, verify.Context{Now: frame.Time, AllowPlace: s.allowPlace})
}

// Boundary is a detector without memory, which accepts every score up to zero.
func Boundary(score func(frame *csi.Frame) float64) Detector {
	return func() Session { return boundarySession(score) }
}

type boundarySession func(frame *csi.Frame) float64

func (score boundarySession) Judge(frame *csi.Frame) verify.Verdict {
	verdict := verify.Verdict{Reason: verify.OverThreshold, Score: score(frame)}
	if verdict.Score <= 0 {
		verdict.Reason = verify.WithinThreshold
	}
	return verdict
}

func (boundarySession) Anchor(verify.VerdictID, time.Time) error { return nil }

// mostSVMFrames bounds the SVM's training, whose time grows as the square of its frames.
const mostSVMFrames = 4000

// svmNu matches the 90th percentile of the paper's threshold.
const svmNu = 0.1

// SVM trains the Wi-Fi paper's baseline: a one-class SVM on amplitudes, for each layout and receiver.
func SVM(ctx context.Context, c Case) (Detector, error) {
	groups := map[svmKey][]*csi.Frame{}
	for i := range c.Enroll {
		key := svmKeyOf(&c.Enroll[i])
		groups[key] = append(groups[key], &c.Enroll[i])
	}
	machines := map[svmKey]*ocsvm.Model{}
	for key, frames := range groups {
		if len(frames) < verify.MinFrames {
			continue
		}
		rows := make([][]float32, min(len(frames), mostSVMFrames))
		for i := range rows {
			rows[i] = unitAmplitudes(frames[i*len(frames)/len(rows)])
		}
		var err error
		if machines[key], err = ocsvm.Train(ctx, rows, svmNu); err != nil {
			return nil, err
		}
	}
	if len(machines) == 0 {
		return nil, fmt.Errorf("%w: no layout has %d; enrol more", verify.ErrTooFewFrames, verify.MinFrames)
	}
	return Boundary(func(frame *csi.Frame) float64 {
		if machine := machines[svmKeyOf(frame)]; machine != nil {
			return machine.Score(unitAmplitudes(frame))
		}
		return math.Inf(1)
	}), nil
}

type svmKey struct {
	receiver      string
	tx, rx, tones int
}

func svmKeyOf(frame *csi.Frame) svmKey {
	return svmKey{frame.Receiver, frame.Tx, frame.Rx, len(frame.Subcarriers)}
}

// unitAmplitudes have a mean square of one, as the autoencoder's do.
func unitAmplitudes(frame *csi.Frame) []float32 {
	row, energy := frame.AppendMagnitudes(make([]float32, 0, frame.Values())), 0.0
	for i := range row {
		energy += frame.Power(i)
	}
	scale := math.Sqrt(float64(len(row)) / max(energy, 1e-200))
	for i, v := range row {
		row[i] = float32(float64(v) * scale)
	}
	return row
}
