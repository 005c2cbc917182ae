package kme

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/google/uuid"
)

const (
	defaultKeyBits    = 256
	minKeyBits        = 64
	maxKeyBits        = 8192
	maxKeysPerRequest = 128
	maxWaitingKeys    = 100_000
)

type key struct {
	ID  string `json:"key_ID"`
	Key []byte `json:"key"`
}

type saePair struct{ master, slave string }

type waitingKey struct {
	key
	saePair saePair
}

// pool holds the keys that a master has fetched and its slave has not.
type pool struct {
	mutex   sync.Mutex
	waiting map[string]waitingKey
	spent   int
}

func (p *pool) counts() (spent, waiting int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.spent, len(p.waiting)
}

func (p *pool) issue(between saePair, number, bits int) ([]key, *failure) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch {
	case bits%8 != 0:
		return nil, badRequest("size shall be a multiple of 8")
	case bits < minKeyBits || bits > maxKeyBits:
		return nil, badRequest(fmt.Sprintf("size shall be from %d to %d", minKeyBits, maxKeyBits))
	case number < 1 || number > maxKeysPerRequest:
		return nil, badRequest(fmt.Sprintf("number shall be from 1 to %d", maxKeysPerRequest))
	case len(p.waiting)+number > maxWaitingKeys:
		return nil, &failure{http.StatusServiceUnavailable, "too many keys wait for their slaves"}
	}
	keys := make([]key, number)
	for i := range keys {
		keys[i] = key{ID: uuid.NewString(), Key: make([]byte, bits/8)}
		rand.Read(keys[i].Key)
		p.waiting[keys[i].ID] = waitingKey{keys[i], between}
	}
	p.spent += number
	return keys, nil
}

// redeem hands over all the keys, each once, or none of them.
func (p *pool) redeem(between saePair, ids []string) ([]key, *failure) {
	if len(ids) < 1 || len(ids) > maxKeysPerRequest {
		return nil, badRequest(fmt.Sprintf("expected from 1 to %d key IDs", maxKeysPerRequest))
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	keys := make([]key, len(ids))
	for i, id := range ids {
		found, ok := p.waiting[strings.ToLower(id)]
		if !ok {
			return nil, badRequest("one or more keys specified are not found on KME")
		}
		if found.saePair != between {
			return nil, &failure{http.StatusUnauthorized, "one or more keys specified were not issued for this SAE"}
		}
		keys[i] = found.key
	}
	for _, redeemed := range keys {
		delete(p.waiting, redeemed.ID)
	}
	return keys, nil
}
