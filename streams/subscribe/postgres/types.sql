-- One JSON object for each of the types whose OIDs are in $1.
SELECT json_build_object(
    'id', t.oid::int8, 'name', json_build_object('schema', nspname, 'name', typname), 'kind', typtype::text,
    'display', format_type(t.oid, NULL), 'base', typbasetype::int8, 'mod', typtypmod,
    'element', (SELECT e.oid::int8 FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid AND e.typdelim = ','),
    'plainMoney', t.oid = 'money'::regtype AND (-1234.5)::money::text = '-$1,234.50',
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
FROM pg_type t JOIN pg_namespace n ON n.oid = typnamespace WHERE t.oid = ANY ($1::oid[])
