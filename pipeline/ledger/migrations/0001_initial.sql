-- Format 1, as released in 0.2.0.
CREATE TABLE notes (name TEXT PRIMARY KEY, value BLOB NOT NULL);

CREATE TABLE files (name TEXT PRIMARY KEY, stamp TEXT NOT NULL, sha256 TEXT, content TEXT NOT NULL);
CREATE TABLE contents (content TEXT PRIMARY KEY, reading_id TEXT NOT NULL, reader TEXT NOT NULL);
CREATE TABLE readings (id TEXT PRIMARY KEY, summary BLOB NOT NULL, passages BLOB NOT NULL);

CREATE TABLE subjects (
    name TEXT PRIMARY KEY,
    key TEXT NOT NULL,
    documents BLOB NOT NULL,
    characters INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'stale',
    counts BLOB NOT NULL DEFAULT '{}',
    due_at REAL,
    sampled INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX subjects_by_key ON subjects (key);
CREATE INDEX subjects_by_state ON subjects (state);
CREATE TABLE subject_rows (name TEXT PRIMARY KEY, rows BLOB NOT NULL);
-- Every text and content key that a subject has ever had, so that `forget` finds old versions too.
CREATE TABLE subject_history (
    name TEXT NOT NULL, kind TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, value, name)
) WITHOUT ROWID;

CREATE TABLE summaries (position INTEGER PRIMARY KEY, rows BLOB NOT NULL);

CREATE TABLE batches (
    nonce TEXT PRIMARY KEY,
    phase TEXT NOT NULL,
    size INTEGER NOT NULL,
    sent_at REAL NOT NULL,
    batch_id TEXT UNIQUE,
    anchor_id TEXT,
    anchor_created REAL,
    doubted_since REAL,
    short_downloads INTEGER NOT NULL DEFAULT 0,
    withdrawn INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX batches_by_phase ON batches (phase);

CREATE TABLE attempts (
    seq INTEGER PRIMARY KEY,
    custom_id TEXT NOT NULL UNIQUE,
    key TEXT NOT NULL,
    engine TEXT NOT NULL,
    nonce TEXT,  -- of its batch; null in real time
    stage TEXT NOT NULL,
    model TEXT NOT NULL,
    number INTEGER NOT NULL,
    sent_at REAL NOT NULL,
    tariff BLOB NOT NULL,
    expected_usd REAL NOT NULL,
    reserved_usd REAL NOT NULL,
    holdback_usd REAL NOT NULL,
    outcome TEXT NOT NULL DEFAULT 'pending',
    message TEXT NOT NULL DEFAULT '',
    remedy TEXT,
    input_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    cost_usd REAL NOT NULL DEFAULT 0,
    excused INTEGER NOT NULL DEFAULT 0,
    superseded INTEGER NOT NULL DEFAULT 0,  -- by --refresh or `forget`: only its cost still counts
    spec BLOB NOT NULL
);
CREATE INDEX attempts_by_key ON attempts (key);
CREATE INDEX attempts_by_batch ON attempts (nonce);
CREATE INDEX attempts_by_time ON attempts (sent_at);
CREATE INDEX attempts_in_flight ON attempts (nonce) WHERE outcome = 'pending';
CREATE TABLE replies (custom_id TEXT PRIMARY KEY, raw BLOB NOT NULL);

CREATE TABLE baseline (
    run TEXT NOT NULL,      -- 'last', or the one 'before' it
    subject TEXT NOT NULL,
    answers TEXT NOT NULL,  -- a digest of the subject's findings before any review
    said BLOB NOT NULL,     -- {question id: [status, answer]}, as published
    PRIMARY KEY (run, subject)
);

CREATE TABLE reviews (
    id INTEGER PRIMARY KEY,
    finding_id TEXT NOT NULL,
    subject TEXT NOT NULL,
    question_id TEXT NOT NULL,
    decision TEXT NOT NULL,
    correction TEXT,
    note TEXT,
    reviewer TEXT NOT NULL,
    reviewed_at REAL NOT NULL,
    source TEXT NOT NULL,
    seen TEXT NOT NULL,
    settles INTEGER NOT NULL,
    snapshot BLOB NOT NULL
);
CREATE INDEX reviews_by_subject ON reviews (subject);
CREATE TABLE review_files (sha256 TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE review_revision (id INTEGER PRIMARY KEY, revision INTEGER NOT NULL);
INSERT INTO review_revision VALUES (1, 0);
CREATE TABLE audits (
    id INTEGER PRIMARY KEY,
    drawn_at REAL NOT NULL,
    seed INTEGER NOT NULL,
    bound REAL NOT NULL,
    strata BLOB NOT NULL
);
CREATE TABLE audit_items (
    audit_id INTEGER NOT NULL,
    finding_id TEXT NOT NULL,
    subject TEXT NOT NULL,
    snapshot BLOB NOT NULL,
    PRIMARY KEY (audit_id, finding_id)
);

INSERT INTO notes VALUES ('id', '"' || lower(hex(randomblob(16))) || '"');
