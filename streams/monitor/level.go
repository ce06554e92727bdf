package monitor

import (
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
)

// level makes a mirror equal to the stage's rows, as they stood at its cursor, by writing the
// difference. If other streams share the target, the rows that this one lacks may be theirs, and stay.
func (r *runner) level(env Env, t tableStatements, shared bool) error {
	view, err := r.task.View()
	if err != nil {
		return err
	}
	defer view.Release()
	rows := &pastRows{view: view, table: r.stage.delivered(), at: r.at, published: t.rows}
	statements := []string{t.deleteOthers(), t.putMissing()}
	if shared {
		statements = statements[1:]
	}
	for _, sql := range statements {
		program, err := t.compile(env, sql, rows)
		if err == nil {
			err = follow.Run(env, program, nil, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// images gives some columns as one text, of the target's row and of the published one. Texts can be
// compared whatever the types, and with NULLs.
func (t tableStatements) images(names []string) (held, wanted string) {
	var ours, theirs []string
	for _, name := range names {
		ours, theirs = append(ours, "target."+syntax.QuoteName(name)), append(theirs, t.assigned(name))
	}
	return "ROW(" + strings.Join(ours, ", ") + ")::text", "ROW(" + strings.Join(theirs, ", ") + ")::text"
}

// deleteOthers deletes the rows whose key is not published. With no key, it deletes all copies of a
// row that the target has too few or too many of.
func (t tableStatements) deleteOthers() string {
	if t.key != nil {
		held, wanted := t.images(t.key)
		return fmt.Sprintf("DELETE FROM target WHERE NOT EXISTS (SELECT FROM changes WHERE %s = %s)", held, wanted)
	}
	held, wanted := t.images(t.names)
	return fmt.Sprintf(`DELETE FROM target WHERE %[1]s IN (
		SELECT image FROM (SELECT %[1]s, 1 FROM target UNION ALL SELECT %[2]s, -1 FROM changes) copies (image, weight)
		GROUP BY image HAVING sum(weight) <> 0)`, held, wanted)
}

// putMissing writes the published rows that the target does not have as they are.
func (t tableStatements) putMissing() string {
	held, wanted := t.images(t.names)
	return t.put(fmt.Sprintf(" WHERE NOT EXISTS (SELECT FROM target WHERE %s = %s)", held, wanted))
}

// pastRows is a run.Request for a table as it stood at an offset, whose first columns are the published ones.
type pastRows struct {
	view             *storage.View
	table, published *catalog.Relation
	at               changelog.Offset
}

// Estimate has the optimiser join by hashing, which spills, and so suits any size.
func (p *pastRows) Estimate() float64 { return 1e6 }

func (p *pastRows) Open(_ *run.Frame, scan *plan.Foreign, _ []types.Value) (plan.Batches, error) {
	records, _, err := follow.ScanPast(p.view, p.table, p.at, nil, &storage.Bookmark{})
	if err != nil {
		return nil, err
	}
	batches := &pastBatches{records: records, reader: follow.NewReader(p.table, p.at)}
	for _, column := range scan.Columns {
		batches.positions = append(batches.positions, p.published.Position(column.ID))
	}
	return batches, nil
}

type pastBatches struct {
	records   kv.Iterator
	reader    *follow.Reader
	positions []int
	batch     types.Batch
}

func (b *pastBatches) Close() { b.records.Close() }

func (b *pastBatches) Next() (*types.Batch, error) {
	rows, err := b.reader.ReadRows(b.records)
	if err != nil || len(rows.Changes) == 0 {
		return nil, err
	}
	b.batch.Columns, b.batch.Rows = b.batch.Columns[:0], types.All(len(rows.Changes))
	for _, position := range b.positions {
		b.batch.Columns = append(b.batch.Columns, rows.After[position])
	}
	return &b.batch, nil
}
