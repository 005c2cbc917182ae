ALTER TABLE devices ADD COLUMN mobile BOOLEAN NOT NULL DEFAULT FALSE;

-- No live frame with a later capture time has been judged. 0: none at all.
ALTER TABLE devices ADD COLUMN judged_until BIGINT NOT NULL DEFAULT 0;
