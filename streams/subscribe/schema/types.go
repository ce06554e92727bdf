package schema

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// makeType returns a type's name in SQL, having made it, and those within it, if need be.
func (e Editor) makeType(t source.Type) (string, error) {
	if t.Defined == nil {
		builtin := types.ByOID(t.Builtin)
		if t.Mod < 0 {
			return "pg_catalog." + syntax.QuoteName(builtin.Name), nil // "character" would mean character(1)
		}
		return builtin.Format(t.Mod), nil
	}
	name := e.LocalName(t.Defined.Name)
	local, err := e.findType(name)
	switch {
	case err != nil:
	case local == nil:
		err = e.define(name, t.Defined)
	default:
		err = e.addLabels(name, local, t.Defined.Labels)
	}
	if t.Array {
		return name.String() + "[]", err
	}
	return name.String(), err
}

func (e Editor) findType(name source.Name) (*types.Type, error) {
	if e.Catalog().SchemaNamed(e.Path().Database, name.Schema) == nil {
		return nil, nil
	}
	rows, err := e.Exec("SELECT pg_catalog.to_regtype($1)", &plan.Const{T: types.Text, Value: types.Of(name.String())})
	if err != nil || rows[0][0].IsNull() {
		return nil, err
	}
	return e.Catalog().Type(catalog.OID(rows[0][0].Int())), nil
}

func (e Editor) define(name source.Name, definition *source.Definition) error {
	if err := e.makeSchema(name.Schema); err != nil {
		return err
	}
	switch {
	case definition.Ranges != nil:
		return e.defineRanges(*definition.Ranges, *definition.Base)
	case definition.Base != nil:
		base, err := e.makeType(*definition.Base)
		if err == nil {
			err = e.exec("CREATE DOMAIN %s AS %s", name, base)
		}
		if err != nil {
			return err
		}
		return e.replaceChecks(name, nil, definition.Checks)
	case definition.Fields != nil:
		fields, err := e.columnDefinitions(definition.Fields)
		if err != nil {
			return err
		}
		return e.exec("CREATE TYPE %s AS (%s)", name, strings.Join(fields, ", "))
	}
	labels := make([]string, len(definition.Labels))
	for i, label := range definition.Labels {
		labels[i] = syntax.QuoteLiteral(label.Name)
	}
	return e.exec("CREATE TYPE %s AS ENUM (%s)", name, strings.Join(labels, ", "))
}

// defineRanges lets the multirange have its default name if the source's is taken, as it is after a range is renamed.
func (e Editor) defineRanges(names source.Ranges, subtype source.Type) error {
	attributes, err := e.makeType(subtype)
	single := e.LocalName(names.Single)
	if err := cmp.Or(err, e.makeSchema(single.Schema)); err != nil {
		return err
	}
	if names.Multi != nil {
		multi := e.LocalName(*names.Multi)
		taken, err := e.findType(multi)
		if err := cmp.Or(err, e.makeSchema(multi.Schema)); err != nil {
			return err
		}
		if taken == nil {
			attributes += ", multirange_type_name = " + multi.String()
		}
	}
	return e.exec("CREATE TYPE %s AS RANGE (subtype = %s)", single, attributes)
}

func hasLabel(t *types.Type, name string) bool {
	return slices.ContainsFunc(t.Labels, func(label types.Label) bool { return label.Name == name })
}

// addLabels gives an enum the labels that it lacks, each in its place.
func (e Editor) addLabels(name source.Name, local *types.Type, labels []source.Label) error {
	for i, label := range labels {
		place := ""
		switch {
		case hasLabel(local, label.Name):
			continue
		case i > 0:
			place = " AFTER " + syntax.QuoteLiteral(labels[i-1].Name)
		case len(local.Labels) > 0:
			place = " BEFORE " + syntax.QuoteLiteral(local.Labels[0].Name)
		}
		if err := e.exec("ALTER TYPE %s ADD VALUE %s%s", name, syntax.QuoteLiteral(label.Name), place); err != nil {
			return err
		}
	}
	return nil
}

// replaceChecks leaves out a check that cannot be made here. The source has held its values to it.
func (e Editor) replaceChecks(domain source.Name, before, after map[string]string) error {
	if maps.Equal(before, after) {
		return nil
	}
	for name := range before {
		if err := e.exec("ALTER DOMAIN %s DROP CONSTRAINT IF EXISTS %s", domain, syntax.QuoteName(name)); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		err := e.Attempt(func() error {
			return e.exec("ALTER DOMAIN %s ADD CONSTRAINT %s %s", domain, syntax.QuoteName(name), after[name])
		})
		if err != nil {
			e.Notice(pgerr.New(pgerr.SuccessfulCompletion, `domain %s is made without its constraint "%s": %v`,
				domain, name, err))
		}
	}
	return nil
}

// sameType reports whether two descriptions are of one type, whatever has become of its definition.
func sameType(a, b source.Type) bool {
	if a.Defined == nil || b.Defined == nil {
		return a == b
	}
	return a.Defined.Name == b.Defined.Name && a.Array == b.Array
}

func sameDefinition(a, b source.Type) bool { return reflect.DeepEqual(a, b) }

// keepsValues reports whether the values of one type stay as they are under a later definition of it.
func keepsValues(before, after source.Type) bool {
	if !sameType(before, after) || before.Defined == nil {
		return sameType(before, after)
	}
	was, now := before.Defined, after.Defined
	if was.Base != nil {
		return now.Base != nil && keepsValues(*was.Base, *now.Base)
	}
	sameField := func(a, b source.Column) bool { return a.Name == b.Name && keepsValues(a.Type, b.Type) }
	isGone := func(label source.Label) bool { return !slices.Contains(now.Labels, label) }
	return slices.EqualFunc(was.Fields, now.Fields, sameField) && !slices.ContainsFunc(was.Labels, isGone)
}

// redefine follows the changes to a type's definition. Tables share types, so another may have done so already.
func (e Editor) redefine(before, after source.Type) error {
	if !sameType(before, after) || sameDefinition(before, after) {
		return nil
	}
	name, was, now := e.LocalName(after.Defined.Name), before.Defined, after.Defined
	local, err := e.findType(name)
	switch {
	case local == nil:
		return err
	case was.Base != nil && now.Base != nil:
		if err := e.redefine(*was.Base, *now.Base); err != nil {
			return err
		}
		return e.replaceChecks(name, was.Checks, now.Checks)
	case now.Fields != nil:
		return e.alterFields(name, local, pairUp(was.Fields, now.Fields, true))
	}
	for _, old := range was.Labels {
		i := slices.IndexFunc(now.Labels, func(label source.Label) bool { return label.ID == old.ID })
		if old.ID != 0 && i >= 0 && hasLabel(local, old.Name) && !hasLabel(local, now.Labels[i].Name) {
			if err := e.exec("ALTER TYPE %s RENAME VALUE %s TO %s", name, syntax.QuoteLiteral(old.Name),
				syntax.QuoteLiteral(now.Labels[i].Name)); err != nil {
				return err
			}
		}
	}
	_, err = e.makeType(after)
	return err
}

func (e Editor) alterFields(name source.Name, local *types.Type, fields []pair) (err error) {
	composite := e.Catalog().Relation(local.OID)
	has := func(field *source.Column) bool { return composite != nil && composite.Column(field.Name) != nil }
	for i := 0; err == nil && i < len(fields); i++ {
		switch was, now := fields[i].before, fields[i].after; {
		case now == nil && has(was):
			err = e.exec("ALTER TYPE %s DROP ATTRIBUTE %s", name, syntax.QuoteName(was.Name))
		case was == nil && !has(now):
			var added []string
			if added, err = e.columnDefinitions([]source.Column{*now}); err == nil {
				err = e.exec("ALTER TYPE %s ADD ATTRIBUTE %s", name, added[0])
			}
		case was == nil || now == nil:
		case has(was) && !has(now):
			err = e.exec("ALTER TYPE %s RENAME ATTRIBUTE %s TO %s", name, syntax.QuoteName(was.Name),
				syntax.QuoteName(now.Name))
		default:
			err = e.redefine(was.Type, now.Type)
		}
	}
	return err
}
