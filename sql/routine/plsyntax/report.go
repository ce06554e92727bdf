package plsyntax

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

func (p *parser) raise(at At) *Raise {
	raise := &Raise{At: at, Level: "exception"}
	if p.accept(";") {
		return raise
	}
	if levels := []string{"debug", "log", "info", "notice", "warning", "exception"}; p.sees(levels...) {
		raise.Level = p.oneOf(levels...)
	}
	if format, isString := p.String(p.at); isString {
		p.at++
		p.message(raise, format)
	} else if !p.sees("using") {
		written, codes := p.condition()
		raise.Condition, raise.Code = written, codes[0]
	}
	for more := p.accept("using"); more; more = p.accept(",") {
		name := p.oneOf("errcode", "message", "detail", "hint", "column", "constraint", "datatype", "table", "schema")
		p.oneOf("=", ":=")
		raise.Options = append(raise.Options, RaiseOption{name, p.expression(";", ",")})
	}
	p.expect(";")
	return raise
}

func (p *parser) message(raise *Raise, format string) {
	raise.Format = splitFormat(format)
	if p.accept(",") {
		raise.Args = p.expressions(";", "using")
	}
	switch places := len(raise.Format) - 1; {
	case len(raise.Args) < places:
		p.fail(pgerr.SyntaxError, "too few parameters specified for RAISE")
	case len(raise.Args) > places:
		p.fail(pgerr.SyntaxError, "too many parameters specified for RAISE")
	}
}

// splitFormat cuts a format at each %, and reads %% as the sign itself.
func splitFormat(format string) []string {
	pieces := []string{""}
	for {
		before, after, found := strings.Cut(format, "%")
		pieces[len(pieces)-1] += before
		rest, doubled := strings.CutPrefix(after, "%")
		switch {
		case !found:
			return pieces
		case doubled:
			pieces[len(pieces)-1] += "%"
		default:
			pieces = append(pieces, "")
		}
		format = rest
	}
}

func (p *parser) assert(at At) *Assert {
	assert := &Assert{At: at, Condition: p.expression(";", ",")}
	if p.accept(",") {
		assert.Message = p.expression(";")
	}
	p.expect(";")
	return assert
}

var (
	currentItems = []string{"row_count", "pg_routine_oid", "pg_context"}
	stackedItems = []string{
		"returned_sqlstate", "message_text", "pg_exception_detail", "pg_exception_hint", "pg_exception_context",
		"column_name", "constraint_name", "pg_datatype_name", "table_name", "schema_name", "pg_context",
	}
)

func (p *parser) diagnostics(at At) *Diagnostics {
	statement := &Diagnostics{At: At{at.Line, "GET DIAGNOSTICS"}, Stacked: p.accept("stacked")}
	allowed, area := currentItems, "CURRENT"
	if statement.Stacked {
		allowed, area, statement.What = stackedItems, "STACKED", "GET STACKED DIAGNOSTICS"
	} else {
		p.accept("current")
	}
	p.expect("diagnostics")
	for statement.Items == nil || p.accept(",") {
		target := p.target()
		if target.Path == nil && target.Variable.IsRow() || p.sees("[") {
			p.fail(pgerr.SyntaxError, `"%s" is not a scalar variable`, target.Variable.Name)
		}
		p.oneOf("=", ":=")
		name := p.oneOf(slices.Concat(currentItems, stackedItems)...)
		if !slices.Contains(allowed, name) {
			p.fail(pgerr.SyntaxError, "diagnostics item %s is not allowed in GET %s DIAGNOSTICS",
				strings.ToUpper(name), area)
		}
		statement.Items = append(statement.Items, DiagnosticsItem{target, name})
	}
	p.expect(";")
	return statement
}
