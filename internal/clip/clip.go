// Package clip shortens UTF-8 text without breaking a character.
package clip

import "unicode/utf8"

// Bytes cuts text to at most limit bytes, between characters.
func Bytes(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}
