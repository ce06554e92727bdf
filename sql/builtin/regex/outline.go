package regex

import "regexp/syntax"

// Outline gives a pattern's structure, from which an index can tell what a match must contain. It is nil if the pattern
// is invalid, or has back references or lookaround.
func Outline(pattern string, stop func() error) *syntax.Regexp {
	r, err := Compile(pattern, Options{}, stop)
	if err != nil || r.linear == nil {
		return nil
	}
	tree, _ := syntax.Parse(r.linear.String(), syntax.Perl) // which has just been compiled
	return tree
}
