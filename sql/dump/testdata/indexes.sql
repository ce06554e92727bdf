CREATE SCHEMA tools;
CREATE EXTENSION pg_trgm SCHEMA tools;
CREATE EXTENSION btree_gist;
CREATE TABLE stays (
	guest text, room int, nights daterange, notes text, words tsvector, language regconfig DEFAULT 'german', extras jsonb,
	EXCLUDE USING gist (room WITH =, nights WITH &&) WHERE (room > 0) DEFERRABLE
);
CREATE TRIGGER keep BEFORE INSERT ON stays FOR EACH ROW
	EXECUTE FUNCTION tsvector_update_trigger_column(words, language, notes);
CREATE INDEX ON stays USING gist (guest tools.gist_trgm_ops (siglen = 32));
CREATE INDEX ON stays USING gin (extras jsonb_path_ops) WHERE room > 0;
CREATE INDEX ON stays USING gin (to_tsvector('english', notes));
CREATE INDEX ON stays USING hash (guest);
INSERT INTO stays (guest, room, nights, notes) VALUES ('Annika', 1, '[2030-01-01,2030-01-05)', 'Zwei Betten');
