package textsearch

import (
	"cmp"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

const spaces = " \t\n\v\f\r"

// reader goes through the text of a tsvector or a tsquery.
type reader struct {
	t           *types.Type
	whole, rest string
}

func (r *reader) errSyntax() error {
	return pgerr.New(pgerr.SyntaxError, `syntax error in %s: "%s"`, r.t, r.whole)
}

// skipSpaces reports whether anything follows them.
func (r *reader) skipSpaces() bool {
	r.takeAny(spaces)
	return r.rest != ""
}

func (r *reader) take(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

func (r *reader) takeAny(characters string) (taken string) {
	rest := strings.TrimLeft(r.rest, characters)
	taken, r.rest = r.rest[:len(r.rest)-len(rest)], rest
	return taken
}

// lexeme reads one in quotes, or up to one of some characters that is not its first.
func (r *reader) lexeme(ends string) (string, error) {
	var lexeme []byte
	for quoted := r.take("'"); ; {
		switch {
		case r.take(`\`):
			if r.rest == "" {
				return "", pgerr.New(pgerr.SyntaxError, `there is no escaped character: "%s"`, r.whole)
			}
		case quoted && strings.HasPrefix(r.rest, "''"):
			r.rest = r.rest[1:]
		case quoted && r.take("'"), !quoted && (r.rest == "" || lexeme != nil && strings.Contains(ends, r.rest[:1])):
			if lexeme == nil {
				return "", r.errSyntax()
			}
			return string(lexeme), nil
		case r.rest == "":
			return "", r.errSyntax()
		}
		lexeme, r.rest = append(lexeme, r.rest[0]), r.rest[1:]
	}
}

var quoteEscaper = strings.NewReplacer(`'`, `''`, `\`, `\\`)

func appendQuoted(buf []byte, lexeme string) []byte {
	return append(append(append(buf, '\''), quoteEscaper.Replace(lexeme)...), '\'')
}

// binaryReader goes through a binary form. After a failure it gives zeros.
type binaryReader struct {
	rest string
	err  error
}

func (r *binaryReader) fail() { r.rest, r.err = "", cmp.Or(r.err, types.ErrBinaryFormat()) }

func (r *binaryReader) number(size int) (n int) {
	if len(r.rest) < size {
		r.fail()
		return 0
	}
	for i := range size {
		n = n<<8 | int(r.rest[i])
	}
	r.rest = r.rest[size:]
	return n
}

func (r *binaryReader) lexeme() string {
	lexeme, rest, ended := strings.Cut(r.rest, "\x00")
	r.rest, r.err = rest, cmp.Or(r.err, types.CheckText(lexeme))
	if !ended || lexeme == "" || len(lexeme) > maxLexemeBytes {
		r.fail()
	}
	return lexeme
}

func (r *binaryReader) end() error {
	if r.rest != "" {
		r.fail()
	}
	return r.err
}
