package jsonb

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/freshetdb/freshet/internal/nesting"
	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// Parse reads a document as jsonb.
func Parse(text string) (*Value, error) {
	return (&parser{text: text, maxDepth: nesting.Limit()}).document()
}

// Load is Parse for a document that was accepted before, perhaps under higher limits.
func Load(text string) (*Value, error) {
	return (&parser{text: text, maxDepth: MaxDepth, anySize: true}).document()
}

// ParseVerbatim reads a document as json. The result can be looked into and printed, but not
// compared or edited.
func ParseVerbatim(text string) (*Value, error) {
	return (&parser{text: text, maxDepth: MaxDepth, verbatim: true}).document()
}

// Validate checks that a text is JSON. It allows escapes that name no character of a SQL string.
func Validate(text string) error {
	_, err := (&parser{text: text, maxDepth: nesting.Limit(), verbatim: true, checkOnly: true}).document()
	return err
}

type parser struct {
	text                string
	at, depth, maxDepth int
	verbatim, checkOnly bool
	// bytes is the size of the tree so far, which is bounded unless anySize is set.
	bytes   int
	anySize bool
	// pending is a stack of the members of the containers being read.
	pending []Member
}

func (p *parser) document() (*Value, error) {
	v, err := p.value()
	if err == nil && p.skipSpace() {
		return nil, p.expected("end of input")
	}
	return v, err
}

func syntaxError(detail string, args ...any) error {
	return pgerr.New(pgerr.InvalidTextRepresentation, "invalid input syntax for type json").WithDetail(detail, args...)
}

func (p *parser) expected(what string) error {
	if !p.skipSpace() {
		return syntaxError("The input string ended unexpectedly.")
	}
	token := p.word()
	if token == "" {
		token = p.text[p.at : p.at+1]
	}
	return syntaxError(`Expected %s, but found "%.50s".`, what, token)
}

// skipSpace reports whether anything is left.
func (p *parser) skipSpace() bool {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return true
		}
	}
	return false
}

func (p *parser) accept(c byte) bool {
	if p.skipSpace() && p.text[p.at] == c {
		p.at++
		return true
	}
	return false
}

// word is the number or the name that comes next.
func (p *parser) word() string {
	end := p.at
	for ; end < len(p.text); end++ {
		c := p.text[end]
		if letter := c | 0x20; (letter < 'a' || letter > 'z') && (c < '0' || c > '9') && c < utf8.RuneSelf &&
			c != '-' && c != '+' && c != '.' {
			break
		}
	}
	return p.text[p.at:end]
}

func (p *parser) value() (v *Value, err error) {
	p.skipSpace()
	start := p.at
	switch {
	case p.accept('['):
		v, err = p.container(Array, ']')
	case p.accept('{'):
		v, err = p.container(Object, '}')
	case p.accept('"'):
		var text string
		if text, err = p.quoted(); !p.checkOnly {
			v = NewString(text)
		}
	default:
		v, err = p.unquoted()
	}
	if err != nil || p.checkOnly {
		return nil, err
	}
	p.bytes += v.Bytes() - v.memberBytes
	if !p.anySize {
		if err := valuesize.Check(p.bytes); err != nil {
			return nil, err
		}
	}
	if p.verbatim {
		own := *v // null and the booleans are shared
		own.source = p.text[start:p.at]
		return &own, nil
	}
	return v, nil
}

// unreadNumber stands for a verbatim number, which may be beyond numeric's range.
var unreadNumber = &Value{kind: Number}

func (p *parser) unquoted() (*Value, error) {
	word := p.word()
	p.at += len(word)
	switch {
	case word == "":
		return nil, p.expected("JSON value")
	case word == "null":
		return null, nil
	case word == "true":
		return yes, nil
	case word == "false":
		return no, nil
	case !isNumber(word):
		return nil, syntaxError(`Token "%.50s" is invalid.`, word)
	case p.verbatim:
		return unreadNumber, nil
	}
	number, err := decimal.Parse(word)
	return &Value{kind: Number, number: number}, err
}

// isNumber reports whether a text is a number by JSON's grammar.
func isNumber(text string) bool {
	skipDigits := func() bool {
		before := len(text)
		for text != "" && text[0] >= '0' && text[0] <= '9' {
			text = text[1:]
		}
		return len(text) < before
	}
	skipOneOf := func(set string) bool {
		if text == "" || strings.IndexByte(set, text[0]) < 0 {
			return false
		}
		text = text[1:]
		return true
	}
	skipOneOf("-")
	if !skipOneOf("0") && !skipDigits() || skipOneOf(".") && !skipDigits() {
		return false
	}
	if skipOneOf("eE") {
		skipOneOf("+-")
		return skipDigits() && text == ""
	}
	return text == ""
}

func (p *parser) container(kind Kind, closer byte) (*Value, error) {
	p.depth++
	if p.depth > p.maxDepth {
		return nil, nesting.TooDeep("JSON", p.maxDepth)
	}
	if p.pending == nil && !p.checkOnly {
		p.pending = make([]Member, 0, 8)
	}
	base := len(p.pending)
	for first := true; !p.accept(closer); first = false {
		if !first && !p.accept(',') {
			return nil, p.expected(`"," or "` + string(closer) + `"`)
		}
		member, err := p.member(kind)
		if err != nil {
			return nil, err
		}
		if !p.checkOnly {
			p.pending = append(p.pending, member)
		}
	}
	members := append([]Member(nil), p.pending[base:]...)
	p.depth, p.pending = p.depth-1, p.pending[:base]
	if kind == Object && !p.verbatim {
		members = sortMembers(members)
	}
	return newContainer(kind, members), nil
}

func (p *parser) member(kind Kind) (member Member, err error) {
	if kind == Object {
		if !p.accept('"') {
			return member, p.expected("string")
		}
		if member.Key, err = p.quoted(); err != nil {
			return member, err
		}
		if !p.accept(':') {
			return member, p.expected(`":"`)
		}
	}
	member.Value, err = p.value()
	return member, err
}

// quoted reads a string after its opening quote. Without escapes, it shares the document's memory.
func (p *parser) quoted() (_ string, err error) {
	var unescaped []byte
	for plain := p.at; p.at < len(p.text); {
		c := p.text[p.at]
		p.at++
		switch {
		case c == '"' && unescaped == nil:
			return p.text[plain : p.at-1], nil
		case c == '"':
			return string(append(unescaped, p.text[plain:p.at-1]...)), nil
		case c < ' ':
			return "", syntaxError("Character with value 0x%02x must be escaped.", c)
		case c == '\\' && p.at < len(p.text):
			if unescaped, err = p.escape(append(unescaped, p.text[plain:p.at-1]...)); err != nil {
				return "", err
			}
			plain = p.at
		}
	}
	return "", syntaxError("The input string ended unexpectedly.")
}

// The characters that have an escape of one letter, and those letters.
const escapedBytes, escapeLetters = "\"\\\b\f\n\r\t/", `"\bfnrt/`

func (p *parser) escape(dst []byte) ([]byte, error) {
	letter, size := utf8.DecodeRuneInString(p.text[p.at:])
	p.at += size
	if i := strings.IndexRune(escapeLetters, letter); i >= 0 {
		return append(dst, escapedBytes[i]), nil
	}
	if letter != 'u' {
		return nil, syntaxError(`Escape sequence "\%c" is invalid.`, letter)
	}
	char, err := p.hex()
	switch {
	case err != nil || p.checkOnly:
		return dst, err
	case char == 0:
		return nil, pgerr.New(pgerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
			WithDetail(`\u0000 cannot be converted to text.`)
	case utf16.IsSurrogate(char):
		var low rune
		if strings.HasPrefix(p.text[p.at:], `\u`) {
			p.at += 2
			low, err = p.hex()
		}
		char = utf16.DecodeRune(char, low)
		if err != nil || char == utf8.RuneError {
			return nil, syntaxError("Unicode low surrogate must follow a high surrogate.")
		}
	}
	return utf8.AppendRune(dst, char), nil
}

func (p *parser) hex() (rune, error) {
	digits := p.text[p.at:min(p.at+4, len(p.text))]
	n, err := strconv.ParseUint(digits, 16, 16)
	if err != nil || len(digits) < 4 {
		return 0, syntaxError(`"\u" must be followed by four hexadecimal digits.`)
	}
	p.at += 4
	return rune(n), nil
}
