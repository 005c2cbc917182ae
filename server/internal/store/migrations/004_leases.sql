-- A worker holds a job until its lease ends, by the database's clock.
ALTER TABLE jobs ADD COLUMN lease_end BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN attempts BIGINT NOT NULL DEFAULT 0;
CREATE INDEX open_jobs ON jobs (id) WHERE finish_time = 0;

ALTER TABLE jobs ADD COLUMN skipped TEXT NOT NULL DEFAULT '{}'; -- JSON: why each UE kept its model

-- A job gives no model to a device that was revoked after the job was queued.
ALTER TABLE jobs ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;
ALTER TABLE devices ADD COLUMN revoked_revision BIGINT NOT NULL DEFAULT 0;

-- A ring of the times of the latest revisions, by which a replica tells its own history from another.
CREATE TABLE revision_times (
    slot       BIGINT PRIMARY KEY,
    write_time BIGINT NOT NULL
);
