package system

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/spell"
	"github.com/freshetdb/freshet/sql/explain"
	"github.com/freshetdb/freshet/sql/types"
)

const triggerCatalog catalog.OID = 2620

var triggerRelations = []relation{
	{name: "pg_trigger", id: triggerCatalog, rows: eachRelation(triggerRows),
		columns: `oid oid, tgrelid oid, tgparentid oid=0, tgname name, tgfoid oid, tgtype int2,
	tgenabled char, tgisinternal bool=f, tgconstrrelid oid, tgconstrindid oid=0, tgconstraint oid, tgdeferrable bool,
	tginitdeferred bool, tgnargs int2, tgattr int2vector, tgargs bytea, tgqual pg_node_tree, tgoldtable name,
	tgnewtable name`},
}

var triggerFunctions = []declaration{
	function("pg_get_triggerdef", types.Text, getTriggerDefinition, types.Oid),
	function("pg_get_triggerdef", types.Text, getTriggerDefinition, types.Oid, types.Bool),
}

// builtInTriggers are the rows of pg_proc that a trigger's tgfoid may point at.
var builtInTriggers = mapped(slices.Sorted(maps.Keys(catalog.BuiltInTriggers)), func(id catalog.OID) routine {
	name := catalog.BuiltInTriggers[id]
	return routine{id: id, Function: &builtin.Function{Name: name, Result: types.Trigger, Volatility: builtin.Volatile}}
})

// timingBits are those of tgtype, in which 1 stands for FOR EACH ROW.
var timingBits = map[catalog.Timing]int{catalog.Before: 2, catalog.InsteadOf: 64}

func triggerRows(_ *reader, table *catalog.Relation, emit func(row)) {
	for _, t := range table.Triggers {
		emit(row{
			"oid": number(t.ID), "tgrelid": number(table.ID), "tgname": text(t.Name), "tgfoid": number(t.Function),
			"tgtype": number(either(t.ForRow, 1, 0) | timingBits[t.Timing] | int(t.Events)), "tgenabled": text(t.Enabled),
			"tgparentid": number(t.Inherits), "tgconstrrelid": number(t.From), "tgconstraint": number(t.Constraint),
			"tgdeferrable": flag(t.Deferrable), "tginitdeferred": flag(t.InitiallyDeferred),
			"tgnargs": number(len(t.Args)), "tgattr": vector(types.Int2, t.Columns, number),
			"tgargs":     text(strings.Join(mapped(t.Args, func(arg string) string { return arg + "\x00" }), "")),
			"tgqual":     onlyIf(t.When != nil, nodeTree(conditionNode, table.ID, t.ID)),
			"tgoldtable": onlyIf(t.OldTable != "", text(t.OldTable)), "tgnewtable": onlyIf(t.NewTable != "", text(t.NewTable)),
		})
	}
}

// trigger gives nil for an OID that is no trigger of the current database.
func (r *reader) trigger(id catalog.OID) (*catalog.Relation, *catalog.TableTrigger) {
	if table := r.cat.TableOfTrigger(id); table != nil && r.cat.DatabaseOf(table) == r.Path().Database {
		return table, table.Trigger(id)
	}
	return nil, nil
}

func getTriggerDefinition(r *reader, args []types.Value) types.Value {
	table, t := r.trigger(oidOf(args[0]))
	if t == nil {
		return types.Null
	}
	pretty := isSet(args, 1)
	name := func(d catalog.Descriptor) string {
		return either(d == catalog.Descriptor(table) && !pretty, r.cat.QualifiedName(d), r.plainName(d))
	}
	return text(spell.Trigger(r.cat, table, t, spell.TriggerNames{Name: name, Condition: r.condition(table, t, pretty)}))
}

// plainName is the shortest name that finds an object, without the empty signature of a trigger's function.
func (r *reader) plainName(d catalog.Descriptor) string {
	return strings.TrimSuffix(r.cat.VisibleName(r.Path(), d), "()")
}

// condition is a trigger's WHEN, or "".
func (r *reader) condition(table *catalog.Relation, t *catalog.TableTrigger, pretty bool) string {
	if t.When == nil {
		return ""
	}
	rules := r.rules(table)
	if rules == nil {
		return ""
	}
	position := slices.IndexFunc(table.Triggers, func(other catalog.TableTrigger) bool { return other.ID == t.ID })
	return explain.ConditionSQL(r.Env, rules.Conditions[position], pretty)
}

// standardTriggerRows has a row for each event of each trigger. The standard has no TRUNCATE.
func standardTriggerRows(r *reader, table *catalog.Relation, emit func(row)) {
	owns := r.cat.Owns(r.Role(), table)
	if !owns && r.cat.Privileges(r.Role(), table)&mayChange == 0 {
		return
	}
	order := map[string]int{}
	for _, t := range table.Triggers {
		action := spell.TriggerAction(r.cat, &t, r.plainName)
		for _, event := range (t.Events &^ catalog.OnTruncate).Each() {
			occasion := fmt.Sprint(event, t.Timing, t.ForRow)
			order[occasion]++
			emit(r.naming("trigger", table.Parent, t.Name, row{
				"event_manipulation": text(event.String()), "event_object_catalog": r.databaseName(),
				"event_object_schema": r.nameOf(table.Parent), "event_object_table": text(table.Name),
				"action_order": number(order[occasion]), "action_statement": text(action),
				"action_condition":   onlyIf(owns && t.When != nil, text(r.condition(table, &t, false))),
				"action_orientation": text(spell.Level(&t)), "action_timing": text(t.Timing),
				"action_reference_old_table": onlyIf(t.OldTable != "", text(t.OldTable)),
				"action_reference_new_table": onlyIf(t.NewTable != "", text(t.NewTable)),
			}))
		}
	}
}

func (w dependencyWriter) addTriggers(table *catalog.Relation) {
	for _, t := range table.Triggers {
		self := address{listedIn: triggerCatalog, id: t.ID}
		w.add(self, columnAddress(table.ID, 0), automatic)
		w.add(self, w.addressOf(t.Function), normal)
		w.add(self, w.addressOf(t.From), automatic)
		w.addColumns(self, table.ID, t.Columns, normal)
		if t.Constraint != 0 {
			w.add(address{listedIn: constraintCatalog, id: t.Constraint}, self, internal)
		}
		if t.When != nil {
			w.addColumns(self, table.ID, t.When.OwnColumns(), normal)
			w.addText(self, t.When)
		}
	}
}
