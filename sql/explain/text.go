package explain

import (
	"fmt"
	"slices"
	"strings"
)

// shown is a step's properties, with its output first.
func shown(s *step) []property {
	if len(s.output) == 0 {
		return s.properties
	}
	return slices.Concat([]property{{name: "Output", list: s.output}}, s.properties)
}

func (r *report) asText(top *step) []string {
	lines := r.appendStep(nil, top, "", "")
	add := func(wanted bool, line string) {
		if wanted {
			lines = append(lines, line)
		}
	}
	var changed []string
	for _, setting := range r.changed {
		changed = append(changed, setting.name+" = '"+setting.value+"'")
	}
	add(changed != nil, "Settings: "+strings.Join(changed, ", "))
	add(r.memory, "Planning:")
	add(r.memory, fmt.Sprintf("  Memory: used=%[1]dkB  allocated=%[1]dkB", kilobytes(r.query.Bytes)))
	add(r.summary, fmt.Sprintf("Planning Time: %.3f ms", milliseconds(r.query.Planning, 1)))
	add(r.serialize != "none", fmt.Sprintf("Serialization: %soutput=%dkB  format=%s",
		either(r.timing, fmt.Sprintf("time=%.3f ms  ", milliseconds(r.serializing, 1)), ""),
		kilobytes(r.outputBytes), r.serialize))
	add(r.summary && r.Analyze, fmt.Sprintf("Execution Time: %.3f ms", milliseconds(r.elapsed, 1)))
	return lines
}

func (r *report) appendStep(lines []string, s *step, indent, arrow string) []string {
	if s.subplan != "" {
		lines = append(lines, indent+s.subplan)
		indent += "  "
	}
	lines = append(lines, indent+arrow+s.title+r.figures(s))
	indent += strings.Repeat(" ", len(arrow)+2)
	for _, p := range shown(s) {
		lines = append(lines, indent+p.name+": "+p.value+strings.Join(p.list, ", "))
	}
	for _, child := range slices.Concat(s.inputs, s.subplans) {
		lines = r.appendStep(lines, child, indent, "->  ")
	}
	return lines
}

func (r *report) figures(s *step) (text string) {
	if r.costs {
		text = fmt.Sprintf("  (cost=%.2f..%.2f rows=%.0f width=%d)", s.startup, s.total, s.rows, s.width)
	}
	if !r.Analyze {
		return text
	}
	if s.stats == nil || s.stats.Passes == 0 {
		return text + " (never executed)"
	}
	passes := s.stats.Passes
	text += " (actual "
	if r.timing {
		text += fmt.Sprintf("time=%.3f..%.3f ", milliseconds(s.stats.Startup, passes),
			milliseconds(s.stats.Total, passes))
	}
	return text + fmt.Sprintf("rows=%.2f loops=%d)", float64(s.stats.Rows)/float64(passes), passes)
}
