package token

import "strings"

// host finds the longest name that ends in a dot and two or more letters, with its port. It also gives the end of
// all the labels, of which there may be more.
func (s *Scanner) host(at int) (end, labels int) {
	for separator := byte(0); ; at++ {
		start := at
		if at = s.skip(at, isASCIIAlnum); at == start {
			return end, 0
		}
		if separator == '.' && at-start >= 2 && s.skip(start, isASCIILetter) == at {
			end = at
		}
		if separator = s.byteAt(at); separator == '.' || separator == '-' || separator == '_' {
			continue
		}
		if end == at && separator == ':' && isDigit(s.byteAt(at+1)) {
			return s.skip(at+1, isDigit), 0
		}
		return end, at
	}
}

// address reads a host, a URL or an e-mail address.
func (s *Scanner) address(at int) (Kind, int) {
	end, labels := s.host(at)
	if labels != 0 && s.byteAt(labels) == '@' {
		if longer := s.email(labels); longer != 0 {
			return Email, longer
		}
	}
	if end != 0 && s.byteAt(end) == '/' && isURLByte(s.byteAt(end+1)) {
		return URL, s.skip(end, isURLByte)
	}
	return Host, end
}

// email goes on from the @.
func (s *Scanner) email(at int) int {
	if digits := s.skip(at+1, isDigit); digits > at+1 && s.exponent(digits) != 0 {
		return 0
	}
	end, _ := s.host(at + 1)
	return end
}

func isURLByte(c byte) bool { return ' ' < c && c < 0x7f && strings.IndexByte("\"<>\\^`{|}", c) < 0 }

func isNameStart(c byte) bool { return isASCIIAlnum(c) || c == '_' }
func isNameByte(c byte) bool  { return isNameStart(c) || c == '-' }

// pathAfterName goes on from the end of a file's name, and gives that if nothing more of a path follows.
func (s *Scanner) pathAfterName(end int) int {
	for at := end; ; {
		switch {
		case s.byteAt(at) == '.' && isNameStart(s.byteAt(at+1)):
			at++
		case s.byteAt(at) != '/':
			return end
		default:
			if at, end = s.leadIn(at, end); at == 0 {
				return end
			}
		}
		at = s.skip(at, isNameByte)
		end = at
	}
}

// path reads one that starts with a slash, a tilde or a dot.
func (s *Scanner) path(at int) int {
	if s.byteAt(at) == '.' && isNameStart(s.byteAt(at+1)) {
		return 0
	}
	name, end := s.leadIn(at, 0)
	if name == 0 {
		return end
	}
	return s.pathAfterName(s.skip(name, isNameByte))
}

// leadIn passes over the slashes, dots and tildes before a name, and gives its start or zero. end is where the path
// could stop so far, which it can after "..".
func (s *Scanner) leadIn(at, end int) (name, _ int) {
	for ; ; at++ {
		c, next := s.byteAt(at), s.byteAt(at+1)
		switch {
		case c == '.' && next == '.':
			at++
			next = s.byteAt(at + 1)
			if next == 0 || next == '/' || isSpace(next) {
				end = at + 1
			}
			if next != '/' {
				return 0, end
			}
		case isNameStart(next):
			return at + 1, end
		case c == '/' && next != '.' && next != '~', c != '/' && next != '/':
			return 0, end
		}
	}
}
