package tables

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/indexes"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/ddl/spell"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/storage/lock"
)

// The bits of a LIKE clause's INCLUDING options that matter here.
const (
	likeComments    = 1 << 0
	likeConstraints = 1 << 2
	likeDefaults    = 1 << 3
	likeGenerated   = 1 << 4
	likeIdentity    = 1 << 5
	likeIndexes     = 1 << 6
)

// like is a LIKE clause. It is carried out by writing its source as SQL and reading that back, so
// that each expression is bound to the new table as if the user had written it.
type like struct {
	spell.Speller
	options uint32
}

func (l *like) includes(option uint32) bool { return l.options&option != 0 }

// expandLikes replaces each LIKE clause of a column list with the elements that it stands for.
func expandLikes(e *rewrite.Edit, elements []*pg.Node) (expanded []*pg.Node, likes []*like, err error) {
	for _, element := range elements {
		clause := element.GetTableLikeClause()
		if clause == nil {
			expanded = append(expanded, element)
			continue
		}
		source, err := likeSource(e, bind.RelationName(clause.Relation))
		if err != nil {
			return nil, nil, err
		}
		if source.Kind() == catalog.SequenceKind {
			return nil, nil, command.ErrWrongKind(source, `relation "%s" is invalid in LIKE clause`, source.Name)
		}
		l := &like{spell.Speller{Command: e.Command, Table: source}, clause.Options}
		statement, err := l.parse("CREATE TABLE t (" + strings.Join(l.elements(), ", ") + ")")
		if err != nil {
			return nil, nil, err
		}
		expanded, likes = append(expanded, statement.GetCreateStmt().TableElts...), append(likes, l)
	}
	return expanded, likes, nil
}

func likeSource(e *rewrite.Edit, name []string) (*catalog.Relation, error) {
	if found, _ := e.Catalog().FindRelation(e.Path(), name); found != nil && found.Kind() == catalog.CompositeKind {
		return e.LockRelation(name, lock.AccessShare, e.RequirePrivilege(catalog.Usage))
	}
	source, err := bind.Relation(e.Env, name, lock.AccessShare, 0)
	if err != nil {
		return nil, err
	}
	return source, e.Catalog().Authorize(e.Role(), source, catalog.Select)
}

func (l *like) parse(sql string) (*pg.Node, error) {
	if l.Err != nil {
		return nil, l.Err
	}
	return syntax.ParseQuery(sql)
}

func (l *like) elements() []string {
	var elements []string
	for _, column := range l.Table.Columns {
		option := uint32(likeDefaults)
		if column.Generated {
			option = likeGenerated
		} else if column.Identity != "" {
			option = likeIdentity
		}
		elements = append(elements,
			spell.Quote(column.Name)+" "+l.ColumnType(&column)+spell.Optional(l.includes(option), l.Value(&column))+
				spell.Optional(column.NotNullName != "", " CONSTRAINT "+spell.Quote(column.NotNullName)+" NOT NULL"))
	}
	for _, check := range l.Table.Checks() {
		if l.includes(likeConstraints) {
			elements = append(elements, l.Check(&check))
		}
	}
	for _, index := range l.Table.Indexes() {
		if l.includes(likeIndexes) && index.Constraint != 0 {
			elements = append(elements, l.Key(&index))
		}
	}
	return elements
}

// finishLike copies what a column list cannot say: plain indexes, and comments.
func finishLike(e *rewrite.Edit, l *like) error {
	if l.includes(likeComments) {
		for _, column := range l.Table.Columns {
			e.Table.Column(column.Name).Comment = column.Comment
		}
		for _, check := range l.Table.Checks() {
			if own := lists.First(e.Table.Checks(), func(c catalog.Check) bool {
				return c.Name == check.Name
			}); own != nil {
				own.Comment = check.Comment
			}
		}
	}
	return lists.Each(l.Table.Indexes(), func(index catalog.Index) error {
		if !l.includes(likeIndexes) || index.Constraint != 0 || index.State != catalog.Valid {
			return nil
		}
		if err := e.RequireStored("indexes", -1); err != nil {
			return err
		}
		statement, err := l.parse(l.Index(&index))
		if err != nil {
			return err
		}
		statement.GetIndexStmt().Idxname = ""
		return indexes.DefineIndex(e, statement.GetIndexStmt())
	})
}
