-- The first and last frames of one sender on one link, for cohorts.
CREATE TABLE samples (
    device   BIGINT NOT NULL REFERENCES devices ON DELETE CASCADE,
    link     BIGINT NOT NULL, -- a hash of the receiver and the grid
    sender   BIGINT NOT NULL, -- 0: the device itself; from 1: the others that it enrolled with
    frames   BIGINT NOT NULL, -- how many it was taken from
    checksum BIGINT NOT NULL,
    data     BYTEA NOT NULL,
    PRIMARY KEY (device, link, sender)
);
CREATE INDEX samples_by_link ON samples (link, sender, device);

-- A model without a row here has format 1. A column of models would lie behind their blobs.
CREATE TABLE model_formats (
    device  BIGINT NOT NULL,
    version BIGINT NOT NULL,
    format  BIGINT NOT NULL,
    PRIMARY KEY (device, version),
    FOREIGN KEY (device, version) REFERENCES models ON DELETE CASCADE
);

ALTER TABLE jobs ADD COLUMN rebuilds BIGINT NOT NULL DEFAULT 0; -- the outdated version

{{if .Postgres}}
ALTER TABLE samples ALTER data SET STORAGE EXTERNAL;
{{end}}
