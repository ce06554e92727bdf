package token

import "strings"

func isXMLNameStart(c byte) bool { return isASCIILetter(c) || c == ':' || c == '_' }

func (s *Scanner) xmlName(at int) int {
	length := strings.IndexFunc(s.text[at:], func(r rune) bool {
		return !IsAlphanumeric(r) && !strings.ContainsRune(":_.-", r)
	})
	if length < 0 {
		return len(s.text)
	}
	return at + length
}

// entity goes on from after the ampersand.
func (s *Scanner) entity(at int) int {
	end := at
	switch {
	case isXMLNameStart(s.byteAt(at)):
		end = s.xmlName(at)
	case s.byteAt(at) == '#' && s.byteAt(at+1)|0x20 == 'x':
		at += 2
		end = s.skip(at, func(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' })
	case s.byteAt(at) == '#':
		at++
		end = s.skip(at, isDigit)
	}
	if end == at || s.byteAt(end) != ';' {
		return 0
	}
	return end + 1
}

// tag goes on from after the <.
func (s *Scanner) tag(at int) int {
	switch c, next := s.byteAt(at), s.byteAt(at+1); {
	case strings.HasPrefix(s.text[at:], "!--"):
		if length := strings.Index(s.text[at+3:], "-->"); length >= 0 {
			return at + 3 + length + 3
		}
	case c == '!' && next|0x20 == 'd', c == '?' && next == 'x':
		return s.attributes(at + 2)
	case isXMLNameStart(c), c == '/' && isASCIILetter(next):
		return s.element(at)
	}
	return 0
}

func (s *Scanner) element(at int) int {
	end := s.xmlName(at + 1)
	if strings.HasPrefix(s.text[end:], "/>") {
		return end + 2
	}
	if s.byteAt(end) != '>' && !isSpace(s.byteAt(end)) {
		return 0
	}
	if name, closes := strings.CutPrefix(s.text[at:end], "/"); strings.EqualFold(name, "script") ||
		strings.EqualFold(name, "style") {
		s.inScript = !closes
	}
	return s.attributes(end)
}

func (s *Scanner) attributes(at int) int {
	for quote := byte(0); at < len(s.text); at++ {
		switch c := s.text[at]; {
		case quote != 0 && c == '\\':
			at++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '>':
			return at + 1
		case c == '"' || c == '\'':
			quote = c
		case !isASCIIAlnum(c) && !isSpace(c) && strings.IndexByte("=-_#/:.&?%~", c) < 0:
			return 0
		}
	}
	return 0
}
