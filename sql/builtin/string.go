package builtin

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

func init() {
	register(stringFunctions, characters.functions(), octets.functions())
	for _, name := range []string{"length", "char_length", "character_length"} {
		register([]Function{
			fn(name, types.Int4, pure(countCharacters), types.Text),
			fn(name, types.Int4,
				pure(func(s string) int64 { return countCharacters(types.TrimPadding(s)) }), types.Bpchar),
		})
	}
	register(trimming("btrim", strings.TrimFunc), trimming("ltrim", strings.TrimLeftFunc),
		trimming("rtrim", strings.TrimRightFunc))
}

func trimming(name string, trim func(s string, drops func(rune) bool) string) []Function {
	spaces := pure(func(s string) string { return trim(s, func(r rune) bool { return r == ' ' }) })
	anyOf := interruptible(func(stop Interruption, s, set string) (string, error) {
		return trim(s, func(r rune) bool { return strings.ContainsRune(set, r) && stop() == nil }), stop()
	})
	return []Function{textFn(name, spaces), textFn(name, anyOf, types.Text)}
}

// textFn declares a function from text, and any further arguments, to text.
func textFn(name string, scalar Scalar, more ...*types.Type) Function {
	return fn(name, types.Text, scalar, append([]*types.Type{types.Text}, more...)...)
}

var stringFunctions = []Function{
	fn("||", types.Text, concatenateAsText, types.AnyNonArray, types.Text).zoned(),
	fn("||", types.Text, concatenateAsText, types.Text, types.AnyNonArray).zoned(),
	fn("octet_length", types.Int4, pure(countBytes), types.Bpchar),
	fn("strpos", types.Int4, pure2(characters.position), types.Text, types.Text),
	fn("starts_with", types.Bool, pure2(strings.HasPrefix), types.Text, types.Text),
	fn("^@", types.Bool, pure2(strings.HasPrefix), types.Text, types.Text),
	fn("ascii", types.Int4, pure(firstCodePoint), types.Text),
	fn("chr", types.Text, Unary(characterOf), types.Int4),

	textFn("lower", recasing((*collation.Collation).Lower)),
	textFn("casefold", recasing((*collation.Collation).Fold)),
	textFn("upper", recasing((*collation.Collation).Upper)),
	textFn("initcap", recasing((*collation.Collation).Capitalize)),
	textFn("reverse", pure(reverseText)),
	textFn("left", pure2(leftPart), types.Int4),
	textFn("right", pure2(rightPart), types.Int4),
	textFn("repeat", Binary(repeatText), types.Int4),
	textFn("lpad", padding(true), types.Int4),
	textFn("lpad", padding(true), types.Int4, types.Text),
	textFn("rpad", padding(false), types.Int4),
	textFn("rpad", padding(false), types.Int4, types.Text),
	textFn("replace", Ternary(replaceText), types.Text, types.Text),
	textFn("translate", PerCall(translating), types.Text, types.Text),
	textFn("split_part", Ternary(splitPart), types.Text, types.Int4),
}

// unit is what positions in a string count: characters in text, bytes in bytea.
type unit struct {
	of    *types.Type
	count func(s string) int64
	// offset is the length in bytes of the first n units.
	offset func(s string, n int) int
}

var (
	characters = unit{types.Text, countCharacters, types.CharOffset}
	octets     = unit{types.Bytea, countBytes, func(s string, n int) int { return max(0, min(n, len(s))) }}
)

func countCharacters(s string) int64 { return int64(utf8.RuneCountInString(s)) }
func countBytes(s string) int64      { return int64(len(s)) }

// functions declares what text and bytea have in common.
func (u unit) functions() []Function {
	t := u.of
	return []Function{
		fn("||", t, Binary(concatenate), t, t),
		fn("octet_length", types.Int4, pure(countBytes), t),
		fn("bit_length", types.Int4,
			Unary(func(s string) (int64, error) { return rangeOf(types.Int4).narrow(8 * countBytes(s)) }), t),
		fn("position", types.Int4, pure2(u.position), t, t),
		fn("substr", t, pure2(u.suffix), t, types.Int4),
		fn("substr", t, Ternary(u.substring), t, types.Int4, types.Int4),
		fn("substring", t, pure2(u.suffix), t, types.Int4),
		fn("substring", t, Ternary(u.substring), t, types.Int4, types.Int4),
		fn("overlay", t, OnValues(u.overlay), t, t, types.Int4),
		fn("overlay", t, OnValues(u.overlay), t, t, types.Int4, types.Int4),
	}
}

func concatenate(a, b string) (string, error) {
	if err := reserveValue(len(a) + len(b)); err != nil {
		return "", err
	}
	return a + b, nil
}

// concatenateAsText casts its arguments to text, which for booleans and char(n) is not their text form.
var concatenateAsText = OnValues(func(call *Call, args []types.Value) (types.Value, error) {
	joined, err := concatenate(castToText(call.Env, call.Args[0], args[0]), castToText(call.Env, call.Args[1], args[1]))
	return types.Of(joined), err
})

func castToText(env types.Env, t *types.Type, v types.Value) string {
	switch {
	case t == types.Bool && v.Bool():
		return "true"
	case t == types.Bool:
		return "false"
	case t == types.Bpchar:
		return types.TrimPadding(v.Text())
	}
	return t.Text(env, v)
}

func (u unit) position(s, wanted string) int64 {
	if before, _, found := strings.Cut(s, wanted); found {
		return u.count(before) + 1
	}
	return 0
}

func (u unit) suffix(s string, start int64) string { return s[u.offset(s, int(start-1)):] }

func (u unit) substring(s string, start, length int64) (string, error) {
	if length < 0 {
		return "", errNegativeLength()
	}
	s = u.suffix(s, start)
	return s[:u.offset(s, int(length+min(start-1, 0)))], nil
}

func errNegativeLength() error {
	return pgerr.New(pgerr.SubstringError, "negative substring length not allowed")
}

func (u unit) overlay(_ *Call, args []types.Value) (types.Value, error) {
	s, insert, start := args[0].Text(), args[1].Text(), args[2].Int()
	if start <= 0 {
		return types.Null, errNegativeLength()
	}
	end, err := rangeOf(types.Int4).add(start, optionalArg(args, 3, u.count(insert)))
	if err != nil {
		return types.Null, err
	}
	result, err := concatenate(s[:u.offset(s, int(start-1))]+insert, u.suffix(s, end))
	return types.Of(result), err
}

func firstCodePoint(s string) int64 {
	for _, r := range s {
		return int64(r)
	}
	return 0
}

func characterOf(code int64) (string, error) {
	switch {
	case code < 0:
		return "", pgerr.New(pgerr.InvalidParameterValue, "character number must be positive")
	case code == 0:
		return "", pgerr.New(pgerr.ProgramLimitExceeded, "null character not permitted")
	case code > utf8.MaxRune:
		return "", pgerr.New(pgerr.ProgramLimitExceeded, "requested character too large for encoding: %d", code)
	case !utf8.ValidRune(rune(code)):
		return "", pgerr.New(pgerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", code)
	}
	return string(rune(code)), nil
}

func lowerASCII(s string) string { return collation.C.Lower(s) }
func upperASCII(s string) string { return collation.C.Upper(s) }

func reversed[T any](items []T) []T {
	slices.Reverse(items)
	return items
}

func reverseText(s string) string {
	var result strings.Builder
	for result.Grow(len(s)); s != ""; {
		r, size := utf8.DecodeLastRuneInString(s)
		result.WriteRune(r)
		s = s[:len(s)-size]
	}
	return result.String()
}

func leftPart(s string, n int64) string {
	if n < 0 {
		n += countCharacters(s)
	}
	return s[:types.CharOffset(s, int(n))]
}

func rightPart(s string, n int64) string {
	if n >= 0 {
		n -= countCharacters(s)
	}
	return s[types.CharOffset(s, int(-n)):]
}

func repeatText(s string, times int64) (string, error) {
	if err := reserveValue(len(s) * int(times)); err != nil {
		return "", err
	}
	return strings.Repeat(s, max(int(times), 0)), nil
}

func padding(onLeft bool) Scalar {
	return OnValues(func(_ *Call, args []types.Value) (types.Value, error) {
		s, width, fill := args[0].Text(), args[1].Int(), optionalArg(args, 2, " ")
		missing := width - countCharacters(s)
		if missing <= 0 || fill == "" {
			return types.Of(s[:types.CharOffset(s, int(width))]), nil
		}
		if int(width)*utf8.UTFMax > types.MaxValueBytes { // as PostgreSQL reckons
			return types.Null, checkValueLength(int(width) * utf8.UTFMax)
		}
		pad, err := repeatText(fill, missing/countCharacters(fill)+1)
		if err != nil {
			return types.Null, err
		}
		pad = leftPart(pad, missing)
		if onLeft {
			return types.Of(pad + s), nil
		}
		return types.Of(s + pad), nil
	})
}

func replaceText(s, old, replacement string) (string, error) {
	if old == "" {
		return s, nil
	}
	if err := reserveValue(len(s) + strings.Count(s, old)*(len(replacement)-len(old))); err != nil {
		return "", err
	}
	return strings.ReplaceAll(s, old, replacement), nil
}

// translating keeps the table of its latest arguments, which are seldom anything but constants.
func translating(*Call) Scalar {
	var lastFrom, lastTo string
	var table map[rune]rune
	return Ternary(func(s, from, to string) (string, error) {
		if from != lastFrom || to != lastTo {
			lastFrom, lastTo, table = from, to, TranslationTable(from, to)
		}
		bytes := 0
		result := strings.Map(func(r rune) rune {
			if target, listed := table[r]; listed {
				r = target
			}
			bytes += max(utf8.RuneLen(r), 0)
			if bytes > valuesize.Limit() {
				return -1
			}
			return r
		}, s)
		return result, checkValueLength(bytes)
	})
}

// TranslationTable gives -1 for a character that is to be dropped.
func TranslationTable(from, to string) map[rune]rune {
	table := map[rune]rune{}
	for _, source := range from {
		target, size := utf8.DecodeRuneInString(to)
		to = to[size:]
		if size == 0 {
			target = -1
		}
		if _, listed := table[source]; !listed {
			table[source] = target
		}
	}
	return table
}

func splitPart(s, delimiter string, field int64) (string, error) {
	switch {
	case field == 0:
		return "", pgerr.New(pgerr.InvalidParameterValue, "field position must not be zero")
	case delimiter == "" && (field == 1 || field == -1):
		return s, nil
	case delimiter == "":
		return "", nil
	case field < 0:
		field += int64(strings.Count(s, delimiter)) + 2
	}
	for part := range strings.SplitSeq(s, delimiter) {
		field--
		if field == 0 {
			return part, nil
		}
	}
	return "", nil
}
