//go:build slow

package store_test

import (
	"testing"

	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/server/internal/store"
)

func TestReplicasCanStartTogether(t *testing.T) {
	location, results := store.Location{URL: storetest.Postgres(t)}, make(chan error)
	const replicas = 4
	for range replicas {
		go func() {
			opened, err := store.Open(t.Context(), location)
			if err == nil {
				err = opened.Close()
			}
			results <- err
		}()
	}
	for range replicas {
		if err := <-results; err != nil {
			t.Error(err)
		}
	}
}
