package regex

import (
	"io"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/freshetdb/freshet/internal/valuesize"
)

const (
	// bytesPerInstruction is about what Go's regexp takes to compile and run one.
	bytesPerInstruction = 256
	// uninterruptedSteps is the work that a search may do without asking whether to stop.
	uninterruptedSteps = 1 << 24
)

// instructions estimates the size of the program that a pattern compiles to.
func instructions(node *syntax.Regexp) int {
	count := 1
	if node.Op == syntax.OpLiteral {
		count = len(node.Rune)
	}
	for _, sub := range node.Sub {
		count += instructions(sub)
	}
	return count * max(1, node.Min, node.Max)
}

// matchBytes is the size of a Match.
func (r *Regex) matchBytes() int { return 24 + 16*(r.groups+1) }

// Bytes estimates the memory of a search, in which each instruction may carry a Match of its own.
func (r *Regex) Bytes() int { return r.instructions * (bytesPerInstruction + r.matchBytes()) }

// checkPattern bounds what parsing takes, before the size of the program is known.
func checkPattern(pattern string) error { return valuesize.Check(len(pattern) * bytesPerInstruction) }

// isLong reports whether a search may take long, as its time is that of text × pattern.
func (r *Regex) isLong(text string) bool { return len(text)*r.instructions > uninterruptedSteps }

// search runs one of Go's programs. A long search reads its text through a reader that ends early
// when it is told to stop.
func (r *Regex) search(program *regexp.Regexp, text string) (Match, error) {
	if !r.isLong(text) {
		return program.FindStringSubmatchIndex(text), r.stop()
	}
	reader := stoppable{stop: r.stop}
	reader.text.Reset(text)
	return program.FindReaderSubmatchIndex(&reader), r.stop()
}

type stoppable struct {
	text strings.Reader
	stop func() error
}

func (s *stoppable) ReadRune() (rune, int, error) {
	if s.stop() != nil {
		return 0, 0, io.EOF
	}
	return s.text.ReadRune()
}
