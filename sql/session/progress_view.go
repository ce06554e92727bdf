package session

import (
	"cmp"

	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

func (d *Directory) copyProgressRows(f *run.Frame) (rows []record) {
	for _, t := range d.shared.Progress.List() {
		if t.Work != longwork.CopyFrom && t.Work != longwork.CopyTo {
			continue
		}
		row := record{"pid": types.Int(t.ProcessID), "datid": types.Int(t.Database), "datname": nameOf(f, t.Database)}
		rows = append(rows, row)
		if !mayWatch(f, t.Role) {
			continue
		}
		row["relid"], row["command"], row["type"] = types.Int(t.Relation), types.Of(string(t.Work)), types.Of("PIPE")
		if t.File {
			row["type"] = types.Of("FILE")
		}
		row["bytes_processed"], row["bytes_total"] = types.Of(t.Bytes.Load()), types.Of(t.BytesTotal.Load())
		row["tuples_processed"] = types.Of(t.Rows.Load())
		row["tuples_excluded"], row["tuples_skipped"] = types.Of(t.Excluded.Load()), types.Of(t.Skipped.Load())
	}
	return rows
}

func (d *Directory) progressRows(f *run.Frame) (rows []record) {
	for _, t := range d.shared.Progress.List() {
		// A data stream runs in its source's database, and loads a copy in another.
		database := cmp.Or(f.Catalog().DatabaseOf(f.Catalog().Get(t.Schema)), t.Database)
		row := record{
			"pid": unlessZero(int64(t.ProcessID)), "role_name": nameOf(f, t.Role), "database_name": nameOf(f, database),
		}
		rows = append(rows, row)
		if !mayWatch(f, t.Role) {
			continue
		}
		row["work"] = types.Of(string(t.Work))
		row["schema_name"] = nameOf(f, t.Schema)
		row["started"] = timeValue(t.Started)
		if t.Name != "" {
			row["object_name"] = types.Of(t.Name)
		}
		row["rows_done"], row["rows_total"] = types.Of(t.Rows.Load()), unlessZero(t.RowsTotal.Load())
		row["bytes_done"], row["bytes_total"] = unlessZero(t.Bytes.Load()), unlessZero(t.BytesTotal.Load())
		if fraction, known := t.Fraction(); known {
			row["fraction_done"] = types.Of(fraction)
		}
	}
	return rows
}

func unlessZero(n int64) types.Value {
	if n == 0 {
		return types.Null
	}
	return types.Of(n)
}
