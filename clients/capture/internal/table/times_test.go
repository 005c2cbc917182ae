package table_test

import (
	"strings"
	"testing"
	"time"

	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// timed returns a table with a row for each time. Its header is first, and bars lie between the rows.
func timed(times string) string {
	header, rows, _ := strings.Cut(times, "|")
	return header + ";sc1;sc2;sc3;sc4\n" + strings.ReplaceAll(rows+"|", "|", ";5;5;6;6\n")
}

func TestTimesAsPeopleWriteThem(t *testing.T) {
	march, day := time.Date(2027, 3, 14, 22, 15, 1, 0, time.UTC), time.Unix(0, 0)
	for _, c := range []struct {
		times string
		given record.TimeForm
		first time.Time
		step  time.Duration
	}{
		{"time|14.03.2027 22:15:01,5|14.03.2027 22:15:02", "", march.Add(500 * time.Millisecond), 500 * time.Millisecond},
		{"time|3/14/2027 10:15:01 PM|3/14/2027 10:15:02 PM", "", march, time.Second},
		{"time|14/03/27 22:15:01|14/03/27 22:15:02", "", march, time.Second},
		{"time|4/3/2027 22:15:01|4/3/2027 22:15:02", record.DayFirst, march.AddDate(0, 0, -10), time.Second},
		{"time|4/3/2027 22:15:01|4/3/2027 22:15:02", record.MonthFirst, march.AddDate(0, 0, 20), time.Second},
		{"time|14-Mar-2027 22:15:01.000|14-Mar-2027 22:15:01.010", "", march, 10 * time.Millisecond},
		{"time|Mar 14, 2027 10:15:01 pm|Mar 14, 2027 10:15:02 pm", "", march, time.Second},
		{"time|2027/03/14 23:15:01 +0100|2027/03/14 23:15:02 +0100", "", march, time.Second},
		{"Date;Time|2027-03-14;22:15:01|2027-03-14;22:15:02", "", march, time.Second},
		{"|2027-03-14 22:15:01|2027-03-14 22:15:02", "", march, time.Second},
		{"time|46460.9270949074|46460.9271064815", "", march, time.Second},
		{"time|740420.9270949074|740420.9271064815", "", march, time.Second},
		{"time|46460.25|46460.26", "", day.Add(46460250 * time.Millisecond), 10 * time.Millisecond},
		{"time|23:59:59.5|00:00:00.5", "", day.Add(24*time.Hour - 500*time.Millisecond), time.Second},
		{"time|59:59.9|00:00.1", "", day.Add(time.Hour - 100*time.Millisecond), 200 * time.Millisecond},
		{"millis|5000|5010", "", day.Add(5 * time.Second), 10 * time.Millisecond},
		{"time|5000|15000", record.Microseconds, day.Add(5 * time.Millisecond), 10 * time.Millisecond},
		{"time|3/14/2027 22:15|3/14/2027 22:15", record.NoTimes, day, 50 * time.Millisecond},
	} {
		frames, _, err := read(timed(c.times), capture.Options{Times: c.given, RateHz: 20})
		if err != nil || len(frames) != 2 || !frames[0].Time.Equal(c.first) || frames[1].Time.Sub(frames[0].Time) != c.step {
			t.Errorf("%s: got %+v, error %v", c.times, frames, err)
		}
	}
}

func TestADayThatReadsBothWaysIsFollowedPastMidnight(t *testing.T) {
	for _, next := range []string{"3/4", "4/3"} {
		frames, _, err := read(timed("time"+strings.Repeat("|3/3/2027 23:59:59", 70)+"|"+next+"/2027 00:00:00"), capture.Options{})
		if err != nil || frames[70].Time.Sub(frames[0].Time) != time.Second {
			t.Errorf("%s: %d frames, error %v", next, len(frames), err)
		}
	}
}

func TestTimesWithTwoReadingsAreRefused(t *testing.T) {
	for times, cause := range map[string]string{
		"time|4/3/2027 22:15:01|4/3/2027 22:15:02": "--times mdy",
		"time|3/14/2027 22:15|3/14/2027 22:15":     "no seconds",
		"timestamp|5000|5010":                      "--times ms",
		"timestamp|1792137064|1792147064":          "--times us",
		"time|46460.9270949074":                    "--times days",
		"time|0.9270949074|0.9271064815":           "--times days",
		"time|soon|later":                          "neither a number nor a date",
	} {
		if frames, _, err := read(timed(times), capture.Options{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %+v and error %v, want %q", times, frames, err, cause)
		}
	}
}
