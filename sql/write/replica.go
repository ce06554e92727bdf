package write

import (
	"bytes"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

// Replica writes the changes that another database has already made. It finds rows by their values, and as under
// session_replication_role = replica it leaves foreign keys alone: the source has checked them, and sends what they
// cascaded to. Only the row triggers that are enabled for a replica fire. Its batches are as a [Writer]'s, though they
// may not yet have met their domains, and so is its lifetime.
type Replica struct {
	w        *Writer
	defaults []*eval.Expr
	// identity has the positions of the columns by which Find knows a row.
	identity []int
	// search is nil if no index starts with one of those. keys has the positions of as many of its columns as are.
	search *catalog.Index
	keys   []int

	key, wanted, held []byte
}

// NewReplica makes a replica of a table, whose rows are known by the columns at some positions.
func NewReplica(env Env, table *catalog.Relation, identity []int) (*Replica, error) {
	if table.IsPartitioned() {
		return nil, pgerr.Unsupported(`a subscription that writes to the partitioned table "%s"`, table.Name)
	}
	w, err := newUnreferenced(env, table)
	if err == nil {
		err = w.joinTree()
	}
	if err != nil {
		return nil, err
	}
	w.triggers = compileTriggers(env, w.rules)
	if w.triggers != nil {
		w.triggers.asReplica = true
	}
	r := &Replica{w: w, identity: identity, defaults: make([]*eval.Expr, len(table.Columns))}
	for _, x := range w.indexes {
		keys := leadingColumns(table, x.Index, identity)
		if !isPointSearch(r.search, r.keys) && (isPointSearch(x.Index, keys) || len(keys) > len(r.keys)) {
			r.search, r.keys = x.Index, keys
		}
	}
	return r, nil
}

// leadingColumns gives the positions of an index's first columns, for as long as they are among some.
func leadingColumns(table *catalog.Relation, index *catalog.Index, among []int) (positions []int) {
	for _, key := range index.Keys {
		if index.Predicate != nil || !index.Ordered() || !slices.Contains(among, table.Position(key.Column)) {
			break
		}
		positions = append(positions, table.Position(key.Column))
	}
	return positions
}

func isPointSearch(index *catalog.Index, keys []int) bool {
	return index != nil && index.Unique && !index.Deferrable && len(keys) == len(index.Keys)
}

// FillDefault gives one column of a batch its default.
func (r *Replica) FillDefault(batch *types.Batch, position int) error {
	if r.w.table.Columns[position].Generated {
		return nil
	}
	if r.defaults[position] == nil {
		r.defaults[position] = eval.NewScope(r.w.env).Compile(r.w.rules.Defaults[position], nil)
	}
	values, err := r.defaults[position].Eval(&types.Batch{Rows: batch.Rows})
	if err == nil {
		batch.Columns[position].Copy(values, batch.Rows)
	}
	return err
}

// Insert adds rows.
func (r *Replica) Insert(batch *types.Batch) error {
	if err := r.checkDomains(batch); err != nil {
		return err
	}
	return r.w.Insert(batch)
}

func (r *Replica) checkDomains(batch *types.Batch) error {
	for n := range r.w.table.Columns {
		column := &r.w.table.Columns[n]
		for k := 0; column.Type.Constrained() && !column.Generated && k < len(batch.Rows); k++ {
			if err := r.w.env.Conform(column.Type, batch.Columns[n].Get(int(batch.Rows[k]))); err != nil {
				return err
			}
		}
	}
	return nil
}

// InsertSupplied is Insert of a batch that has values at some positions, and takes defaults at the others.
func (r *Replica) InsertSupplied(batch *types.Batch, supplied []int) error {
	for p := 0; len(supplied) < len(batch.Columns) && p < len(batch.Columns); p++ {
		if !slices.Contains(supplied, p) {
			if err := r.FillDefault(batch, p); err != nil {
				return err
			}
		}
	}
	return r.Insert(batch)
}

// Find locks a row that has the identity of the batch's first, and returns it for Update or Delete, or else nil.
func (r *Replica) Find(batch *types.Batch) (*types.Batch, error) {
	for {
		seen, found, err := r.locate(batch)
		if !found || err != nil {
			return nil, Error(err)
		}
		status, err := r.w.lockNewest(&seen, lock.ForNoKeyUpdate)
		if err != nil {
			return nil, Error(err)
		}
		switch status {
		case storage.RowRewritten:
			r.w.txn().BeginStatement() // those who read the log count on one change to a row in a statement
			return r.w.Locked(), nil
		case storage.RowUnchanged:
			return r.w.Locked(), nil
		}
		if err := r.w.interrupted(); err != nil {
			return nil, err
		}
	}
}

func (r *Replica) locate(batch *types.Batch) (rec kv.Record, found bool, err error) {
	table, newest := r.w.table, r.w.txn().Latest()
	if r.search == nil {
		return r.firstMatch(batch, table.Space(), kv.Span{})
	}
	isPoint := isPointSearch(r.search, r.keys)
	r.key = r.key[:0]
	for n, p := range r.keys {
		r.key = row.AppendKeyAt(r.key, r.search.Keys[n], batch.Columns[p], 0)
		isPoint = isPoint && !batch.Columns[p].Nulls[0]
	}
	if !isPoint {
		return r.firstMatch(batch, row.IndexSpace(table, r.search), kv.PrefixSpan(r.key))
	}
	rec, found, err = findHolder(newest, table, r.search, r.key)
	if found && r.search.Space != 0 {
		return newest.Get(table.Space(), rec.Key)
	}
	return rec, found, err
}

// firstMatch searches a span of the table's rows, or of an index.
func (r *Replica) firstMatch(batch *types.Batch, space kv.SpaceID, span kv.Span) (_ kv.Record, _ bool, err error) {
	newest, candidate := r.w.txn().Latest(), r.w.Locked()
	it := newest.Scan(space, span, kv.Forward)
	defer it.Close()
	for it.Next() {
		rec, exists := *it.Record(), true
		if space != r.w.table.Space() {
			rec, exists, err = newest.Get(r.w.table.Space(), rec.Value)
		}
		if exists && err == nil {
			err = r.w.decoder.Load(candidate.Columns, 0, rec.Value)
		}
		if err != nil {
			return kv.Record{}, false, err
		}
		if exists && r.sameIdentity(batch, candidate) {
			return rec.Clone(), true, nil
		}
	}
	return kv.Record{}, false, it.Err()
}

// sameIdentity compares stored forms, which every type has, and which tell 1.0 from 1.00.
func (r *Replica) sameIdentity(a, b *types.Batch) bool {
	for _, p := range r.identity {
		if a.Columns[p].Nulls[0] != b.Columns[p].Nulls[0] {
			return false
		}
		if !a.Columns[p].Nulls[0] {
			r.wanted, r.held = a.Columns[p].AppendStored(r.wanted[:0], 0), b.Columns[p].AppendStored(r.held[:0], 0)
			if !bytes.Equal(r.wanted, r.held) {
				return false
			}
		}
	}
	return true
}

// Update replaces the row that Find gave with the one row of a batch.
func (r *Replica) Update(batch *types.Batch) error {
	if err := r.checkDomains(batch); err != nil {
		return err
	}
	return r.w.Update(batch)
}

// Delete removes the row that Find gave.
func (r *Replica) Delete() error { return r.w.Delete() }

// Finish checks what the writes so far have left unchecked, and fires their AFTER triggers.
func (r *Replica) Finish() error {
	if err := r.w.Finish(); err != nil || r.w.triggers == nil {
		return err
	}
	return r.w.env.Events().Fire()
}
