package mysql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/internal/mysqltext"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// migration is what an ALTER TABLE does to a followed table.
type migration struct {
	statement
	before *source.Table
	// after is a copy of the table, with the changes that can be made in place.
	after source.Table
	// isReshaped says that there are some, and needsCopy that there are others.
	isReshaped, needsCopy bool
}

func (s statement) alter(alter *ast.AlterTableStmt) error {
	name := s.name(alter.Table)
	for _, spec := range alter.Specs {
		if spec.NewTable != nil {
			// The two trade their names, or a partition's rows.
			return s.distrust(name, s.name(spec.NewTable))
		}
	}
	if s.tables[name] == nil && s.keys[name] == nil {
		return nil
	}
	if s.tables[name] != nil {
		if err := s.migrate(name, alter.Specs); err != nil {
			return err
		}
	}
	// It may have moved the columns that a key refers to, or taken a key away.
	if slices.ContainsFunc(alter.Specs, func(spec *ast.AlterTableSpec) bool { return !s.isHarmless(spec) }) {
		if err := s.cascade(name, func(*foreignKey) bool { return true }); err != nil {
			return err
		}
	}
	return s.loadKeys()
}

func (s statement) migrate(name mysqldb.Name, specs []*ast.AlterTableSpec) error {
	m := &migration{statement: s, before: s.tables[name].Table, after: *s.tables[name].Table}
	m.after.Columns, m.after.Exact = slices.Clone(m.after.Columns), true
	for i := range m.after.Columns {
		m.after.Columns[i].Was = m.after.Columns[i].Name
	}
	for _, spec := range specs {
		if err := m.apply(spec); err != nil {
			return err
		}
	}
	if m.isReshaped {
		m.renameKey()
		s.tables[name] = newShape(&m.after)
		if err := s.tell(&source.Change{Op: source.Reshape, Table: &m.after}); err != nil {
			return err
		}
	}
	if m.needsCopy {
		return s.recopy(name)
	}
	return nil
}

// harmless lists the changes that leave the columns and the rows as they are.
var harmless = []ast.AlterTableType{
	ast.AlterTableLock, ast.AlterTableAlgorithm, ast.AlterTableForce, ast.AlterTableAlterColumn,
	ast.AlterTableRenameIndex, ast.AlterTableIndexInvisible, ast.AlterTableEnableKeys, ast.AlterTableDisableKeys,
	ast.AlterTableAlterCheck, ast.AlterTableAddPartitions, ast.AlterTableOptimizePartition,
}

var harmlessOptions = []ast.TableOptionType{
	ast.TableOptionComment, ast.TableOptionAutoIncrement, ast.TableOptionRowFormat,
}

func (s statement) isHarmless(spec *ast.AlterTableSpec) bool {
	switch spec.Tp {
	case ast.AlterTableAddConstraint:
		// MariaDB's ALTER IGNORE deletes duplicates, and logs no rows.
		return spec.Constraint.Tp != ast.ConstraintPrimaryKey && !s.mentions("ignore")
	case ast.AlterTableDropIndex:
		return !strings.EqualFold(spec.Name, "PRIMARY")
	case ast.AlterTableOption:
		return !slices.ContainsFunc(spec.Options,
			func(option *ast.TableOption) bool { return !slices.Contains(harmlessOptions, option.Tp) })
	}
	return slices.Contains(harmless, spec.Tp)
}

func (m *migration) apply(spec *ast.AlterTableSpec) error {
	inPlace := false
	switch spec.Tp {
	case ast.AlterTableAddColumns:
		return m.add(spec)
	case ast.AlterTableDropColumn:
		inPlace = m.drop(spec.OldColumnName.Name.O)
	case ast.AlterTableRenameColumn:
		inPlace = m.rename(spec.OldColumnName.Name.O, spec.NewColumnName.Name.O)
	case ast.AlterTableChangeColumn:
		// It may retype the column too.
		m.rename(spec.OldColumnName.Name.O, spec.NewColumns[0].Name.Name.O)
	default:
		inPlace = m.isHarmless(spec)
	}
	m.needsCopy = m.needsCopy || !inPlace
	return nil
}

// find gives the position of the column that had a name before the statement, or -1.
func (m *migration) find(name string) int {
	return slices.IndexFunc(m.after.Columns, func(c source.Column) bool { return strings.EqualFold(c.Was, name) })
}

func (m *migration) rename(from, to string) bool {
	at := m.find(from)
	if at >= 0 {
		m.after.Columns[at].Name, m.isReshaped = to, true
	}
	return at >= 0
}

func (m *migration) drop(name string) bool {
	at := m.find(name)
	if at < 0 || slices.Contains(m.after.Key, m.after.Columns[at].Was) {
		return false
	}
	m.after.Columns, m.isReshaped = slices.Delete(m.after.Columns, at, at+1), true
	return true
}

func (m *migration) renameKey() {
	m.after.Key = nil
	for _, name := range m.before.Key {
		m.after.Key = append(m.after.Key, m.after.Columns[m.find(name)].Name)
	}
	m.after.Identity = m.after.Key
}

// add takes in place a column that starts as NULL. The text does not say all of its type, such as the character set
// that it has by default, so that is taken from the server, provided that it is still the type that the text names.
func (m *migration) add(spec *ast.AlterTableSpec) error {
	var now []*source.Table
	err := m.session.use(m.ctx, func() (err error) {
		now, err = m.session.describe([]source.Name{m.after.Name})
		return err
	})
	m.needsCopy = m.needsCopy || len(spec.NewConstraints) > 0
	for _, definition := range spec.NewColumns {
		added, at := m.added(definition, now), m.placeFor(spec.Position)
		if added == nil || at < 0 {
			m.needsCopy = true
		} else {
			m.after.Columns, m.isReshaped = slices.Insert(m.after.Columns, at, *added), true
		}
	}
	return err
}

// added is a new column as the server now has it, or nil if it cannot be added in place.
func (m *migration) added(definition *ast.ColumnDef, now []*source.Table) *source.Column {
	name := definition.Name.Name.O
	isTaken := func(c source.Column) bool { return strings.EqualFold(c.Name, name) }
	if len(now) == 0 || now[0].Unfit != nil || now[0].Position(name) < 0 ||
		slices.ContainsFunc(slices.Concat(m.before.Columns, m.after.Columns), isTaken) {
		return nil
	}
	column := now[0].Columns[now[0].Position(name)]
	if !startsAsNull(definition) || !isTypeOf(definition, column) {
		return nil
	}
	return &column
}

func (m *migration) placeFor(position *ast.ColumnPosition) int {
	switch cmp.Or(position, &ast.ColumnPosition{}).Tp {
	case ast.ColumnPositionFirst:
		return 0
	case ast.ColumnPositionAfter:
		isIt := func(c source.Column) bool { return strings.EqualFold(c.Name, position.RelativeColumn.Name.O) }
		if at := slices.IndexFunc(m.after.Columns, isIt); at >= 0 {
			return at + 1
		}
		return -1
	}
	return len(m.after.Columns)
}

// startsAsNull is false for any timestamp, which may have a default that is not written.
func startsAsNull(definition *ast.ColumnDef) bool {
	givesValues := func(option *ast.ColumnOption) bool {
		if value, isValue := option.Expr.(ast.ValueExpr); option.Tp == ast.ColumnOptionDefaultValue {
			return !isValue || value.GetValue() != nil
		}
		return option.Tp != ast.ColumnOptionNull && option.Tp != ast.ColumnOptionComment &&
			option.Tp != ast.ColumnOptionCollate
	}
	return mysqltext.TypeOf(definition.Tp).Name != "timestamp" && !slices.ContainsFunc(definition.Options, givesValues)
}

func isTypeOf(definition *ast.ColumnDef, column source.Column) bool {
	written, now := mysqltext.TypeOf(definition.Tp), storedOf(column)
	return source.Builtin(written.Local()) == column.Type && written.Name == now.Name &&
		written.Unsigned == now.Unsigned && slices.Equal(written.Labels, now.Labels)
}
