package sqlgen

import "strings"

// templates splits a text at its semicolons.
func templates(text string) []string {
	list := strings.Split(text, ";")
	for i := range list {
		list[i] = strings.TrimSpace(list[i])
	}
	return list
}

// tameOperations, by the kind of their result, seldom fail and give equal results for equal operands.
var tameOperations = map[kind][]string{
	"T": templates(`COALESCE(<T>, <T>); NULLIF(<T>, <T>); GREATEST(<T>, <T>); LEAST(<T>, <T>, <T>);
		CASE WHEN <bool> THEN <T> END; CASE WHEN <bool> THEN <T> WHEN <bool> THEN <T> ELSE <T> END;
		CASE <int4> WHEN <int4> THEN <T> ELSE <T> END`),
	"int4": templates(
		`<int4> + <int4>; <int4> - <int2>; <int4> * <int4>; <int4> / NULLIF(<int4>, 0); <int4> % 3; - <int4>;
		abs(<int4>); length(<text>); <date> - <date>; (<int4[]>)[<int4>]; cardinality(<int4[]>); <bool>::int4`),
	"int8": templates(`<int8> + <int4>; <int8> / 2; <int4>::int8`),
	"numeric": templates(
		`<numeric> + <int4>; <numeric> - <numeric>; <numeric> * <int2>; round(<numeric>, 1); <int8>::numeric`),
	"float8": templates(`<float8> + <float8>; <float8> * 2; floor(<float8>); <int4>::float8`),
	"text": templates(
		`<text> || <varchar>; lower(<text>); substr(<text>, 2); <int4>::text; <char(3)>::text; btrim(<text>)`),
	"date":      templates(`<date> + <int2>; <timestamp>::date`),
	"timestamp": templates(`<timestamp> + interval '1 day'; date_trunc('month', <timestamp>); <date>::timestamp`),
	"int4[]":    templates(`ARRAY[<int4>, <int4>]; <int4[]> || <int4>; (<int4[]>)[2:]`),
	"bool": templates(`<T> = <T>; <T> = <T>; <T> < <T>; <T> >= <T>; <T> <> <T>; <T> IS NULL; <T> IS NOT NULL;
		<T> IS DISTINCT FROM <T>; <T> IS NOT DISTINCT FROM <T>; <T> BETWEEN <T> AND <T>; <T> NOT BETWEEN SYMMETRIC <T> AND <T>;
		<T> IN (<T>, <T>, <T>); <T> NOT IN (<T>, <T>); <int4> IN (1, 2, 3, 5); <int4> NOT IN (1, 2); <int4> NOT IN (0, NULL);
		<text> IN ('a', 'b', NULL); <int4> = ANY (<int4[]>); <int4> > ALL (<int4[]>); <bool> IS NOT TRUE; <bool> IS FALSE; <bool> IS UNKNOWN;
		<int4> = <int8>; <int2> < <int8>; <int4> = <numeric>; <int4> >= <float8>; <numeric> = <float8>; <text> = <varchar>;
		<char(3)> = <varchar>; <char(3)> <= <text>; <date> = <timestamp>; <date> < <timestamp>; <text> LIKE 'a%'; <text> NOT LIKE '_';
		(<int4>, <T>) < (<int4>, <T>); (<int4>, <T>) = (<int4>, <T>); (<int4>, <T>) IS NOT NULL`),
}

// aggregates, by the kind of their result, do not depend on the order of the rows.
var aggregates = map[kind][]string{
	"int4": templates(`count(*)::int4; count(<T>)::int4; sum(<int4>)::int4; min(<int4>); max(<int4>)`),
	"int8": templates(`count(<T>); sum(<int2>); max(<int8>)`),
	"int2": templates(`min(<int2>); bit_or(<int2>)`),
	"numeric": templates(`sum(<numeric>); sum(<int8>); avg(<int4>)::numeric(20,2); min(<numeric>);
		stddev(<int4>)::numeric(20,2); var_pop(<int2>)::numeric(20,2)`),
	"float8":    templates(`sum(<float8>); max(<float8>); min(<float8>)`),
	"text":      templates(`min(<text>); max(<varchar>)`),
	"varchar":   templates(`min(<varchar>)::varchar`),
	"char(3)":   templates(`max(<char(3)>)::char(3)`),
	"bool":      templates(`bool_and(<bool>); bool_or(<bool>)`),
	"date":      templates(`min(<date>)`),
	"timestamp": templates(`max(<timestamp>)`),
	"int4[]":    templates(`max(<int4[]>)`),
}

// collectors take an argument and an order.
var collectors = map[kind]struct {
	format string
	arg    kind
}{
	"text":   {"left(string_agg(%s, ',' ORDER BY %s), 60)", "text"},
	"int4[]": {"((array_agg(%s ORDER BY %s))[1:9])", "int4"},
}

var dateFields = strings.Fields(`microseconds milliseconds second minute hour day week month quarter year decade century
	millennium dow isodow doy isoyear epoch julian`)

// edgeOperations may fail. <N> is one numeric type throughout, <number> any, and <small> a count.
var edgeOperations = templates(`
	<number> + <number>; <number> - <number>; <number> * <number>; <number> / <number>; <number> % <number>; - <N>; @ <N>;
	<number> < <number>; <number> = <number>; <N>::int2; <N>::int4; <N>::int8; <N>::numeric; <N>::float4; <N>::float8;
	<N>::numeric(5,2); abs(<N>); sign(<N>); round(<N>); round(<numeric>, <small>); trunc(<N>); trunc(<numeric>, <small>);
	ceil(<N>); floor(<N>); sqrt(<N>); ln(<numeric>); log(<numeric>); power(<numeric>, <small>); mod(<N>, <N>); div(<numeric>, <numeric>);
	gcd(<int4>, <int8>); lcm(<int4>, <int4>); scale(<numeric>); trim_scale(<numeric>); width_bucket(<N>, <N>, <N>, <small>);
	<int4> & <int8>; <int4> << <int4>; <int8> >> <int4>; ~ <int2>; to_hex(<int4>);
	to_char(<N>, '9,999.99'); to_char(<N>, 'FM0999.0'); to_char(<N>, 'S999D9');
	<T>::{type}; <T>::{type}; <T>::text; <text>::{type}; <T>::varchar(2); <T>::char(4);
	<T> = <T>; <T> < <T>; <T> IS DISTINCT FROM <T>; <T> IN (<T>, <T>); GREATEST(<T>, <T>); NULLIF(<T>, <T>); COALESCE(<T>, <number>);
	ARRAY[<T>, <T>]; ROW(<T>, <text>); to_jsonb(<T>); to_json(<T>); concat(<T>, <text>); concat_ws(<text>, <T>, <T>); <text> || <T>;
	format('%s %L', <T>, <T>); quote_nullable(<T>); <T> + <T>; <T> - <T>;
	length(<text>); length(<char(3)>); octet_length(<text>); upper(<text>); initcap(<text>); reverse(<text>); md5(<text>); ascii(<text>);
	substr(<text>, <int4>, <int4>); substring(<text> FROM <small>); left(<text>, <int4>); right(<text>, <small>);
	lpad(<text>, <small>, <text>); rpad(<text>, <small>); repeat(<text>, <small>); btrim(<text>, <text>); ltrim(<text>);
	replace(<text>, <text>, <text>); translate(<text>, <text>, <text>); strpos(<text>, <text>); split_part(<text>, <text>, <small>);
	overlay(<text> PLACING <text> FROM <small> FOR <small>); starts_with(<text>, <text>); quote_ident(<text>); chr(<int4>);
	<text> LIKE <text>; <text> ILIKE <text>; <char(3)> LIKE <text>; <text> ~ <text>; <text> SIMILAR TO <text>;
	regexp_replace(<text>, <text>, <text>, 'g'); regexp_match(<text>, '(a)(b)?'); regexp_split_to_array(<text>, <text>);
	string_to_array(<text>, <text>, <text>); encode(<bytea>, 'base64'); <bytea> || <bytea>; substr(<bytea>, <small>, <small>);
	<date> + <int4>; <date> - <date>; <date> + <interval>; <date> + <time>; <date> < <timestamptz>; <timestamp> - <timestamp>;
	<timestamp> + <interval>; <timestamptz> - <interval>; <time> + <interval>; <time> - <time>; <interval> + <interval>;
	<interval> * <float8>; <interval> / <number>; age(<timestamp>, <timestamp>); justify_interval(<interval>); justify_hours(<interval>);
	extract({field} FROM <date>); extract({field} FROM <timestamp>); extract({field} FROM <timestamptz>); extract({field} FROM <interval>);
	extract({field} FROM <time>); date_part('{field}', <timestamp>); date_trunc('{field}', <timestamp>); date_trunc('{field}', <interval>);
	date_trunc('{field}', <timestamptz>, 'America/New_York'); date_bin(<interval>, <timestamp>, <timestamp>);
	<timestamp> AT TIME ZONE 'Asia/Kolkata'; <timestamptz> AT TIME ZONE 'America/New_York'; to_timestamp(<float8>);
	make_date(<int4>, <int4>, <int4>); make_time(<int4>, <int4>, <float8>); (<date>, <date>) OVERLAPS (<date>, <date>);
	to_char(<timestamp>, 'YYYY-MM-DD HH12:MI:SS.US AM Dy Mon IW Q'); to_char(<interval>, 'YYYY MM DD HH24:MI');
	(<int4[]>)[<small>]; (<int4[]>)[<small>:<small>]; (<int4[]>)[<small>][<small>]; (<text[]>)[:<small>][<small>];
	<int4[]> || <int4[]>; <int4> || <int4[]>; <int4[]> @> <int4[]>; <text[]> && <text[]>; <int4> = ANY (<int4[]>); <text> <> ALL (<text[]>);
	array_length(<int4[]>, <small>); array_dims(<int4[]>); array_position(<int4[]>, <int4>); array_remove(<int4[]>, <int4>);
	array_to_string(<text[]>, <text>, <text>); ARRAY(SELECT unnest(<int4[]>)); ARRAY(SELECT generate_series(<small>, <small>, <small>));
	<jsonb> -> <text>; <jsonb> ->> <small>; <jsonb> #> <text[]>; <jsonb> @> <jsonb>; <jsonb> ? <text>; <jsonb> || <jsonb>; <jsonb> - <text>;
	jsonb_typeof(<jsonb>); jsonb_array_length(<jsonb>); jsonb_set(<jsonb>, <text[]>, <jsonb>); jsonb_strip_nulls(<jsonb>);
	jsonb_build_object(<text>, <T>); json_build_array(<T>, <T>)`)
