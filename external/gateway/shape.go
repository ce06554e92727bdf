package gateway

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/freshetdb/freshet/external/datastream"
	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

// shape turns a source's records into those that a Freshet client asked for.
type shape struct {
	offer *datastream.Offer
	// layout names the fields of the source's records, and fieldOf finds a column among them.
	layout  []string
	fieldOf map[string]int
	// picks are the fields to send.
	picks  []int
	picked []rowtext.Field

	// keep is nil unless the filter is applied here. It reads position 0 of tested. The other columns
	// in use are checked in the rows that pass, since only here is a bad record's number known.
	keep            func(position int) bool
	tested, checked []rowtext.Column
	env             types.Env
}

func newShape(offer *datastream.Offer) *shape { return &shape{offer: offer, fieldOf: map[string]int{}} }

// clientEnv reads dates and times as the client's session does.
type clientEnv struct {
	types.Env
	zone      *time.Location
	dateStyle string
}

func (e clientEnv) Zone() *time.Location { return e.zone }

func (e clientEnv) Setting(name string) (string, bool) {
	if name == "DateStyle" {
		return e.dateStyle, true
	}
	return e.Env.Setting(name)
}

// tryFilter reports whether the filter can be applied here just as the client would apply it.
func (s *shape) tryFilter(condition filter.Expr) bool {
	zone, err := calendar.LoadZone(s.offer.Zone)
	if err != nil {
		return false
	}
	s.env = clientEnv{types.UTC, zone, s.offer.DateStyle}
	vectors, inFilter := map[string]*types.Vector{}, filter.ColumnNames(condition)
	for _, offered := range s.offer.Columns {
		t := types.ByOID(offered.Type)
		if offered.Unused || t == nil || t.IsReg() {
			continue
		}
		column := rowtext.Column{Name: offered.Name, Mod: offered.Mod, Vector: types.NewVector(t)}
		column.Vector.Reset(1)
		if slices.Contains(inFilter, column.Name) {
			s.tested, vectors[column.Name] = append(s.tested, column), column.Vector
		} else {
			s.checked = append(s.checked, column)
		}
	}
	keep, err := filter.Compile(condition, vectors, s.env)
	if err == nil {
		s.keep = keep
	}
	return err == nil
}

// locate matches the client's columns to a header's names. Where there is no header, or it has as
// many names and not one of them matches, they match by position as they would for a stock client.
func (s *shape) locate(names []string) error {
	columns := s.offer.Columns
	byName := names != nil && (len(names) != len(columns) ||
		slices.ContainsFunc(columns, func(column datastream.OfferedColumn) bool {
			return len(fieldsNamed(names, column.Name)) > 0
		}))
	s.layout, s.picks = names, s.picks[:0]
	for i, column := range columns {
		field := i
		if byName {
			fields := fieldsNamed(names, column.Name)
			if len(fields) == 0 {
				return fmt.Errorf("no column is named %q among %.1000s", column.Name, fmt.Sprintf("%q", names))
			} else if len(fields) > 1 {
				return fmt.Errorf("%d columns are named %q", len(fields), column.Name)
			}
			field = fields[0]
		} else if names == nil {
			s.layout = append(s.layout, column.Name)
		}
		s.fieldOf[column.Name] = field
		if !column.Unused {
			s.picks = append(s.picks, field)
		}
	}
	for _, decoded := range [][]rowtext.Column{s.tested, s.checked} {
		for i := range decoded {
			decoded[i].Field = s.fieldOf[decoded[i].Name]
		}
	}
	return nil
}

// relax gives what a database can apply of a condition, which may be nil, given how it holds the located fields.
func (s *shape) relax(condition filter.Expr, stored []filter.Stored) filter.Expr {
	if s.env == nil {
		return nil
	}
	readings := map[string]filter.Reading{}
	for _, column := range s.offer.Columns {
		field := s.fieldOf[column.Name]
		readings[column.Name] = filter.KnownReading(s.layout[field], types.ByOID(column.Type),
			column.Mod, stored[field])
	}
	return filter.Relax(condition, readings, s.env)
}

// fieldsNamed prefers exact matches. Failing those it ignores case and punctuation, so that
// "Unit Price" matches unit_price.
func fieldsNamed(names []string, wanted string) (fields []int) {
	for _, simplify := range []func(string) string{strings.TrimSpace, lettersAndDigits} {
		for i, name := range names {
			if simple := simplify(name); simple != "" && simple == simplify(wanted) {
				fields = append(fields, i)
			}
		}
		if fields != nil {
			break
		}
	}
	return fields
}

func lettersAndDigits(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// apply gives the fields to send, which are valid until the next call.
func (s *shape) apply(record rowtext.Record) (picked []rowtext.Field, wanted bool, err error) {
	if err := rowtext.CheckWidth(record.Fields, s.layout, record.Number); err != nil {
		return nil, false, err
	}
	if s.keep != nil {
		if err := rowtext.Decode(s.env, s.tested, 0, &record); err != nil || !s.keep(0) {
			return nil, false, err
		}
		if err := rowtext.Decode(s.env, s.checked, 0, &record); err != nil {
			return nil, false, err
		}
	}
	s.picked = s.picked[:0]
	for _, field := range s.picks {
		s.picked = append(s.picked, record.Fields[field])
	}
	return s.picked, true, nil
}
