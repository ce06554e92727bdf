package monitor

import (
	"bytes"
	"encoding/binary"

	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/follow"
)

// verb is what a run of events does to a target table.
type verb uint8

const (
	putRows verb = iota
	deleteRows
	deleteOneRow
	deleteAllRows
)

func verbOf(o op) verb {
	switch o {
	case opDelete:
		return deleteRows
	case opTruncate:
		return deleteAllRows
	default:
		return putRows
	}
}

// applier writes events to a table within one transaction. Each event's rows are at its own position.
type applier struct {
	tableStatements
	env           Env
	before, after []*types.Vector
	// finding has the positions of the finders.
	finding  []int
	feed     *follow.Feed
	programs map[variant]*run.Program
}

// variant picks a statement. For deleteOneRow, nulls lists the finders that are NULL.
type variant struct {
	do    verb
	nulls string
}

func newApplier(env Env, t tableStatements, before, after []*types.Vector) *applier {
	a := &applier{
		tableStatements: t, env: env, before: before, after: after,
		feed: follow.NewFeed(t.rows, 1), programs: map[variant]*run.Program{},
	}
	for _, name := range t.finders() {
		if column := t.rows.Column(name); column != nil {
			a.finding = append(a.finding, t.rows.Position(column.ID))
		}
	}
	return a
}

// applyEvents cuts events into runs that one statement can apply: those that do the same, each to
// another row of the target.
func (a *applier) applyEvents(all []event, from, to int) error {
	start, doing, touched := from, putRows, map[string]bool{}
	flush := func(end int) (err error) {
		if start < end {
			err = a.apply(doing, start, end)
		}
		start = end
		clear(touched)
		return err
	}
	var old, current []byte
	for i := from; i < to; i++ {
		do := verbOf(all[i].op)
		current = appendKey(current[:0], a.after, a.finding, int32(i))
		// The target's key need not be the source's, so an update may still move a row.
		moved := false
		if all[i].op == opUpdate {
			old = appendKey(old[:0], a.before, a.finding, int32(i))
			moved = a.key == nil || !bytes.Equal(old, current)
		}
		if do != doing || moved || do == putRows && touched[string(current)] {
			if err := flush(i); err != nil {
				return err
			}
		}
		doing, touched[string(current)] = do, a.key != nil
		if moved {
			if err := a.apply(deleteRows, i, i+1); err != nil {
				return err
			}
		}
	}
	return flush(to)
}

// apply does the same with a run of events.
func (a *applier) apply(do verb, from, to int) error {
	if do != deleteRows {
		return a.run(variant{do: do}, a.after, from, to)
	}
	if a.key != nil {
		if err := a.run(variant{do: do}, a.before, from, to); err != nil {
			return err
		}
	}
	// What is left are the rows that no equality of keys finds.
	var nulls []byte
	for i := from; i < to; i++ {
		nulls = nulls[:0]
		for n, position := range a.finding {
			if a.before[position].Nulls[i] {
				nulls = binary.AppendUvarint(nulls, uint64(n))
			}
		}
		if a.key != nil && len(nulls) == 0 {
			continue
		}
		if err := a.run(variant{deleteOneRow, string(nulls)}, a.before, i, i+1); err != nil {
			return err
		}
	}
	return nil
}

func (a *applier) run(v variant, rows []*types.Vector, from, to int) (err error) {
	program := a.programs[v]
	switch {
	case program != nil:
	case v.do == putRows:
		program, err = a.compile(a.env, a.put(""), a.feed)
	case v.do == deleteAllRows:
		program, err = a.compile(a.env, deleteAll, a.feed)
	case v.do == deleteRows:
		program, err = a.compile(a.env, a.delete(noNulls), a.feed)
	default:
		program, err = a.compileForOne(a.env, a.delete(func(name string) bool {
			column := a.rows.Column(name)
			return column != nil && rows[a.rows.Position(column.ID)].Nulls[from]
		}), a.feed)
	}
	if err != nil {
		return err
	}
	if len(a.programs) == maxPrograms {
		clear(a.programs)
	}
	a.programs[v] = program
	a.feed.Set(rows, from, to)
	return follow.Run(a.env, program, nil, nil)
}

// maxPrograms bounds those that are kept for the patterns of NULLs.
const maxPrograms = 32
