package explain

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// writer lays out a tree of steps.
type writer struct {
	Options
	elapsed time.Duration
}

func milliseconds(total time.Duration, passes int64) float64 {
	return total.Seconds() * 1000 / float64(passes)
}

// shown is a step's properties, with its output first.
func shown(s *step) []property {
	if len(s.output) == 0 {
		return s.properties
	}
	return slices.Concat([]property{{name: "Output", list: s.output}}, s.properties)
}

func (w writer) asText(top *step) []string {
	lines := w.appendStep(nil, top, "", "")
	if w.summary && w.Analyze {
		lines = append(lines, fmt.Sprintf("Execution Time: %.3f ms", milliseconds(w.elapsed, 1)))
	}
	return lines
}

func (w writer) appendStep(lines []string, s *step, indent, arrow string) []string {
	if s.subplan != "" {
		lines = append(lines, indent+s.subplan)
		indent += "  "
	}
	lines = append(lines, indent+arrow+s.title+w.figures(s))
	indent += strings.Repeat(" ", len(arrow)+2)
	for _, p := range shown(s) {
		lines = append(lines, indent+p.name+": "+p.value+strings.Join(p.list, ", "))
	}
	for _, child := range slices.Concat(s.inputs, s.subplans) {
		lines = w.appendStep(lines, child, indent, "->  ")
	}
	return lines
}

func (w writer) figures(s *step) (text string) {
	if w.costs {
		text = fmt.Sprintf("  (cost=%.2f..%.2f rows=%.0f width=%d)", s.startup, s.total, s.rows, s.width)
	}
	if !w.Analyze {
		return text
	}
	if s.stats == nil || s.stats.Passes == 0 {
		return text + " (never executed)"
	}
	passes := s.stats.Passes
	text += " (actual "
	if w.timing {
		text += fmt.Sprintf("time=%.3f..%.3f ", milliseconds(s.stats.Startup, passes),
			milliseconds(s.stats.Total, passes))
	}
	return text + fmt.Sprintf("rows=%.2f loops=%d)", float64(s.stats.Rows)/float64(passes), passes)
}

// object is the members of a JSON object, in order.
type object []string

func (o *object) add(name, value string) { *o = append(*o, quote(name)+":"+value) }

func (o *object) addNumber(name string, decimals int, value float64) {
	o.add(name, fmt.Sprintf("%.*f", decimals, value))
}

func (o object) String() string { return "{" + strings.Join(o, ",") + "}" }

func quote(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return out.String()
}

func (w writer) asJSON(top *step) ([]string, error) {
	var result object
	result.add("Plan", w.object(top, "").String())
	if w.summary && w.Analyze {
		result.addNumber("Execution Time", 3, milliseconds(w.elapsed, 1))
	}
	var indented bytes.Buffer
	err := json.Indent(&indented, []byte("["+result.String()+"]"), "", "  ")
	return []string{indented.String()}, err
}

func (w writer) object(s *step, relationship string) object {
	var o object
	o.add("Node Type", quote(s.nodeType))
	if relationship != "" {
		o.add("Parent Relationship", quote(relationship))
	}
	if s.subplan != "" {
		o.add("Subplan Name", quote(s.subplan))
	}
	o.addProperties(s.identity)
	w.addFigures(&o, s)
	o.addProperties(shown(s))
	var children []string
	for i, input := range s.inputs {
		children = append(children,
			w.object(input, either(s.nodeType == "Append", "Member", either(i == 0, "Outer", "Inner"))).String())
	}
	for _, subplan := range s.subplans {
		children = append(children,
			w.object(subplan, either(strings.HasPrefix(subplan.subplan, "SubPlan"), "SubPlan", "InitPlan")).String())
	}
	if children != nil {
		o.add("Plans", "["+strings.Join(children, ",")+"]")
	}
	return o
}

func (o *object) addProperties(properties []property) {
	for _, p := range properties {
		if p.list == nil {
			o.add(p.name, either(p.isNumber, p.value, quote(p.value)))
			continue
		}
		items := make([]string, len(p.list))
		for i, item := range p.list {
			items[i] = quote(item)
		}
		o.add(p.name, "["+strings.Join(items, ",")+"]")
	}
}

func (w writer) addFigures(o *object, s *step) {
	if w.costs {
		o.addNumber("Startup Cost", 2, s.startup)
		o.addNumber("Total Cost", 2, s.total)
		o.addNumber("Plan Rows", 0, s.rows)
		o.addNumber("Plan Width", 0, float64(s.width))
	}
	if s.stats == nil {
		return
	}
	passes := max(s.stats.Passes, 1)
	if w.timing {
		o.addNumber("Actual Startup Time", 3, milliseconds(s.stats.Startup, passes))
		o.addNumber("Actual Total Time", 3, milliseconds(s.stats.Total, passes))
	}
	o.addNumber("Actual Rows", 2, float64(s.stats.Rows)/float64(passes))
	o.addNumber("Actual Loops", 0, float64(s.stats.Passes))
}
