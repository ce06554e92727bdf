// Package copy carries out COPY, in the text, CSV and binary formats.
//
// COPY FROM is an ordinary insert whose input is a foreign scan of the data, so defaults,
// constraints and the change log need nothing of their own here. COPY TO is an ordinary query.
package copy

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

// Env is what COPY needs of the statement that it is.
type Env interface {
	write.Env
	RefusesPolicies() bool
	Notice(notice *pgerr.Error)
	// Relation resolves a name, locks the relation, and checks that the role has these privileges.
	Relation(name []string, mode lock.Mode, need catalog.Privilege) (*catalog.Relation, error)
	// Freeze checks and binds a query.
	Freeze(query *pg.Node) (catalog.Text, *plan.Statement, error)
	Compile(root plan.Node) (*run.Program, error)
}

// Direction says which of the protocol's copy modes a statement needs.
type Direction uint8

// The directions.
const (
	FromClient Direction = iota
	ToClient
	ServerFile
)

// Copy is a checked COPY statement, which holds its locks and can run once.
type Copy struct {
	env     Env
	options *options
	// file is empty when the client is the other end.
	file string
	// names are the columns of the data.
	names   []string
	program *run.Program
	// rows gives what a COPY TO writes.
	rows Rows
	// load is nil in a COPY TO.
	load     *load
	progress *longwork.Progress
}

// Prepare checks a statement, privileges included, before any data flows.
func Prepare(env Env, statement *pg.CopyStmt) (*Copy, error) {
	if err := checkFile(env, statement); err != nil {
		return nil, err
	}
	options, err := parseOptions(statement)
	if err != nil {
		return nil, err
	}
	c := &Copy{env: env, options: options, file: statement.Filename}
	if statement.IsFrom {
		err = c.prepareFrom(statement)
	} else {
		err = c.prepareTo(statement)
	}
	if err != nil {
		return nil, err
	}
	return c, options.checkColumns(c.names)
}

// Rows shows each batch of some rows to use.
type Rows func(use func(*types.Batch) error) error

// PrepareRows is Prepare for a COPY TO STDOUT of rows that come from elsewhere than its query.
func PrepareRows(env Env, statement *pg.CopyStmt, columns []*plan.Column, rows Rows) (*Copy, error) {
	if statement.Filename != "" {
		return nil, pgerr.Unsupported("this COPY to anything but STDOUT")
	}
	options, err := parseOptions(statement)
	if err != nil {
		return nil, err
	}
	c := &Copy{env: env, options: options, rows: rows, progress: &longwork.Progress{Work: longwork.CopyTo}}
	for _, column := range columns {
		c.names = append(c.names, column.Name)
	}
	return c, options.checkColumns(c.names)
}

// Direction says where the data comes from or goes to.
func (c *Copy) Direction() Direction {
	switch {
	case c.file != "":
		return ServerFile
	case c.load != nil:
		return FromClient
	}
	return ToClient
}

// Binary reports whether the data is in the binary format.
func (c *Copy) Binary() bool { return c.options.format == binaryFormat }

// Columns is the number of columns in the data.
func (c *Copy) Columns() int { return len(c.names) }

// Run moves the rows and counts them. FromClient reads in. ToClient calls out once for each row,
// with bytes that are then reused. ServerFile uses neither.
func (c *Copy) Run(in io.Reader, out func(message []byte) error) (int64, error) {
	c.progress.File = c.file != ""
	defer c.env.Track(c.progress)()
	switch {
	case c.Direction() == FromClient:
		return c.runFrom(in)
	case c.Direction() == ToClient:
		return c.runTo(out)
	case c.load != nil:
		return c.runFromFile()
	}
	return c.runToFile()
}

func checkFile(env Env, statement *pg.CopyStmt) error {
	switch {
	case statement.IsProgram:
		return pgerr.Unsupported("COPY with PROGRAM")
	case statement.Filename == "":
		return nil
	case !env.Catalog().IsSuperuser(env.Role()):
		return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to COPY to or from a file").
			WithHint(`Anyone can COPY to stdout or from stdin. psql's \copy command also works for anyone.`)
	case !statement.IsFrom && !filepath.IsAbs(statement.Filename):
		return pgerr.New(pgerr.InvalidName, "relative path not allowed for COPY to file")
	}
	return nil
}

func (c *Copy) runFromFile() (int64, error) {
	file, err := os.Open(c.file)
	if err != nil {
		return 0, fileError(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil {
		c.progress.BytesTotal.Store(info.Size())
	}
	rows, err := c.runFrom(file)
	return rows, fileError(err)
}

func (c *Copy) runToFile() (int64, error) {
	file, err := os.Create(c.file)
	if err != nil {
		return 0, fileError(err)
	}
	buffer := bufio.NewWriterSize(file, blockBytes)
	rows, err := c.runTo(func(row []byte) error {
		_, err := buffer.Write(row)
		return err
	})
	return rows, fileError(errors.Join(err, buffer.Flush(), file.Close()))
}

// fileError gives a file system's error its SQLSTATE, and passes on any other.
func fileError(err error) error {
	failure, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return err
	}
	code := pgerr.IOError
	if errors.Is(err, fs.ErrNotExist) {
		code = pgerr.UndefinedFile
	} else if errors.Is(err, fs.ErrPermission) {
		code = pgerr.InsufficientPrivilege
	}
	return pgerr.New(code, "could not %s file %q: %v", failure.Op, failure.Path, failure.Err).
		WithHint(`COPY uses a file on the server. For one on the client, use psql's \copy.`)
}

func relationName(name *pg.RangeVar) []string {
	return slices.DeleteFunc([]string{name.Catalogname, name.Schemaname, name.Relname}, func(part string) bool {
		return part == ""
	})
}

// listedColumns resolves a statement's column list. An empty one means all but generated columns.
func listedColumns(table *catalog.Relation, list []*pg.Node) ([]string, error) {
	var names []string
	if len(list) == 0 {
		for _, column := range table.Columns {
			if !column.Generated {
				names = append(names, column.Name)
			}
		}
	}
	for _, node := range list {
		name := node.GetString_().GetSval()
		switch column := table.Column(name); {
		case column == nil:
			return nil, pgerr.New(pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`,
				name, table.Name)
		case column.Generated:
			return nil, pgerr.New(pgerr.InvalidColumnReference, `column "%s" is a generated column`, name).
				WithDetail("Generated columns cannot be used in COPY.")
		case slices.Contains(names, name):
			return nil, pgerr.New(pgerr.DuplicateColumn, `column "%s" specified more than once`, name)
		}
		names = append(names, name)
	}
	return names, nil
}

// selectFrom is the statement SELECT columns FROM table WHERE condition.
func selectFrom(table *pg.RangeVar, columns []string, condition *pg.Node) *pg.Node {
	query := &pg.SelectStmt{
		FromClause: []*pg.Node{{Node: &pg.Node_RangeVar{RangeVar: table}}}, WhereClause: condition,
		Op: pg.SetOperation_SETOP_NONE, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT,
	}
	for _, name := range columns {
		query.TargetList = append(query.TargetList,
			pg.MakeResTargetNodeWithVal(pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(name)}, -1), -1))
	}
	return &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}}
}
