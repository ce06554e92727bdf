package tables

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// These actions change nothing about how a table is stored or logged. They are checked and recorded as in PostgreSQL,
// so that a schema can go back there.

func setLogged(e *rewrite.Edit, cmd *pg.AlterTableCmd) error {
	unlogged := cmd.Subtype == pg.AlterTableType_AT_SetUnLogged
	switch {
	case e.Table.IsPartitioned():
		return pgerr.New(pgerr.WrongObjectType, `cannot change logged status of partitioned table "%s"`, e.Table.Name)
	case e.Table.Temporary:
		return pgerr.New(pgerr.InvalidTableDefinition,
			`cannot change logged status of table "%s" because it is temporary`, e.Table.Name)
	}
	e.Table.Unlogged = unlogged
	if err := requireLoggedParents(e); err != nil {
		return err
	}
	return lists.Each(e.SequencesOwnedBy(e.Table.ID), func(sequence *catalog.Relation) error {
		return command.Update(e.Command, sequence.ID, func(sequence *catalog.Relation) error {
			sequence.Unlogged = unlogged
			return nil
		})
	})
}

// requireLoggedParents refuses a foreign key from a logged table to an unlogged one.
func requireLoggedParents(e *rewrite.Edit) error {
	refuse := func(child, parent *catalog.Relation) error {
		if child.ID == parent.ID || child.Unlogged || !parent.Unlogged {
			return nil
		}
		return pgerr.New(pgerr.InvalidTableDefinition, `logged table "%s" cannot reference unlogged table "%s"`,
			child.Name, parent.Name)
	}
	return cmp.Or(
		lists.Each(e.Table.ForeignKeys(), func(key catalog.ForeignKey) error {
			return refuse(e.Table, e.Catalog().Relation(key.Table))
		}),
		lists.Each(e.Catalog().ReferencesTo(e.Table), func(key catalog.Reference) error {
			return refuse(key.From, e.Table)
		}),
	)
}

func ownIndex(table *catalog.Relation, name string) (*catalog.Index, error) {
	if index := lists.First(table.Indexes(), func(x catalog.Index) bool { return x.Name == name }); index != nil {
		return index, nil
	}
	return nil, pgerr.New(pgerr.UndefinedObject, `index "%s" for table "%s" does not exist`, name, table.Name)
}

func setCluster(e *rewrite.Edit, cmd *pg.AlterTableCmd) error {
	if e.Table.IsPartitioned() {
		return pgerr.New(pgerr.FeatureNotSupported, "cannot mark index clustered in partitioned table")
	}
	if e.Table.Table().ClusterIndex = 0; cmd.Subtype == pg.AlterTableType_AT_DropCluster {
		return nil
	}
	index, err := ownIndex(e.Table, cmd.Name)
	switch {
	case err != nil:
		return err
	case index.Predicate != nil:
		return pgerr.New(pgerr.FeatureNotSupported, `cannot cluster on partial index "%s"`, index.Name)
	}
	e.Table.Table().ClusterIndex = index.ID
	return nil
}

func setReplicaIdentity(e *rewrite.Edit, cmd *pg.AlterTableCmd) error {
	written, table := cmd.Def.GetReplicaIdentityStmt(), e.Table.Table()
	if table.ReplicaIdentity, table.ReplicaIndex = written.IdentityType, 0; written.Name == "" {
		return nil
	}
	index, err := ownIndex(e.Table, written.Name)
	if err != nil {
		return err
	}
	refuse := func(code pgerr.Code, what string) error {
		return pgerr.New(code, `cannot use %s index "%s" as replica identity`, what, index.Name)
	}
	nullable := func(id catalog.ColumnID) bool { return !e.Table.Columns[e.Table.Position(id)].NotNull }
	switch {
	case !index.Unique:
		return refuse(pgerr.WrongObjectType, "non-unique")
	case index.Deferrable || len(index.Texts()) > 0:
		return refuse(pgerr.FeatureNotSupported, "deferrable, partial or expression")
	case slices.ContainsFunc(command.KeyColumns(index), nullable):
		return refuse(pgerr.WrongObjectType, "nullable")
	}
	table.ReplicaIndex = index.ID
	return nil
}
