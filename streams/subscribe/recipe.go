package subscribe

import (
	"cmp"
	"maps"
	"strings"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// recipe makes a subscription that is disabled, and that leaves the original's slot alone. Once enabled it makes its
// own, and brings the dumped rows up to date by difference. A topic's goes on from the dumped offsets.
func recipe(f *run.Frame, extra *catalog.Extra) (plug.Recreation, error) {
	sub, err := subscriptions.Decode(extra)
	if err != nil {
		return plug.Recreation{}, err
	}
	st, err := readState(f.Txn(), sub.ID)
	if err != nil {
		return plug.Recreation{}, err
	}
	connection, err := dumpedConnection(f.Catalog(), sub)
	options := object.Options{"connect": "false"}
	maps.Copy(options, sub.Def.Options)
	var what string
	if sub.Def.Form == fromTopic {
		what = dumpedTopic(f.Catalog(), &sub.Def, st, options)
	} else {
		what = dumpedTables(f.Catalog(), &sub.Def, st, options)
	}
	if what == "" {
		return plug.Recreation{}, err
	}
	name := syntax.QuoteName(sub.Name)
	statements := []string{
		"CREATE SUBSCRIPTION " + name + " CONNECTION " + syntax.QuoteLiteral(connection) + " " + what +
			" WITH (" + options.SQL() + ")",
	}
	if len(sub.Def.Except) > 0 {
		statements = append(statements, "ALTER SUBSCRIPTION "+name+" DROP TABLE "+listNames(sub.Def.Except))
	}
	return plug.Recreation{Statements: statements, Last: true}, err
}

func dumpedConnection(cat *catalog.Catalog, sub *subscription) (string, error) {
	if outbound.IsReference(sub.Def.Connection) {
		return sub.Def.Connection, nil
	}
	address, err := sub.Def.address()
	return address.Spell(func(key, secret string) string {
		return outbound.Placeholder(secret, object.NameOf(cat, sub.Parent), sub.Name, key)
	}), err
}

func dumpedTopic(cat *catalog.Catalog, d *definition, st *state, options object.Options) string {
	options["format"], options["start"] = d.Topic.Format, cmp.Or(st.Position, st.TopicStart)
	for key, id := range map[string]catalog.OID{"credential": d.Topic.Credential, "errors_table": d.Topic.ErrorsTable} {
		if id != 0 {
			options[key] = cat.QualifiedName(cat.Get(id))
		}
	}
	return "TOPIC " + syntax.QuoteLiteral(d.Topic.Name) + " INTO TABLE " + cat.QualifiedName(cat.Get(d.Tables[0]))
}

// dumpedTables gives nothing for a FOR TABLE that has none left.
func dumpedTables(cat *catalog.Catalog, d *definition, st *state, options object.Options) (clause string) {
	var copies []types.Value
	for _, id := range d.Tables {
		if table := cat.Relation(id); table != nil && table.ReadOnly() {
			copies = append(copies, types.Of(cat.QualifiedName(table)))
		}
	}
	if options["copy_data"] = "resync"; copies != nil {
		options["copies"] = types.Text.Array.Text(types.UTC, types.Of(types.NewArray(types.Text, copies)))
	}
	names := cmp.Or(st.Unlisted, &request{}).Names
	for _, m := range st.members {
		names = append(names, m.Name)
	}
	switch {
	case d.Form == allTables:
		clause = "FOR ALL TABLES"
	case d.Form == byPublication:
		names = nil
		for _, name := range d.Publications {
			names = append(names, source.Name{Name: name})
		}
		clause = "PUBLICATION " + listNames(names)
	case len(names) == 0:
		return ""
	default:
		clause = "FOR TABLE " + listNames(names)
	}
	if d.Into != "" {
		clause += " INTO SCHEMA " + syntax.QuoteName(d.Into)
	}
	return clause
}

func listNames(names []source.Name) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = name.String()
	}
	return strings.Join(texts, ", ")
}
