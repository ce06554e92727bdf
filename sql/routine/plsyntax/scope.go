package plsyntax

// Scope is the names that a place in the text can see: a chain from the latest declaration outwards. Each link is
// a variable, or the label of the block or loop that holds the links before it.
type Scope struct {
	outer    *Scope
	name     string
	variable *Variable
	label    *Label
}

// Find resolves the leading parts of a dotted name, and says how many it took: two if the first is a label.
// Any parts that are left over name fields.
func (s *Scope) Find(name []string) (variable *Variable, parts int) {
	means := func(link *Scope, part int) bool {
		return link.name == name[part] && (part == len(name)-1 || link.variable.IsRow())
	}
	var qualified *Variable
	for ; s != nil; s = s.outer {
		switch {
		case s.label != nil && s.label.Name == name[0] && qualified != nil:
			return qualified, 2
		case s.label != nil:
			qualified = nil
		case means(s, 0):
			return s.variable, 1
		case len(name) > 1 && qualified == nil && means(s, 1):
			qualified = s.variable
		}
	}
	return nil, 0
}

// declares reports whether the innermost block has this name already.
func (s *Scope) declares(name string) bool {
	for ; s.label == nil; s = s.outer {
		if s.name == name {
			return true
		}
	}
	return false
}

// findLabel gives the nearest label of a name or, for no name, the nearest loop.
func (s *Scope) findLabel(name string) *Label {
	for ; s != nil; s = s.outer {
		if s.label != nil && (name == "" && s.label.IsLoop || name != "" && s.label.Name == name) {
			return s.label
		}
	}
	return nil
}
