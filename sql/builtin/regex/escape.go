package regex

import (
	"strconv"
	"strings"
	"unicode"
)

const decimalDigits = "0123456789"

var (
	characterEscapes = map[rune]rune{
		'a': 7, 'b': 8, 'B': '\\', 'e': 27, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v',
	}
	classEscapes = map[rune]string{'d': "digit", 'D': "^digit", 'w': "word", 'W': "^word", 's': "space", 'S': "^space"}
	constraints  = map[rune]string{'A': `\A`, 'Z': `\z`, 'y': `\b`, 'Y': `\B`, 'm': wordStart, 'M': wordEnd}
	namedClasses = " alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit "
)

const (
	wordStart = `\b(?P<` + nameAhead + `>\w)`
	wordEnd   = `\b(?P<` + nameNotAhead + `>\w)`
)

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

func errEscape() error { return invalid(`invalid escape \ sequence`) }

func (t *translator) emitConstraint(text string) {
	t.looksBack = true
	isAboutWords := text != `\A` && text != `\z`
	t.backtracks = t.backtracks || text == wordStart || text == wordEnd || isAboutWords && t.wide
	t.emitFixed(strings.Replace(text, `\w`, "["+t.class("word")+"]", 1))
}

// escape reads what follows a backslash outside brackets.
func (t *translator) escape() error {
	if t.rest == "" {
		return errEscape()
	}
	switch letter := rune(t.rest[0]); {
	case constraints[letter] != "":
		t.emitConstraint(constraints[t.next()])
	case classEscapes[letter] != "":
		t.emitAtom("[" + t.class(classEscapes[t.next()]) + "]")
	case t.atBackReference():
		return t.backReference()
	default:
		r, err := t.escapedCharacter()
		t.emitLiteral(r)
		return err
	}
	return nil
}

// atBackReference tells \1 from an octal escape: several digits must name an existing group.
func (t *translator) atBackReference() bool {
	digits := t.rest[:len(t.rest)-len(strings.TrimLeft(t.rest, decimalDigits))]
	number, err := strconv.Atoi(digits)
	return err == nil && digits[0] != '0' && (len(digits) == 1 || number <= len(t.groupClosed))
}

func (t *translator) backReference() error {
	digits := t.take(decimalDigits, len(t.rest))
	if number, _ := strconv.Atoi(digits); number > len(t.groupClosed) || !t.groupClosed[number-1] ||
		len(t.open) > 0 && t.open[len(t.open)-1].inLookaround {
		return invalid("invalid backreference number")
	}
	t.backtracks = true
	t.emitAtom("(?P<" + choose(t.options.ignoreCase, nameSameFolded, nameSame) + digits + ">)")
	return nil
}

// escapedCharacter reads an escape that stands for one character.
func (t *translator) escapedCharacter() (rune, error) {
	const hexDigits = decimalDigits + "abcdefABCDEF"
	if octal := t.take("01234567", 3); octal != "" {
		return characterOf(octal, 8, 1)
	}
	switch r := t.next(); {
	case characterEscapes[r] != 0:
		return characterEscapes[r], nil
	case r == 'c' && t.rest != "":
		return t.next() & 0x1f, nil
	case r == 'u':
		return characterOf(t.take(hexDigits, 4), 16, 4)
	case r == 'U':
		return characterOf(t.take(hexDigits, 8), 16, 8)
	case r == 'x':
		return characterOf(t.take(hexDigits, len(t.rest)), 16, 1)
	case r <= unicode.MaxASCII && (unicode.IsLetter(r) || isDigit(r)):
		return 0, errEscape()
	default:
		return r, nil
	}
}

func characterOf(digits string, base, leastDigits int) (rune, error) {
	code, err := strconv.ParseInt(digits, base, 32)
	if err != nil || len(digits) < leastDigits || code > unicode.MaxRune {
		return 0, errEscape()
	}
	return rune(code), nil
}

// bracket reads what follows an opening bracket.
func (t *translator) bracket() error {
	for spelling, constraint := range map[string]string{"[:<:]]": wordStart, "[:>:]]": wordEnd} {
		if t.accept(spelling) {
			t.emitConstraint(constraint)
			return nil
		}
	}
	class := []string{"["}
	if t.accept("^") {
		class[0] += choose(t.options.stopAtNewline, `^\n`, "^")
	}
	for len(class) == 1 || !t.accept("]") {
		item, err := t.bracketRange()
		if err != nil {
			return err
		}
		class = append(class, item)
	}
	t.emitAtom(strings.Join(class, "") + "]")
	return nil
}

func (t *translator) bracketRange() (string, error) {
	low, lowIsClass, err := t.bracketItem()
	if err != nil || strings.HasPrefix(t.rest, "-]") || !t.accept("-") {
		return low, err
	}
	high, highIsClass, err := t.bracketItem()
	if err == nil && (lowIsClass || highIsClass) {
		err = invalid("invalid character range")
	}
	return low + "-" + high, err
}

// bracketItem reads one character or one class.
func (t *translator) bracketItem() (item string, isClass bool, err error) {
	switch {
	case t.rest == "":
		return "", false, invalid("brackets [] not balanced")
	case t.accept("[:"):
		name, rest, _ := strings.Cut(t.rest, ":]")
		t.rest = rest
		if strings.Contains(name, " ") || !strings.Contains(namedClasses, " "+name+" ") {
			err = invalid("invalid character class")
		}
		return t.class(name), true, err
	case t.accept("[.") || t.accept("[="):
		item = escaped(t.next())
		if !t.accept(".]") && !t.accept("=]") {
			err = invalid("invalid collating element")
		}
		return item, false, err
	case !t.accept(`\`):
		return escaped(t.next()), false, nil
	case t.rest != "" && classEscapes[rune(t.rest[0])] != "":
		return t.class(classEscapes[t.next()]), true, nil
	}
	r, err := t.escapedCharacter()
	return escaped(r), false, err
}
