-- One JSON object for each of the types whose OIDs are in $1.
SELECT json_build_object(
    'id', t.oid::int8, 'name', json_build_object('schema', nspname, 'name', typname), 'kind', typtype::text,
    'display', format_type(t.oid, NULL), 'base', coalesce(r.subtype, typbasetype)::int8, 'mod', typtypmod,
    'element', (SELECT e.oid::int8 FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid AND e.typdelim = ','),
    'plainMoney', t.oid = 'money'::regtype AND (-1234.5)::money::text = '-$1,234.50',
    'ranges', r.names,
    'labels', (
        SELECT json_agg(json_build_object('id', oid::int8, 'name', enumlabel) ORDER BY enumsortorder)
        FROM pg_enum WHERE enumtypid = t.oid),
    'checks', (
        SELECT json_object_agg(conname, pg_get_constraintdef(oid))
        FROM pg_constraint WHERE contypid = t.oid AND contype = 'c' AND convalidated),
    'attributes', (
        SELECT json_agg(json_build_object('id', attnum, 'name', attname, 'type', atttypid::int8, 'mod', atttypmod)
                        ORDER BY attnum)
        FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
        WHERE attrelid = typrelid AND relkind = 'c' AND NOT attisdropped))
FROM pg_type t JOIN pg_namespace n ON n.oid = typnamespace
-- The range and multirange types whose bounds are ordered as Freshet orders them. PostgreSQL 13 has no rngmultitypid.
LEFT JOIN LATERAL (
    SELECT rngsubtype AS subtype, (
        SELECT json_object_agg(CASE x.typtype WHEN 'r' THEN 'single' ELSE 'multi' END,
                               json_build_object('schema', home.nspname, 'name', x.typname))
        FROM pg_type x JOIN pg_namespace home ON home.oid = x.typnamespace WHERE x.oid = ANY (pair)) AS names
    FROM pg_range g JOIN pg_type s ON s.oid = rngsubtype JOIN pg_opclass c ON c.oid = rngsubopc,
        LATERAL (SELECT ARRAY[rngtypid, (to_json(g) ->> 'rngmultitypid')::oid] AS pair) p
    WHERE t.oid = ANY (pair) AND rngcanonical = 0 AND opcdefault
        AND (rngcollation = 0 OR rngcollation = '"C"'::regcollation)
        AND s.typtype IN ('b', 'e') AND s.typcategory IN ('D', 'E', 'I', 'N', 'S', 'T', 'V')) r ON true
WHERE t.oid = ANY ($1::oid[])
