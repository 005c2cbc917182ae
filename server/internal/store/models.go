package store

import (
	"context"
	"database/sql"

	"google.golang.org/protobuf/proto"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/models/verify"
)

// Model is a device's model on its way into the store.
type Model struct {
	Device   DeviceKey
	Recipe   phyauthv1.Recipe
	Profiles []*phyauthv1.Profile
	// UsesNetwork ties it to the shared network that it was trained with.
	UsesNetwork bool
	Data        []byte
}

// addModel stores a model as the device's next version, and makes that the one that serves.
// It does nothing for a device that has been deleted or revoked since the job was queued.
func (tx *transaction) addModel(job int64, model Model, network uint32) (version uint32, err error) {
	err = tx.row(`UPDATE devices SET revision = $1, model_version = (SELECT COALESCE(MAX(version), 0) + 1 FROM models WHERE device = $2)
		WHERE id = $2 AND revoked_revision <= (SELECT revision FROM jobs WHERE id = $3) RETURNING model_version`, tx.revision, model.Device, job).Scan(&version)
	if err != nil {
		return 0, missingAs(err, nil)
	}
	profiles, err := proto.MarshalOptions{}.MarshalAppend([]byte{}, &phyauthv1.Model{Profiles: model.Profiles})
	if err != nil {
		return 0, err
	}
	err = tx.exec(`INSERT INTO models (device, version, recipe, network, create_time, profiles, checksum, data)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`, model.Device, version, int64(model.Recipe),
		sql.NullInt64{Int64: int64(network), Valid: model.UsesNetwork}, tx.now, profiles, checksum(model.Data), model.Data)
	if err != nil {
		return 0, err
	}
	return version, tx.exec(`INSERT INTO model_formats (device, version, format) VALUES ($1, $2, $3)`, model.Device, version, verify.ModelFormat)
}

// Models describes a device's versions, newest first.
func (s *Store) Models(ctx context.Context, key DeviceKey) ([]*phyauthv1.Model, error) {
	return fetch(ctx, s, func(tx *transaction) ([]*phyauthv1.Model, error) { return tx.models(`ORDER BY m.version DESC`, key) })
}

// Model describes one version, or returns [NotFound].
func (s *Store) Model(ctx context.Context, key DeviceKey, version uint32) (*phyauthv1.Model, error) {
	return fetch(ctx, s, func(tx *transaction) (*phyauthv1.Model, error) { return tx.model(key, version) })
}

func (tx *transaction) model(key DeviceKey, version uint32) (*phyauthv1.Model, error) {
	models, err := tx.models(`AND m.version = $2`, key, version)
	return only(models, err, noVersion(version))
}

func noVersion(version uint32) error {
	return refuse(NotFound, "there is no version %d; ListModels shows those that are stored", version)
}

// models describes the versions that a clause selects among those of device $1.
func (tx *transaction) models(clause string, args ...any) ([]*phyauthv1.Model, error) {
	return collect(tx, func(rows *sql.Rows) (*phyauthv1.Model, error) {
		var (
			model    phyauthv1.Model
			created  int64
			profiles []byte
		)
		err := rows.Scan(&model.DeviceId, &model.Version, &model.Recipe, &model.Active, &model.SharedVersion, &created, &profiles, &model.Outdated)
		if err != nil {
			return nil, err
		}
		model.CreateTime = timestamp(created)
		return &model, proto.UnmarshalOptions{Merge: true}.Unmarshal(profiles, &model)
	}, `SELECT d.name, m.version, m.recipe, m.version = d.model_version, COALESCE(m.network, 0), m.create_time, m.profiles, `+isOutdated+`
		FROM models m JOIN devices d ON d.id = m.device WHERE m.device = $1 `+clause, args...)
}

// ModelData returns a version's file, and the version of the shared network that it needs, or zero.
// It is [NotFound] if there is no such version, and [Damaged] if the file has changed.
func (s *Store) ModelData(ctx context.Context, key DeviceKey, version uint32) (data []byte, network uint32, err error) {
	err = s.read(ctx, func(tx *transaction) error {
		var sum int64
		err := tx.row(`SELECT COALESCE(network, 0), checksum, data FROM models WHERE device = $1 AND version = $2`, key, version).
			Scan(&network, &sum, &data)
		if err == nil && checksum(data) != sum {
			return Corrupt("the device's model", version, "its checksum is wrong")
		}
		return missingAs(err, noVersion(version))
	})
	return data, network, err
}

// Corrupt is the error for a stored version that cannot be used.
func Corrupt(what string, version uint32, cause string) error {
	return refuse(Damaged, "version %d of %s is damaged: %s; train again, or activate another version", version, what, cause)
}

// ActivateModel makes a stored version the one that serves.
func (s *Store) ActivateModel(ctx context.Context, key DeviceKey, version uint32) (*phyauthv1.Model, error) {
	return change(ctx, s, func(tx *transaction) (*phyauthv1.Model, error) {
		if err := tx.execOr(ErrDeleted, `UPDATE devices SET model_version = $1, revision = $2 WHERE id = $3`, version, tx.revision, key); err != nil {
			return nil, err
		}
		return tx.model(key, version)
	})
}
