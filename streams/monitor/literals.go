package monitor

import (
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// checkLiterals refuses a date or time such as 'now' or 'today'. A stream's query is bound anew for
// each run, so it would mean something else after each restart.
func checkLiterals(env types.Env, query *pg.SelectStmt, bound *plan.Statement) error {
	var times []*plan.Const
	plan.Walk(bound.Root, func(n plan.Node) {
		for _, e := range plan.Exprs(n) {
			plan.Visit(e, func(e plan.Expr) bool {
				if c, is := e.(*plan.Const); is && mayNameTimes(c.T) && !c.Value.IsNull() {
					times = append(times, c)
				}
				return true
			})
		}
	})
	return protorange.Range(query.ProtoReflect(), func(path protopath.Values) error {
		text, isText := path.Index(-1).Value.Interface().(string)
		for i := 0; isText && i < len(times); i++ {
			if readsClock(env, text, times[i]) {
				return pgerr.New(pgerr.InvalidObjectDefinition,
					"a stream's query cannot use the time %q, which is not immutable", text)
			}
		}
		return nil
	})
}

func mayNameTimes(t *types.Type) bool {
	return t.Category == types.CategoryDateTime || t.Category == types.CategoryRange
}

// readsClock reports whether a text gives a constant, and gives another when read on another day.
func readsClock(env types.Env, text string, c *plan.Const) bool {
	read := func(env types.Env) string {
		value, err := c.T.Parse(env, text)
		if err != nil {
			return ""
		}
		return c.T.Text(env, value)
	}
	now := read(env)
	return now == c.T.Text(env, c.Value) && now != read(dayLater{env})
}

type dayLater struct{ types.Env }

func (e dayLater) Now() time.Time { return e.Env.Now().Add(25 * time.Hour) }
