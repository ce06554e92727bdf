package mysqltext

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/charset"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/types"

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
	if strings.Contains(text, QuoteName(definition.Name.Name.O)) {
		column.Name = definition.Name.Name.O
	}
	if column.Type == "" {
		column.Type = typeName(definition.Tp)
	}
	return column, column.apply(definition.Options)
}

func parseDefinition(text string) (*ast.ColumnDef, error) {
	statement, err := parse("CREATE TABLE t (" + text + "\n)")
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

// integerTypes holds the signed and the unsigned form of each.
var integerTypes = map[byte][2]string{
	mysql.TypeTiny: {"smallint", "smallint"}, mysql.TypeShort: {"smallint", "integer"},
	mysql.TypeYear:  {"smallint", "smallint"},
	mysql.TypeInt24: {"integer", "integer"}, mysql.TypeLong: {"integer", "bigint"},
	mysql.TypeLonglong: {"bigint", "numeric(20, 0)"},
}

var plainTypes = map[byte]string{
	mysql.TypeFloat: "real", mysql.TypeDouble: "double precision", mysql.TypeDate: "date", mysql.TypeJSON: "json",
}

// typeName picks a type that holds every value of a MySQL type.
func typeName(t *types.FieldType) string {
	kind, length, digits := t.GetType(), t.GetFlen(), t.GetDecimal()
	if names, found := integerTypes[kind]; found && mysql.HasUnsignedFlag(t.GetFlag()) {
		return names[1]
	} else if found {
		return names[0]
	}
	switch {
	case plainTypes[kind] != "":
		return plainTypes[kind]
	case kind == mysql.TypeNewDecimal && length > 0:
		return fmt.Sprintf("numeric(%d, %d)", length, max(digits, 0))
	case kind == mysql.TypeNewDecimal:
		return "numeric"
	case kind == mysql.TypeDatetime || kind == mysql.TypeTimestamp:
		return sized("timestamp", digits)
	case kind == mysql.TypeDuration:
		return sized("interval", digits)
	case kind == mysql.TypeBit && length <= 1:
		return "boolean"
	case kind == mysql.TypeBit:
		return "numeric(20, 0)"
	case t.GetCharset() == charset.CharsetBin:
		return "bytea"
	case kind == mysql.TypeVarchar:
		return sized("varchar", length)
	case kind == mysql.TypeString:
		return sized("char", length)
	}
	return "text"
}

func sized(name string, size int) string {
	if size <= 0 {
		return name
	}
	return fmt.Sprintf("%s(%d)", name, size)
}
