package system

import (
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/storage/lock"
)

// Scans and writes are not counted, so those columns are NULL. The rest is what ANALYZE last saw.
const tableStatisticsColumns = `relid oid, schemaname name, relname name, seq_scan int8, last_seq_scan timestamptz, seq_tup_read int8,
	idx_scan int8, last_idx_scan timestamptz, idx_tup_fetch int8, n_tup_ins int8, n_tup_upd int8, n_tup_del int8, n_tup_hot_upd int8,
	n_tup_newpage_upd int8, n_live_tup int8=0, n_dead_tup int8=0, n_mod_since_analyze int8, n_ins_since_vacuum int8, last_vacuum timestamptz,
	last_autovacuum timestamptz, last_analyze timestamptz, last_autoanalyze timestamptz, vacuum_count int8, autovacuum_count int8,
	analyze_count int8, autoanalyze_count int8, total_vacuum_time float8, total_autovacuum_time float8, total_analyze_time float8,
	total_autoanalyze_time float8`

const (
	indexNameColumns       = "relid oid, indexrelid oid, schemaname name, relname name, indexrelname name, "
	indexStatisticsColumns = indexNameColumns +
		"idx_scan int8, last_idx_scan timestamptz, idx_tup_read int8, idx_tup_fetch int8"

	// Nothing is kept in blocks, so those counts are NULL too.
	indexBlockColumns    = indexNameColumns + "idx_blks_read int8, idx_blks_hit int8"
	sequenceBlockColumns = "relid oid, schemaname name, relname name, blks_read int8, blks_hit int8"
	tableBlockColumns    = `relid oid, schemaname name, relname name, heap_blks_read int8, heap_blks_hit int8,
		idx_blks_read int8, idx_blks_hit int8, toast_blks_read int8, toast_blks_hit int8, tidx_blks_read int8,
		tidx_blks_hit int8`
)

var statisticsRelations = slices.Concat(
	byOwner("pg_stat_%s_tables", tableStatisticsColumns, eachRelation(tableStatisticsRows)),
	byOwner("pg_stat_%s_indexes", indexStatisticsColumns, eachRelation(indexStatisticsRows)),
	byOwner("pg_statio_%s_tables", tableBlockColumns, eachRelation(tableBlockRows)),
	byOwner("pg_statio_%s_indexes", indexBlockColumns, eachRelation(indexStatisticsRows)),
	byOwner("pg_statio_%s_sequences", sequenceBlockColumns, eachOfKind(catalog.SequenceKind, relationNames)),
)

// byOwner declares a view of all objects, one of the users' and one of the system's, which stores none.
func byOwner(name, columns string, rows func(*reader, func(row))) []relation {
	return []relation{
		{name: fmt.Sprintf(name, "all"), columns: columns, rows: rows},
		{name: fmt.Sprintf(name, "user"), columns: columns, rows: rows},
		{name: fmt.Sprintf(name, "sys"), columns: columns},
	}
}

var activityRelations = []relation{
	{name: "pg_stats", rows: eachRelation(columnStatisticsRows),
		columns: `schemaname name, tablename name, attname name, inherited bool=f,
		null_frac float4, avg_width int4, n_distinct float4, most_common_vals _text, most_common_freqs _float4, histogram_bounds _text,
		correlation float4, most_common_elems _text, most_common_elem_freqs _float4, elem_count_histogram _float4,
		range_length_histogram _text, range_empty_frac float4, range_bounds_histogram _text`},
	{name: "pg_locks", live: true, rows: lockRows,
		columns: `locktype text, database oid, relation oid, page int4, tuple int2, virtualxid text,
		transactionid xid, classid oid, objid oid, objsubid int2, virtualtransaction text, pid int4, mode text, granted bool,
		fastpath bool=f, waitstart timestamptz`},
	{
		name: "pg_timezone_names", live: true, rows: zoneRows,
		columns: "name text, abbrev text, utc_offset interval, is_dst bool",
	},
	{name: "pg_timezone_abbrevs", live: true, rows: abbreviationRows,
		columns: "abbrev text, utc_offset interval, is_dst bool"},
}

func float4(x float64) types.Value { return types.Of(float64(float32(x))) }

func relationNames(r *reader, table *catalog.Relation) row {
	return row{"relid": number(table.ID), "schemaname": r.nameOf(table.Parent), "relname": text(table.Name)}
}

func tableBlockRows(r *reader, table *catalog.Relation, emit func(row)) {
	if isStored(table) && !table.BuiltIn() {
		emit(relationNames(r, table))
	}
}

func tableStatisticsRows(r *reader, table *catalog.Relation, emit func(row)) {
	if !isStored(table) || table.BuiltIn() {
		return
	}
	values := relationNames(r, table)
	if table.Statistics() != nil {
		values["n_live_tup"] = number(int64(table.Statistics().Rows))
	}
	emit(values)
}

func indexStatisticsRows(r *reader, table *catalog.Relation, emit func(row)) {
	for _, index := range table.Indexes() {
		emit(row{
			"relid": number(table.ID), "indexrelid": number(index.ID), "schemaname": r.nameOf(table.Parent),
			"relname": text(table.Name), "indexrelname": text(index.Name),
		})
	}
}

func columnStatisticsRows(r *reader, table *catalog.Relation, emit func(row)) {
	if table.Statistics() == nil || r.cat.Restricted(r.Role(), table) {
		return
	}
	for _, column := range table.Columns {
		seen, found := table.Statistics().Columns[column.ID]
		if found && r.cat.PrivilegesOn(r.Role(), table, &column)&catalog.Select != 0 {
			emit(row{
				"schemaname": r.nameOf(table.Parent), "tablename": text(table.Name), "attname": text(column.Name),
				"null_frac": float4(seen.NullShare), "n_distinct": float4(seen.Distinct),
			})
		}
	}
}

// lockRows leaves out the locks on rows, keys and names, as PostgreSQL does, unless they are awaited.
func lockRows(r *reader, emit func(row)) {
	for _, held := range r.Txn().Store().Locks().Locks() {
		values := row{
			"pid": onlyIf(held.Owner.ID > 0, number(held.Owner.ID)), "mode": text(held.Mode.String()),
			"granted": flag(held.Granted),
		}
		switch tag := held.Tag; {
		case tag.Kind == lock.KindAdvisory:
			values["locktype"] = text("advisory")
			values["database"] = number(uint32(tag.A))
			values["objsubid"] = number(tag.A >> 32)
			values["classid"], values["objid"] = number(tag.B>>32), number(uint32(tag.B))
		case tag.Kind == lock.KindTable:
			object := r.cat.Get(catalog.OID(tag.A))
			values["database"] = number(r.cat.DatabaseOf(object))
			if listedIn := catalogOf(object); object == nil || listedIn == classCatalog {
				values["locktype"], values["relation"] = text("relation"), number(tag.A)
			} else {
				values["locktype"] = text("object")
				values["classid"] = number(listedIn)
				values["objid"] = number(tag.A)
				values["objsubid"] = number(0)
			}
		case held.Granted:
			continue
		default:
			values["locktype"] = text(either(tag.Kind == lock.KindName, "object", "tuple"))
		}
		emit(values)
	}
}

func zoneRows(r *reader, emit func(row)) {
	const microsPerSecond = 1_000_000
	for _, name := range calendar.ZoneNames() {
		if zone, err := calendar.LoadZone(name); err == nil {
			now := r.Now().In(zone)
			abbreviation, seconds := now.Zone()
			offset := calendar.Interval{Micros: int64(seconds) * microsPerSecond}
			emit(row{
				"name": text(name), "abbrev": text(abbreviation), "utc_offset": types.Of(offset),
				"is_dst": flag(now.IsDST()),
			})
		}
	}
}

func abbreviationRows(r *reader, emit func(row)) {
	for _, a := range calendar.Abbreviations(r.Zone(), r.Now()) {
		emit(row{"abbrev": text(a.Name), "utc_offset": types.Of(a.Offset), "is_dst": flag(a.Summer)})
	}
}
