package clause

import (
	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/freshetdb/freshet/sql/bind"
)

// NameOf reads a name in any of the forms that the grammar gives one.
func NameOf(node *pg.Node) []string {
	switch n := node.GetNode().(type) {
	case *pg.Node_RangeVar:
		return bind.RelationName(n.RangeVar)
	case *pg.Node_TypeName:
		return StringsOf(n.TypeName.Names)
	case *pg.Node_ObjectWithArgs:
		return StringsOf(n.ObjectWithArgs.Objname)
	case *pg.Node_List:
		return StringsOf(n.List.Items)
	default:
		return []string{node.GetString_().GetSval()}
	}
}

// EitherName reads the name of a statement that has one field for relations and one for the rest.
func EitherName(relation *pg.RangeVar, other *pg.Node) []string {
	if relation != nil {
		return bind.RelationName(relation)
	}
	return NameOf(other)
}

func StringsOf(nodes []*pg.Node) []string {
	var words []string
	for _, node := range nodes {
		words = append(words, node.GetString_().GetSval())
	}
	return words
}

func Qualifier(name []string) []string { return name[:len(name)-1] }

// ColumnsNamedIn lists the last word of each column reference in an expression, which may be absent.
func ColumnsNamedIn(expr *pg.Node) (names []string) {
	if expr == nil {
		return nil
	}
	_ = protorange.Range(expr.ProtoReflect(), func(path protopath.Values) error { // only the visitor can fail
		if message, isMessage := path.Index(-1).Value.Interface().(protoreflect.Message); isMessage {
			if ref, isRef := message.Interface().(*pg.ColumnRef); isRef {
				names = append(names, ref.Fields[len(ref.Fields)-1].GetString_().GetSval())
			}
		}
		return nil
	})
	return names
}
