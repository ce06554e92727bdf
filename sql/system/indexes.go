package system

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/spell"
	"github.com/freshetdb/freshet/sql/opclass"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

var indexRelations = []relation{
	{name: "pg_index", id: 2610, rows: eachRelation(indexRows),
		columns: `indexrelid oid, indrelid oid, indnatts int2, indnkeyatts int2,
		indisunique bool, indnullsnotdistinct bool, indisprimary bool, indisexclusion bool, indimmediate bool, indisclustered bool=f,
		indisvalid bool, indcheckxmin bool=f, indisready bool, indislive bool, indisreplident bool=f, indkey int2vector,
		indcollation oidvector, indclass oidvector, indoption int2vector, indexprs pg_node_tree, indpred pg_node_tree`},
	{
		name: "pg_indexes", rows: eachRelation(indexDefinitionRows),
		columns: "schemaname name, tablename name, indexname name, tablespace name, indexdef text",
	},
}

var indexFunctions = []declaration{
	function("pg_get_indexdef", types.Text, getIndexDefinition, types.Oid),
	function("pg_get_indexdef", types.Text, getIndexDefinition, types.Oid, types.Int4, types.Bool),
}

func indexRows(r *reader, table *catalog.Relation, emit func(row)) {
	for position, index := range table.Indexes() {
		columns := r.indexColumns(table, position)
		keys, ids := columns[:min(len(columns), len(index.Keys))], indexColumnIDs(&index)
		emit(row{
			"indexrelid": number(index.ID), "indrelid": number(table.ID), "indnatts": number(len(ids)),
			"indnkeyatts": number(len(keys)),
			"indisunique": flag(index.Unique), "indnullsnotdistinct": flag(index.NullsNotDistinct),
			"indisprimary": flag(index.Primary), "indisexclusion": flag(index.IsExclusion()),
			"indisreplident": flag(table.Table() != nil && table.Table().ReplicaIndex == index.ID),
			"indisclustered": flag(table.Table() != nil && table.Table().ClusterIndex == index.ID),
			"indisvalid":     flag(index.State == catalog.Valid && r.cat.ReachesAll(table, index.ID)),
			"indisready":     flag(index.State != catalog.Dead), "indislive": flag(index.State != catalog.Dead),
			"indimmediate": flag(!index.Deferrable), "indkey": vector(types.Int2, ids, number),
			"indoption": vector(types.Int2, index.Keys, keyOption),
			"indcollation": vector(types.Oid, keys, func(c catalog.Column) types.Value {
				return number(collationOf(c.Type, c.Collation))
			}),
			"indclass": vector(types.Oid, indexClasses(&index, keys), number),
			"indexprs": onlyIf(slices.Contains(ids, 0), nodeTree(keysNode, table.ID, index.ID)),
			"indpred":  onlyIf(index.Predicate != nil, nodeTree(predicateNode, table.ID, index.ID)),
		})
	}
}

// keyColumnIDs has zero for an expression.
func keyColumnIDs(index *catalog.Index) []catalog.ColumnID {
	return mapped(index.Keys, func(key catalog.IndexKey) catalog.ColumnID { return key.Column })
}

func indexColumnIDs(index *catalog.Index) []catalog.ColumnID {
	return append(keyColumnIDs(index), index.Include...)
}

func keyOption(key catalog.IndexKey) types.Value {
	const descendingBit, nullsFirstBit = 1, 2
	return number(either(key.Descending, descendingBit, 0) | either(key.NullsFirst, nullsFirstBit, 0))
}

func indexDefinitionRows(r *reader, table *catalog.Relation, emit func(row)) {
	for _, index := range table.Indexes() {
		emit(row{
			"schemaname": r.nameOf(table.Parent), "tablename": text(table.Name), "indexname": text(index.Name),
			"indexdef": text(r.indexDefinition(table, &index, false)),
		})
	}
}

// getIndexDefinition gives the whole statement for column zero, and otherwise that column alone.
func getIndexDefinition(r *reader, args []types.Value) types.Value {
	table, index := r.cat.Index(oidOf(args[0]))
	switch {
	case index == nil:
		return types.Null
	case len(args) == 1 || args[1].Int() == 0:
		return text(r.indexDefinition(table, index, isSet(args, 2)))
	}
	if terms, n := r.indexTerms(table, index, isSet(args, 2)), args[1].Int(); n > 0 && n <= int64(len(terms)) {
		return text(terms[n-1])
	}
	return text("")
}

func (r *reader) indexDefinition(table *catalog.Relation, index *catalog.Index, pretty bool) string {
	name := either(pretty, r.cat.VisibleName(r.Path(), table), r.cat.QualifiedName(table))
	if table.IsPartitioned() && !pretty {
		name = "ONLY " + name
	}
	on := name + " USING " + opclass.MethodNamed(index.Method).Name
	return spell.IndexDefinition(r.Env, table, index, on, r.indexText(table, index, pretty))
}

func (r *reader) indexText(table *catalog.Relation, index *catalog.Index, pretty bool) spell.IndexText {
	text := spell.IndexText{Terms: r.indexTerms(table, index, pretty)}
	if index.Predicate != nil {
		text.Predicate = r.storedSQL(predicateNode, table, index.ID, pretty)
	}
	return text
}

// indexTerms writes each of an index's keys and included columns, without its direction.
func (r *reader) indexTerms(table *catalog.Relation, index *catalog.Index, pretty bool) []string {
	ids := indexColumnIDs(index)
	var exprs []plan.Expr
	if slices.Contains(ids, 0) {
		exprs = r.storedExprs(keysNode, table, index.ID)
	}
	terms := make([]string, len(ids))
	for i, id := range ids {
		if id != 0 {
			terms[i] = quote(columnOf(table, id).Name)
		} else if len(exprs) > 0 {
			terms[i], exprs = r.keyTerm(exprs[0], pretty), exprs[1:]
		}
	}
	return terms
}

// keyTerm parenthesises anything but a function call, as the grammar requires.
func (r *reader) keyTerm(key plan.Expr, pretty bool) string {
	term := r.sql(key, pretty)
	call, isCall := key.(*plan.Call)
	_, isCoalesce := key.(*plan.Coalesce)
	if isCoalesce || isCall && !call.Func.IsOperator() && strings.HasSuffix(term, ")") && term[0] != '(' {
		return term
	}
	return fmt.Sprintf("(%s)", term)
}
