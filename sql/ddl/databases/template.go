package databases

import (
	"context"
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/sequences"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

// findTemplate gives nil for PostgreSQL's two empty templates, unless a database has been given such a name.
func findTemplate(c command.Command, name string) (*catalog.Database, error) {
	template := c.Catalog().DatabaseNamed(name)
	switch {
	case template == nil && (name == "" || name == "template0" || name == "template1"):
		return nil, nil
	case template == nil || template.BuiltIn():
		return nil, pgerr.New(pgerr.InvalidCatalogName, `template database "%s" does not exist`, name)
	case !template.Template && !c.Catalog().Owns(c.Role(), template):
		return nil, pgerr.New(pgerr.InsufficientPrivilege, `permission denied to copy database "%s"`, name)
	}
	return template, c.LockTable(template.ID, lock.AccessShare)
}

// copyTemplate fills a new database with what another has. That one's sessions may stay: its writers wait, so the
// copy is of one moment.
func copyTemplate(c command.Command, template, database *catalog.Database) error {
	objects, err := lockContents(c, template.ID)
	if err == nil {
		err = lists.Each(objects, func(d catalog.Descriptor) error { return requireCopyable(c, d) })
	}
	if err != nil {
		return err
	}
	ids, err := c.Draft().Duplicate(objects, template.ID, database.ID)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if from, isRelation := object.(*catalog.Relation); isRelation {
			if err := copyStorage(c, from, c.Catalog().Relation(ids[from.ID])); err != nil {
				return write.Error(err)
			}
		}
	}
	return copyDefaultGrants(c, template.ID, ids)
}

func contents(cat *catalog.Catalog, parent catalog.OID) (objects []catalog.Descriptor) {
	for child := range cat.Children(parent) {
		if schema, _ := child.(*catalog.Schema); schema == nil || !schema.Temporary {
			objects = append(append(objects, child), contents(cat, child.Head().ID)...)
		}
	}
	return objects
}

// lockContents goes on until no wait for a lock has let in a new object.
func lockContents(c command.Command, database catalog.OID) ([]catalog.Descriptor, error) {
	for locked := map[catalog.OID]bool{}; ; {
		if c.Catalog().Database(database) == nil {
			return nil, pgerr.New(pgerr.InvalidCatalogName, "the template database has been dropped")
		}
		objects, before := contents(c.Catalog(), database), len(locked)
		for _, object := range objects {
			mode, id := lock.AccessShare, object.Head().ID
			if relation, _ := object.(*catalog.Relation); relation != nil && relation.Stored() != nil {
				mode = lock.Share
			}
			if !locked[id] {
				if err := c.LockTable(id, mode); err != nil {
					return nil, err
				}
				locked[id] = true
			}
		}
		if len(locked) == before {
			return objects, nil
		}
	}
}

// requireCopyable refuses what works in the background, which a copy would do twice, and rows that hold OIDs, which
// are others in the copy.
func requireCopyable(c command.Command, d catalog.Descriptor) error {
	refusal := pgerr.Unsupported(`copying a database that has %s "%s"`, catalog.Noun(d), d.Head().Name).
		WithHint("Use freshet dump.")
	switch d := d.(type) {
	case *catalog.Extra:
		return refusal
	case *catalog.Relation:
		for dependent := range c.Catalog().Dependents(d.ID) {
			if d.MaterializedView() != nil && dependent.Head().Parent == catalog.FreshetSchema {
				return refusal.WithDetail("It refreshes itself.")
			}
		}
		if d.Stored() != nil && slices.ContainsFunc(d.Columns, func(column catalog.Column) bool {
			return namesObjects(column.Type)
		}) {
			return refusal.WithDetail("It has a column of regclass or a type of that kind.")
		}
	}
	return nil
}

func namesObjects(t *types.Type) bool {
	if t.Elem != nil {
		return namesObjects(t.Elem)
	}
	return t.Base().IsReg() || slices.ContainsFunc(t.Fields, func(f types.Field) bool { return namesObjects(f.Type) })
}

// copyStorage copies records as they are, since nothing in a row or an index entry names its table or its types.
func copyStorage(c command.Command, from, to *catalog.Relation) error {
	if from.Sequence() != nil {
		value, err := sequences.Value(c.Txn().Store(), from)
		if err != nil {
			return err
		}
		return c.Txn().SetCounter(to.Space(), value)
	}
	for i, space := range from.Spaces() {
		if err := copySpace(c, space, to.Spaces()[i]); err != nil {
			return err
		}
	}
	return nil
}

func copySpace(c command.Command, from, to kv.SpaceID) error {
	records := c.Txn().Latest().Scan(from, kv.Span{}, kv.Forward)
	defer records.Close()
	for records.Next() {
		if err := context.Cause(c.Context()); err != nil {
			return err
		}
		rec := records.Record()
		if err := c.Txn().InsertRow(kv.Table{Space: to}, rec.Key, rec.RowID, rec.Value); err != nil {
			return err
		}
	}
	return records.Err()
}

func copyDefaultGrants(c command.Command, template catalog.OID, ids map[catalog.OID]catalog.OID) error {
	inTemplate := func(defaults catalog.DefaultGrants) bool { return defaults.Database == template }
	return lists.Each(slices.Collect(c.Catalog().Roles()), func(role *catalog.Role) error {
		if !slices.ContainsFunc(role.Defaults, inTemplate) {
			return nil
		}
		return command.Update(c, role.ID, func(role *catalog.Role) error {
			for _, defaults := range role.Defaults {
				if inTemplate(defaults) {
					defaults.Database, defaults.Schema = ids[template], ids[defaults.Schema]
					role.Defaults = append(role.Defaults, defaults)
				}
			}
			return nil
		})
	})
}
