package statistics

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/lock"
)

// CreateExtended checks a CREATE STATISTICS, which has no effect. Nothing is stored, so neither has any statement about
// such an object.
func CreateExtended(c command.Command, stmt *pg.CreateStatsStmt) error {
	if len(stmt.Relations) != 1 || stmt.Relations[0].GetRangeVar() == nil {
		return pgerr.New(pgerr.FeatureNotSupported, "only a single relation is allowed in CREATE STATISTICS")
	}
	table, err := c.LockRelation(bind.RelationName(stmt.Relations[0].GetRangeVar()), lock.AccessShare, c.RequireOwner)
	if err != nil {
		return err
	}
	if table.Stored() == nil && table.Kind() != catalog.ExternalKind {
		return command.ErrWrongKind(table, `cannot define statistics for relation "%s"`, table.Name)
	}
	return lists.Each(stmt.Exprs, func(node *pg.Node) (err error) {
		if element := node.GetStatsElem(); element.Expr != nil {
			_, _, err = bind.FreezeExpr(c.Env, table, element.Expr, bind.Use{Kind: bind.Transform})
		} else {
			_, err = command.FindColumn(table, element.Name)
		}
		return err
	})
}
