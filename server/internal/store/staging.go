package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
)

// StageModel keeps a UE's model for [Store.FinishJob] to store with the network, so that a job need not hold a fleet's
// models in memory. It does nothing if the UE or the job is gone.
func (s *Store) StageModel(ctx context.Context, job int64, network Network, model Model) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(model); err != nil {
		return err
	}
	return s.exec(ctx, `INSERT INTO staged_models SELECT j.id, $1, d.id, $2 FROM jobs j, devices d WHERE j.id = $3 AND j.finish_time = 0 AND d.id = $4
		ON CONFLICT DO NOTHING`, checksum(network.Data), data.Bytes(), job, model.Device)
}

func (tx *transaction) addStagedModels(job int64, network Network, version uint32) error {
	const staged = ` FROM staged_models WHERE job = $1 AND network = $2`
	sum := checksum(network.Data)
	devices, err := collect(tx, scanValue[DeviceKey], `SELECT device`+staged, job, sum)
	for ; err == nil && len(devices) > 0; devices = devices[1:] {
		var (
			data  []byte
			model Model
		)
		err = tx.row(`SELECT data`+staged+` AND device = $3`, job, sum, devices[0]).Scan(&data)
		if err = cmp.Or(err, gob.NewDecoder(bytes.NewReader(data)).Decode(&model)); err == nil {
			_, err = tx.addModel(job, model, version)
		}
	}
	return cmp.Or(err, tx.dropStagedModels(job))
}

func (tx *transaction) dropStagedModels(job int64) error {
	return tx.exec(`DELETE FROM staged_models WHERE job = $1`, job)
}
