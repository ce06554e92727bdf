package demo

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshetdb/freshet/server"
)

// style is the parameter of a terminal's escape sequence for colours.
type style string

const (
	plain style = ""
	bold  style = "1"
	faint style = "2"
	green style = "32"
	cyan  style = "36"
)

// margin sets what is typed and answered apart from the narration.
const margin = "    "

// screen lays the tour out, in colour on a terminal.
type screen struct {
	out    io.Writer
	colour bool
	// afterBlank says that the last line was empty. No two in a row are.
	afterBlank bool
	// err is the first failure to write, after which nothing is written.
	err error
}

func newScreen(out io.Writer) *screen {
	file, isFile := out.(*os.File)
	return &screen{
		out:    out,
		colour: isFile && server.IsTerminal(file) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb",
	}
}

func (s *screen) print(indent string, look style, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		if line == "" && s.afterBlank {
			continue
		}
		s.afterBlank = line == ""
		if s.colour && look != plain {
			line = "\x1b[" + string(look) + "m" + line + "\x1b[0m"
		}
		if s.err == nil {
			_, s.err = fmt.Fprintln(s.out, strings.TrimRight(indent+line, " "))
		}
	}
}

func (s *screen) endParagraph() { s.print("", plain, "") }

func (s *screen) heading(title string) {
	s.print("", bold, title+"\n"+strings.Repeat("=", len(title)))
	s.endParagraph()
}

func (s *screen) say(text string) {
	s.print("", plain, text)
	s.endParagraph()
}

func (s *screen) statement(sql string) { s.print(margin, cyan, sql+";") }

func (s *screen) result(result *pgconn.Result) {
	if len(result.FieldDescriptions) == 0 {
		s.print(margin, faint, "-> "+result.CommandTag.String())
		return
	}
	s.print(margin, plain, "\n"+table(result)+"\n")
}

// webhook shows a request. Any stream may have sent it, so it must not be able to drive the terminal.
func (s *screen) webhook(request string) {
	printable := func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}
	s.print(margin, green, "=> the webhook got: "+strings.Map(printable, request))
}

var numberTypes = []uint32{pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID}

// table lays rows out much as psql does.
func table(result *pgconn.Result) string {
	lines := make([]string, 2+len(result.Rows))
	for column, field := range result.FieldDescriptions {
		width := len(field.Name)
		for _, row := range result.Rows {
			width = max(width, len(row[column]))
		}
		lines[0] += fmt.Sprintf("| %-*s ", width, field.Name)
		lines[1] += "+" + strings.Repeat("-", width+2)
		cell := "| %-*s "
		if slices.Contains(numberTypes, field.DataTypeOID) {
			cell = "| %*s "
		}
		for i, row := range result.Rows {
			lines[2+i] += fmt.Sprintf(cell, width, row[column])
		}
	}
	for i, line := range lines {
		lines[i] = strings.TrimRight(line[1:], " ")
	}
	return strings.Join(lines, "\n")
}
