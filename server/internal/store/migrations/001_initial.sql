-- Times are microseconds since the Unix epoch. Enums hold their numbers in the API.
-- Blobs come last, so that SQLite need not page through them to read the other columns.
{{$name := "TEXT"}}{{if .Postgres}}{{$name = `TEXT COLLATE "C"`}}{{end}}

-- Every write raises the revision and stamps it on what it changes, for replicas to follow.
CREATE TABLE counters (
    revision   BIGINT NOT NULL,
    last_job   BIGINT NOT NULL,
    last_event BIGINT NOT NULL
);
INSERT INTO counters VALUES (1, 0, 0);

CREATE TABLE devices (
    id               BIGINT PRIMARY KEY,
    name             {{$name}} NOT NULL UNIQUE,
    radio            BIGINT NOT NULL,
    revision         BIGINT NOT NULL,
    create_time      BIGINT NOT NULL,
    revoked          BOOLEAN NOT NULL DEFAULT FALSE,
    holder           BIGINT NOT NULL DEFAULT 0,
    model_version    BIGINT NOT NULL DEFAULT 0,
    frames           BIGINT NOT NULL DEFAULT 0,
    malicious_frames BIGINT NOT NULL DEFAULT 0,
    frame_bytes      BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX devices_by_revision ON devices (revision);

CREATE TABLE deleted_devices (
    revision BIGINT PRIMARY KEY,
    device   BIGINT NOT NULL
);

CREATE TABLE aliases (
    name        {{$name}} NOT NULL,
    receiver    {{$name}} NOT NULL,
    device      BIGINT NOT NULL REFERENCES devices ON DELETE CASCADE,
    expire_time BIGINT NOT NULL, -- 0: never
    PRIMARY KEY (name, receiver)
);
CREATE INDEX aliases_by_device ON aliases (device);

-- One call of Enroll. It has no device until its last frame has arrived.
CREATE TABLE uploads (
    id         BIGINT PRIMARY KEY,
    device     BIGINT REFERENCES devices ON DELETE CASCADE,
    write_time BIGINT NOT NULL
);
CREATE INDEX uploads_by_device ON uploads (device);

CREATE TABLE enrolled_frames (
    upload   BIGINT NOT NULL REFERENCES uploads ON DELETE CASCADE,
    revision BIGINT NOT NULL,
    checksum BIGINT NOT NULL,
    data     BYTEA NOT NULL,
    PRIMARY KEY (upload, revision)
);

CREATE TABLE anchored_frames (
    device      BIGINT NOT NULL REFERENCES devices ON DELETE CASCADE,
    revision    BIGINT NOT NULL,
    frames      BIGINT NOT NULL,
    frame_bytes BIGINT NOT NULL,
    checksum    BIGINT NOT NULL,
    data        BYTEA NOT NULL,
    PRIMARY KEY (device, revision)
);

CREATE TABLE networks (
    version     BIGINT PRIMARY KEY,
    recipe      BIGINT NOT NULL,
    create_time BIGINT NOT NULL,
    checksum    BIGINT NOT NULL,
    data        BYTEA NOT NULL
);

CREATE TABLE active_networks (
    recipe  BIGINT PRIMARY KEY,
    version BIGINT NOT NULL REFERENCES networks
);

CREATE TABLE models (
    device      BIGINT NOT NULL REFERENCES devices ON DELETE CASCADE,
    version     BIGINT NOT NULL,
    recipe      BIGINT NOT NULL,
    network     BIGINT REFERENCES networks,
    create_time BIGINT NOT NULL,
    profiles    BYTEA NOT NULL, -- a phyauth.v1.Model with only its profiles
    checksum    BIGINT NOT NULL,
    data        BYTEA NOT NULL,
    PRIMARY KEY (device, version)
);

CREATE TABLE jobs (
    id              BIGINT PRIMARY KEY,
    device          BIGINT REFERENCES devices ON DELETE CASCADE, -- NULL: the shared network
    recipe          BIGINT NOT NULL,
    percentile      DOUBLE PRECISION NOT NULL,
    seed            BIGINT NOT NULL,
    state           BIGINT NOT NULL,
    create_time     BIGINT NOT NULL,
    finish_time     BIGINT NOT NULL DEFAULT 0,
    epoch           BIGINT NOT NULL DEFAULT 0,
    max_epochs      BIGINT NOT NULL DEFAULT 0,
    validation_loss DOUBLE PRECISION NOT NULL DEFAULT 0,
    model_version   BIGINT NOT NULL DEFAULT 0,
    error_reason    BIGINT NOT NULL DEFAULT 0,
    error_message   TEXT NOT NULL DEFAULT ''
);
CREATE INDEX jobs_by_device ON jobs (device);
CREATE INDEX jobs_by_state ON jobs (state);

CREATE TABLE revoked_certificates (
    serial   {{$name}} PRIMARY KEY,
    revision BIGINT NOT NULL
);

CREATE TABLE audit_events (
    id         BIGINT PRIMARY KEY,
    event_time BIGINT NOT NULL,
    action     TEXT NOT NULL,
    caller     TEXT NOT NULL,
    device     TEXT NOT NULL,
    detail     TEXT NOT NULL,
    repeats    BIGINT NOT NULL
);
CREATE INDEX audit_events_by_action ON audit_events (action, id, event_time);
CREATE INDEX audit_events_by_device ON audit_events (device, id);

{{if .Postgres}}
-- Channel values and weights do not compress, and trying is slow.
ALTER TABLE enrolled_frames ALTER data SET STORAGE EXTERNAL;
ALTER TABLE anchored_frames ALTER data SET STORAGE EXTERNAL;
ALTER TABLE networks ALTER data SET STORAGE EXTERNAL;
ALTER TABLE models ALTER data SET STORAGE EXTERNAL;
{{end}}
