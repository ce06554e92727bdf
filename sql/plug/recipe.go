package plug

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
)

// Recipe tells a dump how to recreate an extra. The frame is a superuser's, in the extra's
// database, with an empty search path. A literal secret must be given as a placeholder.
type Recipe func(f *run.Frame, object *catalog.Extra) (Recreation, error)

// Recreation is what a [Recipe] gives. The zero Recreation leaves the extra out.
type Recreation struct {
	// Statements run in one transaction, as the extra's owner, once the tables have their rows and
	// whatever the extra uses or follows exists.
	Statements []string
	// Settings hold while the extra is made.
	Settings map[string]string
	// Grantable says that GRANT takes the extra, under the name of its kind.
	Grantable bool
	// Last holds the statements back until every other object has been made.
	Last bool

	// Relation, if not zero, comes into being together with the extra, once Source exists. Either
	// Statements make both, or Clause in the definition of the relation, a view, does.
	Relation, Source catalog.OID
	Clause           string
	// Standing says that nothing will fill Relation, so that the dump must make it, with its rows,
	// before Statements.
	Standing bool
}
