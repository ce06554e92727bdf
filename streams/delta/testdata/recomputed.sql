-- Each line is a query over the tables of queries_test.go.

WITH RECURSIVE r (m) AS (SELECT 1 UNION SELECT y FROM r JOIN b ON k = m) SELECT m FROM r
SELECT id, date_trunc('hour', now()) - at AS age FROM a
SELECT id FROM a WHERE x = extract(hour FROM now())::int % 6
SELECT id FROM a ORDER BY id LIMIT (SELECT count(*) FROM b)
SELECT id, (CASE WHEN k = 1 THEN 'today' ELSE '2030-01-01' END)::date AS day FROM a
