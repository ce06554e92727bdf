package optimize

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

// readsZoneDifferently reports whether part of an index, which has the default meanings of time zones' abbreviations,
// may mean something else in this session's queries. CST does in Asia/Shanghai.
func (o *optimizer) readsZoneDifferently(e plan.Expr) bool {
	return e != nil && plan.Contains(e, func(e plan.Expr) bool {
		call, ok := e.(*plan.Call)
		if ok && call.Func.ConvertsTimes {
			return !o.hasDefaultTimeSettings()
		}
		if !ok || !call.Func.NamesZone {
			return false
		}
		redefined := calendar.Redefined(o.env.Zone())
		if name, ok := zoneArgument(call).(*plan.Const); ok && !name.Value.IsNull() {
			return slices.Contains(redefined, strings.ToUpper(name.Value.Text()))
		}
		return redefined != nil
	})
}

func (o *optimizer) hasDefaultTimeSettings() bool {
	return !slices.ContainsFunc([]string{"TimeZone", "DateStyle", "IntervalStyle"}, func(name string) bool {
		own, _ := o.env.Setting(name)
		usual, _ := types.UTC.Setting(name)
		return own != usual
	})
}

func zoneArgument(call *plan.Call) (zone plan.Expr) {
	for i, t := range call.Func.Args {
		if t == types.Text {
			zone = call.Args[i]
		}
	}
	return zone
}
