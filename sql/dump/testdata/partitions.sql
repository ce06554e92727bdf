CREATE TYPE mood AS ENUM ('sad', 'ok', 'glad');
CREATE FUNCTION initial(text) RETURNS text IMMUTABLE RETURN left($1, 1);
CREATE TABLE owners (id int PRIMARY KEY);
CREATE TABLE notes (
  day date, id int GENERATED ALWAYS AS IDENTITY, owner int REFERENCES owners ON DELETE SET NULL (owner), body text DEFAULT 'empty',
  size int GENERATED ALWAYS AS (length(body)) STORED, PRIMARY KEY (day, id), CHECK (body <> 'bad')
) PARTITION BY RANGE (day);
CREATE TABLE notes_old PARTITION OF notes FOR VALUES FROM (MINVALUE) TO ('2020-01-01');
CREATE TABLE notes_new PARTITION OF notes FOR VALUES FROM ('2020-01-01') TO ('2030-01-01') PARTITION BY HASH (id);
CREATE TABLE notes_0 PARTITION OF notes_new FOR VALUES WITH (modulus 2, remainder 0);
CREATE TABLE notes_1 (body text, size int GENERATED ALWAYS AS (length(body)) STORED, owner int, id int NOT NULL, day date NOT NULL,
  CONSTRAINT notes_body_check CHECK (body <> 'bad'));
ALTER TABLE notes_new ATTACH PARTITION notes_1 FOR VALUES WITH (modulus 2, remainder 1);
CREATE INDEX by_body ON notes (lower(body)) WHERE owner > 0;
CREATE INDEX own ON notes_1 (size);
ALTER TABLE notes_1 REPLICA IDENTITY FULL, CLUSTER ON own;
CREATE TABLE links (day date, id int, FOREIGN KEY (day, id) REFERENCES notes, CHECK (id > 0) NO INHERIT);
CREATE TABLE moods (m mood, name text) PARTITION BY LIST (m);
CREATE TABLE low PARTITION OF moods FOR VALUES IN ('sad', NULL);
CREATE TABLE high PARTITION OF moods DEFAULT PARTITION BY RANGE (initial(name), name);
CREATE TABLE high_a PARTITION OF high FOR VALUES FROM ('a', MINVALUE) TO ('m', 'it''s');
CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.body = upper(NEW.body); RETURN NEW; END';
INSERT INTO owners VALUES (1);
INSERT INTO notes (day, owner, body) VALUES ('2019-01-01', 1, 'a'), ('2021-01-01', 1, 'b'), ('2022-01-01', NULL, 'c'), ('2023-01-01', 1, 'd');
INSERT INTO links VALUES ('2021-01-01', 2);
INSERT INTO moods VALUES ('sad', 'x'), (NULL, 'y'), ('ok', 'bob');
CREATE TRIGGER loud BEFORE INSERT ON notes FOR EACH ROW EXECUTE FUNCTION shout();
ALTER TABLE notes_old DISABLE TRIGGER loud;
