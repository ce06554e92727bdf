package monitor

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/object"
)

// respeller rewrites a stream's filter or query, as it was written, so that it means the same today
// and under any search path.
type respeller struct {
	cat   *catalog.Catalog
	stage *stage
	// aliased says that the statement will give each table its written name as an alias.
	aliased bool
	// strings has what the text's string constants should now say, in order, from the next one on. It is
	// nil if they all stand.
	strings []string
}

func newRespeller(f *run.Frame, d *definition) (*respeller, error) {
	r := &respeller{cat: f.Catalog(), stage: d.current(), aliased: d.Query != ""}
	if r.stage.Query == nil || !slices.ContainsFunc(r.stage.Query.Names, r.isOutdated) {
		return r, nil
	}
	defer f.Draft().Suppose(f.Role(), r.stage.typed(r.cat).tables()...)()
	text, err := f.Render(*r.stage.Query)
	if err != nil {
		return nil, err
	}
	today, err := syntax.ParseQuery(text)
	if err != nil {
		return nil, err
	}
	return r, eachNode(today, func(node proto.Message) {
		if constant, is := node.(*pg.A_Const); is && constant.GetSval() != nil {
			r.strings = append(r.strings, constant.GetSval().Sval)
		}
	})
}

// isOutdated reports whether a constant may spell an enum's label, or another name, as it no longer is.
func (r *respeller) isOutdated(name catalog.FrozenName) bool {
	enum := r.cat.Enum(name.ReadAs)
	return name.ReadAs != 0 && (enum == nil || name.Renames < len(enum.Renames))
}

// filter leaves the text as it is, comments and all, if no name has to change.
func (r *respeller) filter(text string) (string, error) {
	written, err := syntax.ParseExpr(text)
	if err != nil {
		return "", err
	}
	node := proto.CloneOf(written)
	if err := r.names(node); err != nil || proto.Equal(node, written) {
		return text, err
	}
	return syntax.DeparseExpr(node)
}

// eachNode visits the nodes of a tree, in an order that depends only on its shape.
func eachNode(tree *pg.Node, visit func(proto.Message)) error {
	return protorange.Options{Stable: true}.Range(tree.ProtoReflect(), func(path protopath.Values) error {
		if message, is := path.Index(-1).Value.Interface().(protoreflect.Message); is {
			visit(message.Interface())
		}
		return nil
	}, nil)
}

// names respells a query, and then its filter.
func (r *respeller) names(tree *pg.Node) error {
	return eachNode(tree, func(node proto.Message) {
		switch node := node.(type) {
		case *pg.A_Const:
			if text := node.GetSval(); text != nil && len(r.strings) > 0 {
				text.Sval, r.strings = r.strings[0], r.strings[1:]
			}
		case *pg.TypeName:
			node.Names = r.qualified(node.Names, func(name catalog.FrozenName) bool { return name.IsType })
		case *pg.FuncCall:
			node.Funcname = r.qualified(node.Funcname, func(name catalog.FrozenName) bool {
				return name.IsFunction || name.IsType && r.cat.Range(name.ID) != nil // its constructor
			})
		case *pg.ColumnRef:
			r.column(node)
		}
	})
}

// qualified is the present name, with its schema, of a user's type or function.
func (r *respeller) qualified(written []*pg.Node, ofKind func(catalog.FrozenName) bool) []*pg.Node {
	for _, name := range r.stage.Query.Names {
		found := r.cat.Get(name.ID)
		if found != nil && !found.Head().BuiltIn() && ofKind(name) && slices.Equal(name.Written, words(written)) {
			schema := object.NameOf(r.cat, found.Head().Parent)
			return []*pg.Node{pg.MakeStrNode(schema), pg.MakeStrNode(found.Head().Name)}
		}
	}
	return written
}

// column respells the table in a reference to one of its columns, or to its whole row.
func (r *respeller) column(ref *pg.ColumnRef) {
	parts := words(ref.Fields)
	qualifier := parts[:len(parts)-1]
	if len(parts) == 1 && r.stage.Source.Column(parts[0]) == nil {
		qualifier = parts
	}
	for _, table := range r.stage.tables() {
		written := r.stage.frozenName(table).Written
		name := written[len(written)-1]
		if !slices.Equal(qualifier, written) && !slices.Equal(qualifier, []string{name}) {
			continue
		}
		if slices.Equal(qualifier, []string{object.NameOf(r.cat, table.Parent), table.Name}) {
			return
		}
		if !r.aliased {
			name = table.Name
		}
		ref.Fields = append([]*pg.Node{pg.MakeStrNode(name)}, ref.Fields[len(qualifier):]...)
		return
	}
}

// table points a name in FROM at a table, under an alias if the query knows it by another name.
func (r *respeller) table(name *pg.RangeVar, table *catalog.Relation, database string) {
	if name.Alias == nil && name.Relname != table.Name {
		name.Alias = &pg.Alias{Aliasname: name.Relname}
	}
	name.Catalogname, name.Schemaname, name.Relname = database, object.NameOf(r.cat, table.Parent), table.Name
	// An alias names columns by their places, so it must lose those that have been dropped.
	for i, column := range slices.Backward(r.stage.frozenName(table).Columns) {
		if i < len(name.Alias.GetColnames()) && table.Position(column.ID) < 0 {
			name.Alias.Colnames = slices.Delete(name.Alias.Colnames, i, i+1)
		}
	}
}

// frozenName is how the stage's query names one of its tables.
func (s stage) frozenName(table *catalog.Relation) catalog.FrozenName {
	i := slices.IndexFunc(s.Query.Names, func(name catalog.FrozenName) bool { return name.ID == table.ID })
	return s.Query.Names[i]
}

func words(nodes []*pg.Node) []string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.GetString_().GetSval()
	}
	return names
}
