package dump

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// extensions creates a database's extensions, which make their own members. An extension has no OWNER TO.
func (s *script) extensions(database *catalog.Database) {
	for extension := range s.catalog.Extensions(database.ID) {
		s.holdsNames[extension.Schema] = true
		s.asOwner(extension, nil, "CREATE EXTENSION "+s.name(extension)+" SCHEMA "+s.nameOf(extension.Schema))
		s.add("COMMENT ON EXTENSION %s IS %s", s.name(extension), literal(extension.Comment))
		for member := range s.catalog.Dependents(extension.ID) {
			if member.Head().Extension == extension.ID {
				s.handOver(member)
			}
		}
	}
}

// enterForType goes to a database that can name an extension's type, and names it.
func (s *script) enterForType(t *types.Type) string {
	for database := range s.catalog.Databases() {
		if extension := s.catalog.ExtensionOfType(database.ID, t.OID); extension != nil {
			s.enter(extension)
			return s.catalog.SpellType(database.ID, t, types.NoMod, s.name)
		}
	}
	s.fail(pgerr.New(pgerr.UndefinedObject, `a data stream's copy has the type %s, which no database has`, t).
		WithHint(`Run CREATE EXTENSION "%s" in any database.`, t.Extension))
	return ""
}
