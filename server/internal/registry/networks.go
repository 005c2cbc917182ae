package registry

import (
	"context"
	"sync"
	"weak"

	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server/internal/store"
)

// networks keeps one copy of each version of the shared network, for as long as a model uses it.
type networks struct {
	store *store.Store

	mutex    sync.Mutex
	versions map[uint32]weak.Pointer[verify.Network]
}

func newNetworks(source *store.Store) *networks {
	return &networks{store: source, versions: map[uint32]weak.Pointer[verify.Network]{}}
}

func (n *networks) get(ctx context.Context, version uint32) (*verify.Network, error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if network := n.versions[version].Value(); network != nil {
		return network, nil
	}
	data, err := n.store.NetworkData(ctx, version)
	if err != nil {
		return nil, err
	}
	network, err := verify.UnmarshalNetwork(data)
	if err != nil {
		return nil, store.Corrupt("the shared network", version, err.Error())
	}
	n.versions[version] = weak.Make(network)
	return network, nil
}

func (n *networks) forget() {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	clear(n.versions)
}

// CheckNetwork returns CORRUPT_MODEL if a version of the shared network cannot serve.
func (r *Registry) CheckNetwork(ctx context.Context, version uint32) error {
	_, err := r.networks.get(ctx, version)
	return err
}
