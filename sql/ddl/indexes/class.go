package indexes

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/opclass"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// findMethod refuses a declaration that PostgreSQL's method could not serve, so that a dump loads there too.
func findMethod(stmt *pg.IndexStmt) (*opclass.Method, error) {
	method := opclass.MethodNamed(stmt.AccessMethod)
	if method == nil {
		return nil, pgerr.New(pgerr.UndefinedObject, `access method "%s" does not exist`, stmt.AccessMethod)
	}
	var lacks string
	switch {
	case stmt.Unique && method != opclass.BTree:
		lacks = "unique indexes"
	case len(stmt.IndexIncludingParams) > 0 && !method.Includes:
		lacks = "included columns"
	case len(stmt.IndexParams) > 1 && !method.ManyKeys:
		lacks = "multicolumn indexes"
	case len(stmt.ExcludeOpNames) > 0 && !method.Excludes:
		lacks = "exclusion constraints"
	case method != opclass.BTree && slices.ContainsFunc(stmt.IndexParams, hasDirection):
		lacks = "ASC/DESC or NULLS FIRST/LAST options"
	default:
		return method, nil
	}
	return nil, pgerr.New(pgerr.FeatureNotSupported, `access method "%s" does not support %s`, method.Name, lacks)
}

func hasDirection(node *pg.Node) bool {
	element := node.GetIndexElem()
	return element.Ordering > pg.SortByDir_SORTBY_DEFAULT || element.NullsOrdering > pg.SortByNulls_SORTBY_NULLS_DEFAULT
}

// RequireOrdered refuses a type that cannot be a key of a btree.
func RequireOrdered(t *types.Type) error {
	if t.Ordered() {
		return nil
	}
	return errNoDefaultClass(opclass.BTree, t)
}

func errNoDefaultClass(method *opclass.Method, t *types.Type) error {
	return pgerr.New(pgerr.UndefinedObject, `data type %s has no default operator class for access method "%s"`,
		t, method.Name).
		WithHint("Name an operator class for the key, or use another method.")
}

// declareClass gives a key the class that its element names, with its options.
func declareClass(
	e *rewrite.Edit, method *opclass.Method, key *catalog.IndexKey, element *pg.IndexElem, t *types.Type,
) (err error) {
	name := clause.StringsOf(element.Opclass)
	if len(name) == 0 {
		return nil
	}
	class := opclass.Named(method, lists.Last(name))
	found := class != nil && (len(name) == 1 || name[len(name)-2] == "pg_catalog")
	if class != nil && class.Extension != "" {
		extension, err := e.Catalog().FindExtension(e.Path(), class.Extension, name)
		if err != nil {
			return err
		}
		found = extension != nil
	}
	if !found {
		return pgerr.New(pgerr.UndefinedObject, `operator class "%s" does not exist for access method "%s"`,
			strings.Join(name, "."), method.Name)
	}
	key.ClassOptions, err = classOptions(class, element.Opclassopts)
	if key.ClassOptions != "" || class != opclass.Default(method, t) {
		key.Class = class.Name
	}
	return err
}

func classOptions(class *opclass.Class, nodes []*pg.Node) (string, error) {
	var seen, spelled []string
	for _, node := range nodes {
		name, text := node.GetDefElem().Defname, clause.OptionText(node.GetDefElem())
		option := lists.First(class.Options, func(option opclass.Option) bool { return option.Name == name })
		switch value, err := strconv.ParseFloat(text, 64); {
		case len(class.Options) == 0:
			return "", pgerr.New(pgerr.InvalidParameterValue, "operator class %s has no options", class.Name)
		case option == nil:
			return "", pgerr.New(pgerr.InvalidParameterValue, `unrecognized parameter "%s"`, name)
		case slices.Contains(seen, name):
			return "", pgerr.New(pgerr.InvalidParameterValue, `parameter "%s" specified more than once`, name)
		case err != nil || !(option.Min <= value && value <= option.Max):
			return "", pgerr.New(pgerr.InvalidParameterValue, `value %s out of bounds for option "%s"`, text, name).
				WithDetail(`Valid values are between "%v" and "%v".`, option.Min, option.Max)
		}
		seen, spelled = append(seen, name), append(spelled, name+"="+syntax.QuoteLiteral(text))
	}
	return strings.Join(spelled, ", "), nil
}

// Classify checks an index's classes against its keys' types, and settles what follows from them.
func Classify(e *rewrite.Edit, index *catalog.Index, keyTypes []*types.Type) error {
	method := opclass.MethodNamed(index.Method)
	index.Inverted = method == opclass.GIN
	for n, t := range keyTypes {
		key := &index.Keys[n]
		class, err := classOf(e, method, key, t)
		if err != nil {
			return err
		}
		index.Inverted = index.Inverted || class.Inverter != nil
		key.Digested = method != opclass.BTree && t.Size < 0 && t.Rep != types.RepDecimal && !class.IsRange()
		if key.Operator != "" {
			if err := checkOperator(e, class, t, key.Operator); err != nil {
				return err
			}
		}
	}
	return nil
}

// classOf also notes the class's extension in the key.
func classOf(e *rewrite.Edit, method *opclass.Method, key *catalog.IndexKey, t *types.Type) (*opclass.Class, error) {
	class := opclass.Of(method.Name, key.Class, t)
	switch {
	case class == nil || class.Default && t.Elem != nil && !t.Ordered():
		return nil, errNoDefaultClass(method, t)
	case !class.Accepts(t):
		return nil, pgerr.New(pgerr.DatatypeMismatch, `operator class "%s" does not accept data type %s`, class.Name, t)
	}
	if key.Extension = 0; class.Extension != "" {
		extension := e.Catalog().ExtensionNamed(e.Catalog().DatabaseOf(e.Table), class.Extension)
		if extension == nil {
			return nil, pgerr.From(errNoDefaultClass(method, t)).
				WithHint("Run CREATE EXTENSION %s first.", class.Extension)
		}
		key.Extension = extension.ID
	}
	return class, nil
}

func checkOperator(e *rewrite.Edit, class *opclass.Class, t *types.Type, name string) error {
	switch {
	case class.Inverter != nil:
		return pgerr.Unsupported(`an exclusion constraint with operator class "%s"`, class.Name)
	case class.Operator(e.Functions(), t, name) != nil:
		return nil
	}
	if name == "&&" || name == "-|-" {
		return pgerr.New(pgerr.UndefinedFunction, "operator does not exist: %s %s %s", t, name, t)
	}
	return pgerr.New(pgerr.WrongObjectType, "operator %s(%s,%s) cannot be used in this exclusion constraint",
		name, t, t).
		WithHint("An exclusion constraint takes =, and under gist also <>, && and -|-.")
}
