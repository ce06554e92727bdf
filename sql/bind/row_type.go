package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// writtenField is a composite type's field as the text being bound knows it. Stored text goes on
// meaning the fields of its own time, through renames, additions and drops.
type writtenField struct {
	name string
	// index is the field's position in the type today, or -1 if it has been dropped.
	index int
}

// writtenFields lists a composite type's fields, and records them with the text.
func (b *binder) writtenFields(t *types.Type) (fields []writtenField) {
	b.mentions.addRowType(t)
	if frozen := b.frozenFields(t); frozen != nil {
		return mapped(frozen, func(column catalog.FrozenColumn) writtenField {
			isIt := func(a types.Attribute) bool { return a.ID == int(column.ID) }
			return writtenField{column.Name, slices.IndexFunc(t.Attributes, isIt)}
		})
	}
	for i, field := range t.Fields {
		fields = append(fields, writtenField{field.Name, i})
	}
	return fields
}

// frozenFields gives nil unless stored text has recorded the type's fields.
func (b *binder) frozenFields(t *types.Type) []catalog.FrozenColumn {
	for _, name := range b.frozen {
		if name.ReadAs == t.OID {
			return name.Columns
		}
	}
	return nil
}

// addRowType gives the position of the type's name.
func (m *mentions) addRowType(t *types.Type) int {
	index := m.add(catalog.FrozenName{Written: []string{t.Name}, ID: t.OID, ReadAs: t.OID})
	if index >= 0 && m.names[index].Columns == nil {
		for i, field := range t.Fields {
			column := catalog.FrozenColumn{ID: catalog.ColumnID(t.Attributes[i].ID), Name: field.Name}
			m.names[index].Columns = append(m.names[index].Columns, column)
		}
	}
	return index
}

// useAttribute reads a composite's field, and makes it something that the text depends on.
func (b *binder) useAttribute(row plan.Expr, index int) plan.Expr {
	t := row.Type().Base()
	if position := b.mentions.addRowType(t); position >= 0 {
		column := &plan.Column{ID: catalog.ColumnID(t.Attributes[index].ID)}
		b.mentions.columns[position], b.used[column] = append(b.mentions.columns[position], column), true
	}
	return fieldOf(row, index, t.Fields[index].Type)
}

// rowFieldsOf lists what (row).* stands for.
func (b *binder) rowFieldsOf(row plan.Expr, at int32) (fields []field) {
	known := b.requireFields(row, "*", at)
	if t := row.Type().Base(); t.IsComposite() {
		for _, written := range b.writtenFields(t) {
			if written.index >= 0 {
				fields = append(fields, field{name: written.name, expr: b.useAttribute(row, written.index)})
			}
		}
		return fields
	}
	if known == nil {
		fail(pgerr.WrongObjectType, at, "record type has not been registered")
	}
	for i, f := range known {
		fields = append(fields, field{name: f.Name, expr: fieldOf(row, i, f.Type)})
	}
	return fields
}

// findField gives nil if a value has no such field. A renamer has the name brought up to date.
func (b *binder) findField(row plan.Expr, name *pg.String) plan.Expr {
	if t := row.Type().Base(); t.IsComposite() {
		for _, written := range b.writtenFields(t) {
			if written.name == name.Sval && written.index >= 0 {
				if b.renamer.renamesObjects() {
					name.Sval = t.Fields[written.index].Name
				}
				return b.useAttribute(row, written.index)
			}
		}
		return nil
	}
	for i, f := range b.fieldsOf(row) {
		if f.Name == name.Sval && row.Type() == types.Row {
			return fieldOf(row, i, f.Type)
		}
	}
	return nil
}

// selectField binds (row).name, which may also be the call name(row).
func (b *binder) selectField(row plan.Expr, name *pg.String, at int32) plan.Expr {
	if e := b.findField(row, name); e != nil {
		return e
	}
	if call := b.fieldAsCall(row, name.Sval, at); call != nil {
		return call
	}
	b.requireFields(row, name.Sval, at)
	if t := row.Type(); t != types.Row {
		fail(pgerr.UndefinedColumn, at, "column \"%s\" not found in data type %s", name.Sval, t)
	}
	panic(problem(pgerr.UndefinedColumn, at, "could not identify column \"%s\" in record data type", name.Sval))
}

// fieldAsCall binds value.name as name(value), or gives nil if no scalar function can be called so.
func (b *binder) fieldAsCall(value plan.Expr, name string, at int32) plan.Expr {
	if !slices.ContainsFunc(b.overloads([]string{name}), takesOnly(value)) {
		return nil
	}
	call := b.resolve([]string{name}, []plan.Expr{value}, nil, at)
	b.noteFunction(&pg.FuncCall{Funcname: []*pg.Node{pg.MakeStrNode(name)}}, call.function)
	return call.expr()
}

func takesOnly(value plan.Expr) func(*builtin.Function) bool {
	return func(f *builtin.Function) bool {
		return f.Scalar != nil && len(f.Args) == 1 && accepts(f.Args, []*types.Type{value.Type()})
	}
}

// toComposite converts a row whose fields are known, one field at a time.
func (b *binder) toComposite(row plan.Expr, t *types.Type, context builtin.CastContext) plan.Expr {
	fields, written := b.fieldsOf(row), b.writtenFields(t)
	if len(fields) != len(written) {
		if len(fields) != len(t.Fields) {
			check(builtin.ErrFieldCount(t, len(fields), nowhere), nowhere)
		}
		written = newBinder(b.session).writtenFields(t) // the row is a relation's, and has kept pace
	}
	build := func(row plan.Expr) plan.Expr {
		made := &plan.MakeRow{T: t, Fields: t.Fields}
		made.Args = mapped(t.Fields, func(f types.Field) plan.Expr { return plan.Null(f.Type) })
		for i, to := range written {
			if to.index >= 0 {
				made.Args[to.index] = b.toField(reopen(fieldOf(row, i, fields[i].Type)), t, to.index, context)
			}
		}
		return made
	}
	if _, isMade := row.(*plan.MakeRow); isMade {
		return build(row)
	}
	return b.once(row, func(row plan.Expr) plan.Expr {
		absent := &plan.Test{Arg: b.cast(row, types.Text, types.NoMod, nowhere)} // and not merely all NULLs
		return &plan.Case{Whens: []plan.When{{If: absent, Then: plan.Null(t)}}, Else: build(row)}
	})
}

func (b *binder) toField(value plan.Expr, t *types.Type, index int, context builtin.CastContext) plan.Expr {
	converted := b.coerce(value, t.Fields[index].Type, t.FieldMod(index), context)
	if converted == nil {
		check(pgerr.New(pgerr.CannotCoerce, "cannot cast type record to %s", t).
			WithDetail("Cannot cast type %s to %s in column %d.", value.Type(), t.Fields[index].Type, index+1), nowhere)
	}
	return converted
}

// spellRow has a renamer write ROW(…) with the fields that its type has today.
func (b *binder) spellRow(node *pg.Node, t *types.Type) {
	row := node.GetRowExpr()
	if row == nil || !b.renamer.renamesObjects() || !t.Base().IsComposite() {
		return
	}
	written := b.writtenFields(t.Base())
	if len(written) != len(row.Args) {
		return
	}
	null := &pg.Node{Node: &pg.Node_AConst{AConst: &pg.A_Const{Isnull: true}}}
	args := slices.Repeat([]*pg.Node{null}, len(t.Fields))
	for i, field := range written {
		if field.index >= 0 {
			args[field.index] = row.Args[i]
		}
	}
	row.Args, row.RowFormat = args, pg.CoercionForm_COERCE_EXPLICIT_CALL
}

// asWritten is a type as it was when the text was written: a literal in that text is spelled with the
// fields and labels of then. Both types read each other's stored forms.
func (b *binder) asWritten(t *types.Type, made map[types.OID]*types.Type) (then *types.Type) {
	if made[t.OID] != nil || types.ByOID(t.OID) != nil {
		return cmp.Or(made[t.OID], t)
	}
	switch {
	case t.IsDomain():
		then = types.NewDomain(t.OID, t.Array.OID, t.Name, b.asWritten(t.Base(), made), t.Domain.Mod)
	case t.Elem != nil:
		then = b.asWritten(t.Elem, made).Array
	case t.IsRange():
		then = types.NewRange(t.OID, t.Array.OID, t.Name, b.asWritten(t.Range.Subtype, made), nil)
	case t.IsMultirange():
		then = types.NewMultirange(t.OID, t.Array.OID, t.Name, b.asWritten(t.Range.Single, made))
	case t.IsComposite():
		then = b.compositeAsWritten(t, made)
	default:
		then = b.enumAsWritten(t)
	}
	made[t.OID] = then
	return then
}

func (b *binder) compositeAsWritten(t *types.Type, made map[types.OID]*types.Type) *types.Type {
	var fields []types.Field
	var attributes []types.Attribute
	for i, written := range b.writtenFields(t) {
		if written.index < 0 {
			fields = append(fields, types.Field{Name: written.name, Type: types.Text})
			attributes = append(attributes, types.Attribute{ID: int(b.frozenFields(t)[i].ID), Mod: types.NoMod})
			continue
		}
		fields = append(fields, types.Field{Name: written.name, Type: b.asWritten(t.Fields[written.index].Type, made)})
		attributes = append(attributes, t.Attributes[written.index])
	}
	return types.NewComposite(t.OID, t.Array.OID, t.Name, fields, attributes)
}

func (b *binder) enumAsWritten(t *types.Type) *types.Type {
	enum := b.session.Catalog().Enum(t.OID)
	if enum == nil {
		return t // dropped meanwhile
	}
	known := b.renamesKnown(enum)
	b.mentions.add(catalog.FrozenName{Written: []string{enum.Name}, ID: enum.ID, ReadAs: enum.ID, Renames: known})
	labels := slices.Clone(t.Labels)
	for _, rename := range slices.Backward(enum.Renames[min(known, len(enum.Renames)):]) {
		if i := slices.IndexFunc(labels, func(label types.Label) bool { return label.Name == rename.To }); i >= 0 {
			labels[i].Name = rename.From
		}
	}
	return types.NewEnum(t.OID, t.Array.OID, t.Name, labels)
}

func refuseComposite(relation *catalog.Relation) error {
	if relation.Kind() != catalog.CompositeKind {
		return nil
	}
	return pgerr.New(pgerr.WrongObjectType, "cannot open relation \"%s\"", relation.Name).
		WithDetail("This operation is not supported for composite types.")
}
