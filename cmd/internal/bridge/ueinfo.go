package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"
)

const (
	amfTimeout    = time.Second
	longestUEInfo = 16 << 20
)

// amfClient uses no proxy and follows no redirect, since whoever answers it hands out anchors.
var amfClient = http.Client{
	Transport: &http.Transport{}, Timeout: amfTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// A subscriber is one item of the /ue-info reply of Open5GS's AMF.
type subscriber struct {
	SUPI  string `json:"supi"`
	State string `json:"cm_state"`
	// GUTI is the one that the UE has acknowledged, and is empty until its first registration is complete.
	GUTI string `json:"guti"`
	GNB  struct {
		NGAPID *uint32 `json:"ran_ue_ngap_id"`
	} `json:"gnb"`
	Location struct {
		// Microseconds is the Unix time of the UE's last request. The AMF writes some with an exponent.
		Microseconds float64 `json:"timestamp"`
		Cell         struct {
			NCI uint64 `json:"nci"`
		} `json:"nr_cgi"`
	} `json:"location"`
	Security struct {
		Valid int `json:"valid"`
	} `json:"security"`
}

func (s subscriber) requested() time.Time { return time.UnixMicro(int64(s.Location.Microseconds)) }

// fetchUEInfo returns every UE that the AMF knows, the idle ones included.
func fetchUEInfo(ctx context.Context, amf *url.URL) ([]subscriber, error) {
	address := amf.JoinPath("ue-info")
	address.RawQuery = "page=-1"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := amfClient.Do(request)
	if err != nil {
		if failure, ok := errors.AsType[*net.OpError](err); ok {
			err = failure.Err // without the local port, which differs each time
		}
		return nil, fmt.Errorf("the AMF cannot be reached at %s: %w", amf.Redacted(), err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered with status %d; name the metrics server of an AMF that has /ue-info, as Open5GS 2.7.7 does", address.Redacted(), response.StatusCode)
	}
	reply, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, longestUEInfo))
	var subscribers []subscriber
	if err == nil {
		subscribers, err = parseUEInfo(reply)
	}
	if err != nil {
		return nil, fmt.Errorf("the reply of %s is not an AMF's list of UEs: %w", address.Redacted(), err)
	}
	return subscribers, nil
}

func parseUEInfo(reply []byte) ([]subscriber, error) {
	var list struct {
		Items []subscriber `json:"items"`
	}
	if err := json.Unmarshal(reply, &list); err != nil {
		return nil, err
	}
	if list.Items == nil {
		return nil, errors.New(`it has no "items"`)
	}
	return list.Items, nil
}

// connectedIn returns a cell's UEs by their RAN UE NGAP IDs, which other gNBs use too. A nil cell is the only one.
// An ID that two UEs have, as after a restart of the gNB that the AMF has not noticed, is left out.
func connectedIn(cell *uint64, subscribers []subscriber) (map[int64]subscriber, error) {
	connected, holders, cells := map[int64]subscriber{}, map[int64]int{}, map[uint64]bool{}
	for _, s := range subscribers {
		if s.State != "connected" || s.GNB.NGAPID == nil || cell != nil && *cell != s.Location.Cell.NCI {
			continue
		}
		id := int64(*s.GNB.NGAPID)
		connected[id], cells[s.Location.Cell.NCI] = s, true
		holders[id]++
	}
	if len(cells) > 1 {
		return nil, fmt.Errorf("the AMF has UEs in the cells %v; name this gNB's with --nci", slices.Sorted(maps.Keys(cells)))
	}
	maps.DeleteFunc(connected, func(id int64, s subscriber) bool { return holders[id] > 1 || s.SUPI == "" || s.Security.Valid != 1 })
	return connected, nil
}
