package dump

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/spell"
)

// triggers makes those of a relation that has all its rows.
func (s *script) triggers(relation *catalog.Relation) {
	var statements []string
	s.session.Within(s.catalog.DatabaseOf(relation), func() {
		var err error
		statements, err = spell.RecreateTriggers(s.session, relation)
		s.fail(err)
	})
	if len(statements) > 0 {
		s.enter(relation)
		s.addAll(statements...)
	}
}
