-- Rows stored by format 1 lack the newer columns. Without this fingerprint, every subject is assessed again from its
-- stored responses, which sends no request.
DELETE FROM notes WHERE name = 'method';
INSERT INTO notes SELECT 'published_review_revision', CAST(revision AS TEXT) FROM review_revision;

-- Billed usage, from which later estimates are calibrated. `settings` is a digest of the job keys that affect it.
ALTER TABLE attempts ADD COLUMN settings TEXT;
ALTER TABLE attempts ADD COLUMN thinking_tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD COLUMN price_multiplier REAL NOT NULL DEFAULT 1;
CREATE INDEX attempts_with_usage ON attempts (settings, stage) WHERE output_tokens > 0;

-- A digest of all inputs of the subject, so that ingestion skips an unchanged one. Null: always ingest it.
ALTER TABLE subjects ADD COLUMN signature TEXT;

-- `summary` overrides the reading's own, after a newer reader found the same text with other gaps or notes.
ALTER TABLE contents ADD COLUMN summary BLOB;
-- A reading with different text by a newer reader, until it is accepted.
ALTER TABLE contents ADD COLUMN newer_reading_id TEXT;
