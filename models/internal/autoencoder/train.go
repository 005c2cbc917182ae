package autoencoder

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/phyauth/phyauth/models/nn"
)

// The paper's settings.
const (
	paperEpochs   = 100
	paperPatience = 10
	paperRate     = 1e-4
	paperBatch    = 64
)

// Config departs from the paper's settings where a field is not zero.
type Config struct {
	Epochs       int     // at most; the paper has 100
	Patience     int     // epochs without a better validation loss that end training; 10
	LearningRate float64 // of Adam; 1e-4
	MaxSteps     int     // a budget of batches, which bounds the time that many rows take; none
	Seed         uint64
	Progress     func(nn.Progress) // called after each epoch
}

// Split divides rows as Train does: the last tenth is kept for validation. Frames
// that are close in time are nearly equal, so a random split would validate nothing.
func Split[Row any](rows []Row) (training, validation []Row) {
	cut := max(0, len(rows)-max(1, len(rows)/10))
	return rows[:cut], rows[cut:]
}

// Train fits a model to rows of one length, given in the order of time, and
// returns the weights of the epoch that validated best. Values should be of the order of one.
func Train(ctx context.Context, rows [][]float32, c Config) (*Model, error) {
	if err := check(rows); err != nil {
		return nil, err
	}
	training, validation := Split(rows)
	batch := min(paperBatch, len(training))
	epochSteps := (len(training) + batch - 1) / batch
	steps := epochSteps * cmp.Or(c.Epochs, paperEpochs)
	network, err := nn.Train(ctx, architecture(len(rows[0])), nn.Config{
		Loss:       nn.MeanSquaredError{},
		Batch:      batch,
		Next:       shuffled(training, c.Seed),
		Steps:      min(steps, cmp.Or(c.MaxSteps, steps)),
		EpochSteps: epochSteps,
		Rate:       func(int) float64 { return cmp.Or(c.LearningRate, paperRate) },
		Validate:   func(n *nn.Network) float64 { return (&Model{n}).meanScore(validation) },
		Patience:   cmp.Or(c.Patience, paperPatience),
		Progress:   c.Progress,
		Seed:       c.Seed,
	})
	if err != nil {
		return nil, err
	}
	return &Model{network}, nil
}

func check(rows [][]float32) error {
	if len(rows) < 2 {
		return fmt.Errorf("an autoencoder needs at least 2 rows to train on, got %d", len(rows))
	}
	if len(rows[0]) > MaxInputs {
		return fmt.Errorf("an autoencoder takes at most %d values a row, got %d", MaxInputs, len(rows[0]))
	}
	return nn.CheckRows(rows)
}

// shuffled deals the rows into batches, and shuffles them anew each time they run out.
func shuffled(rows [][]float32, seed uint64) func(inputs, targets []float32) error {
	random := rand.New(rand.NewPCG(seed, 1))
	deck := slices.Clone(rows)
	var left [][]float32
	return func(inputs, targets []float32) error {
		for input := range slices.Chunk(inputs, len(deck[0])) {
			if len(left) == 0 {
				random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
				left = deck
			}
			copy(input, left[0])
			left = left[1:]
		}
		copy(targets, inputs)
		return nil
	}
}

func (m *Model) meanScore(rows [][]float32) float64 {
	var sum float64
	for _, row := range rows {
		sum += float64(m.Score(row))
	}
	return sum / float64(len(rows))
}
