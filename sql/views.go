package sql

import (
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/settings"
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

func (s *Session) settingRows() []record {
	var rows []record
	for _, setting := range settings.All() {
		if !setting.Unlisted {
			rows = append(rows, s.settingRow(setting))
		}
	}
	return rows
}

func (s *Session) settingRow(setting *settings.Setting) record {
	inBaseUnit := func(value string) types.Value {
		if setting.Kind == settings.Integer {
			value = strconv.FormatInt(setting.Number(value), 10)
		}
		return types.Of(value)
	}
	row := record{
		"name": types.Of(setting.Name), "setting": inBaseUnit(s.show(setting)), "short_desc": types.Of(setting.Description),
		"context": types.Of(string(setting.Context)), "vartype": types.Of(string(setting.Kind)), "source": types.Of("default"),
		"boot_val": inBaseUnit(setting.Default), "reset_val": inBaseUnit(s.settings.ResetValue(setting)), "pending_restart": types.Of(false),
	}
	if value := s.show(setting); value != s.settings.ResetValue(setting) {
		row["source"] = types.Of("session")
	} else if value != setting.Default {
		row["source"] = types.Of("client")
	}
	if setting.Unit != "" {
		row["unit"] = types.Of(setting.Unit)
	}
	if setting.Min != setting.Max {
		row["min_val"], row["max_val"] = types.Of(strconv.FormatInt(setting.Min, 10)), types.Of(strconv.FormatInt(setting.Max, 10))
	}
	if setting.Kind == settings.Enum {
		row["enumvals"] = arrayOf(types.Text, setting.Choices, types.Of[string])
	}
	return row
}

func arrayOf[T any](elem *types.Type, items []T, value func(T) types.Value) types.Value {
	values := make([]types.Value, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return types.Of(types.NewArray(elem, values))
}

func (s *Session) activityRows() []record {
	waiting := map[int64]bool{}
	for _, lock := range s.engine.store.Locks().Locks() {
		waiting[lock.Owner.ID] = waiting[lock.Owner.ID] || !lock.Granted
	}
	var rows []record
	for _, other := range s.engine.clientSessions() {
		now := other.activity.snapshot()
		row := record{
			"datid": types.Int(now.database), "datname": s.nameOf(now.database), "pid": types.Int(other.processID),
			"usesysid": types.Int(other.loginRole), "usename": s.nameOf(other.loginRole),
			"application_name": types.Of(now.applicationName), "query": types.Of("<insufficient privilege>"),
		}
		if s.mayWatch(other.loginRole) {
			now.addDetails(row, waiting[int64(other.processID)])
		}
		rows = append(rows, row)
	}
	return rows
}

// mayWatch reports whether the session may see the details of what a role is doing.
func (s *Session) mayWatch(role catalog.OID) bool {
	return s.Catalog().IsMember(s.Role(), role) || s.isIn("pg_read_all_stats") || s.isIn("pg_monitor")
}

var idleStates = map[Status]string{Idle: "idle", InTransaction: "idle in transaction", InFailedTransaction: "idle in transaction (aborted)"}

// addDetails fills in what only a session's own role and the monitors may see.
func (r *report) addDetails(row record, waitsForLock bool) {
	row["query"], row["backend_type"] = types.Of(syntax.Mask(r.query)), types.Of("client backend")
	row["backend_start"], row["state_change"], row["state"] = timeValue(r.started), timeValue(r.changed), types.Of("active")
	if address, ok := r.address.(*net.TCPAddr); ok {
		row["client_addr"], row["client_port"] = types.Of(address.IP.String()), types.Int(address.Port)
	}
	if !r.queryStart.IsZero() {
		row["query_start"] = timeValue(r.queryStart)
	}
	if r.active || r.status == InTransaction {
		row["xact_start"] = timeValue(r.transactionStart)
	}
	if !r.active {
		row["state"], row["wait_event_type"], row["wait_event"] = types.Of(idleStates[r.status]), types.Of("Client"), types.Of("ClientRead")
	} else if waitsForLock {
		row["wait_event_type"] = types.Of("Lock")
	}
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
