package mysql

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/internal/mysqltext"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// query takes an event that has a statement's text. The server writes those that frame a transaction itself.
func (f *follower) query(header *replication.EventHeader, event *replication.QueryEvent) error {
	g, text := f.group, string(event.Query)
	var err error
	switch verb, xid := cutXA(text); {
	case text == "BEGIN":
		g.isOpen = true
	case verb == "START":
		g.isOpen, g.isXA = true, true
	case verb == "END":
		g.xid = xid
	case verb != "":
		g.isOpen, err = false, f.finishXA(xid, verb == "COMMIT")
	case text == "COMMIT":
		g.isOpen = false
	case text == "ROLLBACK" || strings.HasPrefix(text, "ROLLBACK TO "):
		// This is logged only if the transaction has also done something that cannot be undone.
		g.isOpen, err = text != "ROLLBACK", f.recopy(g.touched...)
	case !strings.HasPrefix(text, "SAVEPOINT "):
		err = statement{f, text, string(event.Schema)}.follow()
	}
	if err != nil || g.isOpen {
		return err
	}
	return f.commit(header)
}

func cutXA(text string) (verb, xid string) {
	if rest, isXA := strings.CutPrefix(text, "XA "); isXA {
		verb, xid, _ = strings.Cut(rest, " ")
	}
	return verb, xid
}

func (f *follower) finishXA(xid string, isCommitted bool) error {
	touched, remembered := f.prepared[xid]
	delete(f.prepared, xid)
	switch {
	case !isCommitted:
		return nil
	case remembered:
		return f.recopy(touched...)
	}
	return f.recopy(f.names()...)
}

// statement is DDL, or a write that a session has had logged as text.
type statement struct {
	*follower
	text string
	// database is the one that its session was in.
	database string
}

func (s statement) name(table *ast.TableName) mysqldb.Name {
	return s.folded(mysqldb.Name{Database: cmp.Or(table.Schema.O, s.database), Table: table.Name.O})
}

func (s statement) follow() error {
	const maxParsedBytes = 1 << 20
	var parsed ast.StmtNode
	if len(s.text) <= maxParsedBytes && utf8.ValidString(s.text) {
		parsed, _ = mysqltext.ParseStatement(s.text) // Not all of MariaDB's grammar is known.
	}
	switch parsed := parsed.(type) {
	case *ast.TruncateTableStmt:
		if table := s.tables[s.name(parsed.Table)]; table != nil {
			return s.tell(&source.Change{Op: source.Truncate, Table: table.Table})
		}
	case *ast.AlterTableStmt:
		return s.alter(parsed)
	case *ast.RenameTableStmt, *ast.DropTableStmt, *ast.CreateTableStmt, *ast.DropDatabaseStmt:
		return s.distrust(s.replaced(parsed)...)
	case *ast.DropIndexStmt:
		if strings.EqualFold(parsed.IndexName, "PRIMARY") {
			return s.recopy(s.name(parsed.Table))
		}
	case ast.DMLNode:
		return s.followWrite()
	case nil:
		return s.followUnparsed()
	}
	return nil
}

// replaced lists the names that a statement takes from a table, or gives to one.
func (s statement) replaced(parsed ast.StmtNode) (names []mysqldb.Name) {
	switch parsed := parsed.(type) {
	case *ast.RenameTableStmt:
		for _, pair := range parsed.TableToTables {
			names = append(names, s.name(pair.OldTable), s.name(pair.NewTable))
		}
	case *ast.DropTableStmt:
		for _, table := range parsed.Tables {
			if parsed.TemporaryKeyword == ast.TemporaryNone {
				names = append(names, s.name(table))
			}
		}
	case *ast.CreateTableStmt:
		if parsed.TemporaryKeyword == ast.TemporaryNone && !parsed.IfNotExists {
			names = append(names, s.name(parsed.Table))
		}
	case *ast.DropDatabaseStmt:
		dropped := s.folded(mysqldb.Name{Database: parsed.Name.O}).Database
		names = slices.DeleteFunc(s.names(), func(name mysqldb.Name) bool { return name.Database != dropped })
	}
	return names
}

// followWrite cannot tell which tables a write has reached through views, triggers and functions, so it takes all
// those of each database that it ran in or names.
func (s statement) followWrite() error {
	return s.distrust(slices.DeleteFunc(s.watched(), func(name mysqldb.Name) bool {
		return !strings.EqualFold(name.Database, s.database) && !s.mentions(name.Database)
	})...)
}

// followUnparsed errs on the side of copying.
func (s statement) followUnparsed() error {
	dropsDatabase := (s.mentions("database") || s.mentions("schema")) && (s.mentions("drop") || s.mentions("replace"))
	if dropsDatabase || s.group.isOpen && !s.mentions("create") {
		return s.followWrite()
	}
	if !s.mentions("table") && !s.mentions("tables") && !s.mentions("truncate") {
		return nil
	}
	return s.distrust(slices.DeleteFunc(s.watched(),
		func(name mysqldb.Name) bool { return !s.mentions(name.Table) })...)
}

// mentions reports whether the text may have a name in it. One that is not plain may be written in many ways.
func (s statement) mentions(name string) bool {
	isApart := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_'
	}
	if strings.ContainsFunc(name, isApart) {
		return true
	}
	for word := range strings.FieldsFuncSeq(s.text, isApart) {
		if strings.EqualFold(word, name) {
			return true
		}
	}
	return false
}
