-- One JSON object for each of the tables whose OIDs are in $1, as the publications in $2 have them.
WITH RECURSIVE tree (root, id) AS (
    SELECT id, id FROM unnest($1::oid[]) id
    UNION ALL
    SELECT root, inhrelid
    FROM tree JOIN pg_class parent ON parent.oid = id AND relkind = 'p' JOIN pg_inherits ON inhparent = id
), members AS (
    -- PostgreSQL refuses to update a published table whose rows it could not name.
    SELECT root, c.*, EXISTS (
        SELECT FROM pg_index WHERE indrelid = c.oid AND indisvalid AND indimmediate
        AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END
    ) AS keyed, relreplident = 'f' AND NOT EXISTS (
        SELECT FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped AND attgenerated = 'v'
    ) AS whole
    FROM tree JOIN pg_class c ON c.oid = id
), families AS (
    SELECT root, array_agg(oid ORDER BY oid) FILTER (WHERE relkind <> 'p') AS leaves,
           string_agg(relfilenode::text, ',' ORDER BY oid) AS storage,
           sum(greatest(reltuples, 0)) FILTER (WHERE relkind <> 'p')::int8 AS rows,
           bool_and(relpersistence = 'p' AND relkind IN ('r', 'p')) AS logged,
           bool_and(whole OR relkind = 'p') OR bool_and(keyed OR whole) AND bool_or(keyed AND oid = root) AS identified
    FROM members GROUP BY root
)
SELECT json_build_object(
    'id', c.oid::text, 'name', json_build_object('schema', nspname, 'name', relname), 'last_column', relnatts,
    'partitioned', relkind = 'p', 'leaves', leaves::text, 'storage', storage, 'rows', rows, 'logged', logged,
    'identified', identified, 'owned', pg_has_role(relowner, 'USAGE'),
    'readable', has_any_column_privilege(c.oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE'),
    'entries', (
        SELECT string_agg(r.oid::text, ',' ORDER BY r.oid)
        FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
        WHERE prrelid = c.oid AND pubname = ANY ($2::name[])),
    'key', (
        SELECT json_agg(attname ORDER BY n)
        FROM pg_index, unnest(indkey::int2[]) WITH ORDINALITY k (id, n), pg_attribute
        WHERE indrelid = c.oid AND indisprimary AND indimmediate AND n <= indnkeyatts
        AND attrelid = c.oid AND attnum = id),
    'identity', (
        SELECT json_agg(attname ORDER BY n)
        FROM pg_index, unnest(indkey::int2[]) WITH ORDINALITY k (id, n), pg_attribute
        WHERE indrelid = c.oid AND indimmediate AND n <= indnkeyatts AND attrelid = c.oid AND attnum = id
        AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END),
    'attributes', (
        SELECT json_agg(json_build_object(
            'id', attnum, 'name', attname, 'type', atttypid::int8, 'mod', atttypmod, 'generated', attgenerated::text,
            'version', a.xmin::text, 'missing', (
                SELECT attmissingval::text FROM pg_attribute leaf
                WHERE leaf.attrelid = ANY (leaves) AND leaf.attname = a.attname AND atthasmissing LIMIT 1)
        ) ORDER BY attnum)
        FROM pg_attribute a WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped))
FROM families JOIN pg_class c ON c.oid = root JOIN pg_namespace n ON n.oid = relnamespace
ORDER BY nspname, relname
