package dtrn

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/models/internal/resnet"
	"github.com/phyauth/phyauth/models/nn"
)

// Architecture sizes a [Classifier].
type Architecture struct {
	// Width counts the channels of the D-block; each R-block after the first doubles it.
	Width int
	// Baseline selects the paper's comparison, ResNet-18 behind a 1x1 convolution, whose input has
	// zeros where ports are missing.
	Baseline bool
}

// Paper is the size of the paper's Table 2.
func Paper() Architecture { return Architecture{Width: 64} }

// A Classifier is the paper's DTRN. Its classes are the UEs that it was trained on, in order, and
// last "malicious". It is immutable and safe for concurrent use.
type Classifier struct {
	block   dBlock
	network *resnet.Model
	heldOut []Figures
}

const (
	classifierBatch  = 16
	classifierEpochs = 40
	// An epoch shows each class this many frames: the paper's 300 soundings, less its test part.
	epochFramesPerClass = 240
	// Time grows with the number of classes up to this many, and no further.
	mostClassesPerEpoch = 8
	// heldOutFrames bounds those of all classes together.
	heldOutFrames = 256
)

// TrainClassifier trains on each UE's frames and on those of attackers, or with none on [Strangers].
// All must share antennas and blocks. Classes are drawn equally often, and the last tenth of each
// is held out to choose the best epoch.
func TrainClassifier(ctx context.Context, ues [][]csi.Frame, malicious []csi.Frame, a Architecture, t Training) (*Classifier, error) {
	rng := rand.New(rand.NewPCG(t.Seed, 2))
	data, err := newClassData(rng, ues, malicious)
	if err != nil {
		return nil, err
	}
	spec := resnet.Spec{Width: a.Width, Classes: len(ues) + 1}
	if a.Baseline {
		spec.Variant = resnet.ResNet18
	}
	block := dBlock{data.delayTransform, !a.Baseline}
	spec.Input = block.shape()

	var drawn int
	source := func(images []float32, labels []int) error {
		for i := range labels {
			labels[i] = drawn % spec.Classes
			drawn++
			image := images[i*spec.Input.Size():][:spec.Input.Size()]
			block.draw(image, refaded(rng, data.draw(rng, labels[i])), rng.IntN(copyNoiseLength))
		}
		return nil
	}
	config := t.config(classifierEpochs, epochFramesPerClass*min(spec.Classes, mostClassesPerEpoch)/classifierBatch)
	config.Batch, config.LearningRate = classifierBatch, 1e-3
	config.Validate = func(network *resnet.Model) (loss float64) {
		for _, figures := range (&Classifier{block: block, network: network}).figures(data.heldOut) {
			loss += figures.Loss / float64(len(ues))
		}
		return loss
	}
	network, err := resnet.Train(ctx, spec, source, config)
	if err != nil {
		return nil, err
	}
	c := &Classifier{block: block, network: network}
	c.heldOut = c.figures(data.heldOut)
	return c, nil
}

// classData is by class. The malicious class has no training frames if strangers stand in for it.
type classData struct {
	*delayTransform
	training, heldOut [][]csi.Frame
}

// CheckClass returns why one UE's frames cannot be learned beside the others.
func CheckClass(frames, others []csi.Frame) error {
	all := slices.Concat(others, frames)
	_, err := gridOf(all)
	return cmp.Or(err, checkImageSize(all), checkEnrolment(usable(frames)))
}

func usable(frames []csi.Frame) []csi.Frame {
	return slices.DeleteFunc(slices.Clone(frames), func(f csi.Frame) bool { _, ok := unitGain(f.IQ); return !ok })
}

func newClassData(rng *rand.Rand, ues [][]csi.Frame, malicious []csi.Frame) (*classData, error) {
	if len(ues) == 0 {
		return nil, fmt.Errorf("%w: there is no UE", ErrTooFewFrames)
	}
	classes := slices.Clone(ues)
	if len(malicious) > 0 {
		classes = append(classes, malicious)
	}
	all := slices.Concat(classes...)
	g, err := gridOf(all)
	if err != nil {
		return nil, err
	}
	if err := checkImageSize(all); err != nil {
		return nil, err
	}
	d, heldOutEach := &classData{delayTransform: delayTransformOf(g)}, max(4, heldOutFrames/(len(ues)+1))
	for _, frames := range classes {
		frames = usable(frames)
		if err := checkEnrolment(frames); err != nil {
			return nil, err
		}
		slices.SortStableFunc(frames, func(a, b csi.Frame) int { return a.Time.Compare(b.Time) })
		cut := len(frames) * 9 / 10
		d.training, d.heldOut = append(d.training, frames[:cut]), append(d.heldOut, buffers.Thin(frames[cut:], heldOutEach))
	}
	if len(malicious) == 0 {
		strangers, err := Strangers(rng, slices.Concat(d.heldOut...), heldOutEach)
		if err != nil {
			return nil, err
		}
		d.heldOut = append(d.heldOut, strangers)
	}
	return d, nil
}

func (d *classData) draw(rng *rand.Rand, class int) csi.Frame {
	if class == len(d.training) {
		return d.stranger(rng, d.training[rng.IntN(len(d.training))])
	}
	return d.training[class][rng.IntN(len(d.training[class]))]
}

// figures sets each UE's class against all the others.
func (c *Classifier) figures(heldOut [][]csi.Frame) []Figures {
	ues := c.UEs()
	own, others := make([][]float64, ues), make([][]float64, ues)
	var w classifyWork
	for sender, frames := range heldOut {
		for i := range frames {
			c.classify(&w, &frames[i])
			for ue := range ues {
				if score := logOddsAgainst(ue, w.logits); ue == sender {
					own[ue] = append(own[ue], score)
				} else {
					others[ue] = append(others[ue], score)
				}
			}
		}
	}
	figures := make([]Figures, ues)
	for ue := range figures {
		figures[ue] = figuresOf(own[ue], others[ue])
	}
	return figures
}

// UEs is the number of classes other than "malicious".
func (c *Classifier) UEs() int { return c.network.Spec().Classes - 1 }

// HeldOut is how a UE's class did on the frames that training held out.
func (c *Classifier) HeldOut(ue int) Figures { return c.heldOut[ue] }

// Fits reports whether the frame has complex values of up to four ports, on the antennas and blocks
// that were trained on.
func (c *Classifier) Fits(f *csi.Frame) bool { return c.block.fits(f) && f.Tx <= imagePorts }

// Size is the number of bytes that the weights take in memory.
func (c *Classifier) Size() int { return c.network.Size() }

type classifyWork struct{ image, logits []float32 }

var classifyWorks = sync.Pool{New: func() any { return new(classifyWork) }}

// Score is the log odds that the frame is of another class than this UE's. The paper rejects it
// above 0. One frame always gets one score, and scoring allocates nothing once warm.
func (c *Classifier) Score(ue int, f *csi.Frame) float64 {
	w := classifyWorks.Get().(*classifyWork)
	defer classifyWorks.Put(w)
	if ue < 0 || ue >= c.UEs() || !c.Fits(f) || !c.classify(w, f) {
		return math.Inf(1)
	}
	return logOddsAgainst(ue, w.logits)
}

func (c *Classifier) classify(w *classifyWork, f *csi.Frame) (ok bool) {
	spec := c.network.Spec()
	buffers.Resize(&w.image, spec.Input.Size())
	buffers.Resize(&w.logits, spec.Classes)
	ok = c.block.draw(w.image, f, 0)
	c.network.Logits(w.logits, w.image)
	return ok
}

// Store puts the classifier in a bundle.
func (c *Classifier) Store(b nn.Bundle) {
	c.block.store(b)
	putJSON(b, "held_out", c.heldOut)
	c.network.Store(b.Sub("network"))
}

// LoadClassifier reads a classifier that Store wrote.
func LoadClassifier(b nn.Bundle) (*Classifier, error) {
	g, err := loadGrid(b)
	if err != nil {
		return nil, err
	}
	network, err := resnet.Load(b.Sub("network"))
	if err != nil {
		return nil, err
	}
	c := &Classifier{block: dBlock{delayTransformOf(g), network.Spec().Variant == resnet.DTRN}, network: network}
	if err := getJSON(b, "held_out", &c.heldOut); err != nil {
		return nil, err
	}
	if network.Spec().Input != c.block.shape() || len(c.heldOut) != c.UEs() {
		return nil, fmt.Errorf("%w: the classifier's network does not go with its grid or its UEs", nn.ErrInvalidBundle)
	}
	return c, nil
}
