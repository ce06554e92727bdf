package depend

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/lock"
)

// ClaimRelation starts a new relation's descriptor, first dropping the one that it replaces. It
// gives nil if there is an error, or if IF NOT EXISTS leaves nothing to do.
func ClaimRelation(
	c command.Command, name *pg.RangeVar, kind catalog.Kind, orReplace, ifNotExists bool,
) (*catalog.Relation, error) {
	relation, existing, err := c.NewRelation(name, kind)
	switch {
	case err != nil:
		return nil, err
	case existing == 0:
		return relation, nil
	case !orReplace || ifNotExists:
		return nil, c.SkipIf(ifNotExists, catalog.ErrNameTaken(relation, relation.Name))
	}
	if _, err := LockReplaced(c, existing, relation, lock.AccessExclusive); err != nil {
		return nil, err
	}
	if err := Drop(c, RestrictOnly, command.Object{ID: existing}); err != nil {
		return nil, err
	}
	return relation, nil
}

// LockReplaced locks the relation that OR REPLACE is about to replace with another.
func LockReplaced(
	c command.Command, id catalog.OID, replacement *catalog.Relation, mode lock.Mode,
) (*catalog.Relation, error) {
	existing := c.Catalog().Relation(id)
	if existing == nil || existing.Kind() != replacement.Kind() {
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is not a %s`, replacement.Name, replacement.Kind())
	}
	if err := c.RequireOwner(existing); err != nil {
		return nil, err
	}
	if err := c.LockTable(id, mode); err != nil {
		return nil, err
	}
	return catalog.Edit[*catalog.Relation](c.Draft(), id)
}
