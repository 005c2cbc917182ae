package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/nn"
	"github.com/phyauth/phyauth/models/signature"
	"github.com/phyauth/phyauth/models/track"
)

// Recipe is a way of training and judging.
type Recipe int32

// The recipes. Zero stands for the default.
const (
	// DefaultRecipe weighs tracks with a calibrated profile.
	DefaultRecipe Recipe = iota + 1
	// PaperRecipe is the published method: a network and its threshold alone.
	PaperRecipe
)

// Errors of training wrap one of these, or the context's.
var (
	ErrTooFewFrames   = errors.New("too few frames")
	ErrCheckFailed    = errors.New("the held-out check failed")
	ErrInvalidOptions = errors.New("invalid training options")
)

const (
	// MinFrames is the fewest frames of one layout, at one receiver, that a profile is learned from.
	MinFrames = 20
	// maxProfiles bounds a model. The layouts and receivers with the most frames are kept.
	maxProfiles = 32
	// heldOutShare of each profile's frames, the latest, check what was learned from the others.
	heldOutShare = 0.2

	defaultPercentile = 90
)

// Enrolment is what is known of one device. All its frames are of one radio and have passed [csi.Frame.Check].
type Enrolment struct {
	Frames []csi.Frame
	// Anchored are later frames from [Session.TakeAnchored].
	Anchored []csi.Frame
	// Malicious are attackers' frames, which only the 5G paper recipe learns from.
	Malicious []csi.Frame
	// Others are the frames of each other sender that the device's receivers have heard: its cohort.
	Others [][]csi.Frame
}

// Options say how to train. The zero value is the default recipe.
type Options struct {
	Recipe Recipe
	// Percentile of the training errors is the Wi-Fi paper recipe's threshold. Zero means 90.
	Percentile float64
	Seed       uint64
	// Network is the shared 5G network to calibrate on, or to start from. Nil is the shipped one.
	Network *Network
	// Scorer is the tracker's. Nil is the shipped one, which is what a stored model is always loaded with.
	Scorer track.Scorer
	// Brief leaves out the default recipe's place networks and reports. The model cannot then be stored.
	Brief bool
	// Progress, if set, is called after each epoch.
	Progress func(Progress)
	// Skipped, if set, hears why [TrainShared] leaves an enrolment out.
	Skipped func(enrolment int, cause error)
}

// Progress is how far the training of a network has come.
type Progress struct {
	Epoch, MaxEpochs int
	ValidationLoss   float64
}

func (o Options) withDefaults() (Options, error) {
	o.Recipe, o.Percentile = cmp.Or(o.Recipe, DefaultRecipe), cmp.Or(o.Percentile, defaultPercentile)
	if o.Skipped == nil {
		o.Skipped = func(int, error) {}
	}
	if o.Scorer == nil {
		o.Scorer = track.Shipped()
	}
	switch {
	case o.Recipe == DefaultRecipe && o.Network != nil && o.Network.matcher == nil:
		return o, fmt.Errorf("%w: the shared network is of the paper recipe; activate one of the default recipe", ErrInvalidOptions)
	case o.Recipe != DefaultRecipe && o.Recipe != PaperRecipe:
		return o, fmt.Errorf("%w: recipe is %d; choose the default or the paper's", ErrInvalidOptions, o.Recipe)
	case !(o.Percentile >= 50 && o.Percentile <= 100):
		return o, fmt.Errorf("%w: percentile is %g; choose from 50 to 100, such as 80, 90 or 95", ErrInvalidOptions, o.Percentile)
	}
	return o, nil
}

func (o Options) report(p nn.Progress) {
	if o.Progress != nil {
		o.Progress(Progress{p.Epoch, p.MaxEpochs, p.ValidationLoss})
	}
}

// Train makes a device's model. The same enrolment and seed give the same model.
func Train(ctx context.Context, enrolment Enrolment, options Options) (*Model, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	sets, err := enrolment.trainingSets()
	if err != nil {
		return nil, err
	}
	if options.Recipe == PaperRecipe {
		options.Network = nil // only TrainShared gives a device a class in a shared one
	}
	return enrolment.learn(ctx, sets, options)
}

func (e Enrolment) learn(ctx context.Context, sets []*trainingSet, options Options) (*Model, error) {
	model := e.newModel(options)
	for _, set := range sets {
		var (
			learned *profile
			err     error
		)
		switch {
		case options.Recipe == DefaultRecipe:
			learned, err = learnProfile(ctx, set, e.Others, model, options)
		case set.grid.IsArray():
			learned, err = learnClass(ctx, set, e.Malicious, model, options)
		default:
			learned, err = learnThreshold(ctx, set, options)
		}
		if err != nil {
			return nil, err
		}
		model.profiles = append(model.profiles, learned)
	}
	return model, nil
}

// newModel starts a model without profiles.
func (e Enrolment) newModel(options Options) *Model {
	newest := slices.MaxFunc(e.Frames, byTime)
	model := &Model{recipe: options.Recipe, radio: newest.Radio, end: newest.Time, scorer: options.Scorer}
	if options.Recipe == DefaultRecipe {
		model.enrolled = fingerprintsOf(e.Frames, e.Anchored)
	}
	return model
}

// A trainingSet is the frames of one grid at one receiver, oldest first.
type trainingSet struct {
	receiver string
	grid     signature.Grid
	// all are the enrolled frames and the later, anchored ones.
	all, enrolled, later []csi.Frame
	// class is its place among the sets that a shared classifier learns.
	class int
}

func byTime(a, b csi.Frame) int { return a.Time.Compare(b.Time) }

// trainingSets sorts the frames by receiver and grid, and keeps the groups that are large enough.
func (e Enrolment) trainingSets() ([]*trainingSet, error) {
	var sets []*trainingSet
	known := map[string]*trainingSet{}
	var last *trainingSet
	for i, frame := range slices.Concat(e.Frames, e.Anchored) {
		if fingerprintOf(&frame) == blankPrint {
			continue
		}
		if grid := signature.GridOf(&frame); last == nil || last.receiver != frame.Receiver || !last.grid.Equal(grid) {
			key := fmt.Sprintf("%q %v", frame.Receiver, grid)
			if known[key] == nil {
				known[key] = &trainingSet{receiver: frame.Receiver, grid: grid}
				sets = append(sets, known[key])
			}
			last = known[key]
		}
		last.all = append(last.all, frame)
		if i < len(e.Frames) {
			last.enrolled = append(last.enrolled, frame)
		} else {
			last.later = append(last.later, frame)
		}
	}
	slices.SortStableFunc(sets, func(a, b *trainingSet) int { return cmp.Compare(len(b.all), len(a.all)) })
	most := 0
	if len(e.Frames) > 0 && len(sets) > 0 {
		most = len(sets[0].all)
	}
	if most < MinFrames {
		return nil, fmt.Errorf("%w: training needs %d that are not all zeros, of one layout at one receiver, and there are %d; enrol more", ErrTooFewFrames, MinFrames, most)
	}
	sets = slices.DeleteFunc(sets[:min(len(sets), maxProfiles)], func(l *trainingSet) bool { return len(l.all) < MinFrames })
	for _, l := range sets {
		slices.SortStableFunc(l.all, byTime)
		slices.SortStableFunc(l.enrolled, byTime)
		slices.SortStableFunc(l.later, byTime)
	}
	return sets, nil
}

// splitByTime holds out the latest part.
func splitByTime[T any](all []T) (training, heldOut []T) {
	cut := len(all) - int(heldOutShare*float64(len(all)))
	return all[:cut], all[cut:]
}
