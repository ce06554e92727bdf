package postgres

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

//go:embed tables.sql
var tablesQuery string

// table is what tables.sql gives, and what the publications add.
type table struct {
	source.Table
	Attributes                                       []attribute
	Partitioned, Logged, Identified, Owned, Readable bool
	Leaves, Entries                                  string
	Estimate                                         int64 `json:"rows"`
	published
}

// published is how much of a table its publications send.
type published struct {
	// columns is nil for all. filter is empty for all rows.
	columns []string
	filter  string
	partial bool
}

type attribute struct {
	ID                 int
	Name               string
	Type               types.OID
	Mod                types.Mod
	Generated, Version string
	// Missing is the text of an array of one.
	Missing *string
}

func decodeRows[T any](rows [][]string, err error) ([]*T, error) {
	decoded := make([]*T, len(rows))
	for i := 0; err == nil && i < len(rows); i++ {
		decoded[i] = new(T)
		err = json.Unmarshal([]byte(rows[i][0]), decoded[i])
	}
	return decoded, err
}

// describe reads the tables with these OIDs.
func (s *server) describe(ctx context.Context, conn *pgconn.PgConn, wanted map[string]published) ([]*table, error) {
	ids := arrayOf(slices.Collect(maps.Keys(wanted)))
	tables, err := decodeRows[table](query(ctx, conn, tablesQuery, ids, arrayOf(s.Publications)))
	if err != nil {
		return nil, err
	}
	known, err := readTypes(ctx, conn, tables)
	for i := 0; err == nil && i < len(tables); i++ {
		tables[i].published = wanted[tables[i].ID]
		err = tables[i].complete(known, versionOf(conn) >= 18)
	}
	return tables, err
}

// complete fills in the source.Table.
func (t *table) complete(known typeSet, sendsGenerated bool) error {
	t.Rows, t.Partial, t.Scope = t.Estimate, t.partial, fmt.Sprintf("%s;%s;%t;%s", t.Leaves, t.Entries, t.partial, t.filter)
	for _, a := range t.Attributes {
		listed := t.columns == nil || slices.Contains(t.columns, a.Name)
		if a.Generated != "" && (!listed || !sendsGenerated || a.Generated != "s") {
			t.Notices = append(t.Notices,
				fmt.Sprintf(`generated column "%s" of table %s is not published, and is left out`, a.Name, t.Name))
		} else if listed {
			if err := t.addColumn(a, known); err != nil {
				return err
			}
		}
	}
	for _, names := range []*[]string{&t.Key, &t.Identity} {
		if slices.ContainsFunc(*names, func(name string) bool { return t.Position(name) < 0 }) {
			*names = nil
		}
	}
	return nil
}

func (t *table) addColumn(a attribute, known typeSet) error {
	column := source.Column{ID: a.ID, Name: a.Name, SourceType: sourceType(a.Type, a.Mod), Version: a.Version}
	column.Type = known.translate(a.Type, a.Mod, 0, func(lacking string) {
		t.Notices = append(t.Notices,
			fmt.Sprintf(`type %s, in column "%s" of table %s, is copied as text`, lacking, a.Name, t.Name))
	})
	if a.Missing != nil {
		one, err := types.Text.Array.Parse(types.UTC, *a.Missing)
		if err != nil {
			return err
		}
		column.Missing = new(types.As[*types.Array](one).Values[0].Text())
	}
	t.Columns = append(t.Columns, column)
	return nil
}

func sourceType(id types.OID, mod types.Mod) string { return fmt.Sprintf("%d/%d", id, mod) }

func (t *table) errUnreadable() error {
	return pgerr.New(pgerr.InsufficientPrivilege, "the source's role lacks the SELECT privilege on table %s", t.Name).
		WithHint("GRANT it SELECT on the table and USAGE on its schema.")
}
