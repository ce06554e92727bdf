package ddl

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/depend"
	"github.com/freshetdb/freshet/sql/run"
)

// leftoverSchemas lists the temporary schemas. At start-up, those are what an earlier run has left behind.
func leftoverSchemas(cat *catalog.Catalog) (found []command.Object) {
	for database := range cat.Databases() {
		for schema := range cat.Schemas(database.ID) {
			if schema.Temporary {
				found = append(found, command.Object{ID: schema.ID})
			}
		}
	}
	return found
}

// DropLeftovers drops those as the end of their sessions would have: with whatever else is built on them, such as
// a function that returns the rows of a temporary table.
func DropLeftovers(f *run.Frame) error {
	return depend.Drop(command.Command{Env: f}, depend.CascadeQuietly, leftoverSchemas(f.Catalog())...)
}
