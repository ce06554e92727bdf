package spell

import (
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/partitioning"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Bound is a partition's FOR VALUES clause, or DEFAULT. key is that of the table above.
func Bound(env types.Env, bound *catalog.Partition, key []plan.Expr) (_ string, err error) {
	list := func(values []catalog.BoundValue, sameType bool) string {
		texts := make([]string, len(values))
		for i := 0; err == nil && i < len(values); i++ {
			t := key[0].Type()
			if !sameType {
				t = key[i].Type()
			}
			texts[i], err = boundValue(env, values[i], t)
		}
		return "(" + strings.Join(texts, ", ") + ")"
	}
	clause := fmt.Sprintf("FOR VALUES WITH (modulus %d, remainder %d)", bound.Modulus, bound.Remainder)
	switch {
	case bound.Default:
		clause = "DEFAULT"
	case bound.In != nil:
		clause = "FOR VALUES IN " + list(bound.In, true)
	case bound.From != nil:
		clause = "FOR VALUES FROM " + list(bound.From, false) + " TO " + list(bound.To, false)
	}
	return clause, err
}

// boundValue leaves unquoted what would be read as a constant of its type.
func boundValue(env types.Env, bound catalog.BoundValue, t *types.Type) (string, error) {
	if bound.Extreme != 0 {
		return map[int8]string{-1: "MINVALUE", 1: "MAXVALUE"}[bound.Extreme], nil
	}
	value, err := partitioning.ValueOf(bound, t)
	if value.IsNull() {
		return "NULL", err
	}
	text := t.Text(env, value)
	switch unsigned := text != "" && text[0] >= '0' && text[0] <= '9'; {
	case t == types.Bool:
		return fmt.Sprint(value.Bool()), nil
	case unsigned && (t == types.Int4 || t == types.Numeric && strings.Contains(text, ".")):
		return text, nil
	}
	return syntax.QuoteLiteral(text), nil
}

// partitionBy is the table's PARTITION BY clause, after a space, or "".
func (s *Speller) partitionBy() string {
	by := s.Table.Partitioning()
	if by == nil {
		return ""
	}
	terms := s.keyTerms(by.Keys)
	for i, key := range by.Keys {
		terms[i] += s.Catalog().SpellCollation(s.Path(), key.Collation)
	}
	return " PARTITION BY " + by.Strategy.String() + " (" + strings.Join(terms, ", ") + ")"
}

// attach has the statement that makes the table a partition, if it is one.
func (s *Speller) attach(name func(Viewer, catalog.Descriptor) string) []string {
	above := s.Catalog().PartitionedAbove(s.Table)
	if above == nil {
		return nil
	}
	rules, err := s.Rules(above)
	if err != nil {
		return []string{s.keep("", err)}
	}
	return []string{"ALTER TABLE " + name(s, above) + " ATTACH PARTITION " + name(s, s.Table) + " " +
		s.keep(Bound(s.Env, s.Table.Partition(), rules.PartitionKey))}
}

// unattached is a table as it must be made before it can be attached: a partition's identities are its parent's.
func unattached(table *catalog.Relation) *catalog.Relation {
	if table.Partition() == nil {
		return table
	}
	table = catalog.Clone(table)
	for i := range table.Columns {
		table.Columns[i].Identity, table.Columns[i].Sequence = "", 0
	}
	return table
}
