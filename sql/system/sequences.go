package system

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/sequences"
	"github.com/freshetdb/freshet/sql/types"
)

var sequenceRelations = []relation{
	{name: "pg_sequence", id: 2224, rows: eachOfKind(catalog.SequenceKind, sequenceRow),
		columns: `seqrelid oid, seqtypid oid, seqstart int8,
		seqincrement int8, seqmax int8, seqmin int8, seqcache int8, seqcycle bool`},
	{name: "pg_sequences", live: true, rows: eachOfKind(catalog.SequenceKind, sequenceStateRow),
		columns: `schemaname name, sequencename name,
		sequenceowner name, data_type regtype, start_value int8, min_value int8, max_value int8, increment_by int8, cycle bool,
		cache_size int8, last_value int8`},
}

var sequenceFunctions = []declaration{
	function("pg_get_serial_sequence", types.Text, getSerialSequence, types.Text, types.Text),
	volatile(function("pg_sequence_last_value", types.Int8, func(r *reader, args []types.Value) types.Value {
		return r.lastValue(oidOf(args[0]))
	}, types.Regclass)),
	volatile(setFunction("pg_get_sequence_data", []types.Field{
		field("last_value", types.Int8), field("is_called", types.Bool),
	},
		func(r *reader, args []types.Value) [][]types.Value {
			value, isCalled := r.sequenceState(oidOf(args[0]), catalog.Select)
			return [][]types.Value{{value, isCalled}}
		}, types.Regclass)),
}

func volatile(f declaration) declaration {
	f.Volatility = builtin.Volatile
	return f
}

func sequenceRow(_ *reader, sequence *catalog.Relation) row {
	c := sequence.Sequence()
	return row{
		"seqrelid": number(sequence.ID), "seqtypid": number(c.TypeID), "seqstart": number(c.Start),
		"seqincrement": number(c.Increment),
		"seqmax":       number(c.Max), "seqmin": number(c.Min), "seqcache": number(max(c.Cache, 1)),
		"seqcycle": flag(c.Cycle),
	}
}

func sequenceStateRow(r *reader, sequence *catalog.Relation) row {
	c := sequence.Sequence()
	return row{
		"schemaname": r.nameOf(sequence.Parent), "sequencename": text(sequence.Name),
		"sequenceowner": r.nameOf(sequence.Owner),
		"data_type":     number(c.TypeID), "start_value": number(c.Start), "min_value": number(c.Min),
		"max_value":    number(c.Max),
		"increment_by": number(c.Increment), "cycle": flag(c.Cycle), "cache_size": number(max(c.Cache, 1)),
		"last_value": r.lastValue(sequence.ID),
	}
}

// sequenceState is two NULLs unless there is such a sequence and the role has any of the privileges.
func (r *reader) sequenceState(id catalog.OID, anyOf catalog.Privilege) (value, isCalled types.Value) {
	sequence := r.cat.Relation(id)
	if sequence == nil || sequence.Kind() != catalog.SequenceKind || r.cat.Privileges(r.Role(), sequence)&anyOf == 0 {
		return types.Null, types.Null
	}
	state, err := sequences.Value(r.Txn().Store(), sequence)
	r.fail(err)
	return number(state.Value), flag(state.Used)
}

func (r *reader) lastValue(id catalog.OID) types.Value {
	value, isCalled := r.sequenceState(id, catalog.Select|catalog.Usage)
	return onlyIf(isCalled.Bool(), value)
}

func getSerialSequence(r *reader, args []types.Value) types.Value {
	table := r.cat.Relation(r.find(types.Regclass, args[0].Text()))
	if table == nil {
		return types.Null
	}
	column := table.Column(args[1].Text())
	if column == nil {
		return r.fail(errNoColumn(table, args[1].Text()))
	}
	for dependent := range r.cat.Dependents(table.ID) {
		if s, ok := dependent.(*catalog.Relation); ok && s.Sequence() != nil && s.Sequence().Table == table.ID &&
			s.Sequence().Column == column.ID {
			return text(r.cat.QualifiedName(s))
		}
	}
	return types.Null
}

func errNoColumn(table *catalog.Relation, name string) error {
	return pgerr.New(pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, table.Name)
}
