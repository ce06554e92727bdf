package catalog

import (
	"maps"
	"slices"
)

// Clone returns a copy of a descriptor that may be changed. The copy shares the parts that are only
// ever replaced whole: each Text, the Statistics, and an extra's Definition.
func Clone[D Descriptor](original D) D {
	var clone Descriptor
	switch d := Descriptor(original).(type) {
	case *Database:
		database := *d
		database.Settings = slices.Clone(d.Settings)
		clone = &database
	case *Schema:
		clone = new(*d)
	case *Role:
		role := *d
		role.MemberOf, role.Settings = slices.Clone(d.MemberOf), slices.Clone(d.Settings)
		role.Defaults = slices.Clone(d.Defaults)
		clone = &role
	case *Enum:
		enum := *d
		enum.Labels = slices.Clone(d.Labels)
		clone = &enum
	case *Extra:
		extra := *d
		extra.Uses, extra.Follows = slices.Clone(d.Uses), slices.Clone(d.Follows)
		clone = &extra
	case *Relation:
		clone = d.clone()
	}
	clone.Head().Grants = slices.Clone(clone.Head().Grants)
	return clone.(D)
}

func (r *Relation) clone() *Relation {
	clone := *r
	clone.Columns, clone.Indexes = slices.Clone(r.Columns), slices.Clone(r.Indexes)
	clone.Checks, clone.ForeignKeys = slices.Clone(r.Checks), slices.Clone(r.ForeignKeys)
	clone.Options, clone.Secrets = maps.Clone(r.Options), maps.Clone(r.Secrets)
	for i := range clone.Indexes {
		clone.Indexes[i].Keys = slices.Clone(clone.Indexes[i].Keys)
	}
	if r.Counter != nil {
		clone.Counter = new(*r.Counter)
	}
	return &clone
}
