package subscribe

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/streams/subscribe/schema"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// roster changes which tables a subscription has, in one transaction of a statement or of the job.
type roster struct {
	schema.Editor
	*state
	// def is the caller's own copy, for it to save.
	def *definition
}

func newRoster(f *run.Frame, def *definition, st *state) roster {
	return roster{def.editor(f), st, def}
}

// request is for some tables to join.
type request struct {
	// Names are those of FOR TABLE or ADD TABLE. Without any, all that are listed join.
	Names []source.Name `json:"names,omitempty"`
	Fill  fill          `json:"fill,omitempty"`
}

// selection is what to ask the source for, with some more tables.
func selection(def *definition, st *state, more []source.Name) source.Selection {
	chosen := source.Selection{All: def.Form == allTables, Except: def.Except, Names: more}
	if def.Form == namedTables {
		chosen.IDs = map[string]source.Name{}
		for _, m := range st.members {
			chosen.IDs[m.Shape.ID] = m.Name
		}
	}
	return chosen
}

// admit carries out a request. A table that is named must be fit, and any other that is not is skipped.
func (r roster) admit(listing *source.Listing, asked request) error {
	for _, warning := range listing.Warnings {
		r.Notice(pgerr.New(pgerr.Warning, "%s", warning))
	}
	tables, err := pick(listing, asked.Names)
	for i := 0; err == nil && i < len(tables); i++ {
		switch t := tables[i]; {
		case r.named(t.Name) != nil && asked.Names != nil:
			err = pgerr.New(pgerr.DuplicateObject, "table %s is already in the subscription", t.Name)
		case r.named(t.Name) != nil:
		case t.Unfit != nil && asked.Names != nil:
			err = t.Unfit
		case t.Unfit != nil:
			refusal := pgerr.From(t.Unfit)
			r.Notice(&pgerr.Error{Code: pgerr.Warning, Message: refusal.Message + "; it is skipped", Hint: refusal.Hint})
			err = r.enrol(t, noRows, func(m *member) error { return r.skip(m, t.Unfit) })
		default:
			err = r.enrol(t, asked.Fill, r.attach)
		}
	}
	return err
}

func pick(listing *source.Listing, names []source.Name) (tables []*source.Table, _ error) {
	if names == nil {
		return listing.Tables, nil
	}
	for _, name := range names {
		name.Schema = cmp.Or(name.Schema, listing.DefaultSchema)
		i := slices.IndexFunc(listing.Tables, func(t *source.Table) bool { return t.Name == name })
		if i < 0 {
			return nil, pgerr.New(pgerr.UndefinedTable, "table %s does not exist at the source, or is not published", name)
		}
		if !slices.Contains(tables, listing.Tables[i]) {
			tables = append(tables, listing.Tables[i])
		}
	}
	return tables, nil
}

// enrol adds a member, once settle has found it a place.
func (r roster) enrol(t *source.Table, how fill, settle func(*member) error) error {
	id, err := r.Draft().NewOID()
	if err != nil {
		return err
	}
	m := &member{ID: id, Name: t.Name, Shape: t, Fill: how}
	if err := settle(m); err != nil {
		return err
	}
	r.members = append(r.members, m)
	return r.save(r.Txn(), m)
}

func (r roster) skip(m *member, reason error) error {
	m.State, m.Error = skipped, explain(reason)
	return nil
}

// attach gives a member the local table of its name, which it makes if there is none.
func (r roster) attach(m *member) (err error) {
	local := r.Lookup(m.Name)
	switch {
	case local == nil:
		local, err = r.Create(m.Shape)
		if m.Fill != noRows {
			m.Fill = appendRows
		}
	case r.find(func(other *member) bool { return other.Table == local.ID }) != nil:
		err = pgerr.New(pgerr.DuplicateTable, "two of the source's tables would be copied to %s", r.LocalName(m.Name)).
			WithHint("Leave out INTO SCHEMA, or follow each schema with a subscription of its own.")
	case !slices.Contains(r.def.Tables, local.ID):
		err = requireWritable(r.Frame, local, catalog.Insert, catalog.Update, catalog.Delete)
	}
	if err != nil {
		return err
	}
	if !slices.Contains(r.def.Tables, local.ID) {
		r.def.Tables = append(r.def.Tables, local.ID)
	}
	m.Table, m.State, m.Error = local.ID, copying, ""
	if m.Fill == noRows {
		m.goLive()
	}
	return nil
}

func requireWritable(f *run.Frame, table *catalog.Relation, needs ...catalog.Privilege) error {
	switch {
	case table.Kind() != catalog.TableKind || table.Temporary:
		return pgerr.New(pgerr.WrongObjectType, `cannot use %s "%s" as a subscription's target`, table.Kind(), table.Name).
			WithDetail("It must be an ordinary table, and not a temporary one.")
	case table.ReadOnly():
		return pgerr.New(pgerr.WrongObjectType, `table "%s" is already a read-only copy`, table.Name).
			WithHint("Use INTO SCHEMA to make another.")
	case f.Catalog().Restricted(f.Role(), table):
		return errRestricted(table)
	}
	for _, need := range needs {
		if err := f.Catalog().Authorize(f.Role(), table, need); err != nil {
			return err
		}
	}
	return nil
}

// dismiss takes a member away, and leaves its table as an ordinary one.
func (r roster) dismiss(m *member) error {
	return cmp.Or(r.release(m.Table), r.remove(r.Txn(), m))
}

func (r roster) release(table catalog.OID) error {
	r.def.Tables = slices.DeleteFunc(slices.Clone(r.def.Tables), func(id catalog.OID) bool { return id == table })
	if local := r.Catalog().Relation(table); local == nil || !local.ReadOnly() {
		return nil
	}
	return r.SetReadOnly(table, false)
}

// resync has a member copied again, into a new table if its own has been dropped.
func (r roster) resync(m *member) error {
	local := r.Catalog().Relation(m.Table)
	switch {
	case m.State == skipped:
		return nil
	case local == nil:
		m.copyAgain(replaceRows, false)
		return cmp.Or(r.release(m.Table), r.attach(m))
	case m.Fill == appendRows && local.ReadOnly():
		m.copyAgain(appendRows, false)
	default:
		m.copyAgain(replaceRows, true)
	}
	return nil
}
