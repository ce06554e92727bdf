CREATE SCHEMA library;
CREATE EXTENSION btree_gist;
CREATE EXTENSION citext;
CREATE EXTENSION hstore;
CREATE EXTENSION pg_trgm;
CREATE COLLATION library.loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE library.books (
  code citext PRIMARY KEY, author text COLLATE library.loose, title text, labels hstore, keeper name DEFAULT current_user,
  words tsvector GENERATED ALWAYS AS (to_tsvector('english', title)) STORED);
CREATE INDEX ON library.books USING gin (words);
CREATE INDEX ON library.books USING gin (labels);
CREATE INDEX ON library.books USING gin (title gin_trgm_ops);
ALTER TABLE library.books ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON library.books USING (keeper = current_user);
GRANT SELECT (code, title) ON library.books TO PUBLIC;
CREATE TRIGGER same BEFORE UPDATE ON library.books FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
CREATE TABLE library.rooms (room int, during tstzrange, EXCLUDE USING gist (room WITH =, during WITH &&));
CREATE TABLE library.loans (day date PRIMARY KEY, reader inet) PARTITION BY RANGE (day);
CREATE TABLE library.loans_2020 PARTITION OF library.loans FOR VALUES FROM ('2020-01-01') TO ('2021-01-01');
CREATE TABLE library.loans_other PARTITION OF library.loans DEFAULT;
INSERT INTO library.books VALUES ('A1', 'Anon', 'Floods', 'shelf => 3');
INSERT INTO library.loans VALUES ('2020-05-05', '10.0.0.1'), ('2030-01-01', '::1');
