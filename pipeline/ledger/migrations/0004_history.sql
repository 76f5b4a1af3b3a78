-- One row for each finished publication. Rows of the next two tables with a greater run_number are uncommitted drafts.
CREATE TABLE published_runs (
    number INTEGER PRIMARY KEY,
    run_id TEXT,
    baseline_number INTEGER NOT NULL,  -- the run that it was compared with, apart from `compare_to`; 0 for none
    as_of TEXT,
    review_revision INTEGER,
    is_review_only INTEGER NOT NULL DEFAULT 0,
    tag TEXT
);
-- A version of a subject's findings, valid from run_number until the subject's next version.
CREATE TABLE subject_states (
    subject TEXT NOT NULL,
    run_number INTEGER NOT NULL,
    answer_digest TEXT,  -- of the findings before review; null once the subject is removed
    state_digest TEXT,
    states BLOB          -- {question id: [status, answer, outcome]}; format 1 has no outcome
);
CREATE UNIQUE INDEX subject_states_by_subject ON subject_states (subject, run_number, answer_digest, state_digest);
CREATE INDEX subject_states_by_run ON subject_states (run_number);
CREATE TABLE finding_changes (
    run_number INTEGER NOT NULL,
    run_id TEXT NOT NULL,
    subject TEXT NOT NULL,
    question_id TEXT NOT NULL,
    status TEXT NOT NULL,
    previous_status TEXT NOT NULL,
    answer TEXT,
    previous_answer TEXT,
    outcome TEXT,
    previous_outcome TEXT
);

INSERT INTO published_runs (number, baseline_number) SELECT DISTINCT 1, 0 FROM baseline WHERE run = 'before';
INSERT INTO published_runs (number, baseline_number) SELECT DISTINCT 2, 1 FROM baseline WHERE run = 'last';
INSERT INTO subject_states SELECT subject, IIF(run = 'last', 2, 1), answers, '', said FROM baseline;
INSERT INTO subject_states (subject, run_number)
    SELECT subject, 2 FROM baseline GROUP BY subject HAVING max(run) = 'before';
DROP TABLE baseline;

-- A token that changes with a subject's rows or documents, so that a publication need not read unchanged ones. It is
-- random, because a counter would repeat after an older ledger is restored.
CREATE TABLE subject_revisions (name TEXT PRIMARY KEY, revision TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO subject_revisions SELECT name, hex(randomblob(8)) FROM subject_rows;
CREATE TRIGGER subject_rows_inserted AFTER INSERT ON subject_rows BEGIN
    DELETE FROM subject_revisions WHERE name = new.name;
    INSERT INTO subject_revisions VALUES (new.name, hex(randomblob(8)));
END;
CREATE TRIGGER subject_rows_updated AFTER UPDATE ON subject_rows BEGIN
    UPDATE subject_revisions SET revision = hex(randomblob(8)) WHERE name = new.name;
END;
CREATE TRIGGER subject_documents_updated AFTER UPDATE OF documents ON subjects
WHEN old.documents != new.documents BEGIN
    UPDATE subject_revisions SET revision = hex(randomblob(8)) WHERE name = new.name;
END;
CREATE TRIGGER subject_rows_deleted AFTER DELETE ON subject_rows BEGIN
    DELETE FROM subject_revisions WHERE name = old.name;
END;
