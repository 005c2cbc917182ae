package server

import (
	"cmp"
	"encoding/base64"
	"math"
	"strconv"

	"github.com/phyauth/phyauth/api/alias"
	"github.com/phyauth/phyauth/api/apierror"
)

const maxPageSize = 1000

var errPageToken = apierror.New(apierror.InvalidRequest, "pageToken is not one that this list gave; pass the last nextPageToken as it is, or omit it")

// page is a part of a list. Its token holds the key of the entry before it, so that a list that
// changes between pages repeats and skips nothing.
type page struct {
	size  int
	after string
}

type pageRequest interface {
	GetPageSize() uint32
	GetPageToken() string
}

func readPage(request pageRequest) (page, error) {
	after, err := base64.RawURLEncoding.DecodeString(request.GetPageToken())
	if err != nil || alias.CheckStored("pageToken", string(after)) != nil {
		return page{}, errPageToken
	}
	return page{size: int(min(cmp.Or(request.GetPageSize(), maxPageSize), maxPageSize)), after: string(after)}, nil
}

// readNumberedPage is readPage for a list by falling id. It returns the id that the page lies below.
func readNumberedPage(request pageRequest) (page, int64, error) {
	p, err := readPage(request)
	if err != nil || p.after == "" {
		return p, math.MaxInt64, err
	}
	before, err := strconv.ParseInt(p.after, 10, 64)
	if err != nil {
		return page{}, 0, errPageToken
	}
	return p, before, nil
}

func numberKey[T interface{ GetId() int64 }](entry T) string {
	return strconv.FormatInt(entry.GetId(), 10)
}

// cutPage takes up to one row more than the page holds, which shows whether another page follows.
func cutPage[Row, Entry any](p page, rows []Row, entry func(Row) Entry, key func(Entry) string) (entries []Entry, nextToken string) {
	for _, row := range rows[:min(len(rows), p.size)] {
		entries = append(entries, entry(row))
	}
	if len(rows) <= p.size {
		return entries, ""
	}
	return entries, base64.RawURLEncoding.EncodeToString([]byte(key(entries[p.size-1])))
}
