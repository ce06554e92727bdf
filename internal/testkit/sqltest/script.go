package sqltest

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshetdb/freshet/sql/syntax"
)

// EachScript runs a subtest for each .test file in a folder.
func EachScript(t *testing.T, folder string, test func(t *testing.T, path string)) {
	paths, _ := filepath.Glob(filepath.Join(folder, "*.test"))
	if len(paths) == 0 {
		t.Fatalf("no scripts in %s", folder)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".test"), func(t *testing.T) { test(t, path) })
	}
}

// RunScript checks a script against the database at url; with -rewrite it records the output
// instead. Each connection first runs the setup statements. sql/testdata/README.md has the format.
func RunScript(t *testing.T, path, url string, setup ...string) {
	conns, waiting := map[string]*Conn{}, map[string]*waitingBlock{}
	observer := sync.OnceValue(func() *Conn { return Connect(t, url) })
	datadriven.RunTest(t, path, func(step *testing.T, data *datadriven.TestData) string {
		var name string
		data.MaybeScanArgs(step, "conn", &name)
		if conns[name] == nil {
			conns[name] = Connect(t, url)
			conns[name].Exec(setup...)
		}
		run := func() string { return (&block{TestData: data, t: step, conn: conns[name]}).run() }
		switch {
		case data.Cmd == "resume":
			return waiting[name].resume()
		case data.HasArg("blocks"):
			kept := *data // the reader reuses data for the next block
			data = &kept
			w, output := startBlocked(observer(), conns[name], run)
			waiting[name] = w
			return output
		case data.HasArg("await"):
			return Poll(data.Expected, run)
		}
		return run()
	})
}

// block is one run of a script's command.
type block struct {
	*datadriven.TestData
	t      *testing.T
	conn   *Conn
	output strings.Builder
}

func (b *block) run() string {
	switch b.Cmd {
	case "run":
		b.eachStatement(func(sql string) { b.print(b.conn.send(sql, b.parameters())) })
	case "setup":
		b.eachStatement(func(sql string) {
			if _, err := b.conn.send(sql, nil); err != nil {
				b.Fatalf(b.t, "%s\n%v", sql, err)
			}
		})
	case "batch":
		b.print(b.conn.send(b.Input, nil))
	case "copy-from":
		b.copyFrom()
	case "copy-to":
		b.eachStatement(b.copyTo)
	default:
		b.Fatalf(b.t, "unknown command %q", b.Cmd)
	}
	return b.output.String()
}

func (b *block) eachStatement(run func(sql string)) {
	sources, err := syntax.Split(b.Input)
	if err != nil {
		b.Fatalf(b.t, "%v", err)
	}
	for _, source := range sources {
		run(source.Text)
	}
}

func (b *block) parameters() []string {
	if arg, found := b.Arg("args"); found {
		return append([]string{}, arg.Vals...)
	}
	return nil
}

func (b *block) copyFrom() {
	ctx, cancel := b.conn.context()
	defer cancel()
	sql, data, _ := strings.Cut(b.Input+"\n", "\n")
	tag, err := b.conn.PG.CopyFrom(ctx, strings.NewReader(data), sql)
	b.print([]*pgconn.Result{{CommandTag: tag, Err: err}}, err)
}

func (b *block) copyTo(sql string) {
	ctx, cancel := b.conn.context()
	defer cancel()
	tag, err := b.conn.PG.CopyTo(ctx, &b.output, sql)
	b.print([]*pgconn.Result{{CommandTag: tag, Err: err}}, err)
}

func (b *block) print(results []*pgconn.Result, err error) {
	if b.HasArg("notices") {
		for _, notice := range b.conn.Notices {
			b.line("%s: %s", notice.Severity, notice.Message)
		}
	}
	b.conn.Notices = nil
	for _, result := range results {
		if result.Err == nil {
			b.printResult(result)
		}
	}
	if err != nil {
		b.printError(err)
	}
}

func (b *block) printResult(result *pgconn.Result) {
	var header, rows []string
	for _, field := range result.FieldDescriptions {
		header = append(header, field.Name+":"+typeName(field.DataTypeOID))
	}
	for _, row := range result.Rows {
		rows = append(rows, visible(strings.Join(cells(row), " | ")))
	}
	if b.HasArg("sorted") {
		slices.Sort(rows)
	}
	if header != nil {
		b.line("%s", strings.Join(header, " | "))
	}
	for _, row := range rows {
		b.line("%s", row)
	}
	b.line("%s", result.CommandTag)
}

func (b *block) printError(err error) {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case !refused:
		b.Fatalf(b.t, "%v", err)
	case b.HasArg("messages"):
		b.line("ERROR %s: %s", refusal.Code, visible(refusal.Message))
	default:
		b.line("ERROR %s", refusal.Code)
		b.t.Logf("%s: %v", b.Pos, err)
	}
	if b.HasArg("details") {
		b.line("DETAIL: %s [%s|%s|%s|%s]", visible(refusal.Detail), refusal.SchemaName, refusal.TableName,
			refusal.ColumnName, refusal.ConstraintName)
	}
	if b.HasArg("context") {
		b.line("CONTEXT: %s", visible(refusal.Where))
	}
}

func (b *block) line(format string, args ...any) { fmt.Fprintf(&b.output, format+"\n", args...) }

// visible keeps a row on one line, and marks an end that editors would trim.
func visible(row string) string {
	row = strings.NewReplacer("\n", "↵", "\r", "␍").Replace(row)
	if row == "" || strings.TrimRight(row, " \t") != row {
		return row + "∎"
	}
	return row
}

var builtinTypes = pgtype.NewMap()

// typeName hides the OIDs of user-defined types, which differ between servers.
func typeName(oid uint32) string {
	const firstUserOID = 16384
	if known, found := builtinTypes.TypeForOID(oid); found {
		return known.Name
	}
	if oid >= firstUserOID {
		return "user-defined"
	}
	return fmt.Sprint(oid)
}
