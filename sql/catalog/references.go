package catalog

import "slices"

// referencesOf lists the other objects that a descriptor refers to, its parent aside.
func referencesOf(d Descriptor) []OID {
	head := d.Head()
	ids := appendGrantees([]OID{head.Owner, head.Extension}, head.Grants)
	switch d := d.(type) {
	case *Role:
		for _, membership := range d.MemberOf {
			ids = append(ids, membership.Group)
		}
		for _, defaults := range d.Defaults {
			ids = appendGrantees(append(ids, defaults.Database, defaults.Schema), defaults.Grants)
		}
	case *Routine:
		ids = append(ids, d.Uses()...)
	case *Domain:
		ids = append(ids, d.Over, UsersCollation(d.Collation))
		for _, text := range d.Texts() {
			for _, name := range text.Names {
				ids = append(ids, name.ID)
			}
		}
	case *Extension:
		ids = append(ids, d.Schema)
	case *Range:
		ids = append(ids, d.Uses()...)
	case *Extra:
		ids = append(append(ids, d.Uses...), d.Follows...)
	case *Relation:
		ids = d.appendReferences(ids)
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id OID) bool { return id == 0 || id == head.ID })
}

func appendGrantees(ids []OID, grants []Grant) []OID {
	for _, grant := range grants {
		ids = append(ids, grant.Grantee, grant.Grantor)
	}
	return ids
}

func (r *Relation) appendReferences(ids []OID) []OID {
	for _, column := range r.Columns {
		if column.TypeID >= FirstUserID {
			ids = append(ids, column.TypeID)
		}
		ids = appendGrantees(append(ids, column.Sequence, UsersCollation(column.Collation)), column.Grants)
	}
	for i := 0; r.IsPartitioned() && i < len(r.Partitioning().Keys); i++ {
		ids = append(ids, UsersCollation(r.Partitioning().Keys[i].Collation))
	}
	for _, index := range r.Indexes() {
		for _, key := range index.Keys {
			ids = append(ids, UsersCollation(key.Collation))
		}
	}
	for _, key := range r.ForeignKeys() {
		ids = append(ids, key.Table)
	}
	for _, index := range r.Indexes() {
		for _, key := range index.Keys {
			ids = append(ids, key.Extension)
		}
	}
	for _, trigger := range r.Triggers {
		if BuiltInTriggers[trigger.Function] == "" {
			ids = append(ids, trigger.Function)
		}
		ids = append(ids, trigger.From)
	}
	texts := r.Texts()
	for _, policy := range r.Policies() {
		ids, texts = append(ids, policy.Roles...), append(texts, policy.Texts()...)
	}
	for _, text := range texts {
		for _, name := range text.Names {
			ids = append(ids, name.ID)
		}
	}
	if r.Partition() != nil {
		ids = append(ids, r.Partition().Of)
	}
	if r.Sequence() != nil {
		ids = append(ids, r.Sequence().Table)
	}
	return ids
}
