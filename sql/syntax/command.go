package syntax

import (
	"strings"
	"unicode"

	pg_query "github.com/pganalyze/pg_query_go/v6"
)

// Command implements [Statement].
func (s *Standard) Command() string {
	switch n := s.Node.Node.(type) {
	case *pg_query.Node_DropStmt:
		return "DROP " + ObjectWords(n.DropStmt.RemoveType)
	case *pg_query.Node_AlterTableStmt:
		return "ALTER " + ObjectWords(n.AlterTableStmt.Objtype)
	case *pg_query.Node_AlterOwnerStmt:
		return "ALTER " + ObjectWords(n.AlterOwnerStmt.ObjectType)
	case *pg_query.Node_AlterObjectSchemaStmt:
		return "ALTER " + ObjectWords(n.AlterObjectSchemaStmt.ObjectType)
	case *pg_query.Node_RenameStmt:
		return "ALTER " + ObjectWords(renamedObject(n.RenameStmt))
	case *pg_query.Node_DefineStmt:
		return "CREATE " + ObjectWords(n.DefineStmt.Kind)
	case *pg_query.Node_CreateTableAsStmt:
		return either(n.CreateTableAsStmt.Objtype == pg_query.ObjectType_OBJECT_MATVIEW, "CREATE MATERIALIZED VIEW",
			"CREATE TABLE AS")
	case *pg_query.Node_CreateFunctionStmt:
		return either(n.CreateFunctionStmt.IsProcedure, "CREATE PROCEDURE", "CREATE FUNCTION")
	case *pg_query.Node_GrantStmt:
		return either(n.GrantStmt.IsGrant, "GRANT", "REVOKE")
	case *pg_query.Node_GrantRoleStmt:
		return either(n.GrantRoleStmt.IsGrant, "GRANT ROLE", "REVOKE ROLE")
	case *pg_query.Node_VacuumStmt:
		return either(n.VacuumStmt.IsVacuumcmd, "VACUUM", "ANALYZE")
	case *pg_query.Node_FetchStmt:
		return either(n.FetchStmt.Ismove, "MOVE", "FETCH")
	}
	message := s.Node.ProtoReflect()
	field := message.WhichOneof(message.Descriptor().Oneofs().Get(0))
	name := strings.TrimSuffix(string(field.Message().Name()), "Stmt")
	if command, ok := irregularCommands[name]; ok {
		return command
	}
	return upperWords(name)
}

// irregularCommands lists the statements whose command is not their node's name in capitals.
var irregularCommands = map[string]string{
	"Create": "CREATE TABLE", "View": "CREATE VIEW", "Index": "CREATE INDEX", "Rule": "CREATE RULE",
	"CreateSeq": "CREATE SEQUENCE", "AlterSeq": "ALTER SEQUENCE", "CreateTrig": "CREATE TRIGGER",
	"Createdb": "CREATE DATABASE", "Dropdb": "DROP DATABASE", "AlterDatabaseSet": "ALTER DATABASE",
	"AlterRoleSet": "ALTER ROLE", "CreateEnum": "CREATE TYPE", "AlterEnum": "ALTER TYPE",
	"CompositeType": "CREATE TYPE", "CreateRange": "CREATE TYPE", "CreateStats": "CREATE STATISTICS",
	"RefreshMatView": "REFRESH MATERIALIZED VIEW", "Truncate": "TRUNCATE TABLE", "Lock": "LOCK TABLE",
	"VariableSet": "SET", "VariableShow": "SHOW", "ConstraintsSet": "SET CONSTRAINTS",
	"ClosePortal": "CLOSE CURSOR", "CheckPoint": "CHECKPOINT", "CreateEventTrig": "CREATE EVENT TRIGGER",
	"CreateTableSpace": "CREATE TABLESPACE", "DropTableSpace": "DROP TABLESPACE",
	"CreateFdw": "CREATE FOREIGN DATA WRAPPER", "CreateForeignServer": "CREATE SERVER",
	"CreatePLang": "CREATE LANGUAGE", "SecLabel": "SECURITY LABEL", "CreateAm": "CREATE ACCESS METHOD",
	"AlterTableSpaceOptions": "ALTER TABLESPACE", "AlterTableMoveAll": "ALTER ... ALL IN TABLESPACE",
	"AlterExtensionContents": "ALTER EXTENSION", "AlterFdw": "ALTER FOREIGN DATA WRAPPER",
	"AlterForeignServer": "ALTER SERVER", "AlterEventTrig": "ALTER EVENT TRIGGER", "AlterStats": "ALTER STATISTICS",
	"CreateOpClass": "CREATE OPERATOR CLASS", "CreateOpFamily": "CREATE OPERATOR FAMILY",
	"AlterOpFamily": "ALTER OPERATOR FAMILY", "AlterObjectDepends": "ALTER ... DEPENDS ON EXTENSION",
	"AlterDatabaseRefreshColl": "ALTER DATABASE ... REFRESH COLLATION VERSION",
	"AlterTSDictionary":        "ALTER TEXT SEARCH DICTIONARY",
	"AlterTSConfiguration":     "ALTER TEXT SEARCH CONFIGURATION",
}

func renamedObject(rename *pg_query.RenameStmt) pg_query.ObjectType {
	switch rename.RenameType {
	case pg_query.ObjectType_OBJECT_COLUMN, pg_query.ObjectType_OBJECT_ATTRIBUTE:
		return rename.RelationType
	case pg_query.ObjectType_OBJECT_DOMCONSTRAINT:
		return pg_query.ObjectType_OBJECT_DOMAIN
	case pg_query.ObjectType_OBJECT_TABCONSTRAINT:
		return pg_query.ObjectType_OBJECT_TABLE
	}
	return rename.RenameType
}

// irregularObjects lists the kinds of object that SQL does not spell as the grammar does.
var irregularObjects = map[pg_query.ObjectType]string{
	pg_query.ObjectType_OBJECT_MATVIEW:         "MATERIALIZED VIEW",
	pg_query.ObjectType_OBJECT_DOMCONSTRAINT:   "DOMAIN CONSTRAINT",
	pg_query.ObjectType_OBJECT_TABCONSTRAINT:   "CONSTRAINT",
	pg_query.ObjectType_OBJECT_FDW:             "FOREIGN DATA WRAPPER",
	pg_query.ObjectType_OBJECT_FOREIGN_SERVER:  "SERVER",
	pg_query.ObjectType_OBJECT_LARGEOBJECT:     "LARGE OBJECT",
	pg_query.ObjectType_OBJECT_OPCLASS:         "OPERATOR CLASS",
	pg_query.ObjectType_OBJECT_OPFAMILY:        "OPERATOR FAMILY",
	pg_query.ObjectType_OBJECT_PARAMETER_ACL:   "PARAMETER",
	pg_query.ObjectType_OBJECT_STATISTIC_EXT:   "STATISTICS",
	pg_query.ObjectType_OBJECT_TSCONFIGURATION: "TEXT SEARCH CONFIGURATION",
	pg_query.ObjectType_OBJECT_TSDICTIONARY:    "TEXT SEARCH DICTIONARY",
	pg_query.ObjectType_OBJECT_TSPARSER:        "TEXT SEARCH PARSER",
	pg_query.ObjectType_OBJECT_TSTEMPLATE:      "TEXT SEARCH TEMPLATE",
}

// ObjectWords is SQL's name for a kind of object, in capitals.
func ObjectWords(object pg_query.ObjectType) string {
	if words, ok := irregularObjects[object]; ok {
		return words
	}
	return strings.ReplaceAll(strings.TrimPrefix(object.String(), "OBJECT_"), "_", " ")
}

// upperWords turns "CreateSchema" into "CREATE SCHEMA".
func upperWords(camel string) string {
	var words strings.Builder
	for i, r := range camel {
		if i > 0 && unicode.IsUpper(r) {
			words.WriteByte(' ')
		}
		words.WriteRune(unicode.ToUpper(r))
	}
	return words.String()
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
