package scan

import (
	"bytes"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// indexSpans lists the parts of an index that an access reads, in the order of reading: one for
// each combination of the probes' values. With no access it lists the whole table.
type indexSpans struct {
	index    *catalog.Index
	probes   []probe
	backward bool
	// exact is set when a combination is a whole key, of at most one entry.
	exact bool

	lower, upper *rangeEnd
	rangeType    *types.Type

	prefix []byte
	done   bool
}

// probe is the values wanted of one key column, encoded.
type probe struct {
	value *eval.Expr
	typ   *types.Type
	list  bool
	data  []byte
	keys  [][]byte
	at    int
}

type rangeEnd struct {
	value *eval.Expr
	row.Bound
}

func newIndexSpans(b flow.Builder, access *plan.Access) *indexSpans {
	if access == nil {
		return &indexSpans{}
	}
	index := access.Index
	exact := index.Unique && !index.Deferrable && len(access.Equal) == len(index.Keys)
	s := &indexSpans{index: index, backward: access.Backward, exact: exact}
	for _, equal := range access.Equal {
		p := probe{value: b.Scope.Compile(equal.Value, nil), typ: equal.Value.Type(), list: equal.List}
		if p.list {
			p.typ = p.typ.Elem
		}
		s.probes = append(s.probes, p)
	}
	end := func(bound *plan.Bound) *rangeEnd {
		if bound == nil {
			return nil
		}
		s.rangeType = bound.Value.Type()
		return &rangeEnd{b.Scope.Compile(bound.Value, nil), row.Bound{Inclusive: bound.Inclusive}}
	}
	s.lower, s.upper = end(access.Lower), end(access.Upper)
	return s
}

func (s *indexSpans) open() (err error) {
	s.done = false
	for i := range s.probes {
		if err := s.probes[i].load(s.index.Keys[i], s.backward); err != nil {
			return err
		}
		s.done = s.done || len(s.probes[i].keys) == 0
	}
	for _, end := range [...]*rangeEnd{s.lower, s.upper} {
		if end == nil {
			continue
		}
		if end.Value, err = end.value.Value(); err != nil {
			return err
		}
		s.done = s.done || end.Value.IsNull()
	}
	return nil
}

func (p *probe) load(key catalog.IndexKey, backward bool) error {
	p.data, p.keys, p.at = p.data[:0], p.keys[:0], 0
	value, err := p.value.Value()
	if value.IsNull() || err != nil {
		return err
	}
	values := []types.Value{value}
	if p.list {
		values = types.As[*types.Array](value).Values
	}
	for _, value := range values {
		if !value.IsNull() {
			start := len(p.data)
			p.data = row.AppendKey(p.data, key, p.typ, value)
			p.keys = append(p.keys, p.data[start:])
		}
	}
	slices.SortFunc(p.keys, bytes.Compare)
	p.keys = slices.CompactFunc(p.keys, bytes.Equal)
	if backward {
		slices.Reverse(p.keys)
	}
	return nil
}

// nextPrefix gives the next combination, which holds until the next call.
func (s *indexSpans) nextPrefix() []byte {
	s.prefix = s.prefix[:0]
	for i := range s.probes {
		s.prefix = append(s.prefix, s.probes[i].keys[s.probes[i].at]...)
	}
	s.done = true
	for i := len(s.probes) - 1; i >= 0 && s.done; i-- {
		p := &s.probes[i]
		p.at = (p.at + 1) % len(p.keys)
		s.done = p.at == 0
	}
	return s.prefix
}

func (s *indexSpans) nextSpan() kv.Span {
	prefix := s.nextPrefix()
	if s.rangeType == nil {
		return kv.PrefixSpan(prefix)
	}
	return row.KeySpan(prefix, s.index.Keys[len(s.probes)], s.rangeType, s.lower.bound(), s.upper.bound())
}

func (e *rangeEnd) bound() *row.Bound {
	if e == nil {
		return nil
	}
	return &e.Bound
}
