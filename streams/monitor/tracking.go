package monitor

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/object"
)

// eventColumn ends the rows of a stream with TRACK_BY.
const eventColumn = "event"

// tracking is TRACK_BY. Its words are those of the usual case: the watched table has the positions of
// vehicles, and the lookup table has zones. Where each vehicle was is stored in the journal's space.
type tracking struct {
	// By are the columns of the watched table that tell the vehicles apart.
	By []catalog.ColumnID `json:"by"`
}

// track makes a stage that joins two tables publish enters and leaves.
func (s *stage) track(env Env, names []string) error {
	if s.Lookup == nil {
		return errUntrackable()
	}
	bound, err := s.bind(env)
	if err != nil {
		return err
	}
	s.Tracking = &tracking{}
	for _, name := range names {
		column := s.vehicleColumn(name, bound)
		if column == nil {
			return errNoColumn(keyTrackBy, name, s.Source)
		}
		s.Tracking.By = append(s.Tracking.By, column.ID)
	}
	return s.newTrackingJournal(env, env.Txn().Store().NewSpace())
}

func errUntrackable() error {
	return object.Invalid(keyTrackBy, "applies only to a query that joins a table to one lookup table").
		WithHint("It may also filter and select, with immutable functions.")
}

// vehicleColumn finds a column of the watched table by its own name, or by the one that the query gives it.
func (s stage) vehicleColumn(name string, bound *plan.Statement) *catalog.Column {
	if column := s.Source.Column(name); column != nil {
		return column
	}
	for _, column := range bound.Columns {
		if column.Name == name && column.Table == s.Source.ID {
			return &s.Source.Columns[s.Source.Position(column.ID)]
		}
	}
	return nil
}

// newTrackingJournal gives the stage a journal of its select list and the event, keyed by the vehicle.
func (s *stage) newTrackingJournal(env Env, space kv.SpaceID) error {
	bound, err := s.bind(env)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(bound.Columns, func(column *plan.Column) bool { return column.Name == eventColumn }) {
		return pgerr.New(pgerr.DuplicateColumn, `option "%s" adds the column "%s", which the query has too`,
			keyTrackBy, eventColumn).WithHint("Give the query's column another name with AS.")
	}
	columns := append(slices.Clip(bound.Columns), plan.NewColumn(eventColumn, types.Text))
	shown, key := len(columns), []int(nil)
	for _, id := range s.Tracking.By {
		position := s.Source.Position(id)
		if position < 0 {
			return object.Invalid(keyTrackBy, "names a column that would be gone")
		}
		column := s.Source.Columns[position]
		if !column.Type.Ordered() {
			return errUnordered(keyTrackBy, column)
		}
		key, columns = append(key, len(columns)), append(columns, plan.NewColumn(column.Name, column.Type))
	}
	if s.Journal, err = newJournal(env, columns, space); err != nil {
		return err
	}
	s.Journal.Shown = shown
	s.Journal.keyBy(key)
	return nil
}

// vehicleColumns are the positions of TRACK_BY in the watched table.
func (s stage) vehicleColumns() (positions []int) {
	for _, id := range s.Tracking.By {
		positions = append(positions, s.Source.Position(id))
	}
	return positions
}

// tracksLike reports whether what one stage remembers is of use to another.
func (s stage) tracksLike(other stage) bool {
	return s.Tracking != nil && other.Tracking != nil && s.Lookup.ID == other.Lookup.ID &&
		slices.Equal(s.Tracking.By, other.Tracking.By)
}
