CREATE SEQUENCE tickets;
CREATE FUNCTION is_small(n int) RETURNS boolean LANGUAGE sql IMMUTABLE RETURN n < 100;
CREATE DOMAIN ticket AS int NOT NULL DEFAULT nextval('tickets') CHECK (is_small(VALUE));
CREATE DOMAIN label AS varchar(8);
CREATE TABLE places (name label, ticket ticket);
CREATE TYPE visit AS (place places, tickets ticket[]);
COMMENT ON COLUMN visit.place IS 'where';
CREATE TABLE visits (id int PRIMARY KEY, v visit);
CREATE VIEW named AS SELECT id, ((v).place).name FROM visits;
CREATE FUNCTION all_named() RETURNS SETOF named LANGUAGE sql AS 'SELECT * FROM public.named';
CREATE TABLE notes (text label, n int);
INSERT INTO notes VALUES ('', 0);
INSERT INTO places (name) VALUES ('quay');
INSERT INTO visits SELECT 1, ROW(p, '{7}')::visit FROM places p;
CREATE DOMAIN title AS label;
ALTER TABLE notes ALTER text TYPE title;
ALTER DOMAIN title ADD CONSTRAINT filled CHECK (VALUE <> '') NOT VALID;
COMMENT ON CONSTRAINT filled ON DOMAIN title IS 'from now on';
ALTER TYPE visit ADD ATTRIBUTE day date;
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO public.notes VALUES (TG_ARGV[0], NEW.id); RETURN NEW; END';
CREATE TRIGGER noted AFTER INSERT OR UPDATE OF v ON visits FOR EACH ROW WHEN (NEW.id > 0) EXECUTE FUNCTION note('it''s');
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON visits INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note('late');
CREATE TRIGGER instead INSTEAD OF INSERT ON named FOR EACH ROW EXECUTE FUNCTION note('view');
ALTER TABLE visits ENABLE REPLICA TRIGGER late;
COMMENT ON TRIGGER noted ON visits IS 'an audit';

CREATE FUNCTION minutes_apart(a time, b time) RETURNS float8 IMMUTABLE RETURN extract(epoch FROM a - b) / 60;
CREATE TYPE shift AS RANGE (subtype = time, subtype_diff = minutes_apart, multirange_type_name = rota);
CREATE TYPE titles AS RANGE (subtype = title, collation = "C");
COMMENT ON TYPE rota IS 'A day''s shifts';
CREATE TABLE desks AS SELECT B'101' AS bits, inet '10.0.0.1/8' AS ip, money '1234.5' AS rent, timetz '10:00+02' AS opens,
    tstzrange('2024-01-01 00:00Z', NULL) AS let, rota(shift('08:00', '12:00'), shift('13:00', '17:00')) AS hours;
CREATE VIEW mornings AS SELECT hours * rota(shift(NULL, '10:00')) AS hours, bits & bit '110' AS bits FROM desks;
ALTER TYPE shift RENAME TO turn;

CREATE TABLE parcels (
    doc jsonb CHECK (JSON_EXISTS(doc, '$.items[*] ? (@.n > $least)' PASSING 0 AS least)),
    filter jsonpath DEFAULT '$.items[*].n',
    label title GENERATED ALWAYS AS (JSON_VALUE(doc, '$.label' RETURNING title DEFAULT 'it''s' ON EMPTY)) STORED
);
CREATE INDEX ON parcels (JSON_QUERY(doc, '$.items[*].n' WITH WRAPPER));
INSERT INTO parcels (doc) VALUES ('{"items": [{"n": 1, "tags": ["a"]}, {"n": 2}]}');
CREATE VIEW parcel_items AS SELECT i.*, JSON_OBJECT('all': jsonb_path_query_array(doc, filter)) AS siblings
FROM parcels, JSON_TABLE(doc, '$.items[*]' COLUMNS (n int, NESTED '$.tags[*]' COLUMNS (tag title PATH '$'))) i;
