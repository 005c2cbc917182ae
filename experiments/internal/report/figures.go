package report

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/phyauth/phyauth/experiments/internal/evaluate"
	"github.com/phyauth/phyauth/models/eval"
)

// rocChart has a curve for each recipe's first run.
func rocChart(runs []evaluate.Run, results []eval.Result) chart {
	const side = 250
	x, y := axis{high: 100, end: side}, axis{high: 100, start: side}
	roc := chart{
		Title: "ROC", XLabel: "device's frames over the threshold, %", YLabel: "impostor's frames over it, %",
		Width: side, Height: side, XTicks: x.ticks(50), YTicks: y.ticks(50),
		Marks: []mark{{Class: "guide", Path: fmt.Sprintf("M0 %dL%[1]d 0", side)}},
	}
	for i, run := range runs {
		if i > 0 && run.Recipe == runs[i-1].Recipe {
			continue
		}
		var curve pen
		missed, caught := results[i].ROC()
		for j := range missed {
			curve.lineTo(x.place(100*missed[j]), y.place(100*caught[j]))
		}
		roc.Title = "ROC, " + string(run.Protocol)
		roc.Marks = append(roc.Marks, mark{"curve " + string(run.Recipe), curve.path.String(), fmt.Sprintf("%s %.3f", run.Recipe, run.Rates.AUC)})
	}
	return roc
}

// scoreChart shows each frame's score at its time, with the mistakes on top.
func scoreChart(run evaluate.Run, result eval.Result) chart {
	const width, height = 460, 130
	scores := chart{Title: fmt.Sprintf("%s, %s", run.Recipe, run.Protocol), XLabel: "seconds", YLabel: "score", Width: width, Height: height}
	y := scoreAxis(result.Frames, height)
	scores.YTicks = y.ticks(26)

	var device, impostor, missed, admitted, thresholds pen
	for i, stretch := range stretches(result.Frames, width) {
		scores.XTicks = append(scores.XTicks, stretch.ticks(48)...)
		if i > 0 {
			scores.XLabel = fmt.Sprintf("seconds, starting again after a silence of %.0f s", stretch.silence.Seconds())
			scores.Marks = append(scores.Marks, mark{Class: "break", Path: fmt.Sprintf("M%g 0v%d", stretch.start-breakWidth/2, height)})
		}
		for _, frame := range stretch.frames {
			kind := &device
			switch {
			case frame.Impostor && frame.Wrong():
				kind = &admitted
			case frame.Impostor:
				kind = &impostor
			case frame.Wrong():
				kind = &missed
			}
			kind.dot(stretch.place(frame.Time.Sub(stretch.frames[0].Time).Seconds()), y.place(frame.Score))
			thresholds.add("M%g %gH"+fmt.Sprint(width), 0, y.place(frame.Threshold))
		}
	}
	scores.Marks = append(scores.Marks,
		mark{"dots impostor", impostor.path.String(), "impostor"},
		mark{"dots device", device.path.String(), "device"},
		mark{"dots missed", missed.path.String(), fmt.Sprint(result.Missed, " missed")},
		mark{"dots admitted", admitted.path.String(), fmt.Sprint(result.Admitted, " admitted")},
		mark{Class: "threshold", Path: thresholds.path.String()},
	)
	return scores
}

// scoreAxis spans the threshold and all but the outlying scores, which are drawn at its ends.
func scoreAxis(frames []eval.Judged, height float64) axis {
	threshold := frames[0].Threshold
	scores := []float64{threshold}
	for _, frame := range frames {
		if math.Abs(frame.Score) < math.MaxFloat32 { // beyond is a frame that could not be scored
			scores = append(scores, frame.Score)
		}
	}
	slices.Sort(scores)
	outliers := len(scores) / 500
	low, high := min(scores[outliers], threshold), max(scores[len(scores)-1-outliers], threshold)
	if low > 0 && high > 30*low {
		return axis{low: low / 1.3, high: high * 1.3, start: height, logarithmic: true}
	}
	room := max((high-low)/16, 1e-9)
	return axis{low: low - room, high: high + room, start: height}
}

// stretch is frames with a time axis of their own.
type stretch struct {
	axis
	frames  []eval.Judged
	silence time.Duration
}

const breakWidth = 28

// stretches cuts the frames at a silence that would take up most of the chart, if there is one.
func stretches(frames []eval.Judged, width float64) []stretch {
	seconds := func(frames []eval.Judged) float64 { return frames[len(frames)-1].Time.Sub(frames[0].Time).Seconds() }
	for i := 1; i < len(frames); i++ {
		silence := frames[i].Time.Sub(frames[i-1].Time)
		if before, after := seconds(frames[:i]), seconds(frames[i:]); before+after > 0 && silence.Seconds() > before+after {
			cut := math.Round(width * min(max(before/(before+after), 0.2), 0.8))
			return []stretch{
				{axis{high: before, end: cut - breakWidth/2}, frames[:i], 0},
				{axis{high: after, start: cut + breakWidth/2, end: width}, frames[i:], silence},
			}
		}
	}
	return []stretch{{axis{high: seconds(frames), end: width}, frames, 0}}
}
