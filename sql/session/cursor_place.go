package session

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// CursorPlace implements [run.Cursors].
func (c runnerClient) CursorPlace(name string, table *catalog.Relation) (string, error) {
	cursor, err := c.session.portalNamed(name, "cursor")
	if err != nil {
		return "", err
	}
	refuse := func(state string) (string, error) {
		return "", pgerr.New(pgerr.InvalidCursorState, `cursor "%s" %s`, name, state)
	}
	var places []catalog.OID
	if cursor.statement.IsQuery() {
		places = cursor.statement.Plan().Places
	}
	switch place := slices.Index(places, table.ID); {
	case cursor.committed:
		return refuse("is held from a previous transaction")
	case cursor.hold:
		return "", pgerr.Unsupported("WHERE CURRENT OF with a cursor WITH HOLD")
	case place < 0:
		return refuse(`is not a simply updatable scan of table "` + table.Name + `"`)
	case slices.Contains(places[place+1:], table.ID):
		return refuse(`has multiple FOR UPDATE/SHARE references to table "` + table.Name + `"`)
	case cursor.rows.position == 0 || cursor.rows.atEnd || cursor.rows.broken:
		return refuse("is not positioned on a row")
	default:
		locator, err := cursor.rows.current(len(cursor.statement.Columns()) + place)
		return locator.Text(), err
	}
}

// current is a value of the row last passed.
func (w *rowWindow) current(column int) (types.Value, error) {
	if w.stored != nil && w.position > w.base {
		value := w.reader.Value(column, int(w.position-1-w.base))
		return value, w.stored.Err()
	}
	return w.unsent.Columns[column].Get(int(w.lastSent)), nil
}
