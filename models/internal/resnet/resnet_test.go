package resnet_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/phyauth/phyauth/models/internal/resnet"
	"github.com/phyauth/phyauth/models/nn"
)

var smallSpec = resnet.Spec{Input: nn.Shape{Height: 19, Width: 12, Channels: 3}, Width: 6, Classes: 3}

// stripes draws noisy images whose class is the channel that carries stripes, of random phase.
func stripes(spec resnet.Spec, seed uint64) resnet.Source {
	random := rand.New(rand.NewPCG(seed, 0))
	return func(images []float32, labels []int) error {
		for i := range labels {
			labels[i] = random.IntN(spec.Classes)
			phase, image := 7*random.Float64(), images[i*spec.Input.Size():][:spec.Input.Size()]
			for j := range image {
				image[j] = float32(random.NormFloat64())
				if j%spec.Input.Channels == labels[i] {
					image[j] += float32(2 * math.Sin(phase+float64(j/spec.Input.Channels%spec.Input.Width)))
				}
			}
		}
		return nil
	}
}

func examples(spec resnet.Spec, n int) (images []float32, labels []int) {
	images, labels = make([]float32, n*spec.Input.Size()), make([]int, n)
	_ = stripes(spec, 99)(images, labels)
	return images, labels
}

func train(t testing.TB, spec resnet.Spec, c resnet.Config) *resnet.Model {
	t.Helper()
	model, err := resnet.Train(t.Context(), spec, stripes(spec, 1), c)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

// accuracy is measured on unseen images, with every class moved on by shift.
func accuracy(m *resnet.Model, shift int) float64 {
	const n = 200
	spec := m.Spec()
	images, labels := examples(spec, n)
	logits := make([]float32, spec.Classes)
	var right float64
	for i, label := range labels {
		m.Logits(logits, images[i*spec.Input.Size():][:spec.Input.Size()])
		if logits[(label+shift)%spec.Classes] == slices.Max(logits) {
			right++
		}
	}
	return right / n
}

func marshal(t *testing.T, m *resnet.Model) []byte {
	t.Helper()
	b := nn.NewBundle()
	m.Store(b)
	file, err := b.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestBothVariantsLearn(t *testing.T) {
	for _, variant := range []resnet.Variant{resnet.DTRN, resnet.ResNet18} {
		spec := smallSpec
		spec.Variant = variant
		if got := accuracy(train(t, spec, resnet.Config{Steps: 800, LearningRate: 5e-3}), 0); got < 0.95 {
			t.Errorf("variant %d: accuracy is %.2f", variant, got)
		}
	}
}

func TestTuneLearnsAnewAndLeavesTheOriginal(t *testing.T) {
	original := train(t, smallSpec, resnet.Config{Steps: 100, LearningRate: 5e-3})
	before := marshal(t, original)
	for _, frozen := range []bool{false, true} {
		source := stripes(smallSpec, 2)
		tuned, err := original.Tune(t.Context(), func(images []float32, labels []int) error {
			err := source(images, labels)
			for i := range labels {
				labels[i] = (labels[i] + 1) % smallSpec.Classes
			}
			return err
		}, resnet.Config{
			Steps: 120, EpochSteps: 40, LearningRate: 3e-3, FreezeStatistics: frozen,
			Validate: func(m *resnet.Model) float64 { return 1 - accuracy(m, 1) },
		})
		if err != nil {
			t.Fatal(err)
		}
		if got := accuracy(tuned, 1); got < 0.95 {
			t.Errorf("frozen %v: accuracy is %.2f", frozen, got)
		}
	}
	if !bytes.Equal(marshal(t, original), before) {
		t.Error("tuning changed the original")
	}
}

func TestResultDependsOnTheSeedAlone(t *testing.T) {
	file := func(seed uint64) []byte {
		return marshal(t, train(t, defaultSpec, resnet.Config{Steps: 4, Seed: seed}))
	}
	alone := file(1)
	if !bytes.Equal(alone, file(1)) {
		t.Error("the same seed gave other weights")
	}
	if bytes.Equal(alone, file(2)) {
		t.Error("another seed gave the same weights")
	}
}

func TestStoredModelIsSmallAndGivesTheSameLogits(t *testing.T) {
	model := train(t, defaultSpec, resnet.Config{Steps: 2})
	file := marshal(t, model)
	if len(file) > 600_000 {
		t.Errorf("the file has %d bytes", len(file))
	}
	b, err := nn.UnmarshalBundle(file)
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := resnet.Load(b)
	if err != nil {
		t.Fatal(err)
	}
	image, _ := examples(defaultSpec, 1)
	var got, want [2]float32
	loaded.Logits(got[:], image)
	model.Logits(want[:], image)
	if got != want || loaded.Spec() != defaultSpec {
		t.Errorf("loaded %+v with logits %v, want %v", loaded.Spec(), got, want)
	}
	for name, value := range map[string]int{"width": 17, "input_height": 1 << 30, "classes": 3, "variant": 1} {
		b := nn.NewBundle()
		model.Store(b)
		b.PutInt(name, value)
		if _, err := resnet.Load(b); err == nil {
			t.Errorf("loaded a model with a false %s", name)
		}
	}
}

func TestAnyValueThatIsNotFiniteSpoilsTheLogits(t *testing.T) {
	model := train(t, smallSpec, resnet.Config{Steps: 2})
	for i := range smallSpec.Input.Size() {
		image := make([]float32, smallSpec.Input.Size())
		image[i] = float32([]float64{math.NaN(), math.Inf(1), math.Inf(-1)}[i/3%3])
		logits := make([]float32, smallSpec.Classes)
		if model.Logits(logits, image); nn.Finite(logits) {
			t.Fatalf("%g at %d gave %v", image[i], i, logits)
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	good, badLabel := stripes(smallSpec, 1), func(_ []float32, labels []int) error { labels[0] = 3; return nil }
	for cause, c := range map[string]struct {
		spec   resnet.Spec
		source resnet.Source
		config resnet.Config
	}{
		"input_height": {resnet.Spec{}, good, resnet.Config{Steps: 1}},
		"steps":        {smallSpec, good, resnet.Config{}},
		"at least 2":   {smallSpec, good, resnet.Config{Steps: 1, Batch: 1}},
		"frozen":       {smallSpec, good, resnet.Config{Steps: 1, FreezeStatistics: true}},
		"rate":         {smallSpec, good, resnet.Config{Steps: 1, LearningRate: -1}},
		"label is 3":   {smallSpec, badLabel, resnet.Config{Steps: 1}},
	} {
		if _, err := resnet.Train(t.Context(), c.spec, c.source, c.config); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error about %q", err, cause)
		}
	}
}
