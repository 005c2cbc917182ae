package e2e

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/pki"
	"github.com/phyauth/phyauth/internal/sharedtest"
)

// A recordedUE is one of the two in the recording. The first vanishes 5 s before its end.
type recordedUE struct {
	supi string
	rnti uint32
}

var (
	firstUE  = recordedUE{"imsi-001010000000001", 0xb39d}
	secondUE = recordedUE{"imsi-001010000000002", 0x7f63}
)

func (ue recordedUE) alias() string { return fmt.Sprintf("rnti-%#04x", ue.rnti) }

const (
	// enrolledSoundings of each UE are never played, since they would be replays.
	enrolledSoundings = 30
	rntiOffset        = 28
)

// ranSite is a key site with mocks of an OpenAirInterface gNB and an Open5GS AMF, which serve what real ones gave.
type ranSite struct {
	*keySite
	gNB *capturetest.GNB
	// soundings are the tracer's events after each UE's enrolment.
	soundings [][]byte
	amf       *httptest.Server

	mutex sync.Mutex
	// macStats is written over the log ten times a second, unless it is empty.
	macStats, ueInfo string
}

func (s *ranSite) recorded(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(sharedtest.Path(s.t, "ran", name))
	if err != nil {
		s.t.Fatal(err)
	}
	return string(text)
}

func newRANSite(t *testing.T) *ranSite {
	sharedtest.Path(t, "ran")
	s := &ranSite{keySite: newGate(t)}
	greeting, events := capturetest.SplitTracer([]byte(s.recorded("t-two-ues.bin")))
	enrolment, heard := slices.Clone(greeting), map[uint32]int{}
	for _, event := range events {
		if heard[rntiOf(event)]++; heard[rntiOf(event)] <= enrolledSoundings {
			enrolment = append(enrolment, event...)
		} else {
			s.soundings = append(s.soundings, event)
		}
	}
	if err := os.WriteFile(s.path("enrolment.raw"), enrolment, 0o600); err != nil {
		t.Fatal(err)
	}
	s.gNB = capturetest.StartGNB(t, greeting)
	s.show(s.recorded("nrMAC_stats-all-released.log"), `{"items":[]}`)
	s.amf = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if r.RequestURI != "/ue-info?page=-1" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, s.ueInfo)
	}))
	t.Cleanup(s.amf.Close)
	s.keepWritingMACStats()
	return s
}

func rntiOf(event []byte) uint32 { return binary.LittleEndian.Uint32(event[rntiOffset:]) }

func (s *ranSite) keepWritingMACStats() {
	log, err := os.Create(s.path("nrMAC_stats.log"))
	if err != nil {
		s.t.Fatal(err)
	}
	var writer sync.WaitGroup
	s.t.Cleanup(writer.Wait)
	writer.Go(func() {
		defer log.Close()
		for ; s.t.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
			s.mutex.Lock()
			if _, err := log.WriteAt([]byte(s.macStats), 0); err != nil {
				s.t.Error(err)
			}
			s.mutex.Unlock()
		}
	})
}

func (s *ranSite) show(macStats, ueInfo string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.macStats, s.ueInfo = macStats, ueInfo
}

// registered returns a UE's item of the recorded reply, dated as if it had registered just now. Edits are pairs of old and new text.
func (s *ranSite) registered(ue recordedUE, edits ...string) string {
	s.t.Helper()
	var reply struct{ Items []map[string]any }
	if err := json.Unmarshal([]byte(s.recorded("ue-info-two-ues.json")), &reply); err != nil {
		s.t.Fatal(err)
	}
	item := reply.Items[slices.IndexFunc(reply.Items, func(item map[string]any) bool { return item["supi"] == ue.supi })]
	item["location"].(map[string]any)["timestamp"] = time.Now().Add(-1100 * time.Millisecond).UnixMicro()
	text, err := json.Marshal(item)
	if err != nil {
		s.t.Fatal(err)
	}
	return strings.NewReplacer(edits...).Replace(string(text))
}

func ueInfoOf(items ...string) string { return `{"items":[` + strings.Join(items, ",") + `]}` }

// soundingsOf returns what a UE sent after its enrolment, under any RNTI.
func (s *ranSite) soundingsOf(ue recordedUE, rnti uint32) (events [][]byte) {
	for _, event := range s.soundings {
		if rntiOf(event) == ue.rnti {
			events = append(events, slices.Clone(event))
			binary.LittleEndian.PutUint32(events[len(events)-1][rntiOffset:], rnti)
		}
	}
	return events
}

// enrol takes the recording's own dates, so nothing that is played later continues the enrolment.
func (s *ranSite) enrol(ue recordedUE, flags ...string) string {
	s.t.Helper()
	return s.run("phyauth-capture", append(flags, "enrolment.raw", "--enroll", "--device", ue.supi, "--source", ue.alias())...)
}

func (s *ranSite) startBridge() (bridge *process, metrics string) {
	s.t.Helper()
	return bridgedSite{s.keySite}.bridge("open5gs", "--amf", s.amf.URL, "--mac-stats", "nrMAC_stats.log")
}

func (s *ranSite) startCapture() *process {
	s.t.Helper()
	files := s.issue("tracer", pki.Capture)
	capture := s.start("phyauth-capture", "oai://"+s.gNB.Address, "--json", "--cert", files.Cert, "--key", files.Key)
	s.gNB.Request()
	return capture
}

// awaitOwner waits until an RNTI names a device, or none.
func (s *ranSite) awaitOwner(rnti, device string) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("%s to name %q", rnti, device), func() bool {
		owner, _ := s.client.Resolve(s.t.Context(), rnti, "")
		return owner == device
	})
}

// watch returns a function that gives the device's standings from now on, such as "NEVER_ANCHORED ANCHORED".
func (s *ranSite) watch(device string) func() string {
	var mutex sync.Mutex
	var reasons []string
	history := func() string {
		mutex.Lock()
		defer mutex.Unlock()
		return strings.Join(slices.Compact(slices.Clone(reasons)), " ")
	}
	go func() {
		for standing, err := range s.client.WatchStanding(s.t.Context(), device) {
			reason := strings.TrimPrefix(standing.GetReason().String(), "STANDING_REASON_")
			if err != nil {
				reason = err.Error()
			}
			mutex.Lock()
			reasons = append(reasons, reason)
			mutex.Unlock()
		}
	}()
	eventually(s.t, "the first standing", func() bool { return history() != "" })
	return history
}
