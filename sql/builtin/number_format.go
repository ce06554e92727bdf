package builtin

import (
	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/builtin/picture"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

func init() { register(numberFormatFunctions) }

var numberFormatFunctions = []Function{
	fn("to_char", types.Text, withPicture((*picture.Picture).Format), types.Numeric, types.Text),
	fn("to_char", types.Text, withPicture(formatInteger), types.Int4, types.Text),
	fn("to_char", types.Text, withPicture(formatInteger), types.Int8, types.Text),
	fn("to_char", types.Text, withPicture(floatFormatter(6)), types.Float4, types.Text),
	fn("to_char", types.Text, withPicture(floatFormatter(15)), types.Float8, types.Text),
	fn("to_number", types.Numeric, OnValues(toNumber), types.Text, types.Text),
}

// checkTemplate bounds a template, each of whose characters may compile to an item of its own.
func checkTemplate(text string) error {
	const bytesPerItem = 256
	return valuesize.Check(bytesPerItem * len(text))
}

func parsePicture(text string) (*picture.Picture, error) {
	if err := checkTemplate(text); err != nil {
		return nil, err
	}
	return picture.Parse(text)
}

// withPicture parses a call site's picture again only when it changes.
func withPicture[T types.Native](format func(*picture.Picture, T) (string, error)) Scalar {
	return PerCall(func(*Call) Scalar {
		var source string
		var parsed *picture.Picture
		return Binary(func(number T, text string) (_ string, err error) {
			if parsed == nil || text != source {
				source = text
				if parsed, err = parsePicture(text); err != nil {
					return "", err
				}
			}
			return format(parsed, number)
		})
	})
}

func formatInteger(p *picture.Picture, n int64) (string, error) { return p.Format(decimal.FromInt(n)) }

func floatFormatter(digits int) func(*picture.Picture, float64) (string, error) {
	return func(p *picture.Picture, x float64) (string, error) { return p.FormatFloat(x, digits) }
}

func toNumber(_ *Call, args []types.Value) (types.Value, error) {
	return outcome(args[1].Text() != "", func() (decimal.Decimal, error) {
		parsed, err := parsePicture(args[1].Text())
		if err != nil {
			return decimal.Decimal{}, err
		}
		return parsed.Read(args[0].Text())
	})
}
