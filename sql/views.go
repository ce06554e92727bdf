package sql

import (
	"maps"
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

// registerSessionViews adds the system views whose rows are the state of sessions.
func registerSessionViews(registry *plug.Registry) {
	registry.Views = append(registry.Views,
		dumpView,
		sessionView("pg_catalog", "pg_settings", (*Session).settingRows, `name text, setting text, unit text, category text, short_desc text,
			extra_desc text, context text, vartype text, source text, min_val text, max_val text, enumvals _text, boot_val text,
			reset_val text, sourcefile text, sourceline int4, pending_restart bool`),
		sessionView("pg_catalog", "pg_stat_activity", (*Session).activityRows, `datid oid, datname name, pid int4, leader_pid int4, usesysid oid,
			usename name, application_name text, client_addr text, client_hostname text, client_port int4, backend_start timestamptz,
			xact_start timestamptz, query_start timestamptz, state_change timestamptz, wait_event_type text, wait_event text,
			state text, backend_xid xid, backend_xmin xid, query_id int8, query text, backend_type text`),
		sessionView("pg_catalog", "pg_prepared_statements", (*Session).statementRows,
			"name text, statement text, prepare_time timestamptz, parameter_types _regtype, result_types _regtype, from_sql bool"),
		sessionView("pg_catalog", "pg_cursors", (*Session).cursorRows,
			"name text, statement text, is_holdable bool, is_binary bool, is_scrollable bool, creation_time timestamptz"),
	)
	registry.Views = append(registry.Views, progressViews...)
}

type record = plug.Record

func sessionView(schema, name string, rows func(*Session) []record, columns string) plug.View {
	return plug.RecordView(schema, name, columns, func(session plug.Session, emit func(record)) error {
		for _, row := range rows(session.(*Session)) {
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
			"name": types.Of(name), "statement": types.Of(syntax.Mask(st.text)), "prepare_time": timeValue(st.prepared), "from_sql": types.Of(st.fromSQL),
			"parameter_types": arrayOf(types.Regtype, st.params, func(t *types.Type) types.Value { return types.Int(t.OID) }),
		}
		if st.columns != nil {
			row["result_types"] = arrayOf(types.Regtype, st.columns, func(c *plan.Column) types.Value { return types.Int(c.T.OID) })
		}
		if name != "" {
			rows = append(rows, row)
		}
	}
	return rows
}

func (s *Session) cursorRows() []record {
	var rows []record
	for _, name := range slices.Sorted(maps.Keys(s.portals)) {
		p := s.portals[name]
		rows = append(rows, record{
			"name": types.Of(name), "statement": types.Of(syntax.Mask(p.statement.text)), "creation_time": timeValue(p.created),
			"is_holdable": types.Of(p.hold), "is_binary": types.Of(p.binary), "is_scrollable": types.Of(p.scroll),
		})
	}
	return rows
}
