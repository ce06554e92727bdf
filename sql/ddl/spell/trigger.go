package spell

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/syntax"
)

// TriggerNames has what differs between the spellings of a trigger: how objects are named, and its WHEN.
type TriggerNames struct {
	Name      func(catalog.Descriptor) string
	Condition string
}

// Trigger is a trigger's CREATE statement.
func Trigger(cat *catalog.Catalog, table *catalog.Relation, t *catalog.TableTrigger, names TriggerNames) string {
	var events []string
	for _, event := range t.Events.Each() {
		words := event.String()
		if event == catalog.OnUpdate && t.Columns != nil {
			words += " OF " + strings.TrimSuffix(columnList(table, t.Columns)[1:], ")")
		}
		events = append(events, words)
	}
	text := fmt.Sprintf("CREATE %sTRIGGER %s %s %s ON %s ", Optional(t.Constraint != 0, "CONSTRAINT "), Quote(t.Name),
		t.Timing, strings.Join(events, " OR "), names.Name(table))
	if from := cat.Relation(t.From); from != nil {
		text += "FROM " + names.Name(from) + " "
	}
	if t.Constraint != 0 {
		text += Optional(!t.Deferrable, "NOT ") + "DEFERRABLE INITIALLY " +
			cmp.Or(Optional(t.InitiallyDeferred, "DEFERRED "), "IMMEDIATE ")
	}
	text += Optional(t.OldTable+t.NewTable != "", "REFERENCING ") +
		Optional(t.OldTable != "", "OLD TABLE AS "+Quote(t.OldTable)+" ") +
		Optional(t.NewTable != "", "NEW TABLE AS "+Quote(t.NewTable)+" ")
	return text + "FOR EACH " + Level(t) + Optional(t.When != nil, " WHEN ("+names.Condition+")") + " " +
		TriggerAction(cat, t, names.Name)
}

// Level is ROW or STATEMENT.
func Level(t *catalog.TableTrigger) string { return cmp.Or(Optional(t.ForRow, "ROW"), "STATEMENT") }

// TriggerAction is a trigger's EXECUTE FUNCTION clause.
func TriggerAction(cat *catalog.Catalog, t *catalog.TableTrigger, name func(catalog.Descriptor) string) string {
	function, args := catalog.BuiltInTriggers[t.Function], make([]string, len(t.Args))
	if routine := cat.Routine(t.Function); routine != nil {
		function = name(routine)
	}
	for i, arg := range t.Args {
		args[i] = syntax.QuoteLiteral(arg)
	}
	return "EXECUTE FUNCTION " + function + "(" + strings.Join(args, ", ") + ")"
}

var switchWords = map[catalog.Enablement]string{
	catalog.Disabled: "DISABLE", catalog.FiresOnOrigin: "ENABLE",
	catalog.FiresOnReplica: "ENABLE REPLICA", catalog.FiresAlways: "ENABLE ALWAYS",
}

// RecreateTriggers spells out a relation's triggers for a dump. They must follow all its rows, all foreign keys,
// and the triggers of the table above.
func RecreateTriggers(env command.Env, table *catalog.Relation) (statements []string, err error) {
	s := &Speller{Command: command.Command{Env: env}, Table: table}
	name := FullName(s, table)
	if table.Table() != nil && len(table.Table().IdleKeys) > 0 {
		statements = append(statements, "ALTER TABLE "+name+" DISABLE TRIGGER ALL")
	}
	for _, t := range table.Triggers {
		names := TriggerNames{Name: func(d catalog.Descriptor) string { return FullName(s, d) }}
		if t.When != nil {
			names.Condition = s.keep(bind.RenderCondition(env, table, *t.When))
		}
		made := catalog.FiresOnOrigin
		if t.Inherits == 0 {
			statements = append(statements, Trigger(s.Catalog(), table, &t, names))
		} else {
			made = s.Catalog().PartitionedAbove(table).Trigger(t.Inherits).Enabled
		}
		if t.Enabled != made {
			statements = append(statements, "ALTER TABLE "+name+" "+switchWords[t.Enabled]+" TRIGGER "+Quote(t.Name))
		}
		if t.Comment != "" {
			statements = append(statements,
				"COMMENT ON TRIGGER "+Quote(t.Name)+" ON "+name+" IS "+syntax.QuoteLiteral(t.Comment))
		}
	}
	return statements, s.Err
}
