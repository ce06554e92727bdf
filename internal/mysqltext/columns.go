package mysqltext

import (
	"strings"
	"unicode"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	fields "github.com/pingcap/tidb/pkg/parser/types"

	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// Column is a column of a MySQL column list, less what means nothing for a table that is only
// read: defaults, collations and display widths.
type Column struct {
	Name string
	// Type is spelled PostgreSQL's way.
	Type    string
	NotNull bool
	Comment string
}

// ParseColumns reads what stands between the parentheses of a CREATE TABLE.
func ParseColumns(list string) ([]Column, error) {
	var columns []Column
	for _, definition := range splitList(list) {
		column, err := parseColumn(strings.TrimSpace(definition))
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// splitList cuts at the commas outside quotes and parentheses.
func splitList(list string) (items []string) {
	var quote byte
	depth, start := 0, 0
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			if c == '\\' && quote != '`' {
				i++
			}
		case c == '\'' || c == '"' || c == '`':
			quote = c
		case strings.HasPrefix(list[i:], "-- "):
			quote = '\n'
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			items, start = append(items, list[start:i]), i+1
		}
	}
	return append(items, list[start:])
}

func parseColumn(text string) (Column, error) {
	definition, err := parseDefinition(text)
	ownType := ""
	name, word, rest := cutType(text)
	// MatrixOne has types that TiDB lacks, such as uuid, or takes for others. Those keep their names.
	if pgerr.Is(err, pgerr.SyntaxError) || strings.EqualFold(word, "bool") || strings.EqualFold(word, "boolean") {
		if retried, failure := parseDefinition(name + " text" + rest); failure == nil && word != "" {
			definition, ownType, err = retried, word, nil
		}
	}
	if err != nil {
		return Column{}, err
	}
	column := Column{Name: definition.Name.Name.L, Type: ownType}
	if strings.Contains(text, mysqldb.QuoteName(definition.Name.Name.O)) {
		column.Name = definition.Name.Name.O
	}
	if column.Type == "" {
		column.Type = typeName(definition.Tp)
	}
	return column, column.apply(definition.Options)
}

func parseDefinition(text string) (*ast.ColumnDef, error) {
	statement, err := ParseStatement("CREATE TABLE t (" + text + "\n)")
	table, ok := statement.(*ast.CreateTableStmt)
	switch {
	case err != nil || !ok:
		return nil, pgerr.New(pgerr.SyntaxError, "syntax error in column definition %q", text)
	case len(table.Cols) != 1 || len(table.Constraints) > 0:
		return nil, errConstraint()
	}
	return table.Cols[0], nil
}

// cutType finds the word that follows a definition's name.
func cutType(text string) (name, word, rest string) {
	quoted := false
	end := strings.IndexFunc(text, func(r rune) bool {
		quoted = quoted != (r == '`')
		return !quoted && unicode.IsSpace(r)
	})
	if end < 0 {
		return text, "", ""
	}
	typed := strings.TrimSpace(text[end:])
	rest = strings.TrimLeftFunc(typed, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_'
	})
	return text[:end], typed[:len(typed)-len(rest)], rest
}

func (c *Column) apply(options []*ast.ColumnOption) error {
	for _, option := range options {
		switch option.Tp {
		case ast.ColumnOptionNotNull:
			c.NotNull = true
		case ast.ColumnOptionComment:
			c.Comment = option.Expr.(ast.ValueExpr).GetString()
		case ast.ColumnOptionPrimaryKey, ast.ColumnOptionUniqKey, ast.ColumnOptionReference, ast.ColumnOptionCheck:
			return errConstraint()
		}
	}
	return nil
}

func errConstraint() error {
	return pgerr.New(pgerr.FeatureNotSupported, "keys, indexes and constraints are not supported on external tables")
}

// typeName picks a type that holds every value of a MySQL type, as a DataStream server prints it: a timestamp has no
// zone, and JSON may be MariaDB's, which is text.
func typeName(t *fields.FieldType) string {
	switch t.GetType() {
	case mysql.TypeJSON:
		return "json"
	case mysql.TypeTimestamp:
		t.SetType(mysql.TypeDatetime)
	}
	local, mod := TypeOf(t).Local()
	return local.Format(mod)
}

// TypeOf is a type as its text has it, without the sizes that a server would fill in.
func TypeOf(t *fields.FieldType) mysqldb.Type {
	return mysqldb.Type{
		Name: fields.TypeToStr(t.GetType(), t.GetCharset()), Length: t.GetFlen(), Scale: t.GetDecimal(),
		Unsigned: mysql.HasUnsignedFlag(t.GetFlag()), Labels: t.GetElems(),
	}
}
