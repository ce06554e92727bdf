package remote

import (
	"context"
	"math"
	"strconv"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Discoverer is an Engine that can ask a server what it has.
type Discoverer interface {
	Discover(ctx context.Context, table *catalog.Relation) ([]Column, error)
	// SameName reports whether two names mean one column to the server.
	SameName(a, b string) bool
	// List gives the tables and views for an external schema, which is given as a table with the schema's options.
	List(ctx context.Context, schema *catalog.Relation) ([]Listed, error)
}

// Listed is a table at a server.
type Listed struct {
	Name string
	// Option is the value of 'table' that names it.
	Option string
}

// Column is a discovered column. If it has an Enum, its type is the local one with those labels, or an array of that.
type Column struct {
	catalog.Column
	Enum    *Enum
	IsArray bool
}

// Enum is a remote's enum type.
type Enum struct {
	Name string
	// Labels are in sort order.
	Labels []string
}

// Discovered is the option which says that a table's columns are the server's own, and were not declared.
var Discovered = Option{Key: "discovered", Kind: Boolean}

// IsDiscovered reads that option.
func IsDiscovered(table *catalog.Relation) bool {
	return table.External().Options[Discovered.Key] == "true"
}

// CheckColumn refuses to read a discovered column that is no longer as it was, since a value might be rounded. now is
// what would be discovered today, or nil if the server has no such column.
func CheckColumn(table *catalog.Relation, column *catalog.Column, now *Column) error {
	if !IsDiscovered(table) || now != nil && now.Fits(column) {
		return nil
	}
	change := "is gone from the server"
	if now != nil {
		change = "was " + column.Type.Format(column.Mod) + ", and has changed at the server to " + now.typeName()
	}
	return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `column "%s" %s: run ALTER EXTERNAL TABLE %s REFRESH`,
		column.Name, change, syntax.QuoteName(table.Name))
}

// Fits reports whether a local column has this one's type. Any enum stands for an enum.
func (c *Column) Fits(local *catalog.Column) bool {
	switch t := local.Type; {
	case c.Enum == nil:
		return t.OID == c.Type.OID && local.Mod == c.Mod
	case c.IsArray:
		return t.Elem != nil && t.Elem.Category == types.CategoryEnum
	default:
		return t.Category == types.CategoryEnum
	}
}

func (c *Column) typeName() string {
	if c.Enum != nil {
		return c.Enum.Name
	}
	return c.Type.Format(c.Mod)
}

// ParseFigure reads a server's statistic. One that is missing, or is no finite number, is zero.
func ParseFigure(text string) float64 {
	figure, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(figure) || math.IsInf(figure, 0) {
		return 0
	}
	return figure
}
