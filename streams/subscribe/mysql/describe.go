package mysql

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// stored is what a column's SourceType says, as JSON. Its tags are part of the storage format.
type stored struct {
	mysqldb.Type
	CharacterSet string `json:"character_set,omitempty"`
}

func newColumn(name string, s stored) source.Column {
	spelled, _ := json.Marshal(s) // It has only strings and numbers.
	return source.Column{Name: name, Type: source.Builtin(s.Local()), SourceType: string(spelled)}
}

func storedOf(column source.Column) (s stored) {
	_ = json.Unmarshal([]byte(column.SourceType), &s) // newColumn wrote it.
	return s
}

func remoteName(name source.Name) mysqldb.Name {
	return mysqldb.Name{Database: name.Schema, Table: name.Name}
}

func (s *server) Select(ctx context.Context, chosen source.Selection) (*source.Listing, error) {
	listing := &source.Listing{DefaultSchema: s.database()}
	names := s.qualified(slices.AppendSeq(slices.Clone(chosen.Names), maps.Values(chosen.IDs)))
	except := s.qualified(chosen.Except)
	var whole []string
	if chosen.All {
		whole = []string{s.database()}
	}
	err := s.control.use(ctx, func() error {
		tables, err := s.control.describe(names, whole...)
		if err != nil {
			return err
		}
		listing.Tables = slices.DeleteFunc(tables, func(table *source.Table) bool {
			return slices.Contains(except, table.Name) && !slices.Contains(names, table.Name)
		})
		return s.noteUnlogged(listing.Tables)
	})
	return listing, err
}

func (s *server) qualified(names []source.Name) []source.Name {
	names = slices.Clone(names)
	for i := range names {
		names[i].Schema = cmp.Or(names[i].Schema, s.database())
	}
	return names
}

const cascadeNotice = "the source does not log what a foreign key's CASCADE or SET NULL does to table %s, " +
	"so it is copied again whenever one may have acted"

// noteUnlogged tells of what the binlog leaves out. A notice is read when a copy is made, so one is enough.
func (s *server) noteUnlogged(tables []*source.Table) error {
	status, err := s.control.logStatus()
	if err != nil {
		return err
	}
	listed := map[mysqldb.Name]*source.Table{}
	var unnoticed []mysqldb.Name
	for _, table := range tables {
		table.Unfit, listed[remoteName(table.Name)] = cmp.Or(table.Unfit, status.checkLogged(table.Name.Schema)), table
		if s.listed[remoteName(table.Name)] == nil {
			unnoticed = append(unnoticed, remoteName(table.Name))
		}
	}
	s.listed = listed
	if unnoticed == nil {
		return nil
	}
	keys, err := s.control.cascadingKeys(unnoticed)
	for _, key := range keys {
		if table := listed[key.child]; table != nil {
			table.Notices = []string{fmt.Sprintf(cascadeNotice, table.Name)}
		}
	}
	return err
}

// describe gives the tables that have these names, and all those of some databases.
func (s *session) describe(names []source.Name, whole ...string) (tables []*source.Table, err error) {
	// wanted has the names in each database, or nil for all.
	wanted := map[string][]string{}
	for _, name := range names {
		wanted[name.Schema] = append(wanted[name.Schema], name.Name)
	}
	for _, database := range whole {
		wanted[database] = nil
	}
	for _, database := range slices.Sorted(maps.Keys(wanted)) {
		found, err := s.describeIn(database, wanted[database])
		if err != nil {
			return nil, err
		}
		tables = append(tables, found...)
	}
	return tables, nil
}

const (
	tablesSQL = `SELECT table_name, table_type, engine, table_rows FROM information_schema.tables
		WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') AND %s ORDER BY table_name`
	columnsSQL = `SELECT table_name, column_name, column_type, collation_name, privileges
		FROM information_schema.columns WHERE %s ORDER BY ordinal_position`
	keysSQL = `SELECT table_name, column_name FROM information_schema.statistics
		WHERE index_name = 'PRIMARY' AND %s ORDER BY seq_in_index`
)

func (s *session) describeIn(database string, names []string) (tables []*source.Table, err error) {
	where, values := "table_schema = ?", []mysqldb.Cell{database}
	if names != nil {
		where += " AND table_name IN (?" + strings.Repeat(", ?", len(names)-1) + ")"
	}
	for _, name := range names {
		values = append(values, name)
	}
	var listed [3][][]string
	for i, sql := range []string{tablesSQL, columnsSQL, keysSQL} {
		if listed[i], err = s.Texts(fmt.Sprintf(sql, where), values...); err != nil {
			return nil, err
		}
	}
	named := map[string]*source.Table{}
	for _, row := range listed[0] {
		// The server may have ignored case.
		if names == nil || slices.Contains(names, row[0]) {
			named[row[0]] = newTable(source.Name{Schema: database, Name: row[0]}, row[1], row[2], row[3])
			tables = append(tables, named[row[0]])
		}
	}
	for _, row := range listed[1] {
		if table := named[row[0]]; table != nil {
			addColumn(table, row[1], row[2], row[3], row[4])
		}
	}
	for _, row := range listed[2] {
		if table := named[row[0]]; table != nil {
			table.Key, table.Identity = append(table.Key, row[1]), append(table.Identity, row[1])
		}
	}
	// One without columns was dropped between the queries.
	return slices.DeleteFunc(tables, func(table *source.Table) bool { return table.Columns == nil }), nil
}

func newTable(name source.Name, kind, engine, rows string) *source.Table {
	table := &source.Table{Name: name, ID: remoteName(name).String()}
	table.Rows, _ = strconv.ParseInt(rows, 10, 64) // It may be unknown.
	switch {
	case kind != "BASE TABLE":
		table.Unfit = pgerr.Unsupported("following the system-versioned table %s", name)
	case engine != "InnoDB" && !strings.EqualFold(engine, "RocksDB"):
		table.Unfit = pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			"table %s has the engine %s at the source, which has no snapshots", name, engine).
			WithHint("Run ALTER TABLE %s ENGINE = InnoDB there.", remoteName(name))
	}
	return table
}

func addColumn(table *source.Table, name, typeName, collation, privileges string) {
	s := stored{mysqldb.ParseType(typeName), mysqldb.Column{Collation: collation}.CharacterSet()}
	table.Columns = append(table.Columns, newColumn(name, s))
	switch {
	case !strings.Contains(privileges, "select"):
		table.Unfit = pgerr.New(pgerr.InsufficientPrivilege,
			"the user lacks the SELECT privilege on table %s at the source", table.Name)
	case len(name) > types.MaxNameBytes:
		table.Unfit = pgerr.New(pgerr.NameTooLong, `the name of column "%s" is longer than %d bytes`, name,
			types.MaxNameBytes)
	case !s.HasLabels() && (strings.Contains(typeName, "COMPRESSED") ||
		strings.Contains(typeName, "/*") && s.Scale > 0):
		// These are MariaDB's compressed columns, and its old fractions of a second, which the binlog does not size.
		table.Unfit = pgerr.Unsupported(`following column "%s" of the type %s`, name, typeName)
	}
}

// sameShapes reports whether two descriptions have the same tables, columns and keys.
func sameShapes(a, b []*source.Table) bool {
	sameColumn := func(a, b source.Column) bool { return a.Name == b.Name && a.SourceType == b.SourceType }
	return slices.EqualFunc(a, b, func(a, b *source.Table) bool {
		return a.ID == b.ID && slices.Equal(a.Key, b.Key) && slices.EqualFunc(a.Columns, b.Columns, sameColumn)
	})
}
