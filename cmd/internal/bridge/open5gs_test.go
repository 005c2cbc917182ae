package bridge

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/alias"
	"github.com/phyauth/phyauth/internal/sharedtest"
)

func TestTheRecordedLogsAndRepliesJoin(t *testing.T) {
	for moment, want := range map[string]string{
		"two-ues":      "rnti-0xb39d imsi-001010000000001;rnti-0x7f63 imsi-001010000000002;",
		"one-released": "rnti-0x3bc2 imsi-001010000000002;",
		"all-released": "",
	} {
		read := func(name string) []byte {
			text, err := os.ReadFile(sharedtest.Path(t, "ran", fmt.Sprintf(name, moment)))
			if err != nil {
				t.Fatal(err)
			}
			return text
		}
		links, logErr := parseMACStats(string(read("nrMAC_stats-%s.log")))
		subscribers, replyErr := parseUEInfo(read("ue-info-%s.json"))
		ues, joinErr := connectedIn(new(uint64(917504)), subscribers)
		got := ""
		for _, link := range links {
			got += link.rnti + " " + ues[link.ngapID].SUPI + ";"
		}
		if logErr != nil || replyErr != nil || joinErr != nil || got != want || len(ues) != len(links) {
			t.Errorf("%s: %q, %d UEs; errors %v, %v, %v", moment, got, len(ues), logErr, replyErr, joinErr)
		}
	}
}

var macStatsCases = map[string]string{
	"UE RNTI 0ACE CU-UE-ID 7 in-sync PH 0 dB\nUE 0ace: UL-RI 1\n\n":                  "[{rnti-0x0ace 7}]",
	"=== Cell 0 ===\nUE RNTI 0ace CU-UE-ID 7 in-sync\n\n=== Cell 1 ===\n":            "[{rnti-0x0ace 7}]",
	"UE RNTI 0001 CU-UE-ID (none) in-sync\nUE RNTI 0002 CU-UE-ID (none) in-sync\n\n": "[{rnti-0x0001 -1} {rnti-0x0002 -1}]",
	"\nUE RNTI 0ace CU-UE-ID 7 in-sync\n\n":                                          "[]",
	"UE RNTI 0001 CU-UE-ID 7 in-sync\nUE RNTI 0002 CU-UE-ID 7 in-sync\n\n":           "line 2 repeats",
	"UE RNTI 0001 CU-UE-ID 7 in-sync\nUE RNTI 0001 CU-UE-ID 8 in-sync\n\n":           "line 2 repeats",
	"UE RNTI 0001 CU-UE-ID 7 in-sync\nUE RNTI 0002 CU-UE-ID 1":                       "line 2 does not give",
	"UE RNTI 0ace CU-UE-ID 7 in-sync\r\n\r\nUE RNTI 0002 CU-UE-ID 8 in-sync\n\n":     "[{rnti-0x0ace 7}]",
	"UE RNTI 0001 (1) PH 0 dB\n\n":                                                   "line 1 does not give",
	"Blacklisted PRBs 0/106\n\n":                                                     "line 1 does not give",
	"UE RNTI 0001 CU-UE-ID 7 in-sync\n":                                              "no empty line",
	"":                                                                               "no empty line",
}

func TestALogIsReadWholeOrNotAtAll(t *testing.T) {
	for text, want := range macStatsCases {
		if links, err := parseMACStats(text); !strings.Contains(fmt.Sprint(links, err), want) || err != nil && links != nil {
			t.Errorf("%q gave %v, %v; want %s", text, links, err, want)
		}
	}
}

func connection(supi, guti string, id uint32, cell uint64, requested time.Time) (s subscriber) {
	s.SUPI, s.GUTI, s.State, s.GNB.NGAPID, s.Security.Valid = supi, guti, "connected", &id, 1
	s.Location.Cell.NCI, s.Location.Microseconds = cell, float64(requested.UnixMicro())
	return s
}

func TestAnIDIsJoinedOnlyIfOneSecuredUEOfTheCellHasIt(t *testing.T) {
	now := time.Now()
	unsecured := connection("d", "", 3, 10, now)
	unsecured.Security.Valid = 0
	all := []subscriber{
		connection("a", "", 1, 10, now), connection("b", "", 2, 10, now), connection("c", "", 2, 10, now), unsecured,
		connection("", "", 4, 10, now), connection("e", "", 1, 20, now), connection("f", "", 5, 20, now),
	}
	if ues, err := connectedIn(new(uint64(10)), all); err != nil || len(ues) != 1 || ues[1].SUPI != "a" {
		t.Errorf("got the IDs %v, %v", slices.Collect(maps.Keys(ues)), err)
	}
	if ues, err := connectedIn(nil, all); ues != nil || !strings.Contains(fmt.Sprint(err), "[10 20]; name this gNB's with --nci") {
		t.Errorf("with no cell named: %v, %v", ues, err)
	}
}

func TestWhichRegistrationsAreProofs(t *testing.T) {
	now := time.Now()
	ue := func(guti string, id uint32, ago time.Duration) []subscriber {
		return []subscriber{connection("a", guti, id, 10, now.Add(-ago))}
	}
	old, fresh := ue("old", 1, time.Hour), ue("new", 2, time.Second)
	for name, c := range map[string]struct {
		looks [][]subscriber
		apart time.Duration
		want  bool
	}{
		"the first":                    {[][]subscriber{{}, ue("", 2, time.Second), fresh}, open5GSPoll, true},
		"a later one":                  {[][]subscriber{old, fresh}, open5GSPoll, true},
		"one that waits for the log":   {[][]subscriber{old, fresh, fresh, fresh}, 900 * time.Millisecond, true},
		"one that waits too long":      {[][]subscriber{old, fresh, fresh, fresh}, 1100 * time.Millisecond, false},
		"one before the first look":    {[][]subscriber{fresh, fresh}, open5GSPoll, false},
		"one during an outage":         {[][]subscriber{old, fresh}, 4 * time.Second, false},
		"one that is not complete":     {[][]subscriber{{}, ue("", 2, time.Second)}, open5GSPoll, false},
		"a request in the UE's name":   {[][]subscriber{old, ue("old", 2, time.Second)}, open5GSPoll, false},
		"one of an earlier connection": {[][]subscriber{old, fresh, ue("new", 3, time.Second)}, open5GSPoll, false},
		"an old one that comes back":   {[][]subscriber{old, {}, old}, open5GSPoll, false},
		"one from the future":          {[][]subscriber{old, ue("new", 2, -time.Minute)}, open5GSPoll, false},
	} {
		var r registrations
		for i, look := range c.looks {
			r.note(look, now.Add(-c.apart*time.Duration(len(c.looks)-1-i)))
		}
		present := c.looks[len(c.looks)-1][0]
		if proven, err := r.take(present, now); proven != c.want {
			t.Errorf("%s: proven is %t (%v)", name, proven, err)
		}
		if r.note([]subscriber{present}, now); len(r.unspent) > 0 {
			t.Errorf("%s: it could be taken again", name)
		}
	}
}

func TestOnlyAListFromTheAMFItselfIsTaken(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/good/ue-info":
			fmt.Fprint(w, `{"items":[]}`)
		case "/moved/ue-info":
			http.Redirect(w, r, "/good/ue-info", http.StatusFound)
		case "/other/ue-info":
			fmt.Fprint(w, `{}`)
		case "/huge/ue-info":
			fmt.Fprint(w, `{"items":[]}`, strings.Repeat(" ", longestUEInfo))
		case "/silent/ue-info":
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	for path, want := range map[string]string{"good": "<nil>", "moved": "status 302", "other": `no "items"`, "huge": "too large", "silent": "cannot be reached"} {
		amf := &url.URL{Scheme: "http", Host: server.Listener.Addr().String(), Path: path}
		if _, err := fetchUEInfo(t.Context(), amf); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", path, err, want)
		}
	}
}

func FuzzMACStats(f *testing.F) {
	for text := range macStatsCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		links, err := parseMACStats(text)
		if err != nil {
			return
		}
		if again, err := parseMACStats(text + "UE RNTI 1234 CU-UE-ID 99 in-sync\n\n"); err != nil || !slices.Equal(again, links) {
			t.Errorf("a line that lingers changed %v to %v, %v", links, again, err)
		}
		for _, link := range links {
			if !alias.IsRNTI(link.rnti) || link.ngapID < noNGAPID {
				t.Errorf("got %v", link)
			}
		}
	})
}

func FuzzUEInfo(f *testing.F) {
	f.Add([]byte(`{"items":[{"supi":"imsi-001010000000001","cm_state":"connected","guti":"a","gnb":{"ran_ue_ngap_id":1},` +
		`"location":{"timestamp":1.5e+15,"nr_cgi":{"nci":1}},"security":{"valid":1}},{"supi":"imsi-001010000000001","guti":"b","gnb":{}},null]}`))
	f.Fuzz(func(t *testing.T, reply []byte) {
		subscribers, err := parseUEInfo(reply)
		if err != nil {
			return
		}
		var r registrations
		r.note(subscribers, time.Now())
		r.note(subscribers, time.Now())
		ues, _ := connectedIn(nil, subscribers)
		for _, ue := range ues {
			if proven, _ := r.take(ue, ue.requested()); proven {
				t.Errorf("a reply that never changed proves %+v", ue)
			}
		}
	})
}
