CREATE TYPE mood AS ENUM ('sad', 'glad');

CREATE TABLE every_type (
    id serial PRIMARY KEY, dropped int,
    b bool, i2 int2, i4 int4, i8 int8, f4 float4, f8 float8, n numeric, money numeric(10, 2),
    t text, vc varchar(5), c char(3), nm name, ch "char", bytes bytea, u uuid, o oid,
    d date, tm time, ts timestamp, tz timestamptz, iv interval,
    j json, jb jsonb, g geometry, m mood, ints int[], texts text[], moods mood[],
    twice bigint GENERATED ALWAYS AS (i4::bigint * 2) STORED
);

INSERT INTO every_type VALUES
    (DEFAULT, 0, true, -32768, 2147483647, -9223372036854775808, 1.5, 2.25e-300, 123456789012345678901234567890.0123456789, 12.5,
     'naïve ✓', 'short', 'x', 'name', 'c', '\x00ff00', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 4294967295,
     '2024-02-29', '23:59:59.999999', '1999-12-31 01:02:03.456', '2024-06-01 12:00+02', '1 year 2 mons -3 days 04:05:06.7',
     '{"a":  [1, 2]}', '{"b": {"c": null}, "a": [1.50, "two", true]}', 'POLYGON((0 0,4 0,4 4,0 0))', 'glad',
     '{{1,2},{3,NULL}}', '{"a b",NULL,""}', '{sad,glad}'),
    (DEFAULT, 0, false, 0, -1, 0, 'NaN', '-Infinity', 'NaN', -0.01,
     '', '', '', '', 'a', '', '00000000-0000-0000-0000-000000000000', 0,
     '0044-03-15 BC', '00:00', '-infinity', 'infinity', '0',
     'null', '[]', 'POINT(1.5 -2)', 'sad', '{}', '[0:1]={x,y}', '{}');

INSERT INTO every_type DEFAULT VALUES;

ALTER TABLE every_type DROP dropped, ADD added text DEFAULT 'since';

-- The check computes every index key anew, so these hold each type's key form still.
CREATE INDEX ON every_type (b, i2, i4 DESC, i8, f4, f8, n, money NULLS FIRST);
CREATE UNIQUE INDEX ON every_type (t, vc DESC, c, nm, ch, bytes, u, o);
CREATE INDEX ON every_type (d, tm, ts, tz, iv, jb, m, ints, texts, moods);
CREATE INDEX ON every_type (upper(t)) WHERE b;

CREATE ROLE clerk LOGIN;

CREATE TABLE orders (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, kind int REFERENCES every_type, amount int NOT NULL CHECK (amount > 0)
) CHANGE_TRACKING = TRUE;
GRANT SELECT ON orders TO clerk;
CREATE VIEW large_orders AS SELECT id FROM orders WHERE amount >= 20;

CREATE DATA SINK hook LOCATION = '$webhook';
CREATE STREAM caller ON orders WITH OPTIONS (DATASINK_NAME = 'hook');
CREATE STREAM copier ON orders WITH OPTIONS (DESTINATION = 'table://audit');
ALTER STREAM caller SUSPEND;
ALTER STREAM copier SUSPEND;

CALL relationalai.api.create_data_stream(relationalai.api.object_reference('TABLE', 'orders'), 'orders_copy');

INSERT INTO orders (kind, amount) VALUES (1, 10), (2, 20);

INSERT INTO orders (kind, amount) VALUES (3, 30);

UPDATE orders SET amount = 11 WHERE id = 1;

CREATE MATERIALIZED VIEW first_total AS SELECT sum(amount) FROM orders;
CREATE MATERIALIZED VIEW running_total REFRESH ON CHANGE AS SELECT sum(amount) FROM orders;
