package command

import (
	"fmt"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/syntax"
)

// Object is a descriptor, or a part of a relation's or a domain's.
type Object struct {
	ID   catalog.OID
	Part part
	// Sub is the part's own OID, or its column's ID.
	Sub catalog.OID
}

type part uint8

const (
	Whole part = iota
	ColumnPart
	DefaultPart
	NotNullPart
	IndexPart
	CheckPart
	ForeignKeyPart
	TriggerPart
	PolicyPart
)

func PartOf(table catalog.OID, part part, sub catalog.OID) Object { return Object{table, part, sub} }

func ColumnObject(table catalog.OID, part part, column catalog.ColumnID) Object {
	return Object{table, part, catalog.OID(column)}
}

func (o Object) Column(table *catalog.Relation) *catalog.Column {
	return lists.First(table.Columns, func(x catalog.Column) bool { return catalog.OID(x.ID) == o.Sub })
}

func (o Object) Index(table *catalog.Relation) *catalog.Index {
	return lists.First(table.Indexes(), func(x catalog.Index) bool { return x.ID == o.Sub })
}

func (o Object) Check(table *catalog.Relation) *catalog.Check {
	return lists.First(table.Checks(), func(x catalog.Check) bool { return x.ID == o.Sub })
}

func (o Object) ForeignKey(table *catalog.Relation) *catalog.ForeignKey {
	return lists.First(table.ForeignKeys(), func(x catalog.ForeignKey) bool { return x.ID == o.Sub })
}

func (o Object) DomainCheck(domain *catalog.Domain) *catalog.Check {
	return lists.First(domain.Checks, func(x catalog.Check) bool { return x.ID == o.Sub })
}

// Covers reports whether dropping o drops other.
func (o Object) Covers(other Object) bool {
	return o == other ||
		o.ID == other.ID && (o.Part == Whole || o.Part == ColumnPart && other.Part == DefaultPart && o.Sub == other.Sub)
}

// Describe names an object as PostgreSQL's messages about dependencies do.
func (c Command) Describe(o Object) string {
	d := c.Catalog().Get(o.ID)
	name := d.Head().Name
	if c.Catalog().Schema(d.Head().Parent) != nil {
		name = c.Catalog().VisibleName(c.Path(), d)
	}
	holder := catalog.Noun(d) + " " + name
	table, _ := d.(*catalog.Relation)
	switch o.Part {
	case ColumnPart:
		return fmt.Sprintf("column %s of %s", o.Column(table).Name, holder)
	case DefaultPart:
		return fmt.Sprintf("default value for column %s of %s", o.Column(table).Name, holder)
	case CheckPart:
		if domain, ok := d.(*catalog.Domain); ok {
			return "constraint " + o.DomainCheck(domain).Name
		}
		return fmt.Sprintf("constraint %s on %s", o.Check(table).Name, holder)
	case ForeignKeyPart:
		return fmt.Sprintf("constraint %s on %s", o.ForeignKey(table).Name, holder)
	case TriggerPart:
		return fmt.Sprintf("trigger %s on %s", table.Trigger(o.Sub).Name, holder)
	case PolicyPart:
		return fmt.Sprintf("policy %s on %s", table.Policy(o.Sub).Name, holder)
	case IndexPart:
		if index := o.Index(table); index.Constraint != 0 {
			return fmt.Sprintf("constraint %s on %s", index.Name, holder)
		}
		return "index " + syntax.QuoteName(o.Index(table).Name)
	default:
		return holder
	}
}
