package dump

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/spell"
)

// namedByPolicies lists what the policies of some tables name.
func namedByPolicies(objects ...catalog.Descriptor) (ids []catalog.OID) {
	for _, object := range objects {
		table, isRelation := object.(*catalog.Relation)
		if !isRelation {
			continue
		}
		for _, policy := range table.Policies() {
			for _, text := range policy.Texts() {
				for _, name := range text.Names {
					ids = append(ids, name.ID)
				}
			}
		}
	}
	return ids
}

// policies makes those of each table that has all the views that they read. They come as early as they can, so
// that a materialized view or a stream starts with the rows that its owner may see.
func (s *script) policies() {
	isUnmade := func(id catalog.OID) bool { return s.unmade[id] && s.catalog.Relation(id) != nil }
	s.unguarded = slices.DeleteFunc(s.unguarded, func(table *catalog.Relation) bool {
		if slices.ContainsFunc(namedByPolicies(table), isUnmade) {
			return false
		}
		s.enter(table)
		s.session.Within(s.catalog.DatabaseOf(table), func() {
			statements, err := spell.RecreatePolicies(s.session, table)
			s.fail(err)
			s.addAll(statements...)
		})
		return true
	})
}
