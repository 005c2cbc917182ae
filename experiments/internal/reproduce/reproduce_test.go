package reproduce

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/phyauth/phyauth/models/eval"
)

// published returns the figures in the tables' columns of that name, and checks each table's shape.
func published(t *testing.T, tables []Table) (figures []float64) {
	t.Helper()
	for _, table := range tables {
		for _, row := range table.Rows {
			if len(row.Labels)+len(row.Values) != len(table.Columns) {
				t.Fatalf("%s: row %v does not fit %v", table.Title, row, table.Columns)
			}
			for i, value := range row.Values {
				switch column := table.Columns[len(row.Labels)+i]; {
				case !strings.HasPrefix(column, "Published"):
					if value == nil || !(*value >= 0 && *value <= 1+1e-9) {
						t.Errorf("%s: %v has no share under %s", table.Title, row.Labels, column)
					}
				case value != nil && !slices.Contains(figures, *value):
					figures = append(figures, *value)
				}
			}
		}
	}
	slices.Sort(figures)
	return figures
}

func TestWiFiTables(t *testing.T) {
	if testing.Short() {
		t.Skip("trains twelve autoencoders")
	}
	var steps []int
	tables, err := WiFi(t.Context(), Plan{Rooms: 1, RoomSeconds: 0.8, Progress: func(done, _ int) { steps = append(steps, done) }})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]float64{0.55, 0.58, 0.7, 0.72, 0.78, 0.8, 0.81, 0.84, 0.86, 0.9, 0.94}, published(t, tables)); diff != "" {
		t.Errorf("published figures (-want +got):\n%s", diff)
	}
	if len(tables[0].Rows) != 12 || !slices.Equal(steps, []int{0, 1, 2, 3, 4}) {
		t.Errorf("%d rows, in steps %v", len(tables[0].Rows), steps)
	}
}

func TestATrialTestsItsNetworkAtEachSNR(t *testing.T) {
	if testing.Short() {
		t.Skip("trains two residual networks")
	}
	trial := cellTrial{snr: 6, attackers: 2}
	if err := trial.measure(t.Context(), Plan{Width: 2, Soundings: 30, Epochs: 1}); err != nil {
		t.Fatal(err)
	}
	for _, summary := range []eval.Summary{trial.dtrn, trial.resnet, trial.ours} {
		if summary.Counts.Legit != 6 || summary.Counts.Impostor != 12 {
			t.Errorf("judged %+v", summary.Counts)
		}
	}
	if len(trial.accuracyAt) != len(snrs) || trial.accuracyAt[1] != trial.dtrn.Rates.Accuracy {
		t.Errorf("accuracy is %g at the training SNR, and %v across SNRs", trial.dtrn.Rates.Accuracy, trial.accuracyAt)
	}
}

func TestNRTables(t *testing.T) {
	var byAttackers, bySNR []cellTrial
	for i := range mostAttackers {
		byAttackers = append(byAttackers, cellTrial{attackers: i + 1, dtrn: eval.Summary{Rates: eval.Rates{Accuracy: float64(i % 2)}}})
	}
	for _, snr := range snrs {
		bySNR = append(bySNR, cellTrial{snr: snr, accuracyAt: []float64{0, 0, float64(snr) / 100, 0, 0}})
	}
	tables := nrTables(Quick(), byAttackers, bySNR)
	if got := published(t, tables); !slices.Equal(got, []float64{0.968}) {
		t.Errorf("published figures are %v", got)
	}
	mean, atNine := tables[0].Rows[mostAttackers].Values, tables[2].Rows[2].Values
	if *mean[1] != 3.0/7 || *atNine[1] != 0.06 || *atNine[2] != 0.15 {
		t.Errorf("the mean is %g, and the crossed figures %g and %g", *mean[1], *atNine[1], *atNine[2])
	}
	if quick, full := tables[0].Notes[0], nrTables(Full(), byAttackers, bySNR)[0].Notes[0]; !strings.Contains(quick, "narrower") || strings.Contains(full, "narrower") {
		t.Errorf("the notes on size are %q and %q", quick, full)
	}
}

func TestCancelling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := NR(ctx, Full()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
