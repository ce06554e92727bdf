package system

import (
	"cmp"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

var rangeRelation = relation{name: "pg_range", id: 3541, rows: rangeRows,
	columns: `rngtypid oid, rngsubtype oid, rngmultitypid oid, rngcollation oid, rngsubopc oid,
	rngcanonical regproc=0, rngsubdiff regproc=0`}

func rangeRows(r *reader, emit func(row)) {
	for _, t := range types.Builtins() {
		if t.IsMultirange() {
			emit(rangeRow(t))
		}
	}
	for multi := range all[*catalog.Range](r) {
		single := r.cat.RangeOfMultirange(multi.ID)
		if single == nil {
			continue
		}
		values := rangeRow(multi.Type)
		if single.Collation != "" {
			values["rngcollation"] = number(collation.C.ID)
		}
		if diff := single.Diff; diff != nil {
			values["rngsubdiff"] = number(cmp.Or(diff.ID, builtInID("", diff.Name, diff.Args)))
		}
		emit(values)
	}
}

func rangeRow(multi *types.Type) row {
	subtype := multi.Range.Subtype
	return row{
		"rngtypid": number(multi.Range.Single.OID), "rngmultitypid": number(multi.OID),
		"rngsubtype": number(subtype.OID), "rngcollation": number(collationOf(subtype, nil)),
		"rngsubopc": number(orderClassID(subtype)),
	}
}

func (w dependencyWriter) addRange(r *catalog.Range) {
	for _, id := range r.Uses() {
		w.add(w.addressOf(r.ID), w.addressOf(id), either(r.Multi, internal, normal))
	}
}
