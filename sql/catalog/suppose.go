package catalog

// Suppose makes the draft show these tables, as owned by a role, until undo is called. They may be
// earlier versions of real tables, or made up. It takes no locks and checks nothing, so it is only
// for binding a query whose scans of them will be replaced.
func (d *Draft) Suppose(owner OID, tables ...*Relation) (undo func()) {
	savepoint := d.Mark()
	for _, table := range tables {
		supposed := Clone(table)
		supposed.Owner, supposed.Grants = owner, nil
		d.apply(change{supposed.ID, supposed})
	}
	return func() { d.RollbackTo(savepoint) }
}
