package store

import (
	"context"
	"database/sql"
	"errors"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

// Network is a shared 5G network on its way into the store. Each recipe has its own active version.
type Network struct {
	Recipe phyauthv1.Recipe
	Data   []byte
}

// addNetwork stores a network as the next version.
func (tx *transaction) addNetwork(network Network) (version uint32, err error) {
	if err := tx.row(`SELECT COALESCE(MAX(version), 0) + 1 FROM networks`).Scan(&version); err != nil {
		return 0, err
	}
	return version, tx.exec(`INSERT INTO networks (version, recipe, create_time, checksum, data) VALUES ($1, $2, $3, $4, $5)`,
		version, int64(network.Recipe), tx.now, checksum(network.Data), network.Data)
}

func (tx *transaction) setActiveNetwork(version uint32) error {
	return tx.execOr(noVersion(version), `INSERT INTO active_networks (recipe, version) SELECT recipe, version FROM networks WHERE version = $1
		ON CONFLICT (recipe) DO UPDATE SET version = excluded.version`, version)
}

// AddShippedNetwork stores the network that this program ships, so that the models trained with it
// outlive a change of the shipped weights. It becomes active only if its recipe has no active version.
// If it is stored already, its copy is mended.
func (s *Store) AddShippedNetwork(ctx context.Context, network Network) error {
	return s.write(ctx, func(tx *transaction) error {
		var version uint32
		err := tx.row(`UPDATE networks SET data = $1 WHERE checksum = $2 RETURNING version`, network.Data, checksum(network.Data)).Scan(&version)
		if errors.Is(err, sql.ErrNoRows) {
			version, err = tx.addNetwork(network)
		}
		if err != nil {
			return err
		}
		return tx.exec(`INSERT INTO active_networks (recipe, version) VALUES ($1, $2) ON CONFLICT DO NOTHING`, int64(network.Recipe), version)
	})
}

// ActiveNetwork returns the version that new models of a recipe are trained with, or zero.
func (s *Store) ActiveNetwork(ctx context.Context, recipe phyauthv1.Recipe) (uint32, error) {
	return value[uint32](ctx, s, `SELECT version FROM active_networks WHERE recipe = $1`, int64(recipe))
}

// Networks describes the versions of the shared network, newest first.
func (s *Store) Networks(ctx context.Context) ([]*phyauthv1.Model, error) {
	return fetch(ctx, s, func(tx *transaction) ([]*phyauthv1.Model, error) { return tx.networks(`ORDER BY n.version DESC`) })
}

// Network describes one version, or returns [NotFound].
func (s *Store) Network(ctx context.Context, version uint32) (*phyauthv1.Model, error) {
	return fetch(ctx, s, func(tx *transaction) (*phyauthv1.Model, error) { return tx.network(version) })
}

func (tx *transaction) network(version uint32) (*phyauthv1.Model, error) {
	networks, err := tx.networks(`WHERE n.version = $1`, version)
	return only(networks, err, noVersion(version))
}

func (tx *transaction) networks(clause string, args ...any) ([]*phyauthv1.Model, error) {
	return collect(tx, func(rows *sql.Rows) (*phyauthv1.Model, error) {
		var (
			network phyauthv1.Model
			created int64
		)
		err := rows.Scan(&network.Version, &network.Recipe, &network.Active, &created)
		network.CreateTime = timestamp(created)
		return &network, err
	}, `SELECT n.version, n.recipe, a.version IS NOT NULL, n.create_time
		FROM networks n LEFT JOIN active_networks a ON a.version = n.version `+clause, args...)
}

// NetworkData returns a version's file. Its errors are those of [Store.ModelData].
func (s *Store) NetworkData(ctx context.Context, version uint32) ([]byte, error) {
	return fetch(ctx, s, func(tx *transaction) (data []byte, err error) {
		var sum int64
		err = tx.row(`SELECT checksum, data FROM networks WHERE version = $1`, version).Scan(&sum, &data)
		if err == nil && checksum(data) != sum {
			return nil, Corrupt("the shared network", version, "its checksum is wrong")
		}
		return data, missingAs(err, noVersion(version))
	})
}

// ActivateNetwork makes a stored version active. With it, each UE that uses another shared network
// moves to its newest model on this one. A UE that has none keeps its model, and that model's network.
func (s *Store) ActivateNetwork(ctx context.Context, version uint32) (*phyauthv1.Model, error) {
	return change(ctx, s, func(tx *transaction) (*phyauthv1.Model, error) {
		if err := tx.setActiveNetwork(version); err != nil {
			return nil, err
		}
		err := tx.exec(`UPDATE devices SET revision = $1,
				model_version = (SELECT MAX(version) FROM models WHERE device = devices.id AND network = $2)
			WHERE EXISTS (SELECT 1 FROM models WHERE device = devices.id AND network = $2)
				AND EXISTS (SELECT 1 FROM models WHERE device = devices.id AND version = devices.model_version AND network <> $2)`,
			tx.revision, version)
		if err != nil {
			return nil, err
		}
		return tx.network(version)
	})
}
