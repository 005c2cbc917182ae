package bridge

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/phyauth/phyauth/api/alias"
)

const (
	// The gNB writes its statistics once a second.
	oldestMACStats  = 3 * time.Second
	longestMACStats = 1 << 20
)

// A radioLink is one UE's connection as the gNB knows it.
type radioLink struct {
	// rnti is spelled as an alias.
	rnti string
	// ngapID is the RAN UE NGAP ID, or noNGAPID before the UE has one.
	ngapID int64
}

const noNGAPID = -1

var linkLine = regexp.MustCompile(`^UE RNTI ([[:xdigit:]]{4}) CU-UE-ID (\d{1,10}|\(none\)) `)

// readMACStats returns the links in OpenAirInterface's nrMAC_stats.log, if the gNB is still writing it.
func readMACStats(path string) ([]radioLink, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the gNB's log cannot be read: %w", err)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is no file; name the gNB's nrMAC_stats.log", path)
	case time.Since(info.ModTime()).Abs() > oldestMACStats:
		return nil, fmt.Errorf("%s is stale: it was not written in the last %s; start the gNB, or name the log in its working folder", path, oldestMACStats)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, longestMACStats))
	if err != nil {
		return nil, err
	}
	links, err := parseMACStats(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s is not as OpenAirInterface writes nrMAC_stats.log: %w", path, err)
	}
	return links, nil
}

// parseMACStats stops at the first empty line. The gNB never shortens the file, so released UEs linger below it.
func parseMACStats(text string) (links []radioLink, err error) {
	rntis, ids := map[string]bool{}, map[int64]bool{}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if line == "\n" || line == "\r\n" {
			return links, nil
		}
		match := linkLine.FindStringSubmatch(line)
		if match == nil {
			// Newer versions put a heading above each cell, of which this reads the first.
			if number == 1 && !strings.HasPrefix(line, "=== Cell ") || strings.HasPrefix(line, "UE RNTI") {
				return nil, fmt.Errorf("line %d does not give an RNTI and a CU-UE-ID", number)
			}
			continue
		}
		link := radioLink{rnti: alias.Canonical("rnti-0x" + match[1]), ngapID: noNGAPID}
		if id, err := strconv.ParseInt(match[2], 10, 64); err == nil {
			link.ngapID = id
		}
		if rntis[link.rnti] || ids[link.ngapID] {
			return nil, fmt.Errorf("line %d repeats an RNTI or a CU-UE-ID", number)
		}
		rntis[link.rnti], ids[link.ngapID], links = true, link.ngapID != noNGAPID, append(links, link)
	}
	return nil, errors.New("no empty line ends the list of UEs")
}
