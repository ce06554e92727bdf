-- format1.zip is the data folder that a release of storage format 1 left after this script. Never change either.
CREATE ROLE french LOGIN;
ALTER ROLE french SET datestyle = 'ISO, DMY';
ALTER ROLE french SET intervalstyle = sql_standard;
SET datestyle = 'ISO, DMY';
CREATE VIEW owned AS SELECT date '01/02/2024' AS d, interval '-1 2:00:00' AS i;
ALTER VIEW owned OWNER TO french;
CREATE VIEW telling AS SELECT date '01/02/2024' AS d, date '31/12/2024' AS e;
CREATE VIEW guessed AS SELECT date '01/02/2024' AS d;
CREATE TABLE days (d date);
CREATE MATERIALIZED VIEW fresh REFRESH ON CHANGE AS SELECT d FROM days WHERE d > '01/02/2024';
-- These rows were not indexed, as they are before 1 March.
CREATE TABLE sound (d date, since date DEFAULT '31/12/2024');
CREATE UNIQUE INDEX ON sound (d) WHERE d > '01/03/2024';
INSERT INTO sound VALUES ('2024-02-01');
CREATE TABLE doubled (d date);
CREATE UNIQUE INDEX ON doubled (d) WHERE d > '01/03/2024';
INSERT INTO doubled VALUES ('2024-02-01'), ('2024-02-01');
RESET datestyle;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE VIEW unhappy AS SELECT 'sad'::mood AS m;
CREATE FUNCTION lc(x text) RETURNS text IMMUTABLE RETURN lower(x);
CREATE FUNCTION norm(x text DEFAULT 'X') RETURNS text IMMUTABLE RETURN lc(x);
CREATE FUNCTION quoted(x text) RETURNS text LANGUAGE sql AS 'select lc(x)';
CREATE FUNCTION fact(n int) RETURNS bigint RETURN CASE WHEN n < 2 THEN 1 ELSE n * fact(n - 1) END;
CREATE FUNCTION moment() RETURNS timestamptz RETURN 'now'::timestamptz;
