package ddl

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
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
	speller
	options uint32
}

func (l *like) includes(option uint32) bool { return l.options&option != 0 }

// expandLikes replaces each LIKE clause of a column list with the elements that it stands for.
func (e *tableEdit) expandLikes(elements []*pg.Node) (expanded []*pg.Node, likes []*like, err error) {
	for _, element := range elements {
		clause := element.GetTableLikeClause()
		if clause == nil {
			expanded = append(expanded, element)
			continue
		}
		source, err := e.Relation(bind.RelationName(clause.Relation), lock.AccessShare, catalog.Select)
		if err != nil {
			return nil, nil, err
		}
		if source.Kind == catalog.Sequence {
			return nil, nil, errWrongKind(source, `relation "%s" is invalid in LIKE clause`, source.Name)
		}
		l := &like{speller{command: e.command, table: source}, clause.Options}
		statement, err := l.parse("CREATE TABLE t (" + strings.Join(l.elements(), ", ") + ")")
		if err != nil {
			return nil, nil, err
		}
		expanded, likes = append(expanded, statement.GetCreateStmt().TableElts...), append(likes, l)
	}
	return expanded, likes, nil
}

func (l *like) parse(sql string) (*pg.Node, error) {
	if l.err != nil {
		return nil, l.err
	}
	return syntax.ParseQuery(sql)
}

func (l *like) elements() []string {
	var elements []string
	for _, column := range l.table.Columns {
		option := uint32(likeDefaults)
		if column.Generated {
			option = likeGenerated
		} else if column.Identity != "" {
			option = likeIdentity
		}
		elements = append(elements, quote(column.Name)+" "+l.typeName(&column)+optional(l.includes(option), l.value(&column))+
			optional(column.NotNullName != "", " CONSTRAINT "+quote(column.NotNullName)+" NOT NULL"))
	}
	for _, check := range l.table.Checks {
		if l.includes(likeConstraints) {
			elements = append(elements, l.check(&check))
		}
	}
	for _, index := range l.table.Indexes {
		if l.includes(likeIndexes) && index.Constraint != 0 {
			elements = append(elements, l.key(&index))
		}
	}
	return elements
}

// finishLike copies what a column list cannot say: plain indexes, and comments.
func (e *tableEdit) finishLike(l *like) error {
	if l.includes(likeComments) {
		for _, column := range l.table.Columns {
			e.table.Column(column.Name).Comment = column.Comment
		}
	}
	return each(l.table.Indexes, func(index catalog.Index) error {
		if !l.includes(likeIndexes) || index.Constraint != 0 {
			return nil
		}
		if err := e.requireStored("indexes", -1); err != nil {
			return err
		}
		statement, err := l.parse(l.index(&index))
		if err != nil {
			return err
		}
		statement.GetIndexStmt().Idxname = ""
		return e.defineIndex(statement.GetIndexStmt())
	})
}
