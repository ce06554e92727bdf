-- Each line is a query over the tables of queries_test.go.

-- Rows alone
SELECT 1 AS one
SELECT id, tag, n FROM a, unnest(tags) WITH ORDINALITY u (tag, n)
SELECT id, (SELECT string_agg(upper(t), '') FROM unnest(tags) t) AS s FROM a WHERE k IN (SELECT generate_series(1, 3))
SELECT id, v FROM a LEFT JOIN LATERAL json_to_record(doc) AS r (v int) ON v > 0
SELECT id FROM a WHERE at::text::timestamptz > '2030-01-02'

-- Joins
SELECT a.id, x, y FROM a LEFT JOIN b USING (k)
SELECT x, y FROM a RIGHT JOIN b ON a.k = b.k AND x < y AND y > 1
SELECT x, y FROM a FULL JOIN b ON a.k = b.k AND x > 1 AND y <> x
SELECT l.id, r.x FROM a l JOIN a r ON l.k IS NOT DISTINCT FROM r.x
SELECT id, name FROM a LEFT JOIN (VALUES (1, 'one'), (2, 'two')) v (k, name) USING (k)
SELECT n, x FROM generate_series(1, 4) n LEFT JOIN a ON k = n
SELECT a.id FROM a LEFT SEMI JOIN b ON a.k = b.k
SELECT a.id, y FROM a LEFT JOIN b ON y = (SELECT max(x) FROM a o WHERE o.k = a.k)

-- Ranges and geometry
SELECT x, y FROM a JOIN b ON x < y
SELECT x, y FROM a JOIN b ON x >= y AND a.k = b.k
SELECT a.id, b.k FROM a LEFT JOIN b ON x BETWEEN b.k AND y
SELECT a.id, b.k FROM a JOIN b ON a.k < y AND b.k <= x * 1000 - 2000
SELECT a.id, n FROM a JOIN b ON f::numeric > n - 1.5 AND f::numeric <= n
SELECT l.id, r.k FROM a l JOIN a r ON l.at BETWEEN r.at - interval '8 hours' AND r.at
SELECT l.id, r.k FROM a l JOIN a r ON l.tags[1] > r.tags[2] AND l.tags[1] <= r.tags[1] || 'x'
SELECT a.id, y FROM a JOIN b ON stxy_intersects(x, f, zone)
SELECT a.id, y FROM b LEFT JOIN a ON st_contains(zone, st_makepoint(x - 0.25, f))
SELECT a.id, y FROM a JOIN b ON stxy_dwithin(x - 4, -f, zone, 2)
SELECT a.id, y FROM a JOIN b ON stxy_dwithin(x, f + 3, zone, y * 70000, 1)
SELECT l.id, r.y FROM b l JOIN b r ON st_intersects(l.zone, r.zone)

-- Subqueries
SELECT id FROM a WHERE NOT EXISTS (SELECT FROM b WHERE b.k = a.k)
SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE b.k = a.k AND y <> x) OR x = 1
SELECT id, EXISTS (SELECT FROM b WHERE y = 5) AS e FROM a
SELECT id, k IN (SELECT y FROM b WHERE b.k > 3) AS i, x NOT IN (SELECT y FROM b WHERE b.k = a.k) AS o FROM a
SELECT id, (k, x) NOT IN (SELECT k, y FROM b WHERE id % 2 = 0) AS o, x > ALL (SELECT y FROM b WHERE k = 1) AS l FROM a
SELECT id, (SELECT max(y) FROM b WHERE b.k = a.k) AS m, (SELECT count(*) FROM b WHERE y < x) AS c FROM a
SELECT id, (SELECT count(*) FROM b WHERE b.k = a.k HAVING count(*) < 2) AS c FROM a
SELECT id, (SELECT y FROM b WHERE b.id = a.id) AS y, (SELECT doc->>'v' || y FROM b ORDER BY b.id LIMIT 1) AS d FROM a
SELECT id, CASE WHEN x > 2 THEN (SELECT sum(y) / (x - 2) FROM b WHERE b.k = a.k) END AS c FROM a
SELECT id, ARRAY(SELECT y FROM b WHERE b.k = a.k ORDER BY b.id DESC) AS ys FROM a
SELECT id FROM a WHERE x > (SELECT avg(y) FROM b) OR k = (SELECT max(k) FROM b)
SELECT id FROM b WHERE EXISTS (SELECT FROM a WHERE a.k = b.k AND x IN (SELECT y FROM b o WHERE o.n::text = b.n::text))
SELECT a.id, y FROM a LEFT JOIN LATERAL (SELECT y FROM b WHERE b.k = a.k ORDER BY y, id LIMIT 2) l ON true
SELECT a.id, s FROM a, LATERAL (SELECT y + x AS s FROM b WHERE b.k = a.k UNION SELECT x) l
SELECT id, (WITH w AS (SELECT y FROM b WHERE b.k = a.k) SELECT count(*) FROM w l JOIN w r USING (y)) AS c FROM a
SELECT id, (SELECT json_agg(t) FROM (SELECT y, n FROM b WHERE b.k = a.k ORDER BY id) t) AS j FROM a
VALUES ((SELECT count(*) FROM a)), ((SELECT min(y) FROM b))

-- Aggregates
SELECT k, min(x), max(x), count(DISTINCT x), avg(x::float8), bool_and(x > 1), bool_or(x > 4) FROM a GROUP BY k
SELECT count(*), sum(DISTINCT y) FILTER (WHERE k > 1), count(DISTINCT k) AS ks, avg(n), max(span) FROM b
SELECT k, sum(n), var_samp(y), stddev_pop(n), round(variance(y::float8)::numeric, 6) AS v FROM b GROUP BY k
SELECT k, sum(span), avg(span), sum(y::float4) AS f FROM b GROUP BY k
SELECT k, x, grouping(k, x), count(*), max(f) FROM a GROUP BY CUBE (k, x)
SELECT k, string_agg(x::text, ',' ORDER BY id), percentile_cont(0.5) WITHIN GROUP (ORDER BY f) FROM a GROUP BY k
SELECT array_agg(DISTINCT y), count(*) FROM b WHERE k = 2
SELECT id, array_agg(t) FROM a, unnest(tags) t GROUP BY id
SELECT k, sum(x) FROM a GROUP BY k HAVING sum(x) > (SELECT sum(x) / 6 FROM a)

-- The first rows, and windows
SELECT id, x FROM a ORDER BY x DESC, id LIMIT 3
SELECT x FROM a ORDER BY x NULLS FIRST OFFSET 1 FETCH FIRST 2 ROWS WITH TIES
SELECT id FROM a ORDER BY id OFFSET 4
SELECT DISTINCT ON (k) k, id FROM a ORDER BY k, x, id
SELECT id, n FROM (SELECT id, row_number() OVER (PARTITION BY k ORDER BY x, id) AS n FROM a) r WHERE n <= 2
SELECT id FROM (SELECT id, rank() OVER (PARTITION BY k ORDER BY x) AS n FROM a) r WHERE n = 1
SELECT id, sum(x) OVER (PARTITION BY k ORDER BY id), lag(x) OVER (ORDER BY id), count(*) OVER () FROM a
SELECT id, row_number() OVER () FROM (SELECT id FROM a ORDER BY x, id) s
SELECT a.k, max(y) FROM a LEFT JOIN b USING (k) GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2

-- Sets
SELECT DISTINCT k, x > 2 AS big FROM a
SELECT k FROM a EXCEPT SELECT k FROM b
SELECT k FROM a EXCEPT ALL SELECT k FROM b
SELECT k, x FROM a INTERSECT SELECT k, y FROM b
SELECT k FROM a INTERSECT ALL (SELECT k FROM b UNION ALL SELECT 1)
WITH w AS MATERIALIZED (SELECT k, sum(x) AS s FROM a GROUP BY k) SELECT k FROM w WHERE s = (SELECT max(s) FROM w)

-- The clock
SELECT id FROM a WHERE at < now()
SELECT k, count(*) FROM a WHERE at > now() - interval '10 hours' AND at <= current_timestamp GROUP BY k
SELECT id FROM a WHERE now() BETWEEN at AND at + interval '5 hours' OR x = 1
SELECT id, at::date = current_date AS today, at::date < current_date - 1 AS old FROM a
SELECT count(*) FILTER (WHERE at >= date_trunc('day', now())) AS today, count(*) FROM a
SELECT id FROM a WHERE now() - at > x * interval '2 hours'
SELECT id FROM a WHERE extract(epoch FROM at - now()) < 3600.5 AND current_date - at::date < 2
SELECT id FROM a WHERE extract(epoch FROM at) < extract(epoch FROM now()) - 7200
SELECT id FROM a WHERE at::timestamp < localtimestamp AND at::date < now()
SELECT b.id FROM b WHERE NOT EXISTS (SELECT FROM a WHERE a.k = b.k AND at > now() - interval '3 hours')
SELECT k FROM a GROUP BY k HAVING max(at) < now() - interval '1 hour'
SELECT b.id, x FROM b LEFT JOIN a ON a.k = b.k AND at + y * interval '1 hour' > now()
SELECT id FROM b WHERE now() > '2030-01-02'
