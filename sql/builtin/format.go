package builtin

import (
	"math"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

func init() { register(formatFunctions) }

var formatFunctions = []Function{
	fn("concat", types.Text, OnValues(concat), types.Any).variadic().seesNull().zoned(),
	textFn("concat_ws", OnValues(concatWithSeparator), types.Any).variadic().seesNull().zoned(),
	textFn("format", OnValues(formatText)).zoned(),
	textFn("format", OnValues(formatText), types.Any).variadic().seesNull().zoned(),
	textFn("quote_ident", pure(syntax.QuoteName)),
	textFn("quote_literal", pure(syntax.QuoteLiteral)),
	textFn("quote_nullable", OnValues(quoteNullable)).seesNull(),
	fn("quote_literal", types.Text, OnValues(quoteNullable), types.AnyElement).zoned(),
	fn("quote_nullable", types.Text, OnValues(quoteNullable), types.AnyElement).seesNull().zoned(),
	fn("parse_ident", types.Text.Array, Binary(parseIdent), types.Text, types.Bool).named("str", "strict").
		defaults(types.Of(true)),
}

func concat(call *Call, args []types.Value) (types.Value, error) {
	return joinValues(call.Env, "", call.Args, args)
}

func concatWithSeparator(call *Call, args []types.Value) (types.Value, error) {
	if args[0].IsNull() {
		return types.Null, nil
	}
	return joinValues(call.Env, args[0].Text(), call.Args[1:], args[1:])
}

// joinValues skips the NULLs.
func joinValues(env types.Env, separator string, of []*types.Type, values []types.Value) (types.Value, error) {
	var text []byte
	before := ""
	for i, value := range values {
		if value.IsNull() {
			continue
		}
		text, before = of[i].AppendText(env, append(text, before...), value), separator
		if err := checkValueLength(len(text)); err != nil {
			return types.Null, err
		}
	}
	return types.Of(string(text)), nil
}

func quoteNullable(call *Call, args []types.Value) (types.Value, error) {
	if args[0].IsNull() {
		return types.Of("NULL"), nil
	}
	return types.Of(syntax.QuoteLiteral(castToText(call.Env, call.Args[0], args[0]))), nil
}

// formatter reads the specifiers of format(), each %[position$][-][width]type.
type formatter struct {
	call *Call
	args []types.Value
	rest string
	// used is the argument that was taken last; 0 is the format string itself.
	used int
}

func formatText(call *Call, args []types.Value) (types.Value, error) {
	f := formatter{call: call, args: args, rest: args[0].Text()}
	var result strings.Builder
	for {
		plain, rest, found := strings.Cut(f.rest, "%")
		result.WriteString(plain)
		if !found {
			return valueIf(!args[0].IsNull(), result.String()), nil
		}
		f.rest = rest
		text, err := f.specifier()
		if err == nil {
			err = checkValueLength(result.Len() + len(text))
		}
		if err != nil {
			return types.Null, err
		}
		result.WriteString(text)
	}
}

func (f *formatter) accept(prefix string) (found bool) {
	f.rest, found = strings.CutPrefix(f.rest, prefix)
	return found
}

func (f *formatter) specifier() (string, error) {
	if f.accept("%") {
		return "%", nil
	}
	position, err := f.position()
	if err != nil {
		return "", err
	}
	width, err := f.width()
	if err != nil {
		return "", err
	}
	text, err := f.conversion(position)
	if err != nil {
		return "", err
	}
	pad, err := repeatText(" ", max(width, -width)-countCharacters(text))
	if width < 0 {
		return text + pad, err
	}
	return pad + text, err
}

// number reads any digits that come next.
func (f *formatter) number() (n int64, found bool, err error) {
	digits := f.rest[:len(f.rest)-len(strings.TrimLeft(f.rest, "0123456789"))]
	if digits == "" {
		return 0, false, nil
	}
	f.accept(digits)
	n, _ = strconv.ParseInt(digits, 10, 64)
	if n > math.MaxInt32 {
		err = pgerr.New(pgerr.NumericValueOutOfRange, "number is out of range")
	}
	return n, true, err
}

// position reads an optional n$, and gives 0 without one.
func (f *formatter) position() (int, error) {
	before := f.rest
	n, found, err := f.number()
	switch {
	case !found || !f.accept("$"):
		f.rest = before
		return 0, err
	case n == 0:
		return 0, pgerr.New(pgerr.InvalidParameterValue,
			"format specifies argument 0, but arguments are numbered from 1")
	}
	return int(n), err
}

// width is negative for text that is aligned to the left.
func (f *formatter) width() (width int64, err error) {
	left := false
	for f.accept("-") {
		left = true
	}
	if f.accept("*") {
		width, err = f.widthArgument()
	} else {
		width, _, err = f.number()
	}
	if left {
		return min(width, -width), err
	}
	return width, err
}

func (f *formatter) widthArgument() (int64, error) {
	position, err := f.position()
	if err != nil {
		return 0, err
	}
	text, null, err := f.argument(position)
	if err != nil || null {
		return 0, err
	}
	width, err := types.Int4.Parse(f.call.Env, text)
	return width.Int(), err
}

// argument gives the text of the argument at a position, or of the next one for position 0.
func (f *formatter) argument(position int) (text string, null bool, _ error) {
	f.used++
	if position > 0 {
		f.used = position
	}
	switch {
	case f.used >= len(f.args):
		return "", false, pgerr.New(pgerr.InvalidParameterValue, "too few arguments for format()")
	case f.args[f.used].IsNull():
		return "", true, nil
	}
	return f.call.Args[f.used].Text(f.call.Env, f.args[f.used]), false, nil
}

func (f *formatter) conversion(position int) (string, error) {
	const hint = `For a single "%%" use "%%%%".`
	kind := leftPart(f.rest, 1)
	f.accept(kind)
	switch {
	case kind == "":
		return "", pgerr.New(pgerr.InvalidParameterValue, "unterminated format() type specifier").WithHint(hint)
	case !strings.Contains("sIL", kind):
		return "", pgerr.New(pgerr.InvalidParameterValue, "unrecognized format() type specifier \"%s\"",
			kind).WithHint(hint)
	}
	switch text, null, err := f.argument(position); {
	case err != nil || kind == "s":
		return text, err
	case kind == "I" && null:
		return "", pgerr.New(pgerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
	case kind == "I":
		return syntax.QuoteName(text), nil
	case null:
		return "NULL", nil
	default:
		return syntax.QuoteLiteral(text), nil
	}
}

// parseIdent splits a qualified name. Unless strict, it ignores whatever follows the last part.
func parseIdent(text string, strict bool) (*types.Array, error) {
	var parts []types.Value
	rest, more, valid := text, true, true
	for more && valid {
		var part string
		part, rest = cutIdentifier(strings.TrimSpace(rest))
		parts, valid = append(parts, types.Of(part)), part != ""
		rest, more = strings.CutPrefix(strings.TrimSpace(rest), ".")
		if err := valuesize.Check(len(parts) * types.BoxBytes); err != nil {
			return nil, err
		}
	}
	if !valid || strict && rest != "" {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "string is not a valid identifier: \"%s\"", text)
	}
	return types.NewArray(types.Text, parts), nil
}

// cutIdentifier returns an empty name if the text does not start with one.
func cutIdentifier(text string) (name, rest string) {
	if strings.HasPrefix(text, `"`) {
		for rest = text; strings.HasPrefix(rest, `"`); {
			part, after, closed := strings.Cut(rest[1:], `"`)
			if !closed {
				return "", ""
			}
			name, rest = name+`"`+part, after
		}
		return name[1:], rest
	}
	const caseBit = 'a' - 'A'
	for i, r := range text {
		letter := r >= 0x80 || r == '_' || r|caseBit >= 'a' && r|caseBit <= 'z'
		if !letter && (i == 0 || !strings.ContainsRune("0123456789$", r)) {
			return lowerASCII(text[:i]), text[i:]
		}
	}
	return lowerASCII(text), ""
}
