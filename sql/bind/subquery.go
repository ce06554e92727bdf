package bind

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

func (b *binder) subquery(link *pg.SubLink, s *scope) plan.Expr {
	switch link.SubLinkType {
	case pg.SubLinkType_EXISTS_SUBLINK:
		return &plan.Subquery{Kind: plan.Exists, Plan: b.innerQuery(link, s).node, T: types.Bool}
	case pg.SubLinkType_ANY_SUBLINK, pg.SubLinkType_ALL_SUBLINK:
		return b.quantifiedSubquery(link, s)
	}
	inner := b.innerQuery(link, s)
	if len(inner.columns) != 1 {
		fail(pgerr.SyntaxError, link.Location, "subquery must return only one column")
	}
	if t := inner.columns[0].T; link.SubLinkType == pg.SubLinkType_ARRAY_SUBLINK {
		return &plan.Subquery{Kind: plan.AllValues, Plan: inner.node, T: arrayOf(t, link.Location)}
	}
	return &plan.Subquery{Kind: plan.OneValue, Plan: inner.node, T: inner.columns[0].T}
}

func (b *binder) innerQuery(link *pg.SubLink, s *scope) output {
	if s.permits&forbidSubqueries != 0 {
		fail(pgerr.FeatureNotSupported, link.Location, "cannot use subquery in %s", s.clause)
	}
	twins := s.level.subqueries
	if twins == nil {
		return b.query(link.Subselect, s, asSubquery)
	}
	// A subquery in the select list must equal its twin in GROUP BY, so both get the same plan.
	text, err := syntax.DeparseQuery(link.Subselect)
	check(err, link.Location)
	if query := b.query(link.Subselect, s, asSubquery); twins[text].node == nil {
		twins[text] = query
	}
	return twins[text]
}

func (b *binder) quantifiedSubquery(link *pg.SubLink, s *scope) plan.Expr {
	left, inner := b.expr(link.Testexpr, s), b.innerQuery(link, s)
	width := 1
	if link.Testexpr.GetRowExpr() != nil {
		width = len(left.(*plan.MakeRow).Args)
	}
	if len(inner.columns) < width {
		fail(pgerr.SyntaxError, link.Location, "subquery has too few columns")
	} else if len(inner.columns) > width {
		fail(pgerr.SyntaxError, link.Location, "subquery has too many columns")
	}
	var right plan.Expr = makeRow(exprsOf(inner.columns))
	if link.Testexpr.GetRowExpr() == nil {
		right = inner.columns[0]
	}
	return b.repeated(left, func(left plan.Expr) plan.Expr {
		test := b.compare(cmp.Or(lastWord(link.OperName), "="), left, right, link.Location)
		if link.SubLinkType == pg.SubLinkType_ALL_SUBLINK {
			return &plan.Not{
				Arg: &plan.Subquery{Kind: plan.AnyRow, Plan: inner.node, Test: &plan.Not{Arg: test}, T: types.Bool},
			}
		}
		return &plan.Subquery{Kind: plan.AnyRow, Plan: inner.node, Test: test, T: types.Bool}
	})
}

// rowSubquery gives body a subquery's one row, as a row constructor.
func (b *binder) rowSubquery(link *pg.SubLink, s *scope, body func(row plan.Expr) plan.Expr) plan.Expr {
	return b.once(b.wholeRowSubquery(link, s), func(row plan.Expr) plan.Expr { return body(makeRow(b.unpack(row))) })
}

func (b *binder) wholeRowSubquery(link *pg.SubLink, s *scope) plan.Expr {
	inner := b.innerQuery(link, s)
	row := makeRow(exprsOf(inner.columns))
	packed := project(inner.node, []*plan.Column{b.columnFor("row", row)}, []plan.Expr{row})
	return &plan.Subquery{Kind: plan.OneValue, Plan: packed, T: types.Row}
}

func (b *binder) unpack(row plan.Expr) (values []plan.Expr) {
	for i, f := range b.fieldsOf(row) {
		values = append(values, fieldOf(row, i, f.Type))
	}
	return values
}
