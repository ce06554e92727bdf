package syntax

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// explainNewer turns a syntax error into 0A000 if the grammar, which is PostgreSQL 17's, has stopped
// at something that PostgreSQL 18 accepts.
func (s *Source) explainNewer(err *pgerr.Error) *pgerr.Error {
	if err.Code != pgerr.SyntaxError || err.Position == 0 {
		return err
	}
	i, _ := slices.BinarySearchFunc(s.tokens, err.Position-1, func(t token, offset int) int {
		return cmp.Compare(int(t.start), offset)
	})
	feature := s.newerSyntax(i)
	if feature == "" {
		return err
	}
	return pgerr.Unsupported("%s", feature).At(int32(s.start(i)))
}

// newerSyntax names the syntax of PostgreSQL 18 that cannot be read from the i'th token on, or gives "".
func (s *Source) newerSyntax(i int) string {
	switch {
	case s.are(i-1, "returning", "with", "(") && s.isAny(i+2, "old", "new"):
		return "OLD or NEW in RETURNING"
	case s.isAny(0, "vacuum", "analyze", "analyse") && s.is(i, "only"):
		return "ONLY in VACUUM or ANALYZE"
	case s.are(0, "alter", "default", "privileges") && s.are(i-1, "on", "large", "objects"):
		return "a default privilege on large objects"
	case s.isAny(0, "create", "alter") && s.isAboutTable():
		return s.newerTableSyntax(i)
	}
	return ""
}

func (s *Source) isAboutTable() bool {
	const longestOpening = 6 // CREATE OR REPLACE GLOBAL TEMPORARY TABLE
	for i := 1; i <= longestOpening; i++ {
		if s.is(i, "table") {
			return true
		}
	}
	return false
}

func (s *Source) newerTableSyntax(i int) string {
	startsConstraint := s.isAny(i-1, "(", ",", "add") || s.is(i-2, "constraint")
	switch {
	case s.followsGeneration(i) && (i == len(s.tokens) || s.isAny(i, afterVirtualColumn...)):
		return "a VIRTUAL generated column (one without STORED)"
	case s.are(i, "without", "overlaps"):
		return "WITHOUT OVERLAPS"
	case s.are(i-2, ",", "period") && s.isName(i):
		return "PERIOD in a foreign key"
	case s.is(i, "enforced"):
		return either(s.is(i-1, "not"), "NOT ENFORCED", "ENFORCED")
	case s.are(i, "not", "null") && startsConstraint && s.isName(i+2):
		return "NOT NULL as a table constraint"
	case s.are(i-2, "not", "null", "no", "inherit"):
		return "NOT NULL with NO INHERIT"
	case s.are(i-3, "alter", "constraint") && s.is(i, "inherit"):
		return "ALTER CONSTRAINT with INHERIT"
	}
	return ""
}

// afterVirtualColumn are the tokens that can follow the expression of a column that is not stored.
var afterVirtualColumn = []string{
	"virtual", ",", ")", "not", "null", "constraint", "check", "unique", "primary", "references", "collate",
}

// followsGeneration reports whether the i'th token comes straight after GENERATED ALWAYS AS (…).
func (s *Source) followsGeneration(i int) bool {
	for start := i - 1; start >= 0; start-- {
		if s.are(start, "generated", "always", "as", "(") {
			return s.next(start+3) == i
		}
	}
	return false
}
