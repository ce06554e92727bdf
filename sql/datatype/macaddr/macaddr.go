// Package macaddr is the types macaddr and macaddr8: hardware addresses, held as their six or eight bytes.
package macaddr

import (
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Short is macaddr, an EUI-48, and Long is macaddr8, an EUI-64.
var (
	Short = types.Declare(&types.Type{
		OID: 829, Name: "macaddr", Category: types.CategoryUser, Rep: types.RepText, Size: 6,
	}, 1040)
	Long = types.Declare(&types.Type{
		OID: 774, Name: "macaddr8", Category: types.CategoryUser, Rep: types.RepText, Size: 8,
	}, 775)
)

func init() {
	types.Define(Short, codec(Short, parseShort))
	types.Define(Long, codec(Long, parseLong))
	builtin.Register(functionsOf(Short), functionsOf(Long), []builtin.Function{
		builtin.CastFn(Short, Long, builtin.Implicit, builtin.Pure(lengthen)),
		builtin.CastFn(Long, Short, builtin.Implicit, builtin.Unary(shorten)),
		builtin.Fn("macaddr8_set7bit", Long,
			builtin.Pure(func(address string) string { return string([]byte{address[0] | 2}) + address[1:] }), Long),
	})
}

func codec(t *types.Type, parse func(types.Env, string) (string, error)) types.Codec[string] {
	c := types.TextCodec()
	c.Parse, c.AppendKey = parse, c.AppendStored
	c.AppendText = func(_ types.Env, buf []byte, address string) []byte {
		return append(buf, net.HardwareAddr(address).String()...)
	}
	c.ParseBinary = func(_ types.Env, data []byte) (string, error) {
		if t == Long && len(data) == int(Short.Size) {
			return lengthen(string(data)), nil
		}
		return string(data), types.CheckBinarySize(data, int(t.Size))
	}
	c.LoadStored = func(data string) (string, error) {
		if len(data) != int(t.Size) {
			return "", types.ErrStored(t)
		}
		return data, nil
	}
	return c
}

// shortLayouts are the spellings of a macaddr. N is a byte with any number of digits, and B one with two.
var shortLayouts = func() (layouts []*regexp.Regexp) {
	expand := strings.NewReplacer("N", `([[:xdigit:]]+)`, "B", `([[:xdigit:]]{2})`, ".", `\.`)
	for layout := range strings.FieldsSeq("N:N:N:N:N:N N-N-N-N-N-N BBB:BBB BBB-BBB BB.BB.BB BB-BB-BB BBBBBB") {
		layouts = append(layouts, regexp.MustCompile(`^\s*`+expand.Replace(layout)+`\s*$`))
	}
	return layouts
}()

func parseShort(_ types.Env, text string) (string, error) {
	for _, layout := range shortLayouts {
		if match := layout.FindStringSubmatch(text); match != nil {
			return octetsOf(match[1:], text)
		}
	}
	return "", types.ErrSyntax(Short, text)
}

// longLayout is pairs of digits, after any of which may come a separator, if it is always the same.
var (
	longLayout = regexp.MustCompile(`^\s*(([[:xdigit:]]{2}:?)+|([[:xdigit:]]{2}-?)+|([[:xdigit:]]{2}\.?)+)\s*$`)
	digitPair  = regexp.MustCompile(`[[:xdigit:]]{2}`)
)

func parseLong(_ types.Env, text string) (string, error) {
	pairs := digitPair.FindAllString(text, int(Long.Size)+1)
	if !longLayout.MatchString(text) || len(pairs) != int(Short.Size) && len(pairs) != int(Long.Size) {
		return "", types.ErrSyntax(Long, text)
	}
	address, err := octetsOf(pairs, text)
	if len(address) == int(Short.Size) {
		address = lengthen(address)
	}
	return address, err
}

func octetsOf(numbers []string, text string) (string, error) {
	octets := make([]byte, len(numbers))
	for i, digits := range numbers {
		n, err := strconv.ParseUint(digits, 16, 8)
		if err != nil {
			return "", pgerr.New(pgerr.NumericValueOutOfRange, `invalid octet value in "macaddr" value: "%s"`, text)
		}
		octets[i] = byte(n)
	}
	return string(octets), nil
}

// An address starts with its maker's bytes. filler follows those in a long one that was made from a short one.
const (
	makerBytes = 3
	filler     = "\xff\xfe"
)

func lengthen(address string) string { return address[:makerBytes] + filler + address[makerBytes:] }

func shorten(address string) (string, error) {
	rest, found := strings.CutPrefix(address[makerBytes:], filler)
	if !found {
		return "", pgerr.New(pgerr.NumericValueOutOfRange, "macaddr8 data out of range to convert to macaddr").
			WithHint("Its fourth and fifth bytes must be FF and FE.")
	}
	return address[:makerBytes] + rest, nil
}

func functionsOf(t *types.Type) []builtin.Function {
	invert := bitwise(func(octet, _ byte) byte { return ^octet })
	return append(builtin.Comparisons(t),
		builtin.Fn("&", t, builtin.Pure2(bitwise(func(a, b byte) byte { return a & b })), t, t),
		builtin.Fn("|", t, builtin.Pure2(bitwise(func(a, b byte) byte { return a | b })), t, t),
		builtin.Fn("~", t, builtin.Pure(func(address string) string { return invert(address, address) }), t),
		builtin.Fn("trunc", t, builtin.Pure(func(address string) string {
			return address[:makerBytes] + strings.Repeat("\x00", len(address)-makerBytes)
		}), t))
}

func bitwise(op func(a, b byte) byte) func(a, b string) string {
	return func(a, b string) string {
		result := make([]byte, len(a))
		for i := range result {
			result[i] = op(a[i], b[i])
		}
		return string(result)
	}
}
