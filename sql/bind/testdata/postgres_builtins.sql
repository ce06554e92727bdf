-- Gives the lines of postgres_builtins.txt: a kind, a name, and the types of any arguments.
-- An argument starts with its name and a colon, if it has one. It ends in ? if it may be left out, or * if repeated.
WITH schemas (id, prefix) AS (
  VALUES ('pg_catalog'::regnamespace::oid, ''), ('information_schema'::regnamespace, 'information_schema.')
), lines (line) AS (
  SELECT 'relation ' || prefix || relname FROM pg_class JOIN schemas ON id = relnamespace WHERE relkind IN ('r', 'v')
  UNION
  SELECT 'type ' || prefix || t.typname FROM pg_type t JOIN schemas ON id = t.typnamespace
  WHERE t.typtype <> 'c' AND NOT EXISTS (SELECT FROM pg_type e WHERE e.oid = t.typelem AND e.typtype = 'c')
  UNION
  SELECT concat_ws(' ', 'operator', oprname, l.typname, r.typname)
  FROM pg_operator LEFT JOIN pg_type l ON l.oid = oprleft JOIN pg_type r ON r.oid = oprright
  UNION
  SELECT concat_ws(' ', 'cast', t.typname, s.typname)
  FROM pg_cast JOIN pg_type s ON s.oid = castsource JOIN pg_type t ON t.oid = casttarget
  UNION
  SELECT concat_ws(' ', 'function', prefix || proname, (
    SELECT string_agg(coalesce(nullif(proargnames[n], '') || ':', '') || typname || CASE
      WHEN n > pronargs - pronargdefaults THEN '?'
      WHEN n = pronargs AND provariadic <> 0 THEN '*' ELSE '' END, ' ' ORDER BY n)
    FROM unnest(proargtypes) WITH ORDINALITY a (type, n)
    JOIN pg_type t ON t.oid = CASE WHEN n = pronargs AND provariadic <> 0 THEN provariadic ELSE type END))
  FROM pg_proc JOIN schemas ON id = pronamespace WHERE 'internal'::regtype <> ALL (proargtypes)
)
SELECT line FROM lines ORDER BY line COLLATE "C"
