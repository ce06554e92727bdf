package mysqldb

import (
	"errors"
	"strings"
)

// Name is a table's, with its database.
type Name struct{ Database, Table string }

// String is the name as SQL.
func (n Name) String() string { return QuoteName(n.Database) + "." + QuoteName(n.Table) }

// QuoteName puts a name in backticks.
func QuoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Column is a column of a table or a result.
type Column struct {
	Name string
	Type Type
	// Collation is empty unless the values are text.
	Collation string
	NotNull   bool
}

// CharacterSet is empty unless the values are text.
func (c Column) CharacterSet() string {
	set, _, _ := strings.Cut(c.Collation, "_")
	if set == "utf8" {
		return "utf8mb3"
	}
	return set
}

// Describe gives the columns of a table or a view.
func (c *Conn) Describe(table Name) (columns []Column, err error) {
	const field, typeName, collation, null = 0, 1, 2, 3
	rows, err := c.Texts("SHOW FULL COLUMNS FROM " + table.String())
	for _, row := range rows {
		if len(row) <= null {
			return nil, errors.New("SHOW FULL COLUMNS has too few fields")
		}
		columns = append(columns, Column{
			Name: row[field], Type: ParseType(row[typeName]), Collation: row[collation], NotNull: row[null] == "NO",
		})
	}
	return columns, err
}
