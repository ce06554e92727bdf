package bind

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
)

// deny takes the outcome of a check of privileges.
func (b *binder) deny(err error) {
	if !b.defersDenial {
		check(err, nowhere)
	} else if b.denial == nil {
		b.denial = err
	}
}

func (b *binder) authorize(object catalog.Descriptor, need catalog.Privilege) {
	if need != 0 && !b.neverRuns {
		b.deny(b.session.Catalog().Authorize(b.role, object, need))
	}
}

// authorizeColumns checks a privilege on the columns at some positions, or with none given on any column.
func (b *binder) authorizeColumns(relation *catalog.Relation, need catalog.Privilege, positions ...int) {
	if need != 0 && !b.neverRuns {
		b.deny(b.session.Catalog().AuthorizeColumns(b.role, relation, need, positions...))
	}
}

// authorizeRead checks that a relation may stand in FROM, and marks those of its columns that may not be named.
func (b *binder) authorizeRead(relation *catalog.Relation, columns []*plan.Column) {
	cat := b.session.Catalog()
	if b.neverRuns || cat.Allowed(b.role, relation, catalog.Select) {
		return
	}
	b.authorizeColumns(relation, catalog.Select)
	if b.unreadable == nil {
		b.unreadable = map[*plan.Column]error{}
	}
	for position, column := range columns {
		b.unreadable[column] = cat.AuthorizeColumns(b.role, relation, catalog.Select, position)
	}
}

// read notes that the text names a column.
func (b *binder) read(column *plan.Column) {
	b.deny(b.unreadable[column])
	b.used[column] = true
}
