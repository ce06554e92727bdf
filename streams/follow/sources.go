package follow

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// SelectAll is the stored query that reads a whole relation, whatever it is called.
func SelectAll(relation catalog.OID) catalog.Text {
	return catalog.Text{SQL: "SELECT * FROM t", Names: []catalog.FrozenName{{Written: []string{"t"}, ID: relation}}}
}

// Beneath lists the relations that a stored query reads, those under its views too, each once and
// always in the same order.
func Beneath(cat *catalog.Catalog, query catalog.Text) (relations []*catalog.Relation) {
	seen := map[catalog.OID]bool{}
	for pending := []*catalog.Text{&query}; len(pending) > 0; pending = pending[1:] {
		for _, name := range pending[0].Names {
			relation := cat.Relation(name.ID)
			if relation == nil || relation.Kind() == catalog.SequenceKind || seen[name.ID] {
				continue
			}
			seen[name.ID], relations = true, append(relations, relation)
			if relation.Kind() == catalog.ViewKind && relation.Query() != nil {
				pending = append(pending, relation.Query())
			}
		}
	}
	return relations
}

// RequireLogged refuses relations whose changes no log has.
func RequireLogged(relations []*catalog.Relation) error {
	for _, relation := range relations {
		switch {
		case relation.BuiltIn():
			return pgerr.New(pgerr.FeatureNotSupported, `cannot follow changes to system catalog "%s"`, relation.Name)
		case relation.Engine() != "":
			return pgerr.New(pgerr.FeatureNotSupported, `cannot follow changes to external table "%s"`, relation.Name).
				WithHint("A materialized view with REFRESH EVERY can keep a copy of it.")
		}
	}
	return nil
}

// ResultSettings reads the settings on which a query's result may depend. A consumer keeps those of
// the session that created it.
func ResultSettings(env types.Env) map[string]string {
	settings := map[string]string{}
	for _, name := range []string{"TimeZone", "DateStyle", "IntervalStyle", "bytea_output", "extra_float_digits"} {
		settings[name], _ = env.Setting(name)
	}
	return settings
}
