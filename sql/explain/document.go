package explain

import (
	"slices"
	"strconv"
	"strings"
)

func number(name string, decimals int, value float64) property {
	return property{name: name, value: strconv.FormatFloat(value, 'f', decimals, 64), isNumber: true}
}

// document is the whole report as nested properties.
func (r *report) document(top *step) []property {
	document := []property{{name: "Plan", members: r.members(top, "")}}
	if r.settings {
		document = append(document, property{name: "Settings", members: r.changed})
	}
	if size := float64(kilobytes(r.query.Bytes)); r.memory {
		document = append(document, property{
			name: "Planning", members: []property{number("Memory Used", 0, size), number("Memory Allocated", 0, size)},
		})
	}
	if r.summary {
		document = append(document, number("Planning Time", 3, milliseconds(r.query.Planning, 1)))
	}
	if r.serialize != "none" {
		members := []property{
			number("Time", 3, milliseconds(r.serializing, 1)), number("Output Volume", 0, float64(kilobytes(r.outputBytes))),
			{name: "Format", value: r.serialize},
		}
		document = append(document, property{name: "Serialization", members: members[either(r.timing, 0, 1):]})
	}
	if r.summary && r.Analyze {
		document = append(document, number("Execution Time", 3, milliseconds(r.elapsed, 1)))
	}
	return document
}

func (r *report) members(s *step, relationship string) []property {
	members := slices.DeleteFunc([]property{
		{name: "Node Type", value: s.nodeType}, {name: "Parent Relationship", value: relationship},
		{name: "Subplan Name", value: s.subplan},
	}, func(p property) bool { return p.value == "" })
	members = slices.Concat(members, s.identity, r.figureMembers(s), shown(s))
	var plans [][]property
	for i, input := range s.inputs {
		plans = append(plans, r.members(input, either(s.nodeType == "Append", "Member", either(i == 0, "Outer", "Inner"))))
	}
	for _, subplan := range s.subplans {
		plans = append(plans, r.members(subplan, either(strings.HasPrefix(subplan.subplan, "SubPlan"), "SubPlan", "InitPlan")))
	}
	if plans != nil {
		members = append(members, property{name: "Plans", plans: plans})
	}
	return members
}

func (r *report) figureMembers(s *step) (members []property) {
	if r.costs {
		members = []property{
			number("Startup Cost", 2, s.startup), number("Total Cost", 2, s.total),
			number("Plan Rows", 0, s.rows), number("Plan Width", 0, float64(s.width)),
		}
	}
	if s.stats == nil {
		return members
	}
	passes := max(s.stats.Passes, 1)
	if r.timing {
		members = append(members, number("Actual Startup Time", 3, milliseconds(s.stats.Startup, passes)),
			number("Actual Total Time", 3, milliseconds(s.stats.Total, passes)))
	}
	return append(members, number("Actual Rows", 2, float64(s.stats.Rows)/float64(passes)),
		number("Actual Loops", 0, float64(s.stats.Passes)))
}
