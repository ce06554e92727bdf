package mysql

import (
	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/sql/types"
)

// Stored says how a type bears on a filter. YEAR, BIT, TIME, JSON and the binary strings have no counterpart, since
// each has rules of its own for comparing with a constant. A TIMESTAMP prints as the session's clock reads.
func Stored(t mysqldb.Type) filter.Stored {
	const maxPrecision, maxDigits = 65, 6
	stored := filter.Stored{Mod: types.NoMod, Labels: t.HasLabels(), ZeroDates: t.HasDate()}
	switch local, mod := t.Local(); {
	case t.IsInteger():
		stored.Type = types.Int8
	case local == types.Varchar:
		stored.Type, stored.Mod = local, mod
	case t.IsString():
		stored.Type = types.Text
	case t.Name == "decimal":
		// A quotient is printed with fewer digits than it is compared with.
		stored.Type, stored.HiddenDigits = local, true
		stored.Mod, _ = local.ParseMod([]int{maxPrecision, t.Scale}) // MySQL's scales are all valid.
	case local == types.Date || local.IsFloat():
		stored.Type = local
	case t.HasDate():
		stored.Type, stored.Mod = local, types.Mod(min(t.Scale, maxDigits))
	}
	return stored
}

// likeliest is the type that a column probably has at the server, given its declaration.
func likeliest(t *types.Type, mod types.Mod) mysqldb.Type {
	const shortText = 255
	switch {
	case t.IsInteger() || t == types.Bool:
		return mysqldb.Type{Name: "bigint"}
	case t == types.Numeric && mod >= 0:
		precision, scale := mod.PrecisionAndScale()
		return mysqldb.Type{Name: "decimal", Length: precision, Scale: scale}
	case (t == types.Varchar || t == types.Bpchar) && mod >= 0:
		return mysqldb.Type{Name: likeliestNames[t], Length: filter.LengthOf(mod)}
	case filter.IsText(t) || t.Category == types.CategoryEnum:
		return mysqldb.Type{Name: "varchar", Length: shortText}
	case t == types.Numeric:
		return mysqldb.Type{Name: "decimal", Length: 10}
	}
	return mysqldb.Type{Name: likeliestNames[t]}
}

var likeliestNames = map[*types.Type]string{
	types.Varchar: "varchar", types.Bpchar: "char", types.Float4: "float", types.Float8: "double", types.UUID: "uuid",
	types.Date: "date", types.Timestamp: "datetime", types.Timestamptz: "timestamp",
}
