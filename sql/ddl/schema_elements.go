package ddl

import (
	"math"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/databases"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
)

// createSchema makes a schema, and then as its owner the objects that are written inside the statement.
func createSchema(f *run.Frame, stmt *pg.CreateSchemaStmt) (tag string, err error) {
	c := command.Command{Env: f}
	schema, err := databases.CreateSchema(c, stmt)
	if err != nil || len(stmt.SchemaElts) == 0 {
		return "", err
	}
	elements := proto.CloneOf(stmt).SchemaElts
	for _, element := range elements {
		_, name := placeOf(element)
		if name.Schemaname != "" && name.Schemaname != schema.Name {
			return "", pgerr.New(pgerr.InvalidSchemaDefinition,
				"CREATE specifies a schema (%s) different from the one being created (%s)", name.Schemaname, schema.Name)
		}
		name.Schemaname = schema.Name
	}
	slices.SortStableFunc(elements, func(a, b *pg.Node) int {
		first, _ := placeOf(a)
		second, _ := placeOf(b)
		return first - second
	})
	return "", f.AsOwner(schema, func() error { return f.RunInSchema(schema.Name, elements) })
}

// placeOf gives an element's turn, so that each may use those of an earlier kind, and the relation that it names.
func placeOf(element *pg.Node) (turn int, name *pg.RangeVar) {
	for turn, name := range []*pg.RangeVar{
		element.GetCreateSeqStmt().GetSequence(), element.GetCreateStmt().GetRelation(), element.GetViewStmt().GetView(),
		element.GetIndexStmt().GetRelation(), element.GetCreateTrigStmt().GetRelation(),
	} {
		if name != nil {
			return turn, name
		}
	}
	return math.MaxInt8, &pg.RangeVar{} // a GRANT
}
