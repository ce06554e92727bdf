// Package partitioning says which partition a row belongs in, and which partitions a query can leave unread.
//
// A [Layout] is one partitioned table's partitions, with their bounds turned into spans of index keys, so that ranges
// and lists of any type are searched alike. Routing and the partition constraint are ordinary expressions built on
// layouts (locate.go), and a [Pruner] matches a scan's conditions against them (prune.go).
package partitioning

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// Env is where a table's partitions and its bound key come from.
type Env interface {
	Catalog() *catalog.Catalog
	Rules(table *catalog.Relation) (*plan.Rules, error)
}

// nowhere stands for no partition.
const nowhere = -1

// Layout is some partitions of one table. It never changes.
type Layout struct {
	// Parts are in the order of their bounds, with the default last.
	Parts    []*catalog.Relation
	rules    *plan.Rules
	strategy catalog.Strategy
	// spans are those of a range or a list, in order, and fallback is the default's position.
	spans    []ownedSpan
	fallback int
	// moduli are those in use, and slots has the position of each hash partition.
	moduli []uint64
	slots  map[hashSlot]int
}

type ownedSpan struct {
	kv.Span
	owner *catalog.Relation
	part  int
}

type hashSlot struct{ modulus, remainder uint64 }

// LayoutOf lays out all of a table's own partitions.
func LayoutOf(env Env, table *catalog.Relation) (*Layout, error) {
	return NewLayout(env, table, env.Catalog().Partitions(table))
}

// NewLayout lays out some partitions of a table.
func NewLayout(env Env, table *catalog.Relation, parts []*catalog.Relation) (*Layout, error) {
	rules, err := env.Rules(table)
	if err != nil {
		return nil, err
	}
	l := &Layout{rules: rules, strategy: table.Partitioning().Strategy, fallback: nowhere}
	if l.strategy == catalog.ByHash {
		l.layHashes(parts)
		return l, nil
	}
	return l, l.laySpans(parts)
}

func (l *Layout) layHashes(parts []*catalog.Relation) {
	l.slots = map[hashSlot]int{}
	l.Parts = slices.SortedFunc(slices.Values(parts), func(a, b *catalog.Relation) int {
		x, y := a.Partition(), b.Partition()
		return cmp.Or(cmp.Compare(x.Modulus, y.Modulus), cmp.Compare(x.Remainder, y.Remainder))
	})
	for i, part := range l.Parts {
		bound := part.Partition()
		l.moduli, l.slots[hashSlot{bound.Modulus, bound.Remainder}] = append(l.moduli, bound.Modulus), i
	}
	l.moduli = slices.Compact(l.moduli)
}

func (l *Layout) laySpans(parts []*catalog.Relation) error {
	for _, part := range parts {
		spans, err := l.SpansOf(part.Partition())
		if err != nil {
			return err
		}
		for _, span := range spans {
			l.spans = append(l.spans, ownedSpan{Span: span, owner: part})
		}
	}
	slices.SortFunc(l.spans, func(a, b ownedSpan) int { return bytes.Compare(a.Start, b.Start) })
	positions := map[*catalog.Relation]int{}
	for i, span := range l.spans {
		if _, placed := positions[span.owner]; !placed {
			positions[span.owner], l.Parts = len(l.Parts), append(l.Parts, span.owner)
		}
		l.spans[i].part = positions[span.owner]
	}
	if i := slices.IndexFunc(parts, func(part *catalog.Relation) bool { return part.Partition().Default }); i >= 0 {
		l.fallback, l.Parts = len(l.Parts), append(l.Parts, parts[i])
	}
	return nil
}

// Key is the table's partition key, over the row of its rules.
func (l *Layout) Key() []plan.Expr { return l.rules.PartitionKey }

// Default is the default partition, or nil.
func (l *Layout) Default() *catalog.Relation {
	if l.fallback == nowhere {
		return nil
	}
	return l.Parts[l.fallback]
}

// SpansOf gives the keys that a range or a list takes.
func (l *Layout) SpansOf(bound *catalog.Partition) (spans []kv.Span, err error) {
	for i := range bound.In {
		key, err := l.encode(bound.In[i : i+1])
		if err != nil {
			return nil, err
		}
		spans = append(spans, kv.PrefixSpan(key))
	}
	if bound.From == nil {
		return spans, nil
	}
	start, startErr := l.encode(bound.From)
	end, endErr := l.encode(bound.To)
	return []kv.Span{{Start: start, End: end}}, cmp.Or(startErr, endErr)
}

func (l *Layout) encode(values []catalog.BoundValue) (key []byte, err error) {
	for i, bound := range values {
		if bound.Extreme != 0 {
			return row.AppendExtreme(key, bound.Extreme > 0), nil
		}
		t := l.Key()[i].Type()
		value, err := ValueOf(bound, t)
		if err != nil {
			return nil, err
		}
		key = row.AppendKey(key, catalog.IndexKey{}, t, value)
	}
	return key, nil
}

// ValueOf reads a bound's value that is no extreme.
func ValueOf(bound catalog.BoundValue, t *types.Type) (types.Value, error) {
	if bound.Stored == nil {
		return types.Null, nil
	}
	return t.LoadStored(string(bound.Stored))
}

// Overlapping finds a partition that has some of a span's keys, or gives nil.
func (l *Layout) Overlapping(span kv.Span) *catalog.Relation {
	if met := l.meeting(span); len(met) > 0 {
		return met[0].owner
	}
	return nil
}

// after is the position of the first span that ends beyond a key.
func (l *Layout) after(key []byte) int {
	i, isEnd := slices.BinarySearchFunc(l.spans, key, func(s ownedSpan, key []byte) int {
		return bytes.Compare(s.End, key)
	})
	if isEnd {
		i++
	}
	return i
}

// meeting gives the spans that share keys with one, whose End may be open.
func (l *Layout) meeting(span kv.Span) []ownedSpan {
	first := l.after(span.Start)
	last := first
	for last < len(l.spans) && (span.End == nil || bytes.Compare(l.spans[last].Start, span.End) < 0) {
		last++
	}
	return l.spans[first:last]
}

// find gives the position of the partition for the values of a key, or nowhere. It may use the room of buffer.
func (l *Layout) find(values []types.Value, buffer *[]byte) int {
	if l.strategy == catalog.ByHash {
		hash := hashKey(l.Key(), values)
		for _, modulus := range l.moduli {
			if part, found := l.slots[hashSlot{modulus, hash % modulus}]; found {
				return part
			}
		}
		return nowhere
	}
	key := (*buffer)[:0]
	for i, value := range values {
		if value.IsNull() && l.strategy == catalog.ByRange {
			return l.fallback
		}
		key = row.AppendKey(key, catalog.IndexKey{}, l.Key()[i].Type(), value)
	}
	*buffer = key
	if i := l.after(key); i < len(l.spans) && l.spans[i].Contains(key) {
		return l.spans[i].part
	}
	return l.fallback
}
