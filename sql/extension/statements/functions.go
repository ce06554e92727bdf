package statements

import (
	"slices"
	"strings"
	"time"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

func init() {
	builtin.RegisterExtension(builtin.Extension{
		Name: extensionName, Version: "1.12",
		Comment: "track planning and execution statistics of all SQL statements executed",
		Script: []string{
			"CREATE VIEW pg_stat_statements AS SELECT * FROM pg_stat_statements(true)",
			"CREATE VIEW pg_stat_statements_info AS SELECT * FROM pg_stat_statements_info()",
			"GRANT SELECT ON pg_stat_statements, pg_stat_statements_info TO PUBLIC",
		},
	})
}

// layout has PostgreSQL's columns. Those about planning, and about its buffers, log and compiler, are zero.
var layout = plug.NewLayout(`userid oid, dbid oid, toplevel bool=t, queryid int8, query text, plans int8=0,
	total_plan_time float8=0, min_plan_time float8=0, max_plan_time float8=0, mean_plan_time float8=0,
	stddev_plan_time float8=0, calls int8, total_exec_time float8, min_exec_time float8, max_exec_time float8,
	mean_exec_time float8, stddev_exec_time float8, rows int8, shared_blks_hit int8=0, shared_blks_read int8=0,
	shared_blks_dirtied int8=0, shared_blks_written int8=0, local_blks_hit int8=0, local_blks_read int8=0,
	local_blks_dirtied int8=0, local_blks_written int8=0, temp_blks_read int8=0, temp_blks_written int8=0,
	shared_blk_read_time float8=0, shared_blk_write_time float8=0, local_blk_read_time float8=0,
	local_blk_write_time float8=0, temp_blk_read_time float8=0, temp_blk_write_time float8=0, wal_records int8=0,
	wal_fpi int8=0, wal_bytes numeric=0, wal_buffers_full int8=0, jit_functions int8=0, jit_generation_time float8=0,
	jit_inlining_count int8=0, jit_inlining_time float8=0, jit_optimization_count int8=0,
	jit_optimization_time float8=0, jit_emission_count int8=0, jit_emission_time float8=0, jit_deform_count int8=0,
	jit_deform_time float8=0, parallel_workers_to_launch int8=0, parallel_workers_launched int8=0,
	stats_since timestamptz, minmax_stats_since timestamptz`)

// Register gives a server its own counts, and the functions that read them.
func Register(registry *plug.Registry) {
	l := &ledger{entries: map[key]*entry{}}
	registry.Meter = l
	functions := []run.Function{
		{RowsIn: run.OnRows(l.rows), Function: builtin.Function{
			Name: extensionName, Args: []*types.Type{types.Bool}, ArgNames: []string{"showtext"},
			Result: types.Row, Columns: layout.Columns,
		}},
		{RowsIn: run.OnRows(l.info), Function: builtin.Function{
			Name: extensionName + "_info", Result: types.Row,
			Columns: plug.NewLayout("dealloc int8, stats_reset timestamptz").Columns,
		}},
		{ScalarIn: run.OnValues(l.resetCall), Function: builtin.Function{
			Name: extensionName + "_reset", Result: types.Timestamptz,
			Args:     []*types.Type{types.Oid, types.Oid, types.Int8, types.Bool},
			ArgNames: strings.Fields("userid dbid queryid minmax_only"),
			Defaults: []types.Value{types.Int(0), types.Int(0), types.Int(0), types.Of(false)},
		}},
	}
	for _, function := range functions {
		function.Extension, function.Volatility = extensionName, builtin.Volatile
		registry.AddFunctions(function)
	}
}

func instant(t time.Time) types.Value {
	if t.IsZero() {
		return types.Null
	}
	return types.Of(calendar.FromTime(t))
}

// rows hide the texts of other roles, as pg_stat_activity does.
func (l *ledger) rows(f *run.Frame, args []types.Value) (rows [][]types.Value, _ error) {
	emit := layout.Emitter(func(row ...types.Value) { rows = append(rows, slices.Clone(row)) })
	seesAll := f.Catalog().IsSuperuser(f.Role()) || f.Catalog().IsMember(f.Role(), catalog.ReadAllStats)
	for _, e := range l.snapshot() {
		record := plug.Record{
			"userid": types.Int(e.role), "dbid": types.Int(e.database), "query": types.Of("<insufficient privilege>"),
			"calls": types.Of(e.calls), "rows": types.Of(e.rows), "total_exec_time": types.Of(e.total),
			"min_exec_time": types.Of(e.extremes.least), "max_exec_time": types.Of(e.extremes.most),
			"mean_exec_time": types.Of(e.mean()), "stddev_exec_time": types.Of(e.deviation()),
			"stats_since": instant(e.since), "minmax_stats_since": instant(e.extremes.since),
		}
		if seesAll || e.role == f.Role() {
			record["queryid"], record["query"] = types.Of(e.query), types.Of(e.text)
		}
		if !args[0].Bool() {
			delete(record, "query")
		}
		emit(record)
	}
	return rows, nil
}

func (l *ledger) info(*run.Frame, []types.Value) ([][]types.Value, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return [][]types.Value{{types.Of(l.evictions), instant(l.resetAt)}}, nil
}

func (l *ledger) resetCall(f *run.Frame, args []types.Value) (types.Value, error) {
	if !f.Catalog().IsSuperuser(f.Role()) {
		return types.Null, pgerr.New(pgerr.InsufficientPrivilege, "permission denied for function %s_reset", extensionName)
	}
	l.reset(key{catalog.OID(args[0].Int()), catalog.OID(args[1].Int()), args[2].Int()}, args[3].Bool(), f.StatementStart())
	return instant(f.StatementStart()), nil
}
