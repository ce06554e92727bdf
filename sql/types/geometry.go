package types

import (
	"bytes"

	"github.com/freshetdb/freshet/sql/types/geo"
)

// A geometry travels as WKT in both formats, and is stored as WKB. Its order is that of the stored
// bytes: it means nothing, but lets a query group by shapes.
func init() {
	Define(Geometry, Codec[*geo.Shape]{
		Parse:        func(_ Env, text string) (*geo.Shape, error) { return geo.Parse(text) },
		AppendText:   appendWKT,
		ParseBinary:  parseBinaryGeometry,
		AppendBinary: appendWKT,
		AppendStored: func(buf []byte, shape *geo.Shape) []byte { return shape.AppendWKB(buf) },
		LoadStored:   func(data string) (*geo.Shape, error) { return geo.FromWKB([]byte(data)) },
		Compare:      func(a, b *geo.Shape) int { return bytes.Compare(a.AppendWKB(nil), b.AppendWKB(nil)) },
		AppendKey: func(buf []byte, shape *geo.Shape) []byte {
			return AppendTextKey(buf, string(shape.AppendWKB(nil)))
		},
	})
}

// parseBinaryGeometry also takes WKB, which is PostGIS's binary format.
func parseBinaryGeometry(env Env, data []byte) (*geo.Shape, error) {
	if geo.IsWKB(data) {
		return geo.ParseWKB(data)
	}
	return ParseBinaryAsText(geo.Parse)(env, data)
}

func appendWKT(_ Env, buf []byte, shape *geo.Shape) []byte { return shape.AppendWKT(buf) }
