package syntax

import pg_query "github.com/pganalyze/pg_query_go/v6"

// CreateTable is a CREATE TABLE with at least one addition. Without any it is a [Standard].
type CreateTable struct {
	// Standard is the statement less its additions: a CreateStmt or a CreateTableAsStmt.
	Standard       *Standard
	OrReplace      bool
	Replicated     bool
	ShardKey       []string
	ChangeTracking bool
	// RetentionDays is nil unless DATA_RETENTION_TIME_IN_DAYS is given.
	RetentionDays *float64
}

// CreateMaterializedView is a CREATE MATERIALIZED VIEW with OR REPLACE or a REFRESH clause.
// With neither it is a [Standard].
type CreateMaterializedView struct {
	// Standard is the statement less its additions: a CreateTableAsStmt.
	Standard  *Standard
	OrReplace bool
	Refresh   Refresh
}

// ExplainMaterializedView is `EXPLAIN CREATE MATERIALIZED VIEW …`.
type ExplainMaterializedView struct{ *CreateMaterializedView }

// SetRefresh is `ALTER MATERIALIZED VIEW name REFRESH …`.
type SetRefresh struct {
	Name     *pg_query.RangeVar
	IfExists bool
	Refresh  Refresh
}

// SetChangeTracking is `ALTER {TABLE | VIEW} name SET CHANGE_TRACKING = {TRUE | FALSE}`.
type SetChangeTracking struct {
	Name     *pg_query.RangeVar
	IfExists bool
	// View is true after ALTER VIEW. ALTER TABLE takes a view too.
	View    bool
	Enabled bool
}

// SetRetention is `ALTER TABLE name SET DATA_RETENTION_TIME_IN_DAYS = n`.
type SetRetention struct {
	Name     *pg_query.RangeVar
	IfExists bool
	// Days is finite and not negative.
	Days float64
}

// CreateExternalTable is `CREATE EXTERNAL TABLE name [(columns)] ENGINE = engine [WITH (options)]`.
type CreateExternalTable struct {
	Name        *pg_query.RangeVar
	OrReplace   bool
	IfNotExists bool
	// ColumnText is what stands between the parentheses, as written. It is empty without a list.
	ColumnText string
	// Columns is ColumnText as PostgreSQL's grammar reads it: ColumnDef and Constraint nodes.
	// When the grammar refuses the text, ColumnsErr says why, and the text may be MySQL's.
	Columns    []*pg_query.Node
	ColumnsErr error
	// Engine is in lower case.
	Engine  string
	Options []Option
}

// AlterExternalTable is `ALTER EXTERNAL TABLE name change`.
// DROP EXTERNAL TABLE is lowered to DROP FOREIGN TABLE, and so is a [Standard].
type AlterExternalTable struct {
	Name     *pg_query.RangeVar
	IfExists bool
	ExternalChange
}

// ExternalChange is `SET (options)` or `REFRESH [CASCADE]`.
type ExternalChange struct {
	Options          []Option
	Refresh, Cascade bool
}

// CreateExternalSchema is `CREATE EXTERNAL SCHEMA name ENGINE = engine WITH (options) [WITH NO TABLES]`.
type CreateExternalSchema struct {
	Name                  string
	IfNotExists, NoTables bool
	// Engine is in lower case.
	Engine  string
	Options []Option
}

// AlterExternalSchema is `ALTER EXTERNAL SCHEMA name change`. DROP EXTERNAL SCHEMA is lowered to DROP SCHEMA.
type AlterExternalSchema struct {
	Name     string
	IfExists bool
	ExternalChange
}

// ShowCreateTable is `SHOW CREATE TABLE name`.
type ShowCreateTable struct{ Name *pg_query.RangeVar }

// ShowDatabases is SHOW DATABASES.
type ShowDatabases struct{}

// ShowTables is SHOW TABLES.
type ShowTables struct{}

// DescribeTable is `DESC[RIBE] [TABLE] name`.
type DescribeTable struct{ Name *pg_query.RangeVar }

// Command implements [Statement].
func (*CreateTable) Command() string { return "CREATE TABLE" }

// Command implements [Statement].
func (*CreateMaterializedView) Command() string { return "CREATE MATERIALIZED VIEW" }

// Command implements Statement.
func (*ExplainMaterializedView) Command() string { return "EXPLAIN" }

// Command implements Statement.
func (*SetRefresh) Command() string { return "ALTER MATERIALIZED VIEW" }

// Command implements [Statement].
func (s *SetChangeTracking) Command() string {
	if s.View {
		return "ALTER VIEW"
	}
	return "ALTER TABLE"
}

// Command implements [Statement].
func (*SetRetention) Command() string { return "ALTER TABLE" }

// Command implements [Statement].
func (*CreateExternalTable) Command() string { return "CREATE EXTERNAL TABLE" }

// Command implements [Statement].
func (*AlterExternalTable) Command() string { return "ALTER EXTERNAL TABLE" }

// Command implements [Statement].
func (*CreateExternalSchema) Command() string { return "CREATE EXTERNAL SCHEMA" }

// Command implements [Statement].
func (*AlterExternalSchema) Command() string { return "ALTER EXTERNAL SCHEMA" }

// Command implements [Statement].
func (*ShowCreateTable) Command() string { return "SHOW" }

// Command implements [Statement].
func (*ShowDatabases) Command() string { return "SHOW" }

// Command implements [Statement].
func (*ShowTables) Command() string { return "SHOW" }

// Command implements [Statement].
func (*DescribeTable) Command() string { return "SHOW" }
