package tables

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/types"
)

// keepsValues reports whether each value of a retyped column equals the old one, if the change
// succeeds at all. using may be nil.
func keepsValues(e *rewrite.Edit, column, old *catalog.Column, using *pg.Node) bool {
	if cast := using.GetTypeCast(); cast != nil {
		t, mod, err := e.UsableType(cast.TypeName)
		if err != nil || t.OID != column.TypeID || mod != column.Mod {
			return false
		}
		using = cast.Arg
	}
	fields := using.GetColumnRef().GetFields()
	if using != nil && (len(fields) != 1 || fields[0].GetString_().GetSval() != column.Name) {
		return false
	}
	return holdsAll(column, old) || roundsNothing(column, old)
}

// roundsNothing reports whether both columns are exact numbers, and the new has all of the old one's decimals.
func roundsNothing(column, old *catalog.Column) bool {
	if column.Type == types.Numeric && column.Mod == types.NoMod {
		return old.Type.IsInteger()
	}
	newScale, newFixed := fixedScale(column)
	oldScale, oldFixed := fixedScale(old)
	return newFixed && oldFixed && newScale >= oldScale
}

func fixedScale(column *catalog.Column) (scale int, fixed bool) {
	if column.Type == types.Numeric && column.Mod != types.NoMod {
		_, scale = column.Mod.PrecisionAndScale()
		return scale, true
	}
	return 0, column.Type.IsInteger()
}
