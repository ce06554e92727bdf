package write

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
)

// router is the part of a partitioned table's writer that hands each row to the writer of its leaf. That one fires the
// row triggers, and the table's own fires the statement triggers and fills their transition tables.
type router struct {
	finder
	leaves map[catalog.OID]*leaf
	// active are the leaves that the present statement has locked.
	active []*leaf
	// holding has the locked row, and filling is the last to have been given new rows.
	holding, filling *leaf
	// mayMove is false while the locked row is the one that an INSERT has run into.
	mayMove bool
	// gathered has the written rows of a batch that went to several leaves.
	gathered []*types.Vector
}

// leaf is the writer of a partition, as that of a table above it, the root, uses it.
type leaf struct {
	*Writer
	root *Writer
	// down and up put a batch of the root's columns in the leaf's order, and back.
	down, up reordering
	active   bool
	// skipped is how many more of the statement's rows the root has been offered than the leaf.
	skipped int
}

// reordering gives the same rows under another order of columns.
type reordering struct {
	positions []int
	batch     types.Batch
}

func (r *reordering) of(batch *types.Batch, rows types.Selection) *types.Batch {
	r.batch.Columns, r.batch.Rows = r.batch.Columns[:0], rows
	for _, position := range r.positions {
		r.batch.Columns = append(r.batch.Columns, batch.Columns[position])
	}
	return &r.batch
}

// written is the leaf's Written, in the root's order. It is nil if there are no rows.
func (l *leaf) writtenRows() *types.Batch {
	if len(l.written.Rows) == 0 {
		return nil
	}
	return l.up.of(&l.written, l.written.Rows)
}

// enter locks a leaf for the statement, and gives its writer.
func (w *Writer) enter(id catalog.OID, mode lock.Mode) (*leaf, error) {
	r := w.router
	l := r.leaves[id]
	if l != nil && l.active {
		return l, nil
	}
	before := w.env.Catalog()
	if err := w.env.LockTable(id, mode); err != nil {
		return nil, err
	}
	if l == nil || w.env.Catalog() != before || w.env.Catalog() != l.catalog {
		writer, err := New(w.env, w.env.Catalog().Relation(id))
		if err != nil {
			return nil, err
		}
		l = &leaf{Writer: writer, root: w}
		l.down.positions, l.up.positions = l.table.PositionsIn(w.table), w.table.PositionsIn(l.table)
		r.leaves[id], writer.routed = l, l
	}
	if l.triggers != nil && w.assigned != nil {
		assigned := slices.Clone(w.assigned)
		for i, position := range assigned {
			assigned[i] = l.up.positions[position]
		}
		l.triggers.assign(assigned)
	}
	l.active, r.active = true, append(r.active, l)
	return l, nil
}

func (r *router) reset() {
	for _, l := range r.active {
		l.Reset()
		l.active = false
	}
	r.active, r.holding, r.filling, r.locked = r.active[:0], nil, nil, false
}

// leafFor is enter for the place that the finder has given row i of a batch.
func (w *Writer) leafFor(holder int64, batch *types.Batch, i int32) (*leaf, error) {
	if table := w.env.Catalog().Relation(catalog.OID(holder)); table.IsPartitioned() {
		return nil, w.router.errNoPartition(table, batch, i)
	}
	l, err := w.enter(catalog.OID(holder), lock.RowExclusive)
	if err == nil && l != w.router.filling {
		err = w.Flush() // a transaction has one load at a time
		w.router.filling = l
	}
	return l, err
}

// holders finds the leaves for rows of the partitioned table, which may be a partition itself.
func (w *Writer) holders(batch *types.Batch) ([]int64, error) {
	misfit, err := w.firstMisfit(batch)
	switch {
	case err != nil:
		return nil, err
	case misfit >= 0:
		return nil, blame(w.errOutsideBounds(batch, misfit), w.offered+uint64(slices.Index(batch.Rows, int32(misfit))))
	}
	return w.router.find(batch)
}

// routeOne finds the leaf for the one live row of a batch.
func (w *Writer) routeOne(batch *types.Batch) (*leaf, error) {
	holders, err := w.holders(batch)
	if err != nil {
		return nil, err
	}
	return w.leafFor(holders[batch.Rows[0]], batch, batch.Rows[0])
}

// insertRouted gives each run of rows for one leaf to that leaf, so that all are written in their order.
func (w *Writer) insertRouted(batch *types.Batch) error {
	holders, err := w.holders(batch)
	if err != nil {
		return err
	}
	gathered, count := w.router.gathered, 0
	for _, column := range gathered {
		column.Reset(0)
	}
	for rest := batch.Rows; len(rest) > 0; {
		run := 1
		for run < len(rest) && holders[rest[run]] == holders[rest[0]] {
			run++
		}
		written, err := w.insertRun(holders[rest[0]], batch, rest[:run])
		if err != nil || run == len(batch.Rows) {
			w.show(written)
			return err
		}
		for n := 0; written != nil && n < len(gathered); n++ {
			gathered[n].Gather(written.Columns[n], written.Rows)
		}
		if rest = rest[run:]; written != nil {
			count += len(written.Rows)
		}
	}
	w.show(&types.Batch{Columns: gathered, Rows: types.All(count)})
	return nil
}

func (w *Writer) insertRun(holder int64, batch *types.Batch, rows types.Selection) (*types.Batch, error) {
	l, err := w.leafFor(holder, batch, rows[0])
	if err != nil {
		return nil, blame(err, w.offered)
	}
	l.skipped = int(w.offered) - int(max(l.offered, l.inserted))
	w.offered += uint64(len(rows))
	if err := l.Insert(l.down.of(batch, rows)); err != nil {
		return nil, l.renumber(err)
	}
	written := l.writtenRows()
	for n := 0; err == nil && written != nil && w.triggers != nil && n < len(written.Rows); n++ {
		err = w.triggers.after(catalog.OnInsert, rowAt{}, rowAt{written, int(written.Rows[n])})
	}
	return written, err
}

// renumber has an error that names one of the leaf's rows name it as one of the root's.
func (l *leaf) renumber(err error) error {
	if err == nil {
		return nil
	}
	failure := pgerr.From(err)
	if failure.Row != 0 {
		failure.Row += l.skipped
	}
	return failure
}

// tryInsertRouted takes no arbiters to mean all of the leaf's indexes, of which it may have more than the table.
func (w *Writer) tryInsertRouted(batch *types.Batch, arbiters []catalog.OID, toUpdate bool) (bool, error) {
	l, err := w.routeOne(batch)
	if err != nil {
		return false, err
	}
	var own []catalog.OID
	for _, id := range arbiters {
		own = append(own, w.env.Catalog().IndexIn(l.table, id).ID)
	}
	for i := 0; arbiters == nil && i < len(l.indexes); i++ {
		own = append(own, l.indexes[i].ID)
	}
	inserted, err := l.tryInsert(l.down.of(batch, batch.Rows), own, toUpdate)
	w.show(l.writtenRows())
	switch {
	case err != nil:
	case inserted:
		err = w.triggers.after(catalog.OnInsert, rowAt{}, rowAt{&w.written, int(w.written.Rows[0])})
	case toUpdate && len(w.written.Rows) > 0:
		w.holdFrom(l)
		w.router.mayMove = false
	}
	return inserted, err
}

// lockIn has the writer of the table that holds a row, which may be this one, lock it.
func (w *Writer) lockIn(
	table catalog.OID, mode lock.Mode, lockRow func(*Writer) (storage.RowStatus, error),
) (storage.RowStatus, error) {
	if w.router == nil {
		return lockRow(w)
	}
	l, err := w.enter(table, mode)
	if err != nil {
		return 0, err
	}
	status, err := lockRow(l.Writer)
	if err == nil && !Gone(status) {
		w.holdFrom(l)
	}
	return status, err
}

// holdFrom makes a leaf's locked row the table's.
func (w *Writer) holdFrom(l *leaf) {
	w.router.holding, w.router.mayMove = l, true
	for n, column := range w.Locked().Columns {
		column.Set(0, l.Locked().Columns[l.up.positions[n]].Get(0))
	}
}

func (w *Writer) deleteRouted() error {
	l := w.router.holding
	err := l.delete()
	w.show(l.writtenRows())
	if err != nil || len(w.written.Rows) == 0 {
		return err
	}
	return w.triggers.after(catalog.OnDelete, rowAt{batch: w.Locked()}, rowAt{})
}

func (w *Writer) updateRouted(batch *types.Batch) error {
	l := w.router.holding
	err := l.update(l.down.of(batch, batch.Rows))
	w.show(l.writtenRows())
	if err != nil || len(w.written.Rows) == 0 {
		return err
	}
	return w.triggers.after(catalog.OnUpdate, rowAt{batch: w.Locked()}, rowAt{&w.written, int(w.written.Rows[0])})
}

// moveOut replaces the leaf's locked row with one that belongs in another. To the two leaves and their triggers
// that is a deletion and an insertion, and to a foreign key that points at a table above both, an update.
func (l *leaf) moveOut(batch *types.Batch) error {
	if !l.root.router.mayMove {
		return pgerr.New(pgerr.FeatureNotSupported, "invalid ON UPDATE specification").
			WithDetail("The result tuple would appear in a different partition than the original tuple.")
	}
	moving := l.up.of(batch, batch.Rows)
	to, err := l.root.routeOne(moving)
	if err != nil {
		return err
	}
	for _, r := range l.incoming {
		if r.parent.IsPartitioned() && l.env.Catalog().IsBeneath(r.parent, l.root.table.ID) {
			return pgerr.New(pgerr.FeatureNotSupported,
				`cannot move a row between partitions of "%s" while a foreign key points at "%s", one of them`,
				l.root.table.Name, r.parent.Name)
		}
	}
	if err := l.remove(true); err != nil || len(l.written.Rows) == 0 {
		return err
	}
	if err := to.Insert(to.down.of(moving, moving.Rows)); err != nil {
		return err
	}
	arrived := to.writtenRows()
	if arrived == nil {
		l.show(nil)
		return l.loseParentKeys(nil, 0, nil)
	}
	l.show(l.down.of(arrived, arrived.Rows))
	return l.loseParentKeys(&l.written, int(arrived.Rows[0]), to.table)
}

// collectPending takes over the tasks of the leaves.
func (w *Writer) collectPending() error {
	for i := 0; w.router != nil && i < len(w.router.active); i++ {
		if err := w.pending.takeAll(w.txn(), &w.router.active[i].pending); err != nil {
			return err
		}
	}
	return nil
}
