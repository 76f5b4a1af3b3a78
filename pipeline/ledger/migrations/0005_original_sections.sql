-- {passage start: section}, for the passages that a newer reader put in another section. Summaries are cached under these.
ALTER TABLE readings ADD COLUMN original_sections BLOB;
