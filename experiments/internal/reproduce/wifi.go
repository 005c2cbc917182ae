package reproduce

import (
	"context"
	"fmt"

	"github.com/phyauth/phyauth/experiments/internal/evaluate"
	"github.com/phyauth/phyauth/models/eval"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// wifiSetting is a row of the Wi-Fi paper's results.
type wifiSetting struct {
	lineOfSight bool
	centimetres int
}

// wifiPublished holds the accuracies that the paper's text gives, at the 90th percentile.
var wifiPublished = []struct {
	wifiSetting
	autoencoder, svm float64
}{
	{wifiSetting{false, 10}, 0.84, 0.58},
	{wifiSetting{false, 50}, 0.90, 0.72},
	{wifiSetting{false, 100}, 0.94, 0.80},
	{wifiSetting{true, 10}, 0.81, 0.55},
	{wifiSetting{true, 50}, 0.86, 0.70},
	{wifiSetting{true, 100}, 0.90, 0.78},
}

// wifiMethod is a recipe and, for the paper's, the percentile of its threshold.
type wifiMethod struct {
	recipe     evaluate.Recipe
	percentile float64
}

var (
	paper80, paper90, paper95 = wifiMethod{evaluate.Paper, 80}, wifiMethod{evaluate.Paper, 90}, wifiMethod{evaluate.Paper, 95}
	oneClassSVM, wifiDefault  = wifiMethod{recipe: evaluate.SVM}, wifiMethod{recipe: evaluate.Default}

	// senderRipplesDB are those of identical radios, and of radios with filters of their own.
	senderRipplesDB = []float64{0, 1}
)

type wifiKey struct {
	wifiSetting
	wifiMethod
	rippleDB float64
}

// wifiResults holds a summary for each room.
type wifiResults map[wifiKey][]eval.Summary

// WiFi repeats the experiments of "Physical Layer Authentication for Mobile Devices in WLAN Systems".
func WiFi(ctx context.Context, plan Plan) ([]Table, error) {
	measured := make([]map[wifiKey]eval.Summary, 4*plan.Rooms)
	if err := plan.inParallel(ctx, len(measured), func(ctx context.Context, i int) error {
		measured[i] = map[wifiKey]eval.Summary{}
		return measureRoom(ctx, measured[i], plan, i/4, i%2 == 1, senderRipplesDB[i/2%2])
	}); err != nil {
		return nil, err
	}
	results := wifiResults{}
	for _, room := range measured {
		for key, summary := range room {
			results[key] = append(results[key], summary)
		}
	}
	return results.tables(plan), nil
}

// measureRoom trains each method once in a room, since the enrolment is the same wherever the impostor stands.
func measureRoom(ctx context.Context, into map[wifiKey]eval.Summary, plan Plan, room int, lineOfSight bool, rippleDB float64) error {
	detectors := map[wifiMethod]eval.Detector{}
	for _, published := range wifiPublished {
		if published.lineOfSight != lineOfSight {
			continue
		}
		c, err := scenario.Generate("wifi-walking", plan.Seed+uint64(room), scenario.Settings{
			"los": fmt.Sprint(lineOfSight), "distance": fmt.Sprint(float64(published.centimetres) / 100), "sender_filter": fmt.Sprint(rippleDB),
			"enrolment": fmt.Sprint(0.7 * plan.RoomSeconds), "duration": fmt.Sprint(0.3 * plan.RoomSeconds),
		})
		if err != nil {
			return err
		}
		for _, method := range []wifiMethod{paper80, paper90, paper95, oneClassSVM, wifiDefault} {
			if detectors[method] == nil {
				options := evaluate.Options{Percentile: method.percentile, Seed: plan.Seed}
				if detectors[method], err = options.Train(ctx, method.recipe, eval.Case(c)); err != nil {
					return err
				}
			}
			if into[wifiKey{published.wifiSetting, method, rippleDB}], err = unaided(ctx, detectors[method], eval.Case(c)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r wifiResults) tables(plan Plan) []Table {
	labels := []string{"Radios", "Sight", "Distance"}
	counts := eval.Mean(r[wifiKey{wifiPublished[0].wifiSetting, paper90, 0}]).Counts
	accuracy := Table{
		Title: "Wi-Fi: accuracy",
		Notes: []string{
			fmt.Sprintf("Each figure is the mean of %d simulated rooms, with %g s from each sender split 70 to 30 by time: %d test frames from the device and %d from the impostor.",
				plan.Rooms, plan.RoomSeconds, counts.Legit, counts.Impostor),
			"The receiver moves at 1 m/s. The published figures were measured on two laptops, in one building.",
			fmt.Sprintf("Radios with their own filters differ by a ripple of %g dB RMS. The default recipe gets no anchor.", senderRipplesDB[1]),
		},
		Columns: append(labels, "Published", "Paper recipe", "Published SVM", "SVM", "Default", "Default missed", "Default admitted"),
	}
	auc := Table{
		Title:   "Wi-Fi: area under the ROC curve",
		Notes:   []string{"The paper gives these only in its figures 6 and 7."},
		Columns: append(labels, "Published", "Paper recipe", "Published SVM", "SVM", "Default"),
	}
	percentiles := Table{
		Title:   "Wi-Fi: the paper recipe's accuracy by the threshold's percentile",
		Notes:   []string{"The paper's text gives accuracies only for the 90th. The default recipe has no percentile."},
		Columns: append(labels, "Published 80", "80", "Published 90", "90", "Published 95", "95", "Default"),
	}
	for i, rippleDB := range senderRipplesDB {
		for _, published := range wifiPublished {
			rates := func(method wifiMethod) *eval.Rates {
				return new(eval.Mean(r[wifiKey{published.wifiSetting, method, rippleDB}]).Rates)
			}
			names := []string{
				[]string{"identical", "own filters"}[i],
				map[bool]string{false: "NLoS", true: "LoS"}[published.lineOfSight],
				fmt.Sprint(published.centimetres, " cm"),
			}
			paper, svm, ours := rates(paper90), rates(oneClassSVM), rates(wifiDefault)
			accuracy.Rows = append(accuracy.Rows, Row{names, []*float64{
				&published.autoencoder, &paper.Accuracy, &published.svm, &svm.Accuracy, &ours.Accuracy, &ours.Missed, &ours.Admitted,
			}})
			auc.Rows = append(auc.Rows, Row{names, []*float64{nil, &paper.AUC, nil, &svm.AUC, &ours.AUC}})
			percentiles.Rows = append(percentiles.Rows, Row{names, []*float64{
				nil, &rates(paper80).Accuracy, &published.autoencoder, &paper.Accuracy, nil, &rates(paper95).Accuracy, &ours.Accuracy,
			}})
		}
	}
	return []Table{accuracy, auc, percentiles}
}
