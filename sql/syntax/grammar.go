package syntax

import (
	"errors"
	"strings"
	"unicode/utf8"

	pg_query "github.com/pganalyze/pg_query_go/v6"
	"github.com/pganalyze/pg_query_go/v6/parser"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// ParseQuery parses one statement of lowered text, such as a view's stored definition.
func ParseQuery(sql string) (*pg_query.Node, error) {
	if err := checkText(sql); err != nil {
		return nil, err
	}
	node, err := parseStandard(sql)
	return node, withoutPosition(err)
}

// ParseExpr parses one expression of lowered text, such as a column's stored default.
func ParseExpr(sql string) (*pg_query.Node, error) {
	if err := checkText(sql); err != nil {
		return nil, err
	}
	node, err := parseExprAt(sql, 0)
	return node, withoutPosition(err)
}

// ParseTypeName parses the name of a type, such as "numeric(10, 2)[]".
func ParseTypeName(text string) (*pg_query.TypeName, error) {
	node, err := ParseExpr("NULL::" + text)
	if err != nil {
		return nil, err
	}
	cast := node.GetTypeCast()
	if cast.GetArg().GetAConst() == nil || cast.TypeName.Setof {
		return nil, pgerr.New(pgerr.SyntaxError, `invalid type name "%s"`, text)
	}
	return cast.TypeName, nil
}

// DeparseQuery writes a statement as text that [ParseQuery] reads back.
func DeparseQuery(node *pg_query.Node) (string, error) {
	node, err := forDeparsing(node)
	if err != nil {
		return "", err
	}
	sql, err := pg_query.Deparse(&pg_query.ParseResult{
		Version: grammarVersion, Stmts: []*pg_query.RawStmt{{Stmt: node}},
	})
	if err != nil {
		return "", pgerr.New(pgerr.InternalError, "could not write the statement as text: %v", err)
	}
	return sql, nil
}

// DeparseExpr writes an expression as text that [ParseExpr] reads back.
func DeparseExpr(node *pg_query.Node) (string, error) {
	sql, err := DeparseQuery(SelectOf(node))
	return strings.TrimPrefix(sql, "SELECT "), err
}

// SelectOf is the query that gives an expression's value.
func SelectOf(node *pg_query.Node) *pg_query.Node {
	return &pg_query.Node{Node: &pg_query.Node_SelectStmt{SelectStmt: &pg_query.SelectStmt{
		TargetList:  []*pg_query.Node{pg_query.MakeResTargetNodeWithVal(node, -1)},
		Op:          pg_query.SetOperation_SETOP_NONE,
		LimitOption: pg_query.LimitOption_LIMIT_OPTION_DEFAULT,
	}}}
}

const (
	grammarVersion = 170007
	// maxMessageDepth replaces protobuf's own limit, which a tree within maxDepth can exceed: one
	// level of SQL is several messages.
	maxMessageDepth = 100_000
)

// parseStandard runs PostgreSQL's grammar on one statement, whose depth the caller has bounded.
func parseStandard(sql string) (*pg_query.Node, error) {
	encoded, err := parser.ParseToProtobuf(sql)
	if err != nil {
		return nil, grammarError(sql, err)
	}
	var tree pg_query.ParseResult
	if err := (proto.UnmarshalOptions{RecursionLimit: maxMessageDepth}).Unmarshal(encoded, &tree); err != nil {
		return nil, pgerr.New(pgerr.StatementTooComplex, "statement is too complex: %v", err)
	}
	if len(tree.Stmts) != 1 {
		return nil, pgerr.New(pgerr.SyntaxError, "expected one statement, found %d", len(tree.Stmts))
	}
	return tree.Stmts[0].Stmt, nil
}

// parseAt parses prefix+sql+suffix, padded so that sql begins at offset where there is room.
func parseAt(prefix, sql, suffix string, offset int) (*pg_query.Node, error) {
	return parseStandard(prefix + strings.Repeat(" ", max(0, offset-len(prefix))) + sql + suffix)
}

// parseExprAt parses an expression that stands at offset in some statement.
func parseExprAt(sql string, offset int) (*pg_query.Node, error) {
	node, err := parseAt("SELECT(", sql, "\n)", offset)
	if err != nil {
		return nil, err
	}
	targets := node.GetSelectStmt().GetTargetList()
	if len(targets) != 1 {
		return nil, pgerr.New(pgerr.SyntaxError, "expected one expression")
	}
	return targets[0].GetResTarget().Val, nil
}

// grammarError restores the SQLSTATE that the library drops, and counts the position in bytes.
func grammarError(sql string, err error) error {
	failure, ok := errors.AsType[*parser.Error](err)
	if !ok {
		return err
	}
	result := &pgerr.Error{Code: grammarCode(failure.Message), Message: failure.Message}
	if failure.Cursorpos > 0 {
		offset := 0
		for n := 1; n < failure.Cursorpos && offset < len(sql); n++ {
			_, size := utf8.DecodeRuneInString(sql[offset:])
			offset += size
		}
		result.Position = offset + 1
	}
	return result
}

func grammarCode(message string) pgerr.Code {
	if strings.HasPrefix(message, "syntax error") {
		return pgerr.SyntaxError
	}
	for _, known := range grammarCodes {
		if strings.Contains(message, known.phrase) {
			return known.code
		}
	}
	return pgerr.SyntaxError
}

// grammarCodes holds the grammar's errors that are not 42601.
var grammarCodes = []struct {
	phrase string
	code   pgerr.Code
}{
	{"memory exhausted", pgerr.StatementTooComplex},
	{"stack depth limit", pgerr.StatementTooComplex},
	{"invalid byte sequence", pgerr.CharacterNotInRepertoire},
	{"frame start", pgerr.WindowingError},
	{"frame end", pgerr.WindowingError},
	{"precision for type float", pgerr.InvalidParameterValue},
	{"role name \"", pgerr.ReservedName},
	{"cannot be used as a role name", pgerr.ReservedName},
	{"unrecognized JSON encoding", pgerr.InvalidParameterValue},
	{"supported in JSON_TABLE path", pgerr.FeatureNotSupported},
	{"not yet implemented", pgerr.FeatureNotSupported},
	{"no longer supported", pgerr.FeatureNotSupported},
	{"constraints cannot be marked", pgerr.FeatureNotSupported},
}

func withoutPosition(err error) error {
	if err == nil {
		return nil
	}
	bare := pgerr.From(err)
	bare.Position = 0
	return bare
}

// checkText bounds the depth of text that did not come through [Source.Parse].
func checkText(sql string) error {
	sources, err := Split(sql)
	for i := 0; err == nil && i < len(sources); i++ {
		err = sources[i].checkDepth(maxDepth)
	}
	return err
}
