CREATE ROLE author;
CREATE SCHEMA "Odd One";
CREATE TYPE "Odd One".mood AS ENUM ('sad', 'glad');
CREATE FUNCTION outer_first(n int) RETURNS int LANGUAGE sql IMMUTABLE RETURN 0;
CREATE FUNCTION twice(n int) RETURNS int LANGUAGE sql IMMUTABLE STRICT RETURN n * 2;
CREATE OR REPLACE FUNCTION outer_first(n int) RETURNS int LANGUAGE sql IMMUTABLE RETURN twice(n) + 1;
CREATE FUNCTION quoted(n int, plus int DEFAULT 3) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT twice(n) + plus -- $function$';
CREATE FUNCTION "Odd One"."Cheer"(m "Odd One".mood DEFAULT 'sad', "Odd One".mood[] DEFAULT NULL, tail text DEFAULT 'it''s \')
  RETURNS text LANGUAGE sql STABLE RETURN CASE WHEN m = 'sad' THEN tail ELSE 'fine' END;
ALTER FUNCTION quoted OWNER TO author;
COMMENT ON FUNCTION quoted IS 'it''s quoted';

CREATE FUNCTION is_even(n int, m "Odd One".mood[] DEFAULT '{sad}') RETURNS bool LANGUAGE sql IMMUTABLE RETURN true;
CREATE FUNCTION is_odd(n int) RETURNS bool LANGUAGE sql IMMUTABLE RETURN n <> 0 AND is_even(n - 1);
CREATE OR REPLACE FUNCTION is_even(n int, m "Odd One".mood[] DEFAULT '{sad}') RETURNS bool LANGUAGE sql IMMUTABLE
  RETURN n = 0 OR is_odd(n - 1);
CREATE SEQUENCE tickets;
CREATE FUNCTION next_ticket() RETURNS bigint LANGUAGE sql RETURN nextval('tickets');

CREATE TABLE t (
  n int PRIMARY KEY CHECK (quoted(n) < quoted(50)), ticket bigint DEFAULT next_ticket(), word varchar, base int DEFAULT quoted(1),
  even bool GENERATED ALWAYS AS (is_even(n)) STORED, scaled int GENERATED ALWAYS AS (quoted(n, 1)) STORED);
CREATE UNIQUE INDEX by_lower ON t (lower(word));
CREATE UNIQUE INDEX by_quoted ON t (quoted(n % 10)) WHERE outer_first(n) > quoted(0);
CREATE FUNCTION lower(word varchar) RETURNS text LANGUAGE sql IMMUTABLE RETURN 'the same for all';
INSERT INTO t (n, word) VALUES (1, 'A'), (2, 'B'), (3, 'C');
ALTER TABLE t ADD CHECK (twice(n) > 4) NOT VALID;

CREATE VIEW v AS SELECT n, quoted(n), quoted(1) AS fixed, outer_first(n), "Odd One"."Cheer"() FROM t;
CREATE FUNCTION name_of_view() RETURNS text LANGUAGE sql STABLE RETURN 'v'::regclass::text;
CREATE MATERIALIZED VIEW kept AS SELECT sum(quoted), name_of_view() FROM v;
CREATE INDEX ON kept (quoted(sum::int));
CREATE MATERIALIZED VIEW live REFRESH ON CHANGE AS SELECT sum(quoted(n)) FROM t;
CREATE STREAM large ON (SELECT n FROM t WHERE quoted(n) > quoted(3)) WITH OPTIONS (DESTINATION = 'table://large_ones');

CREATE DATABASE other;
USE other;
CREATE SCHEMA lib;
CREATE SCHEMA app;
SET search_path = app, lib;
CREATE FUNCTION lib.twice(n int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT n + n + 100';
CREATE FUNCTION app.quoted(n int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT twice(n)';
CREATE TABLE far (n int, scaled int GENERATED ALWAYS AS (quoted(n)) STORED);
INSERT INTO far VALUES (1);
RESET search_path;
USE postgres;

-- Routines of every kind.
CREATE TABLE ledger (id int PRIMARY KEY, amount numeric);
INSERT INTO ledger VALUES (1, 2), (2, 5);
CREATE FUNCTION entries(least_amount numeric DEFAULT 0, VARIADIC ids int[] DEFAULT '{1,2}') RETURNS SETOF ledger
  LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = public, pg_temp ROWS 5
  AS $$ BEGIN RETURN QUERY SELECT * FROM ledger WHERE amount > least_amount AND id = ANY (ids); END $$;
CREATE FUNCTION entries(word text) RETURNS TABLE (id int, said text) STABLE BEGIN ATOMIC SELECT id, word FROM ledger; END;
CREATE PROCEDURE book(n int, OUT total numeric) BEGIN ATOMIC INSERT INTO ledger VALUES (n, n); SELECT sum(amount) FROM ledger; END;
CREATE FUNCTION zero_if_none(numeric) RETURNS numeric IMMUTABLE RETURN coalesce($1, 0);
CREATE AGGREGATE all_multiplied(numeric) (SFUNC = numeric_mul, STYPE = numeric, FINALFUNC = zero_if_none);
CREATE AGGREGATE counted(*) (SFUNC = int8inc, STYPE = bigint, INITCOND = '0');
CREATE VIEW summary AS SELECT all_multiplied(amount), counted(*), (SELECT max(said) FROM entries('x')) FROM entries(1.0);
REVOKE EXECUTE ON PROCEDURE book FROM PUBLIC;
COMMENT ON AGGREGATE counted(*) IS 'rows';
