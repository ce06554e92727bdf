package command

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// FindRoutine gives the first routine on the path that has a name and these types of inputs, or nil.
func (c Command) FindRoutine(name []string, args []*types.Type) (*catalog.Routine, error) {
	found, err := c.Catalog().FindRoutines(c.Path(), name)
	for _, routine := range found {
		if hasTypes(routine.Signature(), args) {
			return routine, nil
		}
	}
	return nil, err
}

func hasTypes(ids []catalog.OID, args []*types.Type) bool {
	return slices.EqualFunc(ids, args, func(id catalog.OID, t *types.Type) bool { return id == t.OID })
}

// IsRoutineOfKind reports whether a statement's keyword covers a routine. FUNCTION covers an aggregate too.
func IsRoutineOfKind(routine *catalog.Routine, kind pg.ObjectType) bool {
	switch kind {
	case pg.ObjectType_OBJECT_FUNCTION:
		return !routine.Procedure
	case pg.ObjectType_OBJECT_PROCEDURE:
		return routine.Procedure
	case pg.ObjectType_OBJECT_AGGREGATE:
		return routine.Aggregate != nil
	}
	return true
}

// findWrittenRoutine finds the routine of a name and the command's Signature.
func (c Command) findWrittenRoutine(kind pg.ObjectType, name []string) (*catalog.Routine, error) {
	found, err := c.Catalog().FindRoutines(c.Path(), name)
	if err != nil {
		return nil, err
	}
	noun, written := strings.Replace(KindWords(kind), "routine", "function", 1), strings.Join(name, ".")
	if c.Signature == nil || c.Signature.ArgsUnspecified {
		found = slices.DeleteFunc(found, func(routine *catalog.Routine) bool { return !IsRoutineOfKind(routine, kind) })
	} else {
		args, err := lists.Map(c.Signature.Objargs, func(arg *pg.Node) (*types.Type, error) {
			return c.SignatureType(arg.GetTypeName())
		})
		if err != nil {
			return nil, err
		}
		found = slices.DeleteFunc(found, func(f *catalog.Routine) bool { return !c.isWritten(f, args, kind) })
		written += "(" + typeList(args) + ")"
	}
	isAnother := func(other *catalog.Routine) bool { return !slices.Equal(other.Signature(), found[0].Signature()) }
	switch {
	case len(found) == 0 && len(c.Functions().Lookup(strings.Join(clause.Qualifier(name), "."), lists.Last(name))) > 0:
		return nil, pgerr.New(pgerr.UndefinedFunction, "%s %s does not exist, or is built in", noun, written)
	case len(found) == 0:
		if _, err := c.Catalog().FindSchema(c.Path(), clause.Qualifier(name)); err != nil && len(name) > 1 {
			return nil, err
		}
		return nil, pgerr.New(pgerr.UndefinedFunction, "%s %s does not exist", noun, written)
	case slices.ContainsFunc(found, isAnother):
		return nil, pgerr.New(pgerr.AmbiguousFunction, `%s name "%s" is not unique`, noun, strings.Join(name, ".")).
			WithHint("Specify the argument list to select the %s unambiguously.", noun)
	case !IsRoutineOfKind(found[0], kind):
		return nil, pgerr.New(pgerr.WrongObjectType, "%s is not of the kind %s", written, strings.ToUpper(noun))
	}
	return found[0], nil
}

// isWritten reports whether args, the types of the inputs that are written, are the routine's. A procedure may
// also be written with its outputs, if no parameter has a mode.
func (c Command) isWritten(routine *catalog.Routine, args []*types.Type, kind pg.ObjectType) bool {
	hasMode := func(node *pg.Node) bool {
		return node.GetFunctionParameter().GetMode() != pg.FunctionParameterMode_FUNC_PARAM_DEFAULT
	}
	var all []catalog.OID
	for _, param := range routine.Arguments() {
		all = append(all, param.Type)
	}
	return hasTypes(routine.Signature(), args) || kind != pg.ObjectType_OBJECT_FUNCTION &&
		hasTypes(all, args) && !slices.ContainsFunc(c.Signature.Objfuncargs, hasMode)
}

func typeList(list []*types.Type) string {
	names := make([]string, len(list))
	for i, t := range list {
		names[i] = t.Display
	}
	return strings.Join(names, ", ")
}

// SignatureType reads the type of a parameter or a result, which has no modifier.
func (c Command) SignatureType(name *pg.TypeName) (t *types.Type, err error) {
	if name.PctType {
		t, _, err = bind.ColumnType(c.Env, clause.StringsOf(name.Names))
		return t, err
	}
	name = proto.CloneOf(name)
	name.Setof = false
	t, _, err = bind.TypeName(c.Env, name)
	return t, err
}
