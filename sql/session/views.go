package session

import (
	"maps"
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

// views are the system views whose rows are the state of sessions.
func (d *Directory) views() []plug.View {
	return []plug.View{
		sessionView("pg_catalog", "pg_settings", settingRows, settingColumns),
		sessionView("pg_catalog", "pg_stat_activity", d.activityRows,
			`datid oid, datname name, pid int4, leader_pid int4, usesysid oid,
			usename name, application_name text, client_addr inet, client_hostname text, client_port int4, backend_start timestamptz,
			xact_start timestamptz, query_start timestamptz, state_change timestamptz, wait_event_type text, wait_event text,
			state text, backend_xid xid, backend_xmin xid, query_id int8, query text, backend_type text`),
		sessionView("pg_catalog", "pg_stat_database", d.databaseRows, databaseColumns),
		sessionView("pg_catalog", "pg_stat_ssl", d.socketRows(describeTLS),
			"pid int4, ssl bool, version text, cipher text, bits int4, client_dn text, client_serial numeric, issuer_dn text"),
		sessionView("pg_catalog", "pg_stat_gssapi", d.socketRows(func(Socket) record { return record{} }),
			"pid int4, gss_authenticated bool=f, principal text, encrypted bool=f, credentials_delegated bool=f"),
		sessionView("pg_catalog", "pg_prepared_statements", d.own((*Session).statementRows),
			"name text, statement text, prepare_time timestamptz, parameter_types _regtype, result_types _regtype, from_sql bool"),
		sessionView("pg_catalog", "pg_cursors", d.own((*Session).cursorRows),
			"name text, statement text, is_holdable bool, is_binary bool, is_scrollable bool, creation_time timestamptz"),
		sessionView("pg_catalog", "pg_stat_progress_copy", d.copyProgressRows,
			`pid int4, datid oid, datname name, relid oid,
			command text, type text, bytes_processed int8, bytes_total int8, tuples_processed int8, tuples_excluded int8,
			tuples_skipped int8`),
		sessionView("freshet", "progress", d.progressRows, `pid int4, role_name name, database_name name, work text,
			schema_name name, object_name name, started timestamptz, rows_done int8, rows_total int8, bytes_done int8,
			bytes_total int8, fraction_done float8`),
	}
}

// own gives the rows of the reader's own session. A background worker has none.
func (d *Directory) own(rows func(*Session) []record) func(*run.Frame) []record {
	return func(f *run.Frame) []record {
		if s := d.sessionOf(f); s != nil {
			return rows(s)
		}
		return nil
	}
}

type record = plug.Record

func sessionView(schema, name string, rows func(*run.Frame) []record, columns string) plug.View {
	return plug.RecordView(schema, name, columns, func(f *run.Frame, emit func(record)) error {
		for _, row := range rows(f) {
			emit(row)
		}
		return nil
	})
}

func timeValue(t time.Time) types.Value { return types.Int(calendar.FromTime(t)) }

func arrayOf[T any](elem *types.Type, items []T, value func(T) types.Value) types.Value {
	values := make([]types.Value, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return types.Of(types.NewArray(elem, values))
}

func (s *Session) statementRows() []record {
	var rows []record
	for _, name := range slices.Sorted(maps.Keys(s.statements)) {
		st := s.statements[name]
		row := record{
			"name": types.Of(name), "statement": types.Of(syntax.Mask(st.Text())), "prepare_time": timeValue(st.at),
			"from_sql": types.Of(st.fromSQL),
			"parameter_types": arrayOf(types.Regtype, st.Params(), func(t *types.Type) types.Value {
				return types.Int(t.OID)
			}),
		}
		if st.Columns() != nil {
			row["result_types"] = arrayOf(types.Regtype, st.Columns(), func(c *plan.Column) types.Value {
				return types.Int(c.T.OID)
			})
		}
		if name != "" {
			rows = append(rows, row)
		}
	}
	return rows
}

func (s *Session) cursorRows() []record {
	var rows []record
	for _, name := range slices.Sorted(maps.Keys(s.portals.byName)) {
		p := s.portals.byName[name]
		rows = append(rows, record{
			"name": types.Of(name), "statement": types.Of(syntax.Mask(p.statement.Text())),
			"creation_time": timeValue(p.created),
			"is_holdable":   types.Of(p.hold), "is_binary": types.Of(p.binary), "is_scrollable": types.Of(p.scroll),
		})
	}
	return rows
}
