package verify

import (
	"context"
	"math"
	"sync"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/internal/autoencoder"
	"github.com/phyauth/phyauth/models/nn"
	"github.com/phyauth/phyauth/models/signature"
)

// mostAmplitudes bounds an autoencoder's input. Of a larger frame it reads every second value, or third, and so on.
const mostAmplitudes = 4096

// amplitudeNetwork scores a frame by how badly the device's autoencoder reconstructs its amplitudes.
type amplitudeNetwork struct {
	// values is how many of a frame's are on the grid.
	values  int
	mean    []float32
	network *autoencoder.Model
}

func trainAmplitudeNetwork(ctx context.Context, grid signature.Grid, frames []csi.Frame, config autoencoder.Config, options Options) (*amplitudeNetwork, error) {
	a := &amplitudeNetwork{values: grid.Values()}
	a.mean = make([]float32, a.inputs())
	rows := make([][]float32, len(frames))
	for i := range frames {
		rows[i] = a.read(nil, &frames[i])
	}
	training, _ := autoencoder.Split(rows)
	for _, row := range training {
		kernel.Axpy(a.mean, 1/float32(len(training)), row)
	}
	for _, row := range rows {
		kernel.Axpy(row, -1, a.mean)
	}
	config.Seed = options.Seed
	config.Progress = options.report
	var err error
	a.network, err = autoencoder.Train(ctx, rows, config)
	return a, err
}

func (a *amplitudeNetwork) step() int { return (a.values + mostAmplitudes - 1) / mostAmplitudes }

func (a *amplitudeNetwork) inputs() int { return (a.values + a.step() - 1) / a.step() }

// read appends the frame's amplitudes, scaled to a mean square of one: the receiver sets the gain.
func (a *amplitudeNetwork) read(row []float32, frame *csi.Frame) []float32 {
	step, energy := a.step(), 0.0
	for i := 0; i < a.values; i += step {
		energy += frame.Power(i)
	}
	scale := float64(a.inputs()) / max(energy, 1e-200)
	for i := 0; i < a.values; i += step {
		row = append(row, float32(math.Sqrt(frame.Power(i)*scale)))
	}
	return row
}

var amplitudeRows = sync.Pool{New: func() any { return new([]float32) }}

func (a *amplitudeNetwork) score(frame *csi.Frame) float64 {
	row := amplitudeRows.Get().(*[]float32)
	defer amplitudeRows.Put(row)
	*row = a.read((*row)[:0], frame)
	kernel.Axpy(*row, -1, a.mean)
	return float64(a.network.Score(*row))
}

func (a *amplitudeNetwork) size() int { return a.network.Size() + 4*len(a.mean) }

func (a *amplitudeNetwork) store(b nn.Bundle) {
	b.PutFloats("mean", a.mean)
	a.network.Store(b.Sub("autoencoder"))
}

func loadAmplitudeNetwork(b nn.Bundle, grid signature.Grid) (*amplitudeNetwork, error) {
	a := &amplitudeNetwork{values: grid.Values()}
	var err error
	if a.mean, err = b.Floats("mean", a.inputs()); err != nil {
		return nil, err
	}
	if a.network, err = autoencoder.Load(b.Sub("autoencoder")); err != nil {
		return nil, err
	}
	if a.network.Inputs() != a.inputs() {
		return nil, damaged("the autoencoder does not fit its layout")
	}
	return a, nil
}
