package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/parallel"
	"github.com/phyauth/phyauth/models/dtrn"
	"github.com/phyauth/phyauth/models/nn"
)

// A Network is one version of the DTRN that 5G devices share. It never changes.
type Network struct {
	// The default recipe has a matcher, and the paper's a classifier.
	matcher    *dtrn.Matcher
	classifier *dtrn.Classifier
}

var shipped = sync.OnceValue(func() *Network { return &Network{matcher: dtrn.Shipped()} })

// ShippedNetwork is the default recipe's network as it is built into the program.
func ShippedNetwork() *Network { return shipped() }

func (n *Network) orShipped() *Network {
	if n == nil {
		return shipped()
	}
	return n
}

// MarshalBinary returns the network as one safetensors file.
func (n *Network) MarshalBinary() ([]byte, error) {
	b := nn.NewBundle()
	if n.matcher != nil {
		b.PutInt("recipe", int(DefaultRecipe))
		n.matcher.Store(b)
	} else {
		b.PutInt("recipe", int(PaperRecipe))
		n.classifier.Store(b)
	}
	return b.MarshalBinary()
}

// UnmarshalNetwork reads what MarshalBinary wrote.
func UnmarshalNetwork(blob []byte) (*Network, error) {
	b, err := nn.UnmarshalBundle(blob)
	if err != nil {
		return nil, err
	}
	recipe, err := b.Int("recipe", int(DefaultRecipe), int(PaperRecipe))
	n := new(Network)
	switch Recipe(recipe) {
	case DefaultRecipe:
		n.matcher, err = dtrn.LoadMatcher(b)
	case PaperRecipe:
		n.classifier, err = dtrn.LoadClassifier(b)
	}
	if err != nil {
		return nil, err
	}
	return n, nil
}

// TrainShared trains the shared network on those of a deployment's 5G devices that suit it. Under the default recipe it
// tunes Options.Network, and fails with [ErrCheckFailed] if that does better on held-out frames than the result; [Train] then
// calibrates each device. Under the paper's it also returns a model for each, which is nil for one that was skipped.
func TrainShared(ctx context.Context, enrolments []Enrolment, options Options) (*Network, []*Model, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, nil, err
	}
	var (
		ues       [][]csi.Frame
		malicious []csi.Frame
		sets      = suitedSets(enrolments, options)
	)
	for i, enrolment := range enrolments {
		for _, set := range sets[i] {
			if set.grid.IsArray() {
				set.class, ues = len(ues), append(ues, set.all)
			}
		}
		if sets[i] != nil {
			malicious = append(malicious, enrolment.Malicious...)
		}
	}
	if len(ues) == 0 {
		return nil, nil, fmt.Errorf("%w: the shared network needs %d complex 5G frames of one layout at one receiver, and no UE has them; enrol one",
			ErrTooFewFrames, MinFrames)
	}
	if options.Recipe == DefaultRecipe {
		network, err := options.Network.orShipped().tune(ctx, ues, options)
		return network, nil, err
	}
	if options.Network, err = trainClassifier(ctx, ues, malicious, options); err != nil {
		return nil, nil, err
	}
	models := make([]*Model, len(enrolments))
	for i, enrolment := range enrolments {
		if sets[i] != nil {
			if models[i], err = enrolment.learn(ctx, sets[i], options); err != nil {
				options.Skipped(i, err)
			}
		}
	}
	return options.Network, models, ctx.Err()
}

// suitedSets returns each enrolment's, or none for one that is skipped. The paper's network
// knows one grid, which is taken to be the commonest.
func suitedSets(enrolments []Enrolment, options Options) [][]*trainingSet {
	sets, errs := make([][]*trainingSet, len(enrolments)), make([]error, len(enrolments))
	votes, most, commonest := map[string]int{}, 0, []csi.Frame(nil)
	for i, enrolment := range enrolments {
		if sets[i], errs[i] = enrolment.trainingSets(); errs[i] == nil && options.Recipe == PaperRecipe && sets[i][0].grid.IsArray() {
			grid := fmt.Sprint(sets[i][0].grid)
			if votes[grid]++; votes[grid] > most {
				most, commonest = votes[grid], sets[i][0].all[:1]
			}
		}
	}
	errs = parallel.Map(len(errs), func(i int) error {
		err := errs[i]
		for _, set := range sets[i] {
			switch {
			case err != nil || !set.grid.IsArray():
			case options.Recipe == PaperRecipe:
				err = fromDTRN(dtrn.CheckClass(set.all, slices.Concat(commonest, enrolments[i].Malicious)))
			default:
				_, err = dtrn.NewClaim(set.all[:len(set.all)/2])
				err = fromDTRN(err)
			}
		}
		return err
	})
	for i, err := range errs {
		if err != nil {
			sets[i] = nil
			options.Skipped(i, err)
		}
	}
	return sets
}

func (n *Network) tune(ctx context.Context, ues [][]csi.Frame, options Options) (*Network, error) {
	tuned, err := n.matcher.Tune(ctx, ues, options.training())
	if err != nil {
		return nil, fromDTRN(err)
	}
	if !tuned.NoWorse() {
		return nil, fmt.Errorf("%w: tuned, the network misses %v and admits %v, against %v and %v before; the old one still serves",
			ErrCheckFailed, tuned.After.Missed, tuned.After.Admitted, tuned.Before.Missed, tuned.Before.Admitted)
	}
	return &Network{matcher: tuned.Matcher}, nil
}

func trainClassifier(ctx context.Context, ues [][]csi.Frame, malicious []csi.Frame, options Options) (*Network, error) {
	classifier, err := dtrn.TrainClassifier(ctx, ues, malicious, dtrn.Paper(), options.training())
	return &Network{classifier: classifier}, fromDTRN(err)
}

func (o Options) training() dtrn.Training { return dtrn.Training{Seed: o.Seed, Progress: o.report} }

func fromDTRN(err error) error {
	switch {
	case errors.Is(err, dtrn.ErrTooFewFrames):
		return fmt.Errorf("%w: %w", ErrTooFewFrames, err)
	case errors.Is(err, dtrn.ErrLayout):
		return fmt.Errorf("%w: %w", ErrInvalidOptions, err)
	default:
		return err
	}
}
