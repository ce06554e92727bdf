package mysql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/internal/mysqltext"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// foreignKey is one that changes its child's rows inside the storage engine, where the binlog does not see it.
type foreignKey struct {
	child, parent      mysqldb.Name
	onDelete, onUpdate bool
	// referenced names the parent's columns. positions has their places, or is nil if they are not known.
	referenced []string
	positions  []int
}

// cascadingKeys lists the foreign keys that act on some tables, directly or through others.
func (s *session) cascadingKeys(children []mysqldb.Name) (keys []*foreignKey, err error) {
	// Since 9.6, MySQL carries them out above the engine, and logs the rows.
	settings, err := s.variables("innodb_native_foreign_keys")
	if err != nil || settings["innodb_native_foreign_keys"] == "OFF" {
		return nil, err
	}
	children = slices.Clone(children)
	for i := 0; i < len(children); i++ {
		found, err := s.keysOf(children[i])
		if err != nil {
			return nil, err
		}
		for _, key := range found {
			if !slices.Contains(children, key.parent) {
				children = append(children, key.parent)
			}
		}
		keys = append(keys, found...)
	}
	return keys, nil
}

// keysOf reads a table's definition, since MariaDB's catalog hides the keys' actions from a user who may only SELECT.
// It has a line for each key. A table that is gone, or that the user may not see, has none.
func (s *session) keysOf(child mysqldb.Name) (keys []*foreignKey, err error) {
	row, err := s.Row("SHOW CREATE TABLE " + child.String())
	if err != nil {
		return nil, ignoreUnseen(err)
	}
	for line := range strings.Lines(row[1]) {
		if !strings.HasPrefix(line, "  CONSTRAINT ") || !strings.Contains(line, " FOREIGN KEY (") {
			continue
		}
		parsed, err := mysqltext.ParseStatement("ALTER TABLE t ADD" + strings.TrimRight(line, ",\n"))
		if err != nil {
			return nil, pgerr.Unsupported("following table %s, whose foreign key cannot be read", child)
		}
		if key := newKey(child, parsed.(*ast.AlterTableStmt).Specs[0].Constraint.Refer); key != nil {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func ignoreUnseen(err error) error {
	failure := translate(err)
	if pgerr.Is(failure, pgerr.UndefinedTable) || pgerr.Is(failure, pgerr.InsufficientPrivilege) {
		return nil
	}
	return err
}

// newKey gives nil for one that changes no rows.
func newKey(child mysqldb.Name, reference *ast.ReferenceDef) *foreignKey {
	acts := func(action ast.ReferOptionType) bool {
		return action == ast.ReferOptionCascade || action == ast.ReferOptionSetNull
	}
	if reference == nil || !acts(reference.OnDelete.ReferOpt) && !acts(reference.OnUpdate.ReferOpt) {
		return nil
	}
	parent := mysqldb.Name{Database: cmp.Or(reference.Table.Schema.O, child.Database), Table: reference.Table.Name.O}
	key := &foreignKey{
		child: child, parent: parent,
		onDelete: acts(reference.OnDelete.ReferOpt), onUpdate: acts(reference.OnUpdate.ReferOpt),
	}
	for _, part := range reference.IndexPartSpecifications {
		key.referenced = append(key.referenced, part.Column.Name.O)
	}
	return key
}

// findPositions leaves them unknown unless the user may see the whole parent, and so all of its columns.
func (s *session) findPositions(key *foreignKey) error {
	if _, err := s.Row("SHOW CREATE TABLE " + key.parent.String()); err != nil {
		return ignoreUnseen(err)
	}
	columns, err := s.Describe(key.parent)
	for i, column := range columns {
		if slices.ContainsFunc(key.referenced, func(name string) bool { return strings.EqualFold(name, column.Name) }) {
			key.positions = append(key.positions, i)
		}
	}
	return ignoreUnseen(err)
}
