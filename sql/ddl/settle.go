package ddl

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/ddl/spell"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage"
)

// Engine is what an upgrade needs of the database.
type Engine interface {
	Catalog() *catalog.Catalog
	NewWorker(database, role catalog.OID, settings map[string]string) (*run.Runner, error)
}

// SettleDefinitions upgrades the definitions of storage format 1, which were read anew under each
// caller's settings. Each gets the meaning that it has for its owner at login, in a transaction of its
// own, so a start that is cut short loses nothing. One that no longer binds is logged and left as it is.
// An index of an older version of its collation is built again.
func SettleDefinitions(ctx context.Context, engine Engine, log zerolog.Logger) error {
	for _, object := range unsettled(engine.Catalog()) {
		name := engine.Catalog().QualifiedName(object)
		err := settle(ctx, engine, object, true)
		if pgerr.Is(err, pgerr.UniqueViolation) {
			log.Warn().Err(err).Str("table", name).
				Msg("a unique index holds duplicates: remove them, then run REINDEX TABLE")
			err = settle(ctx, engine, object, false)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			log.Warn().Err(err).Str(catalog.Noun(object), name).
				Msg("a definition could not be upgraded: create it again")
		}
	}
	return nil
}

// unsettled lists what is left to upgrade, oldest first.
func unsettled(cat *catalog.Catalog) (objects []catalog.Descriptor) {
	for database := range cat.Databases() {
		for schema := range cat.Schemas(database.ID) {
			for object := range cat.Children(schema.ID) {
				if !object.Head().BuiltIn() && !isSettled(object) {
					objects = append(objects, object)
				}
			}
		}
	}
	slices.SortFunc(objects, func(a, b catalog.Descriptor) int { return cmp.Compare(a.Head().ID, b.Head().ID) })
	return objects
}

func isSettled(object catalog.Descriptor) bool {
	if relation, ok := object.(*catalog.Relation); ok {
		return !slices.ContainsFunc(relation.Texts(), func(text *catalog.Text) bool { return !text.Settled }) &&
			!slices.ContainsFunc(relation.Indexes(), func(index catalog.Index) bool { return index.IsOutdated() })
	}
	if function, ok := object.(*catalog.Routine); ok {
		return function.Settled
	}
	return true
}

func settle(ctx context.Context, engine Engine, object catalog.Descriptor, reindex bool) error {
	cat := engine.Catalog()
	worker, err := engine.NewWorker(cat.DatabaseOf(object), object.Head().Owner, authorSettings(cat, object))
	if err != nil {
		return err
	}
	defer worker.Close()
	return worker.Transact(ctx, storage.ReadCommitted, func(f *run.Frame) error {
		if _, isFunction := object.(*catalog.Routine); isFunction {
			return command.Update(command.Command{Env: f}, object.Head().ID, func(function *catalog.Routine) error {
				return settleFunction(command.Command{Env: f}, function)
			})
		}
		return settleRelation(command.Command{Env: f}, object.Head().ID, reindex)
	})
}

// authorSettings are the best guess at the settings under which an object was made.
func authorSettings(cat *catalog.Catalog, object catalog.Descriptor) map[string]string {
	head, settings := object.Head(), map[string]string{"search_path": `"$user", public`}
	take := func(name, value string) {
		name = strings.ToLower(name)
		if slices.Contains([]string{"datestyle", "intervalstyle", "timezone", "search_path"}, name) {
			settings[name] = value
		}
	}
	for _, setting := range cat.LoginSettings(cat.DatabaseOf(object), head.Owner) {
		take(setting.Name, setting.Value)
	}
	for name, value := range refreshSettings(cat, head.ID) {
		take(name, value)
	}
	settings["search_path"] = strings.TrimSuffix(spell.Quote(cat.Schema(head.Parent).Name)+", "+
		settings["search_path"], ", ")
	return settings
}

// refreshSettings are those that a view which refreshes itself has kept from its author.
func refreshSettings(cat *catalog.Catalog, view catalog.OID) map[string]string {
	for extra := range cat.Extras("refresh") {
		var refresh struct {
			View     catalog.OID       `json:"view"`
			Settings map[string]string `json:"settings"`
		}
		stored, err := extra.Definition.MarshalJSON() // its type is not this package's to know
		if cmp.Or(err, json.Unmarshal(stored, &refresh)) == nil && refresh.View == view {
			return refresh.Settings
		}
	}
	return nil
}

// settleRelation can build again the indexes whose constants it respells, since their writers may
// each have read those in another way.
func settleRelation(c command.Command, id catalog.OID, reindex bool) error {
	return rewrite.Table(c, id, func(e *rewrite.Edit) error {
		if err := bind.SettleRelation(c.Env, e.Table); err != nil {
			return err
		}
		sameSQL := func(a, b *catalog.Text) bool { return a.SQL == b.SQL }
		for i := range e.Table.Indexes() {
			index := &e.Table.Indexes()[i]
			if reindex && !slices.EqualFunc(index.Texts(), e.Before.Indexes()[i].Texts(), sameSQL) {
				index.Space = c.Draft().NewSpace()
			}
		}
		return nil
	})
}

func settleFunction(c command.Command, function *catalog.Routine) error {
	declared, err := c.Catalog().Declaration(function)
	if err != nil {
		return err
	}
	function.Settled = true
	// A function that calls itself can be made again only from a string.
	if body := bind.SettleBody(c.Env, declared, function.Body); body != nil && !leadsTo(c, body, function.ID) {
		function.Body, function.Return = "", body
	}
	return nil
}

// leadsTo reports whether a text depends on a function, directly or through others.
func leadsTo(c command.Command, text *catalog.Text, function catalog.OID) bool {
	var reached []catalog.OID
	for _, name := range text.Names {
		reached = append(reached, name.ID)
	}
	for i := 0; i < len(reached); i++ {
		routine := c.Catalog().Routine(reached[i])
		if routine != nil && !slices.Contains(reached[:i], routine.ID) {
			reached = append(reached, routine.Uses()...)
		}
	}
	return slices.Contains(reached, function)
}
