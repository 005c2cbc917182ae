package dtrn

import (
	"syscall"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/simulator/nr"
)

// paperAccuracy is the paper's experiment: a UE and its known attackers, with any port counts, sound
// 300 times at 3 dB. The last fifth is the test, in which both kinds of frame weigh the same.
func paperAccuracy(b *testing.B, seed uint64, attackers int, a Architecture, t Training) (accuracy float64, f Figures) {
	b.Helper()
	cell := must(nr.NewCell(nr.DefaultConfig(), seed))
	var ues []*nr.UE
	for id := range 1 + attackers {
		ues = append(ues, must(cell.NewUE(nr.Spec{ID: uint64(id)})))
	}
	const soundings, training = 300, 240
	var own, malicious []csi.Frame
	for i := range training {
		frames := cell.Sound(time.Duration(i)*period, ues...)
		own, malicious = append(own, frames[0]), append(malicious, frames[1:]...)
	}
	c := must(TrainClassifier(b.Context(), [][]csi.Frame{own}, malicious, a, t))
	for i := training; i < soundings; i++ {
		for sender, frame := range cell.Sound(time.Duration(i)*period, ues...) {
			if score := c.Score(0, &frame); sender == 0 {
				f.Missed.Count(score > 0)
			} else {
				f.Admitted.Count(score <= 0)
			}
		}
	}
	return 100 - 50*(f.Missed.Share()+f.Admitted.Share()), f
}

// BenchmarkPaperRecipe trains the full-size network against seven attackers, in a new cell each
// time. Run it alone, since its CPU time and memory are those of the whole process.
func BenchmarkPaperRecipe(b *testing.B) {
	var runs, sum float64
	for b.Loop() {
		runs++
		accuracy, figures := paperAccuracy(b, uint64(runs), 7, Paper(), Training{})
		b.Logf("cell %v: %.2f%%, missed %v, admitted %v", runs, accuracy, figures.Missed, figures.Admitted)
		sum += accuracy
	}
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(sum/runs, "%accuracy")
	b.ReportMetric(time.Duration(usage.Utime.Nano()+usage.Stime.Nano()).Seconds()/runs, "cpu-s/op")
	b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MiB")
}
