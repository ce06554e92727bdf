package monitor

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/sink"
)

// Statements serves DROP, GRANT, SHOW and DESCRIBE of streams.
var Statements object.Statements = object.Presenter[definition]{
	Finder:     finder{},
	FindBurden: findBurden,
	DDL:        ddl,
	Columns: object.TextColumns("monitor_id", "table_name", "event", "increasing_column", "filter_expression",
		"max_consecutive_failures", "failed_notifications_table_name", "datasink_name", "status"),
	Describe: describe,
}

func describe(f *run.Frame, s *stream) ([]types.Value, error) {
	cat, d := f.Catalog(), &s.Def
	return []types.Value{
		types.Of(qualifiedName(cat, s.Parent, nameOf(s))), types.Of(sourceName(cat, s)),
		types.Of(strings.Join(d.Events, ",")),
		object.TextOrNull(d.IncreasingColumn), object.TextOrNull(d.Filter), types.Of(strconv.Itoa(d.MaxFailures)),
		object.TextOrNull(quoteNames(d.FailedTable, ".")), types.Of(cat.QualifiedName(cat.Get(d.Sink))),
		types.Of(d.status()),
	}, nil
}

func ddl(f *run.Frame, s *stream) (string, error) {
	cat, d := f.Catalog(), &s.Def
	to, err := sink.Sinks.Get(cat, d.Sink)
	if err != nil {
		return "", err
	}
	options := d.written()
	if to.Def.Implicit {
		options[keyDestination] = sink.VisibleLocation(f, to)
	} else {
		options[keySink] = cat.QualifiedName(to.Extra)
	}
	writeTargetOptions(cat, s, options)
	spell := resultSQL
	if d.current().Result == nil {
		spell = watchSQL
		d.writeColumns(cat, options)
		d.current().writeTracking(options)
	}
	on, filter, err := spell(f, d)
	if err != nil {
		return "", err
	}
	text := "CREATE STREAM " + qualifiedName(cat, s.Parent, nameOf(s)) + " ON " + on + " REFRESH " + refreshSQL(d)
	if filter != "" {
		text += " WHERE " + filter
	}
	return text + options.Clause(), nil
}

// writeTargetOptions adds the options whose defaults depend on the target.
func writeTargetOptions(cat *catalog.Catalog, s *stream, options object.Options) {
	d, now, target := &s.Def, s.Def.current(), tableOf(cat, s)
	if d.alters(target, now) && cat.Owns(s.Owner, target) {
		options[keyAlterTarget] = "true"
	}
	if target != nil && now.Result != nil && d.mirrors(now) {
		options[keyInitialScan] = strconv.FormatBool(d.InitialScan)
	}
}

func (s stage) writeTracking(options object.Options) {
	if s.Tracking == nil {
		return
	}
	var names []string
	for _, position := range s.vehicleColumns() {
		names = append(names, s.Source.Columns[position].Name)
	}
	options[keyTrackBy] = quoteNames(names, ", ")
}

// watchSQL gives what follows ON, and any WHERE, for a stream that watches a table.
func watchSQL(f *run.Frame, d *definition) (on, filter string, _ error) {
	respell, err := newRespeller(f, d)
	if err != nil {
		return "", "", err
	}
	on = "TABLE " + sessionName(f, d.current().Source)
	if d.Query != "" {
		if on, err = querySQL(f, d, respell); err != nil {
			return "", "", err
		}
		on = "QUERY (" + on + ")"
	}
	if d.Filter != "" {
		filter, err = respell.filter(d.Filter)
	}
	return on, filter, err
}

func refreshSQL(d *definition) string {
	if d.Schedule == nil {
		return "ON CHANGE"
	}
	return d.Schedule.SQL(d.Anchored)
}

// querySQL is ON QUERY with present, qualified names.
func querySQL(env Env, d *definition, respell *respeller) (string, error) {
	node, err := syntax.ParseQuery(d.Query)
	if err != nil {
		return "", err
	}
	query := node.GetSelectStmt()
	if err := respell.names(node); err != nil {
		return "", err
	}
	for i, name := range tablesOf(query) {
		table := d.current().tables()[i]
		respell.table(name, table, otherDatabase(env, table))
	}
	if join := query.FromClause[0].GetJoinExpr(); join != nil && join.Jointype != pg.JoinType_JOIN_INNER {
		return semiJoinSQL(query, join)
	}
	return syntax.DeparseQuery(node)
}

// semiJoinSQL writes the join itself, since PostgreSQL's deparser knows only its lowered form.
func semiJoinSQL(query *pg.SelectStmt, join *pg.JoinExpr) (string, error) {
	where, lookup := query.WhereClause, join.Rarg.GetRangeVar()
	query.FromClause, query.WhereClause = []*pg.Node{join.Larg}, nil
	text, err := syntax.DeparseQuery(&pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}})
	clause := func(keyword string, expr *pg.Node) {
		if expr != nil && err == nil {
			var written string
			written, err = syntax.DeparseExpr(expr)
			text += keyword + written
		}
	}
	text += " LEFT SEMI JOIN " + quoteNames(object.Name(lookup), ".")
	if lookup.Alias != nil {
		text += " " + syntax.QuoteName(lookup.Alias.Aliasname) + nameList(" ", lookup.Alias.Colnames)
	}
	text += nameList(" USING ", join.UsingClause)
	_, on := syntax.JoinFlavor(join)
	clause(" ON ", on)
	clause(" WHERE ", where)
	return text, err
}

func nameList(prefix string, nodes []*pg.Node) string {
	if len(nodes) == 0 {
		return ""
	}
	return prefix + "(" + quoteNames(words(nodes), ", ") + ")"
}
