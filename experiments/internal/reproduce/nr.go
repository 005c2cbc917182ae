package reproduce

import (
	"context"
	"fmt"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/experiments/internal/evaluate"
	"github.com/phyauth/phyauth/models/dtrn"
	"github.com/phyauth/phyauth/models/eval"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// What the 5G paper's text gives.
const (
	paperWidth = 64
	// publishedAccuracy is the mean of its experiments at the lowest SNR.
	publishedAccuracy = 0.968
	lowestSNR         = 3
	mostAttackers     = 7
)

var (
	snrs = []int{lowestSNR, 6, 9, 12, 15}
	// crossSNRs are those at which the paper trains a network to test it at all the others.
	crossSNRs = []int{6, 15}
)

// cellTrial is one setting of the paper's cell, and what was measured in it.
type cellTrial struct {
	snr, attackers int

	dtrn, resnet, ours eval.Summary
	// accuracyAt is that of this trial's DTRN at each of snrs. Only trials at crossSNRs have it.
	accuracyAt []float64
}

// NR repeats the experiments of "FPLA: A Flexible Physical Layer Authentication Mechanism".
func NR(ctx context.Context, plan Plan) ([]Table, error) {
	var trials []cellTrial
	for attackers := 1; attackers < mostAttackers; attackers++ {
		trials = append(trials, cellTrial{snr: lowestSNR, attackers: attackers})
	}
	for _, snr := range snrs {
		trials = append(trials, cellTrial{snr: snr, attackers: mostAttackers})
	}
	if err := plan.inParallel(ctx, len(trials), func(ctx context.Context, i int) error { return trials[i].measure(ctx, plan) }); err != nil {
		return nil, err
	}
	return nrTables(plan, trials[:mostAttackers], trials[mostAttackers-1:]), nil
}

// cell returns the paper's cell. For a test alone it spares all but a frame of the enrolment.
func (p Plan) cell(snr, attackers int, testAlone bool) (eval.Case, error) {
	const period = 0.02
	seconds := float64(p.Soundings) * period
	settings := scenario.Settings{
		"snr": fmt.Sprint(snr), "impostors": fmt.Sprint(attackers), "rate": fmt.Sprint(1 / period),
		"enrolment": fmt.Sprintf("%.3f", 0.8*seconds), "duration": fmt.Sprintf("%.3f", 0.2*seconds),
	}
	if testAlone {
		settings["enrolment"] = fmt.Sprint(period)
	}
	c, err := scenario.Generate("nr-paper", p.Seed, settings)
	return eval.Case(c), err
}

func (p Plan) classifier(ctx context.Context, c eval.Case, baseline bool) (eval.Detector, error) {
	architecture := dtrn.Architecture{Width: p.Width, Baseline: baseline}
	network, err := dtrn.TrainClassifier(ctx, [][]csi.Frame{c.Enroll}, c.Malicious, architecture, dtrn.Training{Seed: p.Seed, Epochs: p.Epochs})
	if err != nil {
		return nil, err
	}
	return eval.Boundary(func(frame *csi.Frame) float64 { return network.Score(0, frame) }), nil
}

func (t *cellTrial) measure(ctx context.Context, plan Plan) error {
	c, err := plan.cell(t.snr, t.attackers, false)
	if err != nil {
		return err
	}
	network, err := plan.classifier(ctx, c, false)
	if err != nil {
		return err
	}
	baseline, err := plan.classifier(ctx, c, true)
	if err != nil {
		return err
	}
	ours, err := evaluate.Options{Seed: plan.Seed}.Train(ctx, evaluate.Default, c)
	if err != nil {
		return err
	}
	for summary, detector := range map[*eval.Summary]eval.Detector{&t.dtrn: network, &t.resnet: baseline, &t.ours: ours} {
		if *summary, err = unaided(ctx, detector, c); err != nil {
			return err
		}
	}
	if !slices.Contains(crossSNRs, t.snr) {
		return nil
	}
	for _, snr := range snrs {
		if c, err = plan.cell(snr, t.attackers, true); err != nil {
			return err
		}
		summary, err := unaided(ctx, network, c)
		if err != nil {
			return err
		}
		t.accuracyAt = append(t.accuracyAt, summary.Rates.Accuracy)
	}
	return nil
}

func (t cellTrial) row(label string, published *float64) Row {
	row := Row{[]string{label}, []*float64{published}}
	for _, rates := range []eval.Rates{t.dtrn.Rates, t.resnet.Rates, t.ours.Rates} {
		row.Values = append(row.Values, &rates.Accuracy, &rates.Missed, &rates.Admitted)
	}
	return row
}

func nrTables(plan Plan, byAttackers, bySNR []cellTrial) []Table {
	columns := []string{"Published", "DTRN", "FAR", "MDR", "ResNet-18", "FAR", "MDR", "Default", "FAR", "MDR"}
	size := "The networks have the paper's size."
	if plan.Width != paperWidth {
		size = fmt.Sprintf("Both networks are narrower than the paper's, with %d channels in the first block and not %d, and train for only %d epochs. The full mode has its size.",
			plan.Width, paperWidth, plan.Epochs)
	}
	attackers := Table{
		Title: fmt.Sprintf("5G: accuracy by the number of attackers, at %d dB", lowestSNR),
		Notes: []string{
			size,
			fmt.Sprintf("Each UE sounds %d times, split 80 to 20 by time, so a row tests %d frames from the device and as many from each attacker.",
				plan.Soundings, byAttackers[0].dtrn.Counts.Legit),
			"FAR is the share of the device's frames that is missed, and MDR the share of the attackers' that is admitted.",
			"The two networks are trained on these attackers. The default recipe never sees them before the test, and gets no anchor.",
			"The paper's text gives only the mean accuracy, and an MDR below 0.04.",
		},
		Columns: append([]string{"Attackers"}, columns...),
	}
	var networks, baselines, ours []eval.Summary
	for _, t := range byAttackers {
		attackers.Rows = append(attackers.Rows, t.row(fmt.Sprint(t.attackers), nil))
		networks, baselines, ours = append(networks, t.dtrn), append(baselines, t.resnet), append(ours, t.ours)
	}
	mean := cellTrial{dtrn: eval.Mean(networks), resnet: eval.Mean(baselines), ours: eval.Mean(ours)}
	attackers.Rows = append(attackers.Rows, mean.row("mean", new(publishedAccuracy)))

	noise := Table{
		Title:   fmt.Sprintf("5G: accuracy by SNR, with %d attackers", mostAttackers),
		Notes:   []string{"Each is trained at the SNR that it is tested at."},
		Columns: append([]string{"SNR"}, columns...),
	}
	cross := Table{
		Title:   fmt.Sprintf("5G: accuracy of a DTRN trained at one SNR and tested at others, with %d attackers", mostAttackers),
		Notes:   []string{"The paper gives these only in its figure 8. The default recipe is enrolled at the SNR of the test."},
		Columns: []string{"SNR of the test", "Published"},
	}
	for _, snr := range crossSNRs {
		cross.Columns = append(cross.Columns, fmt.Sprintf("Trained at %d dB", snr))
	}
	cross.Columns = append(cross.Columns, "Default")
	for i, t := range bySNR {
		label := fmt.Sprint(t.snr, " dB")
		noise.Rows = append(noise.Rows, t.row(label, nil))
		values := []*float64{nil}
		for _, snr := range crossSNRs {
			values = append(values, &bySNR[slices.Index(snrs, snr)].accuracyAt[i])
		}
		cross.Rows = append(cross.Rows, Row{[]string{label}, append(values, &t.ours.Rates.Accuracy)})
	}
	return []Table{attackers, noise, cross}
}
