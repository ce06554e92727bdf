package jsonpath

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// timeMethods has the shape that each gives. That of .datetime() follows from the text or the template.
var timeMethods = map[string]calendar.Shape{
	"datetime":     {},
	"date":         {HasDate: true},
	"time":         {HasClock: true},
	"time_tz":      {HasClock: true, HasZone: true},
	"timestamp":    {HasDate: true, HasClock: true},
	"timestamp_tz": {HasDate: true, HasClock: true, HasZone: true},
}

// isoTemplates are the forms that are read without a template.
var isoTemplates = func() []*calendar.Template {
	templates := []*calendar.Template{calendar.CompileTemplate("YYYY-MM-DD")}
	for _, date := range []string{`YYYY-MM-DD"T"`, "YYYY-MM-DD ", ""} {
		for _, rest := range []string{"TZ", ".USTZ", "", ".US"} {
			templates = append(templates, calendar.CompileTemplate(date+"HH24:MI:SS"+rest))
		}
	}
	return templates
}()

func (r *run) readTime(n *node, it Item) (Item, error) {
	if !it.is(jsonb.String) {
		return it, notApplicable(pgerr.InvalidArgumentForSQLJSONDatetimeFunction, n, "a string")
	}
	stamp, err := r.parseTime(n, it.JSON.Text())
	if err == nil && n.text != "datetime" {
		stamp, err = r.convertTime(n, stamp, it.JSON.Text())
	}
	if err != nil {
		return it, err
	}
	return stamped(stamp), nil
}

func (r *run) parseTime(n *node, text string) (calendar.Stamp, error) {
	if n.template != nil {
		if err := n.template.CheckSeparators(); err != nil {
			return calendar.Stamp{}, err
		}
		stamp, err := n.template.ParseExactly(text, r.Env)
		return stamp, AsMismatch(err)
	}
	for _, template := range isoTemplates {
		if stamp, err := template.ParseExactly(text, r.Env); err == nil {
			return stamp, nil
		}
	}
	return calendar.Stamp{}, unrecognized(n, text)
}

func unrecognized(n *node, text string) error {
	return Mismatch(pgerr.InvalidArgumentForSQLJSONDatetimeFunction, `%s format is not recognized: "%s"`, n.text, text)
}

// convertTime gives what a text has held the shape and precision that the method asks for.
func (r *run) convertTime(n *node, stamp calendar.Stamp, text string) (_ calendar.Stamp, err error) {
	wanted, precision := timeMethods[n.text], -1
	if len(n.operands) > 0 {
		if precision, err = integerArgument(n, 0, pgerr.InvalidArgumentForSQLJSONDatetimeFunction); err != nil {
			return stamp, err
		}
	}
	if !stamp.ConvertsTo(wanted) {
		return stamp, unrecognized(n, text)
	}
	if stamp, err = r.convertStamp(stamp, wanted); err != nil {
		return stamp, err
	}
	stamp = stamp.Round(precision)
	return stamp, AsMismatch(stamp.Check())
}

func (r *run) convertStamp(stamp calendar.Stamp, wanted calendar.Shape) (calendar.Stamp, error) {
	if stamp.HasZone != wanted.HasZone && !r.UseZone {
		return stamp, pgerr.New(pgerr.FeatureNotSupported, "cannot convert value from %s to %s without time zone usage",
			stamp.TypeName(), wanted.TypeName()).WithHint("Use *_tz() function for time zone support.")
	}
	return stamp.Convert(wanted, r.Env), nil
}

// compareStamps compares a date only with what has one too.
func (r *run) compareStamps(wanted builtin.Comparison, a, b calendar.Stamp) (_ truth, err error) {
	if a.HasDate != b.HasDate {
		return unknown, nil
	}
	if a.HasZone && !b.HasZone {
		b, err = r.convertStamp(b, a.Shape)
	} else if b.HasZone && !a.HasZone {
		a, err = r.convertStamp(a, b.Shape)
	}
	return truthOf(wanted.Holds(a.Compare(b))), err
}
