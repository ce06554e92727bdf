package object

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
)

// Env is what finding and changing an object need of a statement.
type Env interface {
	Catalog() *catalog.Catalog
	Draft() *catalog.Draft
	DDL() run.DDL
	Role() catalog.OID
	Path() catalog.Path
	Notice(notice *pgerr.Error)
}
