package catalog

import "slices"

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
	case *Collation:
		clone = new(*d)
	case *Extension:
		clone = new(*d)
	case *Role:
		role := *d
		role.MemberOf, role.Settings = slices.Clone(d.MemberOf), slices.Clone(d.Settings)
		role.Defaults = slices.Clone(d.Defaults)
		clone = &role
	case *Enum:
		enum := *d
		enum.Labels, enum.Renames = slices.Clone(d.Labels), slices.Clone(d.Renames)
		clone = &enum
	case *Domain:
		domain := *d
		domain.Checks = slices.Clone(d.Checks)
		if d.NotNull != nil {
			domain.NotNull = new(*d.NotNull)
		}
		clone = &domain
	case *Range:
		clone = new(*d)
	case *Extra:
		extra := *d
		extra.Uses, extra.Follows = slices.Clone(d.Uses), slices.Clone(d.Follows)
		clone = &extra
	case *Relation:
		relation := *d
		relation.Columns, relation.Form = slices.Clone(d.Columns), d.Form.clone()
		relation.Triggers = slices.Clone(d.Triggers)
		clone = &relation
	case *Routine:
		routine := *d
		routine.Params, routine.Settings = slices.Clone(d.Params), slices.Clone(d.Settings)
		clone = &routine
	}
	clone.Head().Grants = slices.Clone(clone.Head().Grants)
	return clone.(D)
}
