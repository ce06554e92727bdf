package monitor

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// maxStages bounds the changes to its tables that a stream can fall behind by.
const maxStages = 256

// appendStage ends the current stage at this point of the transaction, and starts another. otherRows says
// that a result may then have other rows, and not just other columns.
func appendStage(env Env, s *stream, next stage, otherRows bool) error {
	d, old := &s.Def, s.Def.current()
	next.Number, next.Former, next.Opened = old.Number+1, nil, env.Now()
	if old.Result != nil && next.Result != nil {
		handOver(env.Catalog(), s, old, &next, otherRows)
	}
	if column := next.named().Column(d.IncreasingColumn); column == nil || !column.Type.Ordered() {
		d.IncreasingColumn = ""
	}
	if err := old.close(env, s.ID); err != nil {
		return err
	}
	d.Stages = append(d.Stages, next)
	if err := checkStages(s); err != nil {
		return err
	}
	return next.open(env, s, progress{})
}

// handOver decides how receivers get from one result to the next. If the rows are stored alike, the new
// stage takes over the old ones and publishes the difference. If not, those who keep a copy by the key
// are sent a delete for each old row and an insert for each new one, unless they need nothing.
func handOver(cat *catalog.Catalog, s *stream, old, next *stage, otherRows bool) {
	if old.Journal.storesLike(next.Journal) {
		next.Journal.Rows.SetSpace(old.Journal.Rows.Space())
		next.Succeeds = true
		return
	}
	sameKey := old.Journal.Keyed == next.Journal.Keyed &&
		slices.Equal(keyNames(old.Journal.Rows), keyNames(next.Journal.Rows))
	levelled := next.Migration != nil && next.Migration.Level && !sharesTarget(cat, s, tableOf(cat, s))
	old.Retracts = s.Def.has(inserts) && s.Def.has(deletes) && !levelled && (otherRows || !sameKey)
	next.Succeeds = old.Retracts
}

// saveWith appends a stage, and stores the stream.
func saveWith(env Env, s *stream, next stage, otherRows bool) error {
	if err := appendStage(env, s, next, otherRows); err != nil {
		return err
	}
	return save(env, s)
}

func checkStages(s *stream) error {
	if len(s.Def.Stages) <= maxStages {
		return nil
	}
	return pgerr.New(pgerr.ProgramLimitExceeded, `stream "%s" is %d schema changes behind`, s.Name, maxStages).
		WithHint("Let it catch up, or use ALTER STREAM ... SKIP ALL.")
}

// drain frees a stream's name, and leaves it to deliver what has been committed so far. Its tables were
// last as asBefore gives them.
func drain(env Env, s *stream, asBefore func(catalog.OID) *catalog.Relation) error {
	*s.Def.current() = s.Def.over(asBefore)
	if err := s.Def.current().close(env, s.ID); err != nil {
		return err
	}
	s.Def.FormerName, s.Name = s.Name, drainingName(s.Name, s.ID)
	return save(env, s)
}
