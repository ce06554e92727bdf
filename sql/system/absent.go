package system

import (
	"github.com/freshetdb/freshet/sql/datatype/lsn"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// absentFunctions describe objects of kinds that Freshet does not have. Each gives what PostgreSQL
// gives for an OID that is no such object.
var absentFunctions = []declaration{
	function("pg_get_statisticsobjdef", types.Text, constant(types.Null), types.Oid),
	function("pg_get_statisticsobjdef_columns", types.Text, constant(types.Null), types.Oid),
	function("pg_statistics_obj_is_visible", types.Bool, constant(types.Null), types.Oid),
	function("pg_conversion_is_visible", types.Bool, constant(types.Null), types.Oid),
	volatile(function("pg_export_snapshot", types.Text, func(r *reader, _ []types.Value) types.Value {
		return r.fail(pgerr.Unsupported("exporting a snapshot").WithHint("Run pg_dump without --jobs."))
	})),
	// There are no publications, standbys or counts of scans.
	function("pg_relation_is_publishable", types.Bool, constant(flag(false)), types.Regclass),
	function("pg_is_in_recovery", types.Bool, constant(flag(false))),
	function("pg_last_xact_replay_timestamp", types.Timestamptz, constant(types.Null)),
	function("pg_last_wal_receive_lsn", lsn.Type, constant(types.Null)),
	function("pg_last_wal_replay_lsn", lsn.Type, constant(types.Null)),
	function("pg_jit_available", types.Bool, constant(flag(false))),
	// Statistics are read as they stand, so there is nothing to flush or to forget.
	volatile(function("pg_stat_clear_snapshot", types.Void, constant(text("")))),
	volatile(function("pg_stat_force_next_flush", types.Void, constant(text("")))),
	function("pg_stat_get_numscans", types.Int8, constant(types.Null), types.Oid),
}

// absentRelations are the catalogs of features that Freshet does not have. Clients read them all the same.
var absentRelations = []relation{
	{name: "pg_amop", id: 2602,
		columns: `oid oid, amopfamily oid, amoplefttype oid, amoprighttype oid, amopstrategy int2,
		amoppurpose char, amopopr oid, amopmethod oid, amopsortfamily oid`},
	{name: "pg_amproc", id: 2603,
		columns: `oid oid, amprocfamily oid, amproclefttype oid, amprocrighttype oid, amprocnum int2,
		amproc regproc`},
	{name: "pg_conversion", id: 2607,
		columns: `oid oid, conname name, connamespace oid, conowner oid, conforencoding int4,
		contoencoding int4, conproc regproc, condefault bool`},
	{name: "pg_event_trigger", id: 3466,
		columns: `oid oid, evtname name, evtevent name, evtowner oid, evtfoid oid, evtenabled char,
		evttags _text`},
	{name: "pg_largeobject", id: 2613, columns: `loid oid, pageno int4, data bytea`},
	{name: "pg_largeobject_metadata", id: 2995, columns: `oid oid, lomowner oid, lomacl _aclitem`},
	{name: "pg_parameter_acl", id: 6243, columns: `oid oid, parname text, paracl _aclitem`},
	{name: "pg_prepared_xacts", columns: `transaction xid, gid text, prepared timestamptz, owner name, database name`},
	{name: "pg_publication", id: 6104, columns: `oid oid, pubname name, pubowner oid, puballtables bool, pubinsert bool,
		pubupdate bool, pubdelete bool, pubtruncate bool, pubviaroot bool, pubgencols char`},
	{name: "pg_publication_namespace", id: 6237, columns: `oid oid, pnpubid oid, pnnspid oid`},
	{
		name: "pg_publication_rel", id: 6106,
		columns: `oid oid, prpubid oid, prrelid oid, prqual pg_node_tree, prattrs int2vector`,
	},
	{
		name:    "pg_publication_tables",
		columns: `pubname name, schemaname name, tablename name, attnames _name, rowfilter text`,
	},
	{name: "pg_replication_origin", id: 6000, columns: `roident oid, roname text`},
	{name: "pg_replication_slots",
		columns: `slot_name name, plugin name, slot_type text, datoid oid, database name, temporary bool,
		active bool, active_pid int4, xmin xid, catalog_xmin xid, restart_lsn text, confirmed_flush_lsn text, wal_status text,
		safe_wal_size int8, two_phase bool, two_phase_at text, inactive_since timestamptz, conflicting bool, invalidation_reason text,
		failover bool, synced bool`},
	{name: "pg_rules", columns: `schemaname name, tablename name, rulename name, definition text`},
	{name: "pg_seclabel", id: 3596, columns: `objoid oid, classoid oid, objsubid int4, provider text, label text`},
	{name: "pg_seclabels",
		columns: `objoid oid, classoid oid, objsubid int4, objtype text, objnamespace oid, objname text,
		provider text, label text`},
	{name: "pg_shseclabel", id: 3592, columns: `objoid oid, classoid oid, provider text, label text`},
	{name: "pg_stat_progress_vacuum",
		columns: `pid int4, datid oid, datname name, relid oid, phase text, heap_blks_total int8,
		heap_blks_scanned int8, heap_blks_vacuumed int8, index_vacuum_count int8, max_dead_tuple_bytes int8,
		dead_tuple_bytes int8, num_dead_item_ids int8, indexes_total int8, indexes_processed int8, delay_time float8`},
	{name: "pg_stat_replication",
		columns: `pid int4, usesysid oid, usename name, application_name text, client_addr inet, client_hostname text,
		client_port int4, backend_start timestamptz, backend_xmin xid, state text, sent_lsn pg_lsn, write_lsn pg_lsn,
		flush_lsn pg_lsn, replay_lsn pg_lsn, write_lag interval, flush_lag interval, replay_lag interval,
		sync_priority int4, sync_state text, reply_time timestamptz`},
	{name: "pg_stat_wal_receiver",
		columns: `pid int4, status text, receive_start_lsn pg_lsn, receive_start_tli int4, written_lsn pg_lsn,
		flushed_lsn pg_lsn, received_tli int4, last_msg_send_time timestamptz, last_msg_receipt_time timestamptz,
		latest_end_lsn pg_lsn, latest_end_time timestamptz, slot_name text, sender_host text, sender_port int4,
		conninfo text`},
	{name: "pg_stat_user_functions",
		columns: `funcid oid, schemaname name, funcname name, calls int8, total_time float8, self_time float8`},
	{name: "pg_statistic_ext", id: 3381, columns: `oid oid, stxrelid oid, stxname name, stxnamespace oid, stxowner oid,
		stxkeys int2vector, stxstattarget int2, stxkind _char, stxexprs pg_node_tree`},
	{
		name: "pg_transform", id: 3576,
		columns: `oid oid, trftype oid, trflang oid, trffromsql regproc, trftosql regproc`,
	},
	{name: "pg_user_mapping", id: 1418, columns: `oid oid, umuser oid, umserver oid, umoptions _text`},
	{name: "pg_user_mappings", columns: `umid oid, srvid oid, srvname name, umuser oid, usename name, umoptions _text`},
}
