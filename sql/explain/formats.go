package explain

import (
	"bytes"
	"encoding/json"
	"strings"
)

// formats write a document, laid out as PostgreSQL does.
var formats = map[string]func(document []property) string{"json": asJSON, "yaml": asYAML, "xml": asXML}

// quote writes a string for JSON, which suits YAML too.
func quote(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return strings.TrimSuffix(out.String(), "\n")
}

func (p property) scalar() string { return either(p.isNumber, p.value, quote(p.value)) }

func asJSON(document []property) string {
	var indented bytes.Buffer
	text := "[" + jsonObject(document) + "]"
	if json.Indent(&indented, []byte(text), "", "  ") != nil {
		return text // nested too deeply for the library
	}
	return indented.String()
}

func jsonObject(members []property) string {
	return "{" + joined(members, func(p property) string { return quote(p.name) + ":" + jsonValue(p) }) + "}"
}

func jsonValue(p property) string {
	switch {
	case p.members != nil:
		return jsonObject(p.members)
	case p.plans != nil:
		return "[" + joined(p.plans, jsonObject) + "]"
	case p.list != nil:
		return "[" + joined(p.list, quote) + "]"
	}
	return p.scalar()
}

func joined[T any](items []T, write func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = write(item)
	}
	return strings.Join(texts, ",")
}

func asYAML(document []property) string {
	return strings.Join(appendYAML(nil, document, "- ", "  "), "\n")
}

// appendYAML starts the first member's line with lead, and the others' with indent.
func appendYAML(lines []string, members []property, lead, indent string) []string {
	for _, p := range members {
		isNested := p.members != nil || p.plans != nil || p.list != nil
		lines, lead = append(lines, lead+p.name+": "+either(isNested, "", p.scalar())), indent
		lines = appendYAML(lines, p.members, indent+"  ", indent+"  ")
		for _, plan := range p.plans {
			lines = appendYAML(lines, plan, indent+"  - ", indent+"    ")
		}
		for _, item := range p.list {
			lines = append(lines, indent+"  - "+quote(item))
		}
	}
	return lines
}

var xmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#x0d;")

func asXML(document []property) string {
	lines := []string{`<explain xmlns="http://www.postgresql.org/2009/explain">`}
	return strings.Join(append(appendXML(lines, property{name: "Query", members: document}, "  "), "</explain>"), "\n")
}

func appendXML(lines []string, p property, indent string) []string {
	tag, children := strings.ReplaceAll(p.name, " ", "-"), p.members
	for _, plan := range p.plans {
		children = append(children, property{name: "Plan", members: plan})
	}
	for _, item := range p.list {
		children = append(children, property{name: "Item", value: item})
	}
	if children == nil {
		return append(lines, indent+"<"+tag+">"+xmlEscaper.Replace(p.value)+"</"+tag+">")
	}
	lines = append(lines, indent+"<"+tag+">")
	for _, child := range children {
		lines = appendXML(lines, child, indent+"  ")
	}
	return append(lines, indent+"</"+tag+">")
}
