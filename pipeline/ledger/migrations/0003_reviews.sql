-- A review follows its subject and question through a rename, so its finding id is derived and no longer stored.
ALTER TABLE reviews DROP COLUMN finding_id;
ALTER TABLE reviews RENAME COLUMN seen TO row_code;
ALTER TABLE reviews RENAME COLUMN settles TO settles_dispute;
ALTER TABLE reviews ADD COLUMN decided_at REAL;
ALTER TABLE reviews ADD COLUMN file_sha256 TEXT;
ALTER TABLE reviews ADD COLUMN seen_count INTEGER;
ALTER TABLE reviews ADD COLUMN is_superseded INTEGER NOT NULL DEFAULT 0;
ALTER TABLE reviews ADD COLUMN expires_on TEXT;
UPDATE reviews SET decided_at = reviewed_at;

-- The keys are hashes, which the next run fills in.
ALTER TABLE reviews ADD COLUMN subject_key TEXT;
ALTER TABLE reviews ADD COLUMN question_key TEXT;
ALTER TABLE audit_items ADD COLUMN subject_key TEXT;
ALTER TABLE audit_items ADD COLUMN question_key TEXT;
ALTER TABLE audit_items ADD COLUMN question_id TEXT;
UPDATE audit_items SET question_id = json_extract(CAST(snapshot AS TEXT), '$.finding.question_id');

-- Covers the queries over all reviews, which would otherwise read every snapshot.
DROP INDEX reviews_by_subject;
CREATE INDEX reviews_by_subject ON reviews (subject, reviewed_at, expires_on, subject_key, question_id, question_key);

-- The publications whose reviews are all known to be in this ledger.
CREATE TABLE compared_runs (run_id TEXT PRIMARY KEY) WITHOUT ROWID;
