CREATE FUNCTION twice(n int) RETURNS int LANGUAGE sql IMMUTABLE RETURN n * 2;
CREATE FUNCTION scaled(n int, plus int DEFAULT 1) RETURNS int LANGUAGE sql IMMUTABLE STRICT AS 'SELECT twice(n) + plus';
CREATE TYPE state AS ENUM ('open', 'done');
CREATE TABLE regions (id int PRIMARY KEY, name text NOT NULL);
INSERT INTO regions VALUES (1, 'north'), (2, 'south');
CREATE FUNCTION region_name(wanted int) RETURNS text LANGUAGE sql STABLE AS $$SELECT (ARRAY['north', 'far south'])[wanted]$$;

CREATE TABLE orders (
    id serial PRIMARY KEY,
    region int REFERENCES regions,
    amount int NOT NULL DEFAULT twice(5) CHECK (twice(amount) < 1000),
    due date DEFAULT '01/02/2030',
    state state NOT NULL DEFAULT 'open',
    doubled int GENERATED ALWAYS AS (twice(amount)) STORED
) CHANGE_TRACKING = TRUE;
CREATE UNIQUE INDEX by_scaled ON orders (scaled(amount));
CREATE UNIQUE INDEX one_late_order ON orders (region) WHERE due > '03/04/2031' AND state = 'open';
CREATE VIEW labelled AS SELECT id, scaled(amount), region_name(region) FROM orders WHERE due < '03/04/2031';
CREATE VIEW over_labelled AS SELECT * FROM labelled WHERE scaled > 5;
INSERT INTO orders (region, amount) VALUES (1, 1), (2, 2), (1, 3);

CREATE MATERIALIZED VIEW first_total AS SELECT sum(amount) FROM orders;
CREATE MATERIALIZED VIEW by_region REFRESH ON CHANGE AS
    SELECT name, count(*), sum(twice(amount)) FROM orders JOIN regions ON region = regions.id GROUP BY name;
CREATE EXTERNAL TABLE remote_regions (id int, name text)
    ENGINE = POSTGRES WITH ('server' = '127.0.0.1', 'port' = '5432', 'table' = 'regions');
CALL relationalai.api.create_data_stream(relationalai.api.object_reference('TABLE', 'orders'), 'orders_copy');

CREATE TABLE notes (id int PRIMARY KEY, note text);
CREATE TABLE doomed (id int);
CREATE TABLE audit (id int CONSTRAINT stuck CHECK (id < 5), amount int);
CREATE DATA SINK flat LOCATION = 'env:FRESHET_SECRET_HOOK';
CREATE DATA SINK nested LOCATION = 'env:FRESHET_SECRET_HOOK' WITH OPTIONS (JSON_FORMAT = 'nested', MAX_BATCH_SIZE = '2');

CREATE STREAM plain ON orders WITH OPTIONS (DATASINK_NAME = 'flat');
CREATE STREAM changes ON orders WITH OPTIONS (DATASINK_NAME = 'flat', FORMAT = 'debezium', ON_SCHEMA_CHANGE = 'drop');
CREATE STREAM counts ON orders WITH OPTIONS (DATASINK_NAME = 'flat', EVENT = 'update');
CREATE STREAM joined ON (SELECT o.id, r.name FROM orders o JOIN regions r ON r.id = o.region WHERE scaled(amount) > 9)
    WITH OPTIONS (DATASINK_NAME = 'nested');
CREATE STREAM surviving ON notes WITH OPTIONS (DATASINK_NAME = 'flat', ON_SCHEMA_CHANGE = 'continue');
CREATE STREAM draining ON doomed WITH OPTIONS (DATASINK_NAME = 'flat');
CREATE STREAM to_audit ON (SELECT id, amount FROM orders) WITH OPTIONS (DESTINATION = 'table://audit');
CREATE STREAM to_mirror ON notes
    WITH OPTIONS (DESTINATION = 'table://notes_mirror', FORMAT = 'debezium', ON_SCHEMA_CHANGE = 'continue');

INSERT INTO orders (region, amount) VALUES (2, 4);
INSERT INTO notes VALUES (1, 'delivered');
