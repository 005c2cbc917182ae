-- The models of a shared job wait here until all of them can serve at once.
CREATE TABLE staged_models (
    job     BIGINT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    network BIGINT NOT NULL, -- its checksum, since two attempts may train different ones
    device  BIGINT NOT NULL REFERENCES devices ON DELETE CASCADE,
    data    BYTEA NOT NULL,
    PRIMARY KEY (job, network, device)
);
CREATE INDEX staged_models_by_device ON staged_models (device);
