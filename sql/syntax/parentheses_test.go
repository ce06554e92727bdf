package syntax

import (
	"math/rand/v2"
	"strings"
	"testing"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// expressionForms have a ? for each operand.
var expressionForms = strings.Split(`? OR ?;? AND ?;NOT ?;? IS NULL;? IS NOT TRUE;? IS JSON;? IS NORMALIZED;`+
	`? IS DISTINCT FROM ?;? IS NOT DISTINCT FROM ?;? = ?;? < ?;? + ?;? * ?;? || ?;- ?;? IN (?, ?);? NOT IN (SELECT 1);`+
	`? = ANY (?);? || ALL (?);? LIKE ANY (?);? > ALL (SELECT 1);? LIKE ?;? NOT ILIKE ? ESCAPE ?;`+
	`? SIMILAR TO ? ESCAPE ?;`+
	`? BETWEEN ? AND ?;? COLLATE "C";? AT TIME ZONE ?;? AT LOCAL;?::text;?[1];(?).f;coalesce(?, ?);nullif(?, ?);`+
	`CASE WHEN ? THEN ? END;ARRAY[?];ARRAY(SELECT ?);(SELECT ?);EXISTS (SELECT ?);(?, ?) OVERLAPS (?, ?);current_date;`+
	`sum(?) OVER "A b";JSON_OBJECT(? : ?);JSON_QUERY(?, ?);JSON(?);JSON_ARRAYAGG(?) OVER "A b"`, ";")

func randomExpression(r *rand.Rand, depth int) string {
	if depth == 0 || r.IntN(5) == 0 {
		return "x"
	}
	parts := strings.Split(expressionForms[r.IntN(len(expressionForms))], "?")
	for i := range parts[1:] {
		parts[i] += "(" + randomExpression(r, depth-1) + ")"
	}
	return strings.Join(parts, "")
}

func parsedWithoutLocations(t *testing.T, sql string) *pg.Node {
	t.Helper()
	node, err := ParseExpr(sql)
	if err == nil {
		err = protorange.Range(node.ProtoReflect(), func(path protopath.Values) error {
			if message, is := path.Index(-1).Value.Interface().(protoreflect.Message); is {
				if field := message.Descriptor().Fields().ByName("location"); field != nil {
					message.Clear(field)
				}
			}
			return nil
		})
	}
	if err != nil {
		t.Errorf("%s: %v", sql, err)
	}
	return node
}

func TestDeparsedExpressionsReadBackTheSame(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 4000 {
		written := randomExpression(r, 2+i%2)
		node := parsedWithoutLocations(t, written)
		sql, err := DeparseExpr(node)
		if err != nil || !proto.Equal(node, parsedWithoutLocations(t, sql)) {
			t.Errorf("%s is written back as %s (%v)", written, sql, err)
		}
	}
}
