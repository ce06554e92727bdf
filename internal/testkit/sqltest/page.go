package sqltest

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/sql/syntax"
)

// Page is the fenced blocks of a page of the manual.
//
// Each block marked "sql" is an example; one with a further word, such as "sql syntax", is not.
// If the next block is marked "output", it holds what psql shows for the example's last statement:
// a table, a command tag, or "ERROR:  message".
type Page struct {
	t      testing.TB
	blocks []fenced
}

type fenced struct{ label, text string }

// ReadPage reads a Markdown file. The old and new pairs replace what a test cannot take as it is
// printed, such as a port.
func ReadPage(t testing.TB, path string, oldNew ...string) *Page {
	t.Helper()
	markdown, err := os.ReadFile(path)
	Must(t, err)
	page := &Page{t: t}
	parts := strings.Split(strings.NewReplacer(oldNew...).Replace(string(markdown)), "\n```")
	for i := 1; i < len(parts); i += 2 {
		label, text, _ := strings.Cut(parts[i], "\n")
		page.blocks = append(page.blocks, fenced{label, text + "\n"})
	}
	return page
}

// Block is the text of the first block with this label, such as "json config.json".
func (p *Page) Block(label string) string {
	p.t.Helper()
	for _, block := range p.blocks {
		if block.label == label {
			return block.text
		}
	}
	p.t.Fatalf("the page has no block marked %q", label)
	return ""
}

// Run runs the examples in order. A SELECT is repeated until it shows its output, since that may
// wait on background work.
func (p *Page) Run(conn *Conn) {
	p.t.Helper()
	examples := 0
	for i, block := range p.blocks {
		if block.label != "sql" {
			continue
		}
		examples++
		sources, err := syntax.Split(block.text)
		Must(p.t, err)
		for j, source := range sources {
			if j == len(sources)-1 && i+1 < len(p.blocks) && p.blocks[i+1].label == "output" {
				p.expect(conn, source.Text, p.blocks[i+1].text)
			} else {
				conn.Exec(source.Text)
			}
		}
	}
	if examples == 0 {
		p.t.Fatal("the page has no examples")
	}
}

func (p *Page) expect(conn *Conn, sql, output string) {
	p.t.Helper()
	show := func() string { return withoutLayout(asPsqlShows(conn.send(sql, nil))) }
	want, got := withoutLayout(output), show()
	if got != want && strings.HasPrefix(sql, "SELECT") {
		got = Poll(want, show)
	}
	if got != want {
		p.t.Fatalf("%s\ngot:\n%s\nwant:\n%s", sql, got, want)
	}
}

func asPsqlShows(results []*pgconn.Result, err error) string {
	if refusal, refused := errors.AsType[*pgconn.PgError](err); refused {
		return "ERROR: " + refusal.Message
	} else if err != nil {
		return err.Error()
	}
	result := results[0]
	if len(result.FieldDescriptions) == 0 {
		return result.CommandTag.String()
	}
	var table strings.Builder
	for _, field := range result.FieldDescriptions {
		table.WriteString(field.Name + " | ")
	}
	for _, row := range result.Rows {
		table.WriteString("\n")
		for _, value := range row {
			table.WriteString(string(value) + " | ")
		}
	}
	return table.String()
}

// withoutLayout drops a table's padding, rules and row count.
func withoutLayout(table string) string {
	var lines []string
	for line := range strings.Lines(table) {
		line = strings.Join(strings.Fields(strings.ReplaceAll(line, "|", " | ")), " ")
		isCount := strings.HasPrefix(line, "(") &&
			(strings.HasSuffix(line, " row)") || strings.HasSuffix(line, " rows)"))
		if strings.Trim(line, "-+") != "" && !isCount {
			lines = append(lines, strings.TrimRight(line, " |"))
		}
	}
	return strings.Join(lines, "\n")
}
