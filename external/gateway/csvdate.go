package gateway

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// dateOrder says how a file means 01/02/2024. It is empty if the config does not say.
type dateOrder string

const (
	dayFirst   dateOrder = "DMY"
	monthFirst dateOrder = "MDY"
)

var yearLastDate = regexp.MustCompile(`^\s*(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d\d(?:\d\d)?)(\D.*)?$`)

// dateFields finds the fields that a Freshet client will read as dates or timestamps.
func dateFields(out *output) (fields []int) {
	if out.offer == nil {
		return nil
	}
	for _, column := range out.offer.Columns {
		isDate := column.Type == types.Date.OID || column.Type == types.Timestamp.OID ||
			column.Type == types.Timestamptz.OID
		if isDate && !column.Unused {
			fields = append(fields, out.shape.fieldOf[column.Name])
		}
	}
	return fields
}

// respell puts the year first in a date that has it last. Without an order the date is left to the client's
// DateStyle, unless that has the default order, which nobody chose, and the date may be meant the other way.
func (order dateOrder) respell(text, dateStyle string) (string, error) {
	if len(text) > 4 && text[4] == '-' && text[2] >= '0' && text[1] >= '0' {
		return text, nil // The year is first, as it mostly is, and the pattern is slow.
	}
	parts := yearLastDate.FindStringSubmatch(text)
	if parts == nil {
		return text, nil
	}
	month, _ := strconv.Atoi(parts[1])
	day, _ := strconv.Atoi(parts[2])
	switch {
	case order == dayFirst:
		month, day = day, month
	case order == monthFirst:
	case !strings.HasSuffix(dateStyle, string(monthFirst)) || day > 12 || day == month:
		return text, nil
	default:
		return "", pgerr.New(pgerr.InvalidDatetimeFormat,
			`the date %.40q may have the day or the month first: set "dateorder" to "DMY" or "MDY"`, text)
	}
	if month < int(time.January) || month > int(time.December) {
		return "", pgerr.New(pgerr.DatetimeFieldOverflow, `the date %.40q does not fit "dateorder": %q`, text, order)
	}
	return fmt.Sprintf("%s-%02d-%02d%s", withCentury(parts[3]), month, day, parts[4]), nil
}

// withCentury completes a year of two digits as SQL does.
func withCentury(year string) string {
	switch {
	case len(year) > 2:
		return year
	case year < "70":
		return "20" + year
	}
	return "19" + year
}
