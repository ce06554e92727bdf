package monitor

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// whereabouts are the zones that a vehicle's last position matched. They are stored as JSON, in a
// form that outlasts changes to the lookup table's columns and to the stream's query.
type whereabouts struct {
	Columns []catalog.ColumnID `json:"columns"`
	// Shown are those of them that the select list uses.
	Shown []catalog.ColumnID `json:"shown,omitempty"`
	Zones []zone             `json:"zones"`
}

// zone has a cell for each of the columns. Two zones are the same if their cells' digests are.
type zone []cell

type cell struct {
	// Digest is nil for NULL. Text is nil then too, and for a column that is not shown.
	Digest []byte  `json:"d,omitempty"`
	Text   *string `json:"t,omitempty"`
}

const digestLen = 16

func readWhereabouts(reader kv.Reader, space kv.SpaceID, vehicle string) (*whereabouts, error) {
	was := &whereabouts{}
	record, found, err := reader.Get(space, []byte(vehicle))
	if found && json.Unmarshal(record.Value, was) != nil {
		err = pgerr.New(pgerr.DataCorrupted, "the stored zones of a tracked row are malformed")
	}
	return was, err
}

// sameForm reports whether both remember the same of each zone.
func (w *whereabouts) sameForm(other *whereabouts) bool {
	return slices.Equal(w.Columns, other.Columns) && slices.Equal(w.Shown, other.Shown)
}

// without lists the zones that others lacks, going by the columns that both know.
func (w *whereabouts) without(others *whereabouts) (only []zone) {
	if len(w.Zones) == 0 || len(others.Zones) == 0 {
		return w.Zones
	}
	copies := map[string]int{}
	for _, z := range others.Zones {
		copies[others.identity(z, w.Columns)]++
	}
	for _, z := range w.Zones {
		identity := w.identity(z, others.Columns)
		copies[identity]--
		if copies[identity] < 0 {
			only = append(only, z)
		}
	}
	return only
}

func (w *whereabouts) identity(z zone, shared []catalog.ColumnID) string {
	var identity []byte
	for i, id := range w.Columns {
		if slices.Contains(shared, id) {
			identity = append(append(identity, byte(len(z[i].Digest))), z[i].Digest...)
		}
	}
	return string(identity)
}

func (w *whereabouts) bytes() int {
	const cellBytes = 96
	size := cellBytes
	for _, z := range w.Zones {
		for _, c := range z {
			size += cellBytes + len(c.text())
		}
	}
	return size
}

func (c cell) text() string {
	if c.Text == nil {
		return ""
	}
	return *c.Text
}

// zoneCodec turns rows of the lookup table into zones, and back.
type zoneCodec struct {
	// columns are the table's primary key and those that the query reads. A change to any other changes no zone.
	columns    []*plan.Column
	ids, shown []catalog.ColumnID
	selected   plan.ColumnSet
	// shapes spares digesting a large geometry for each position in it.
	shapes map[types.Value]cell
}

func newZoneCodec(scan *plan.Scan, join plan.Node, selected []plan.Expr) *zoneCodec {
	c, read := &zoneCodec{selected: plan.Uses(selected...)}, plan.Uses(selected...)
	plan.Walk(join, func(n plan.Node) { read.AddUses(plan.Exprs(n)...) })
	for _, position := range keyPositions(scan.Table) {
		read.Add(scan.Columns[position])
	}
	// A semi join yields none, so all that it matches is one zone.
	for _, column := range join.Output() {
		if read[column] && slices.Contains(scan.Columns, column) {
			c.columns = append(c.columns, column)
		}
	}
	slices.SortFunc(c.columns, func(a, b *plan.Column) int { return cmp.Compare(a.ID, b.ID) })
	for _, column := range c.columns {
		c.ids = append(c.ids, column.ID)
		if c.selected[column] {
			c.shown = append(c.shown, column.ID)
		}
	}
	return c
}

func (c *zoneCodec) forget() { c.shapes = map[types.Value]cell{} }

// whereabouts makes zones of some rows, in an order that does not depend on how they were found.
func (c *zoneCodec) whereabouts(columns []*types.Vector, rows []int32) *whereabouts {
	w := &whereabouts{Columns: c.ids, Shown: c.shown}
	for _, position := range rows {
		z := make(zone, len(columns))
		for i, column := range columns {
			z[i] = c.cell(c.columns[i], column.Get(int(position)))
		}
		w.Zones = append(w.Zones, z)
	}
	slices.SortFunc(w.Zones, func(a, b zone) int {
		return cmp.Or(
			slices.CompareFunc(a, b, func(a, b cell) int { return cmp.Compare(a.text(), b.text()) }),
			slices.CompareFunc(a, b, func(a, b cell) int { return bytes.Compare(a.Digest, b.Digest) }))
	})
	return w
}

func (c *zoneCodec) cell(column *plan.Column, value types.Value) (made cell) {
	if value.IsNull() {
		return made
	}
	cached := column.T.Rep == types.RepShape && !c.selected[column]
	if cached && c.shapes[value].Digest != nil {
		return c.shapes[value]
	}
	sum := sha256.Sum256(column.T.AppendStored(nil, value))
	made.Digest = sum[:digestLen]
	if c.selected[column] {
		made.Text = new(column.T.Text(types.UTC, value))
	}
	if cached {
		c.shapes[value] = made
	}
	return made
}

// values gives a zone's row. What was not remembered, or is no value of the column's present type, is NULL.
func (c *zoneCodec) values(w *whereabouts, z zone) []types.Value {
	values := make([]types.Value, len(c.columns))
	for i, column := range c.columns {
		if at := slices.Index(w.Columns, column.ID); at >= 0 && z[at].Text != nil {
			if value, err := column.T.Parse(types.UTC, *z[at].Text); err == nil {
				values[i] = value
			}
		}
	}
	return values
}
