package monitor

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
)

// resultSQL gives what follows ON, and any WHERE, for a stream that follows a result. Once a relation has
// other columns than the query knows, only a query with its columns spelled out means the same.
func resultSQL(f *run.Frame, d *definition) (on, filter string, err error) {
	s := d.current()
	switch {
	case d.draining() && d.Query == "":
		return "TABLE " + sessionName(f, s.Source), d.Filter, nil
	case d.draining():
		return "QUERY (" + d.Query + ")", d.Filter, nil
	}
	text, knowsAll := "", knowsAllColumns(f.Catalog(), *s.Result)
	f.Within(f.Path().Database, func() {
		if knowsAll {
			text, err = f.RenderWithStars(*s.Result)
		} else {
			text, err = f.Render(*s.Result)
		}
	})
	if err != nil || !knowsAll || d.Query != "" {
		return "QUERY (" + text + ")", "", err
	}
	node, err := syntax.ParseQuery(text)
	if err != nil {
		return "", "", err
	}
	switch query := node.GetSelectStmt(); {
	case query.FromClause[0].GetRangeVar().Alias != nil:
		return "QUERY (" + text + ")", "", nil
	case query.WhereClause != nil:
		filter, err = syntax.DeparseExpr(query.WhereClause)
	}
	return "TABLE " + sessionName(f, s.Source), filter, err
}

func knowsAllColumns(cat *catalog.Catalog, query catalog.Text) bool {
	same := func(known catalog.FrozenColumn, now catalog.Column) bool {
		return known.ID == now.ID && known.Name == now.Name
	}
	return !slices.ContainsFunc(query.Names, func(name catalog.FrozenName) bool {
		return name.Columns != nil && !slices.EqualFunc(name.Columns, cat.Relation(name.ID).Columns, same)
	})
}
