package settings

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
)

// Flatten joins the values of a SET into the text to check with [Setting.Canonical].
func (s *Setting) Flatten(args []*pg.Node) (string, error) {
	if len(args) > 1 && !s.List {
		return "", pgerr.New(pgerr.InvalidParameterValue, "SET %s takes only one argument", s.Name)
	}
	values := make([]string, len(args))
	for i, arg := range args {
		switch {
		case arg.GetTypeCast() != nil: // SET TIME ZONE INTERVAL '…'
			values[i] = "INTERVAL " + syntax.QuoteLiteral(ConstantText(arg.GetTypeCast().Arg))
		case arg.GetAConst() == nil:
			return "", pgerr.New(pgerr.SyntaxError, "SET takes no parameters").At(arg.GetParamRef().GetLocation())
		case s.NameList:
			values[i] = syntax.QuoteName(ConstantText(arg))
		default:
			values[i] = ConstantText(arg)
		}
	}
	return strings.Join(values, ", "), nil
}

// ConstantText is a string or a number, of a SET or of an option, as text.
func ConstantText(node *pg.Node) string {
	switch constant := node.GetAConst(); {
	case constant.GetIval() != nil:
		return strconv.Itoa(int(constant.GetIval().Ival))
	case constant.GetFval() != nil:
		return constant.GetFval().Fval
	default:
		return constant.GetSval().GetSval()
	}
}
