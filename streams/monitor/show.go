package monitor

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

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
	d.writeColumns(cat, options)
	respell, err := newRespeller(f, d)
	if err != nil {
		return "", err
	}
	on := "TABLE " + sessionName(f, d.current().Source)
	if d.Query != "" {
		if on, err = querySQL(f, d, respell); err != nil {
			return "", err
		}
		on = "QUERY (" + on + ")"
	}
	text := "CREATE STREAM " + qualifiedName(cat, s.Parent, nameOf(s)) + " ON " + on + " REFRESH " + refreshSQL(d)
	if d.Filter != "" {
		filter, err := respell.filter(d.Filter)
		if err != nil {
			return "", err
		}
		text += " WHERE " + filter
	}
	return text + options.Clause(), nil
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
	source, lookup, err := tablesOf(query)
	if err != nil {
		return "", err
	}
	if err := respell.names(node); err != nil {
		return "", err
	}
	s := d.current()
	respell.table(source, s.Source, otherDatabase(env, s.Source))
	if lookup != nil {
		respell.table(lookup, s.Lookup, otherDatabase(env, s.Lookup))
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
