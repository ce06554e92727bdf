package command

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func (c Command) findFunction(name []string) (*catalog.Routine, error) {
	found, err := c.Catalog().FindRoutine(c.Path(), name)
	if found == nil && err == nil {
		err = c.absent(name, pgerr.UndefinedFunction, "function")
	}
	return found, err
}

// RequireSignature checks the argument types that follow a function's name, if there are any.
func (c Command) RequireSignature(kind pg.ObjectType, node *pg.Node) error {
	written := node.GetObjectWithArgs()
	if kind != pg.ObjectType_OBJECT_FUNCTION || written.ArgsUnspecified {
		return nil
	}
	found, err := c.findFunction(clause.NameOf(node))
	if err != nil {
		return err
	}
	declared, err := c.Catalog().Declaration(found)
	if err != nil {
		return err
	}
	args, err := lists.Map(written.Objargs, func(arg *pg.Node) (*types.Type, error) {
		return c.SignatureType(arg.GetTypeName())
	})
	if err == nil && !slices.Equal(args, declared.Args) {
		return pgerr.New(pgerr.UndefinedFunction, `function "%s" with these argument types does not exist`, found.Name)
	}
	return err
}

func (c Command) SignatureType(name *pg.TypeName) (*types.Type, error) {
	t, _, err := bind.TypeName(c.Env, name)
	if err == nil && (t.Category == types.CategoryPseudo || t == types.Unknown) {
		return nil, pgerr.Unsupported("a function that takes or returns %s", t.Display)
	}
	return t, err
}
