package datastream

import (
	"slices"
	"strings"
	"time"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
)

// division is a scan's conditions once their values are known, as only then is it clear which can
// be written as filter text.
type division struct {
	// text is the request's filter, for any server. offered, unless empty, is what a Freshet applies in its place.
	text, offered string
	// sent and unsent are the conditions that the plan does not check again.
	sent, unsent []filter.Expr
	// columns names those that the conditions use.
	columns []string
}

func divide(table *catalog.Relation, conditions []filter.Condition, env types.Env) (d division) {
	readings := map[string]filter.Reading{}
	for _, column := range table.Columns {
		readings[column.Name] = filter.BlindReading(column.Name, column.Type, column.Mod)
	}
	stock, whole := conjunction{zone: env.Zone()}, conjunction{zone: env.Zone()}
	for _, condition := range conditions {
		d.columns = append(d.columns, filter.ColumnNames(condition.Expr)...)
		if !condition.Required {
			continue
		}
		if !whole.add(condition.Expr) {
			d.unsent = append(d.unsent, condition.Expr)
			continue
		}
		stock.add(condition.Expr)
		d.sent = append(d.sent, condition.Expr)
	}
	// Hints come last, so that they take no room from what is required.
	for _, condition := range conditions {
		if condition.Required {
			continue
		}
		whole.add(condition.Expr)
		if relaxed := filter.Relax(condition.Expr, readings, env); relaxed != nil {
			stock.add(relaxed)
		}
	}
	d.text = stock.text.String()
	if whole.text.String() != d.text {
		d.offered = whole.text.String()
	}
	return d
}

// withheld is the division in which the server is sent nothing.
func (d division) withheld() division {
	return division{unsent: slices.Concat(d.sent, d.unsent), columns: d.columns}
}

// conjunction is a filter's text in the making.
type conjunction struct {
	zone *time.Location
	text strings.Builder
}

// add reports whether the condition could be written, and had room.
func (c *conjunction) add(condition filter.Expr) bool {
	text, ok := filter.Text(condition, c.zone)
	if c.text.Len() > 0 {
		text = " AND " + text
	}
	if !ok || c.text.Len()+len(text) > filter.MaxTextBytes {
		return false
	}
	c.text.WriteString(text)
	return true
}
