package table_test

import (
	"errors"
	"fmt"
	"io"
	"math/cmplx"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
)

func read(text string, options capture.Options) (frames []csi.Frame, skipped capture.Skipped, err error) {
	reader, err := capture.NewReader(strings.NewReader(text), options)
	for err == nil {
		var frame csi.Frame
		if err = reader.Next(&frame); err == nil {
			frames = append(frames, frame)
		}
	}
	if errors.Is(err, io.EOF) {
		return frames, reader.Skipped(), nil
	}
	return nil, nil, err
}

func amplitudesOf(frames []csi.Frame) (rows [][]float32) {
	for _, frame := range frames {
		rows = append(rows, frame.Amplitude)
	}
	return rows
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	want := [][]float32{{1234.5, 992, 900.25, 840}, {55, 56.5, 57, 58}}
	const first, second = "1234.5,992,900.25,840", "55,56.5,57,58"
	for name, text := range map[string]string{
		"clean":                 first + "\n" + second + "\n",
		"Windows":               "\ufeff" + first + "\r\n\r\n" + second,
		"old Mac":               first + "\r" + second + "\r",
		"NumPy":                 "# saved\n1.2345e+03 9.92e+02 9.0025e+02 8.4e+02\n5.5e+01  5.65e+01  5.7e+01  5.8e+01\n",
		"German":                "sep=;\nA;B;C;D\n1.234,5;992;900,25;840;\n;;;;\n55;56,5;57;58;\n",
		"French":                "1\u00a0234,5\t992\t900,25\t840\n55\t56,5\t57\t58\n",
		"only grouped":          "1\u00a0234,500;992,000;900,250;840,000\n55,000;56,500;57,000;58,000\n",
		"quoted commas":         "\"1234,5\",992,\"900,25\",840\n55,\"56,5\",57,58\n",
		"thousands":             "\"1,234.5\", \"992\", \"900.25\", \"840\"\n55, 56.5, 57, 58\n",
		"title and units":       "Room 4, second run\n\nsc1,sc2,sc3,sc4\nV,V,V,V\n" + first + "\n" + second + "\n",
		"pandas":                ",0,1,2,3\n0," + first + "\n1," + second + "\n",
		"pandas, no index":      "0,1,2,3\n" + first + "\n" + second + "\n",
		"index last":            "sc1,sc2,sc3,sc4,\n" + first + ",0\n" + second + ",1\n",
		"a bracket in a remark": "note,sc1,sc2,sc3,sc4\n\x1b[0mdoor," + first + "\nsee [1," + second + "\n",
		"R":                     "V1 V2 V3 V4\n1 1234.5 992 900.25 840\n2 55 56.5 57 58\n",
		"other columns":         "Frame,RSSI,amp_1,amp_2,amp_3,amp_4,phase_1,temperature,note\n1,-50," + first + ",3.1,20,door\n2,-51," + second + ",-1,21\n",
		"reversed":              "sc-4,sc-3,sc-2,sc-1\n840,900.25,992,1234.5\n58,57,56.5,55\n",
		"named like subjects":   "channel 1,channel 2,channel 3,channel 4\n" + first + "\n" + second + "\n",
		"a label in words":      "room 1," + first + "\nroom 1," + second + "\n",
		"lists":                 "rssi,csi\n-50,\"[" + first + "]\"\n-51,[" + second + "]\n",
		"NumPy's lists":         "rssi,csi\n-50,\"[1234.5   992.\n  900.25  840.  ]\"\n-51,[55.  56.5 57.  58. ]\n",
		"NumPy 2's lists":       "n;csi\n1;[np.float64(1234.5), np.float64(992.0), np.float64(900.25), np.float64(840.0)]\n2;[" + second + "]\n",
	} {
		frames, skipped, err := read(text, capture.Options{})
		if got := amplitudesOf(frames); err != nil || len(skipped) > 0 || !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("%s: got %v, skipped %v, error %v", name, got, skipped, err)
		}
	}
}

func TestAnySpellingGivesTheSameFrames(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(4, 12).Draw(t, "width")
		rows := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(80000, 99999), width, width), 1, 7).Draw(t, "hundredths")
		separator := rapid.SampledFrom([]string{",", ", ", ";", "\t", " ", "|"}).Draw(t, "separator")
		mark := rapid.SampledFrom([]string{".", ","}).Draw(t, "mark")
		end := rapid.SampledFrom([]string{"\n", "\r\n", "\r", "\n\n"}).Draw(t, "end")
		form := rapid.SampledFrom([]string{"%d%s%02d", `"%d%s%02d"`}).Draw(t, "form")
		if mark == "," && separator[0] == ',' {
			form = `"%d%s%02d"`
		}
		text := rapid.SampledFrom([]string{"", "\ufeff", "A title" + end}).Draw(t, "start")
		var want [][]float32
		for _, row := range rows {
			var cells []string
			want = append(want, nil)
			for _, n := range row {
				cells, want[len(want)-1] = append(cells, fmt.Sprintf(form, n/100, mark, n%100)), append(want[len(want)-1], float32(float64(n)/100))
			}
			text += strings.Join(cells, separator) + end
		}
		if frames, _, err := read(text, capture.Options{}); err != nil || !slices.EqualFunc(amplitudesOf(frames), want, slices.Equal) {
			t.Fatalf("%q gave %v, error %v", text, amplitudesOf(frames), err)
		}
	})
}

func TestAmbiguityIsNamed(t *testing.T) {
	var counted strings.Builder
	for i := range 9 {
		fmt.Fprintf(&counted, "%d,5,%d,3,%d\n", i, 9-i, i%2)
	}
	for text, cause := range map[string]string{
		"1,234;2,500;3,750;4,000\n":                  "1,234 could be 1234 or 1.234",
		"1.234;987;3.750;4.000\n":                    "--decimal",
		"s1,s2,s3,s4\n1,5,2,5,3,5,4,5\n":             "save the table with semicolons",
		"s1,s2,s3,s4,s5\n1,2,3,4,\n":                 "names 5 columns",
		"a1,a2,a3,a4,b1,b2,b3,b4\n5,5,5,5,6,6,6,6\n": "--columns 5-8",
		"age,height,weight,pulse\n70,71,72,73\n":     "subcarriers are numbered or unnamed",
		"128,0,22576,1\n128,0,22592,1\n":             "no radio channel",
		"phase1,phase2,phase3,phase4\n1,1,1,1\n":     "phases",
		"-40,-41,-42,-43\n-40,-41,-41,-42\n":         "--values db",
		"index,x,y,rssi,price\n1,2,3,4,5\n":          "a table with 1 columns of values",
		"date,a,b,c,d\n01/02/2024,1.5,2,3,4\n":       `"01/02/2024", which has no seconds`,
		counted.String():                             "column 1 rises in every row",
		"s1,s2,s3,s4,s5\n1,,3,4,5\n2,,3,4,5\n\n":     `the column "s2" does not hold numbers`,
	} {
		if frames, _, err := read(text, capture.Options{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v and error %v, want %q", text, amplitudesOf(frames), err, cause)
		}
	}
	if frames, _, err := read("2,234;2,500;2,750;3,000\n", capture.Options{DecimalMark: ','}); err != nil || frames[0].Amplitude[1] != 2.5 {
		t.Errorf("with a mark: %v, error %v", amplitudesOf(frames), err)
	}
}

func TestABadRowCostsOnlyItselfAndKeepsItsTime(t *testing.T) {
	text := "3.5,4,4,4\nNaN,2,3,4\n1,,3,4\n1,2,3\n1,2,3,4,5\n#DIV/0!,2,3,4\n1e99,2,3,4\n5,6,7,8\n5,6,7,9\nTotal,8,10,12\n"
	frames, skipped, err := read(text, capture.Options{RateHz: 10})
	if err != nil || len(frames) != 3 || skipped.Total() != 7 || !frames[1].Time.Equal(time.UnixMilli(700)) ||
		!strings.Contains(skipped.String(), `line 2, column 1: "NaN"`) {
		t.Errorf("got %v, skipped %v, error %v", frames, skipped, err)
	}
}

func TestTimesSourcesAndTones(t *testing.T) {
	want := time.Date(2027, 1, 15, 8, 0, 0, 250e6, time.UTC)
	for _, column := range [][2]string{
		{"time", "1800000000.25"}, {"Timestamp", "1800000000250"}, {"t (us)", "1800000000250000"},
		{"datetime", "2027-01-15 08:00:00.25"}, {"time", "2027-01-15T09:00:00.25+01:00"}, {"", "1800000000.25"},
	} {
		frames, _, err := read(column[0]+",MAC,-2,-1,1,2\n"+column[1]+",02-00-5E-10-00-0B,3.5,4,4,4\n", capture.Options{})
		if err != nil || !frames[0].Time.Equal(want) || frames[0].Source != "02:00:5e:10:00:0b" || !slices.Equal(frames[0].Subcarriers, []int32{-2, -1, 1, 2}) {
			t.Errorf("%q: got %+v, error %v", column, frames, err)
		}
	}
}

func TestComplexValuesAsPeopleSaveThem(t *testing.T) {
	want := []complex64{3 + 4i, 4 + 1i, 4.5, 4 - 3i}
	for _, text := range []string{
		"(3+4j),(4+1j),(4.5+0j),(4-3j)",
		" (3.0e+00+4.0e+00j),  (4.0e+00+1.0e+00j),  (4.5e+00+0.0e+00j),  (4.0e+00+-3.0e+00j)",
		"7,3 + 4i,4 + 1i,4.5 + 0i,4 - 3i",
		"3+4i;4+i;4,5;4-3i",
		"csi\n\"[(3+4j), (4+1j), (4.5+0j), (4-3j)]\"",
		"n,csi\n1,[3. +4.j 4. +1.j 4.5+0.j 4. -3.j]",
		"I1,Q1,I2,Q2,I3,Q3,I4,Q4\n3,4,4,1,4.5,0,4,-3",
		"imag_1,imag_2,imag_3,imag_4,real_1,real_2,real_3,real_4\n4,1,0,-3,3,4,4.5,4",
		"phase (deg),amplitude\n[53.1301 14.0362 0 -36.8699],[5 4.1231 4.5 5]",
		"mag_dB,phase\n[13.9794 12.3045 13.0643 13.9794],[0.927295 0.244979 0 -0.643501]",
	} {
		frames, _, err := read(text+"\n", capture.Options{})
		if err != nil || !slices.EqualFunc(frames[0].IQ, want, func(a, b complex64) bool { return cmplx.Abs(complex128(a-b)) < 1e-3 }) {
			t.Errorf("%q: got %+v, error %v", text, frames, err)
		}
	}
	if frames, _, err := read("amplitude,phase\n[5 4 4 5],[1 0 0 -1]\n", capture.Options{Values: "amplitude"}); err != nil || frames[0].HasPhase() {
		t.Errorf("without the phases: %+v, error %v", frames, err)
	}
}

func TestACutOffListCostsOnlyItsRow(t *testing.T) {
	frames, skipped, err := read("n,csi\n1,[5 5 6 6]\n2,\"[5 5\n3,[5 6 6 6]\n4,[5 5 6]\n5,[6 6 6 6]\n", capture.Options{})
	if err != nil || len(frames) != 3 || skipped.Total() != 2 {
		t.Errorf("got %v, skipped %v, error %v", amplitudesOf(frames), skipped, err)
	}
}
