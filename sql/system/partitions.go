package system

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/spell"
	"github.com/freshetdb/freshet/sql/partitioning"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

var partitionRelations = []relation{
	{name: "pg_inherits", id: 2611, rows: eachRelation(inheritanceRows),
		columns: `inhrelid oid, inhparent oid, inhseqno int4=1, inhdetachpending bool=f`},
	{name: "pg_partitioned_table", id: 3350, rows: eachRelation(partitionKeyRows),
		columns: `partrelid oid, partstrat char, partnatts int2, partdefid oid=0,
		partattrs int2vector, partclass oidvector, partcollation oidvector, partexprs pg_node_tree`},
}

var partitionFunctions = []declaration{
	function("pg_get_partkeydef", types.Text, getPartitionKey, types.Oid),
	function("pg_get_partition_constraintdef", types.Text, getPartitionConstraint, types.Oid),
	function("pg_partition_root", types.Regclass, partitionRoot, types.Regclass),
	setFunction("pg_partition_ancestors", []types.Field{field("relid", types.Regclass)}, partitionAncestors,
		types.Regclass),
	setFunction("pg_partition_tree", []types.Field{
		field("relid", types.Regclass), field("parentrelid", types.Regclass), field("isleaf", types.Bool),
		field("level", types.Int4),
	}, partitionTree, types.Regclass),
}

func inheritanceRows(_ *reader, table *catalog.Relation, emit func(row)) {
	if bound := table.Partition(); bound != nil {
		emit(row{"inhrelid": number(table.ID), "inhparent": number(bound.Of)})
	}
	for _, index := range table.Indexes() {
		if index.Inherits != 0 {
			emit(row{"inhrelid": number(index.ID), "inhparent": number(index.Inherits)})
		}
	}
}

func partitionKeyRows(r *reader, table *catalog.Relation, emit func(row)) {
	by := table.Partitioning()
	if by == nil || r.rules(table) == nil {
		return
	}
	key, ids := r.rules(table).PartitionKey, keyColumnIDs(&catalog.Index{Keys: by.Keys})
	collations := make([]uint32, len(key))
	for i, e := range key {
		collations[i] = collationOf(e.Type(), cmp.Or(by.Keys[i].Collation, plan.CollatingOf(e).Collation))
	}
	values := row{
		"partrelid": number(table.ID), "partstrat": text(by.Strategy), "partnatts": number(len(ids)),
		"partattrs":     vector(types.Int2, ids, number),
		"partclass":     vector(types.Oid, key, func(e plan.Expr) types.Value { return number(orderClassID(e.Type())) }),
		"partcollation": vector(types.Oid, collations, number),
		"partexprs":     onlyIf(slices.Contains(ids, 0), nodeTree(partitionKeyNode, table.ID, 0)),
	}
	for _, part := range r.cat.Partitions(table) {
		if part.Partition().Default {
			values["partdefid"] = number(part.ID)
		}
	}
	emit(values)
}

func getPartitionKey(r *reader, args []types.Value) types.Value {
	table := r.cat.Relation(oidOf(args[0]))
	if table == nil || !table.IsPartitioned() || r.rules(table) == nil {
		return types.Null
	}
	terms := mapped(r.rules(table).PartitionKey, func(key plan.Expr) string {
		if column, isColumn := plan.Unkeyed(key).(*plan.Column); isColumn {
			return quote(column.Name)
		}
		return r.keyTerm(plan.Unkeyed(key), false)
	})
	for i, key := range table.Partitioning().Keys {
		terms[i] += r.cat.SpellCollation(r.Path(), key.Collation)
	}
	return text(table.Partitioning().Strategy.String() + " (" + strings.Join(terms, ", ") + ")")
}

// partitionBound is the text of pg_class.relpartbound.
func (r *reader) partitionBound(table *catalog.Relation) types.Value {
	above := r.cat.PartitionedAbove(table)
	if above == nil || r.rules(above) == nil {
		return types.Null
	}
	clause, err := spell.Bound(r.Env, table.Partition(), r.rules(above).PartitionKey)
	r.fail(err)
	return text(clause)
}

func getPartitionConstraint(r *reader, args []types.Value) types.Value {
	table := r.cat.Relation(oidOf(args[0]))
	var terms []string
	for ; table != nil && table.Partition() != nil; table = r.cat.PartitionedAbove(table) {
		layout, err := partitioning.LayoutOf(r.Env, r.cat.PartitionedAbove(table))
		if r.fail(err); err != nil {
			return types.Null
		}
		terms = append(boundWriter{r, layout}.terms(table.Partition()), terms...)
	}
	return onlyIf(terms != nil, text(joined("AND", terms)))
}

func joined(connective string, terms []string) string {
	if len(terms) == 1 {
		return terms[0]
	}
	return "(" + strings.Join(terms, " "+connective+" ") + ")"
}

// boundWriter spells the bounds of one table's partitions as conditions.
type boundWriter struct {
	*reader
	*partitioning.Layout
}

func (w boundWriter) terms(bound *catalog.Partition) []string {
	switch {
	case bound.Default:
		return w.rest()
	case bound.In != nil:
		return w.among(bound.In)
	case bound.From != nil:
		return append(w.present(), w.between(bound)...)
	}
	key := mapped(w.Key(), func(e plan.Expr) string { return w.sql(e, false) })
	return []string{fmt.Sprintf("satisfies_hash_partition('%d'::oid, %d, %d, %s)", bound.Of, bound.Modulus,
		bound.Remainder, strings.Join(key, ", "))}
}

// rest is the condition of the default partition.
func (w boundWriter) rest() []string {
	var values []catalog.BoundValue
	var ranges []string
	for _, part := range w.Parts[:len(w.Parts)-1] {
		if values = append(values, part.Partition().In...); part.Partition().From != nil {
			limits := w.between(part.Partition())
			ranges = append(ranges, joined("AND", either(limits == nil, []string{"true"}, limits)))
		}
	}
	switch {
	case values != nil:
		return []string{"(NOT " + joined("AND", w.among(values)) + ")"}
	case ranges != nil:
		return []string{"(NOT " + joined("AND", append(w.present(), joined("OR", ranges))) + ")"}
	}
	return nil
}

func (w boundWriter) present() []string {
	return mapped(w.Key(), func(e plan.Expr) string { return "(" + w.sql(e, false) + " IS NOT NULL)" })
}

func (w boundWriter) constant(column int, bound catalog.BoundValue) string {
	value, err := partitioning.ValueOf(bound, w.Key()[column].Type())
	w.fail(err)
	return w.sql(&plan.Const{Value: value, T: w.Key()[column].Type()}, false)
}

func (w boundWriter) compare(column int, operator string, bound catalog.BoundValue) string {
	return "(" + w.sql(w.Key()[column], false) + " " + operator + " " + w.constant(column, bound) + ")"
}

func (w boundWriter) among(listed []catalog.BoundValue) []string {
	values := slices.DeleteFunc(slices.Clone(listed), func(value catalog.BoundValue) bool {
		return value.Stored == nil
	})
	key, matches := w.sql(w.Key()[0], false), []string(nil)
	if len(values) == 1 {
		matches = append(matches, w.compare(0, "=", values[0]))
	} else if len(values) > 1 {
		constants := mapped(values, func(value catalog.BoundValue) string { return w.constant(0, value) })
		matches = append(matches, "("+key+" = ANY (ARRAY["+strings.Join(constants, ", ")+"]))")
	}
	if len(values) == len(listed) {
		return append(w.present(), matches...)
	}
	return []string{joined("OR", append([]string{"(" + key + " IS NULL)"}, matches...))}
}

func (w boundWriter) between(bound *catalog.Partition) (terms []string) {
	shared := 0
	for ; shared < len(bound.From)-1 && bound.From[shared].Stored != nil && bound.To[shared].Stored != nil &&
		slices.Equal(bound.From[shared].Stored, bound.To[shared].Stored); shared++ {
		terms = append(terms, w.compare(shared, "=", bound.From[shared]))
	}
	return slices.Concat(terms, w.beyond(bound.From, shared, ">"), w.beyond(bound.To, shared, "<"))
}

// beyond compares the key with one end of a range, from some column on.
func (w boundWriter) beyond(limit []catalog.BoundValue, first int, operator string) []string {
	var arms, equal []string
	for i := first; i < len(limit) && limit[i].Extreme == 0; i++ {
		inclusive := operator == ">" && i == len(limit)-1 ||
			i+1 < len(limit) && limit[i+1].Extreme == either[int8](operator == ">", -1, 1)
		last := w.compare(i, operator+either(inclusive, "=", ""), limit[i])
		arms, equal = append(arms, joined("AND", append(slices.Clip(equal), last))),
			append(equal, w.compare(i, "=", limit[i]))
	}
	if arms == nil {
		return nil
	}
	return []string{joined("OR", arms)}
}

// treeMember is a table or an index in a tree of partitions.
type treeMember struct {
	id, above catalog.OID
	table     *catalog.Relation
}

// member reports false for whatever neither is partitioned nor is a partition.
func (r *reader) member(id catalog.OID) (treeMember, bool) {
	if table, index := r.cat.Index(id); index != nil {
		return treeMember{id, index.Inherits, table}, index.Inherits != 0 || table.IsPartitioned()
	}
	table := r.cat.Relation(id)
	if table != nil && table.Partition() != nil {
		return treeMember{id, table.Partition().Of, table}, true
	}
	return treeMember{id, 0, table}, table != nil && table.IsPartitioned()
}

func partitionAncestors(r *reader, args []types.Value) (rows [][]types.Value) {
	for m, found := r.member(oidOf(args[0])); found; m, found = r.member(m.above) {
		rows = append(rows, []types.Value{number(m.id)})
	}
	return rows
}

func partitionRoot(r *reader, args []types.Value) types.Value {
	if line := partitionAncestors(r, args); line != nil {
		return line[len(line)-1][0]
	}
	return types.Null
}

func partitionTree(r *reader, args []types.Value) (rows [][]types.Value) {
	top, found := r.member(oidOf(args[0]))
	if !found {
		return nil
	}
	for _, table := range r.cat.Tree(top.table) {
		id := table.ID
		if top.id != top.table.ID {
			index := r.cat.IndexIn(table, top.id)
			if index == nil {
				continue
			}
			id = index.ID
		}
		m, _ := r.member(id)
		level := len(r.cat.Ancestors(table)) - len(r.cat.Ancestors(top.table))
		rows = append(rows, []types.Value{
			number(id), onlyIf(m.above != 0, number(m.above)), flag(!table.IsPartitioned()), number(level),
		})
	}
	return rows
}

// inherited gives the constraint of the table above for which a partition's stands, or zero.
func (r *reader) inherited(c constraint) catalog.OID {
	above := r.cat.PartitionedAbove(c.table)
	switch {
	case above == nil:
	case c.key != nil:
		return c.key.Inherits
	case c.index != nil && c.index.Inherits != 0:
		_, whole := r.cat.Index(c.index.Inherits)
		return whole.Constraint
	case c.kind == notNull:
		return above.Column(columnOf(c.table, c.columns[0]).Name).NotNullID
	case c.kind == check:
		if i := slices.IndexFunc(above.Checks(), func(k catalog.Check) bool { return k.Name == c.name }); i >= 0 {
			return above.Checks()[i].ID
		}
	}
	return 0
}
