package dump

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/spell"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// createDatabase gives a database its locale. The one that a new server has is still empty, and so can take another.
func (s *script) createDatabase(database *catalog.Database) {
	isUsual := collation.Alike(database.Locale(), collation.Initial)
	options := optional(!isUsual, " "+spell.LocaleOptions(database.Locale()))
	if database.Name != initialName {
		s.add("CREATE DATABASE %s%s", s.name(database), options)
	} else if !isUsual {
		s.add("ALTER DATABASE %s%s", s.name(database), options)
	}
}

// collations need nothing but their schemas, and so come before all that could use them.
func (s *script) collations(all []catalog.Descriptor) {
	for _, object := range all {
		if own, ok := object.(*catalog.Collation); ok {
			s.enter(own)
			s.add("CREATE COLLATION %s %s", s.name(own), spell.CollationOptions(own.Rules))
			s.handOver(own)
		}
	}
}
