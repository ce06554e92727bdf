package delta

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// join is an inner join. It stores each side's rows by their join key, and looks up each changed
// row among those of the other side.
type join struct {
	*Circuit
	sides [2]side
	out   *outlet
}

// side is one input of a join. In the state, its prefix, a join key and a hash of a row lead to
// that row's weight and the row.
type side struct {
	prefix  []byte
	shape   *catalog.Relation
	decoder *row.Decoder
	// vectors are this side's among those of the join's outlet.
	vectors []*types.Vector
	changes Bag
	circuit *Circuit
}

func (b *builder) join(n *plan.Join, want demand) weighted {
	if !isInner(n) {
		return b.refuse()
	}
	inputs, conditions := flatten(n)
	conditions = slices.Concat(conditions, want.conditions)
	halves := splitLast(inputs, conditions)
	terms := sortTerms(conditions, halves)
	want.conditions = terms.rest
	columns := [2][]*plan.Column{want.pick(halves[0].Output()), want.pick(halves[1].Output())}
	j := &join{Circuit: b.Circuit, out: newOutlet(want.segment, slices.Concat(columns[:]...))}
	if slices.ContainsFunc(j.out.columns, unstorable) {
		return b.refuse()
	}
	for i, half := range halves {
		shape := shapeOf(columns[i])
		j.sides[i] = side{
			circuit: b.Circuit, prefix: b.newPrefix(), shape: shape, decoder: row.NewDecoder(shape, nil),
			vectors: j.out.vectors[i*len(columns[0]):],
		}
		b.connect(half, terms.own[i], append(exprsOf(columns[i]), terms.keys[i]...), j.sides[i].take)
	}
	b.settlers = append(b.settlers, j.settle)
	return j.out.scan().where(terms.rest)
}

func isInner(n *plan.Join) bool { return n.Kind == plan.Inner && !n.Lateral }

// flatten lists the inputs and the conditions of a tree of inner joins.
func flatten(n plan.Node) (inputs []plan.Node, conditions []plan.Expr) {
	join, isJoin := n.(*plan.Join)
	if !isJoin || !isInner(join) {
		return []plan.Node{n}, nil
	}
	lefts, leftConditions := flatten(join.Left)
	rights, rightConditions := flatten(join.Right)
	return slices.Concat(lefts, rights), slices.Concat(leftConditions, rightConditions, plan.Conjuncts(join.On))
}

// splitLast orders inputs so that each has an equality with those before it, where it can, and
// returns the join of all but the last, and the last.
func splitLast(inputs []plan.Node, conditions []plan.Expr) [2]plan.Node {
	joined, rest := inputs[0], inputs[1:]
	for len(rest) > 1 {
		next := max(0, slices.IndexFunc(rest, func(input plan.Node) bool {
			return len(sortTerms(conditions, [2]plan.Node{joined, input}).keys[0]) > 0
		}))
		joined = &plan.Join{Left: joined, Right: rest[next]}
		rest = slices.Delete(rest, next, next+1)
	}
	return [2]plan.Node{joined, rest[0]}
}

// joinTerms are conditions as a join applies them: to one half alone, as equal keys, or to the pairs.
type joinTerms struct {
	own, keys [2][]plan.Expr
	rest      []plan.Expr
}

func sortTerms(conditions []plan.Expr, halves [2]plan.Node) (terms joinTerms) {
	left, right := plan.SetOf(halves[0].Output()...), plan.SetOf(halves[1].Output()...)
	for _, condition := range conditions {
		switch a, b, isEquality := equated(condition); {
		case within(condition, left):
			terms.own[0] = append(terms.own[0], condition)
		case within(condition, right):
			terms.own[1] = append(terms.own[1], condition)
		case isEquality && within(a, left) && within(b, right):
			terms.keys = [2][]plan.Expr{append(terms.keys[0], a), append(terms.keys[1], b)}
		case isEquality && within(b, left) && within(a, right):
			terms.keys = [2][]plan.Expr{append(terms.keys[0], b), append(terms.keys[1], a)}
		default:
			terms.rest = append(terms.rest, condition)
		}
	}
	return terms
}

// equated gives the operands of an equality that holds just when their keys are the same bytes.
func equated(condition plan.Expr) (a, b plan.Expr, ok bool) {
	call, isCall := condition.(*plan.Call)
	if !isCall || call.Func.Comparison != builtin.Equal {
		return nil, nil, false
	}
	a, b = call.Args[0], call.Args[1]
	return a, b, a.Type() != types.Row && types.SameKeys(a.Type(), b.Type())
}

func within(e plan.Expr, columns plan.ColumnSet) bool {
	for column := range plan.Uses(e) {
		if !columns[column] {
			return false
		}
	}
	return true
}

// take is the Sink for rows of the side's columns followed by its keys.
func (s *side) take(batch *types.Batch) error {
	width, weights := len(s.shape.Columns), Weights(batch)
	keys := batch.Columns[width : len(batch.Columns)-1]
	var key, stored []byte
	for _, i := range batch.Rows {
		if slices.ContainsFunc(keys, func(key *types.Vector) bool { return key.Nulls[i] }) {
			continue
		}
		key, stored = appendKey(key[:0], keys, int(i)), row.Append(stored[:0], s.shape, batch.Columns[:width], int(i))
		if err := s.changes.Add(s.circuit.memory, key, stored, weights[i]); err != nil {
			return err
		}
	}
	return nil
}

// settle handles the rows that went before those that came, so that it never pairs two rows that
// did not exist together: an expression might fail on such a pair.
func (j *join) settle() error {
	left, right := &j.sides[0], &j.sides[1]
	for _, sign := range []int64{-1, 1} {
		if err := j.apply(left, right, sign); err != nil {
			return err
		}
		if err := j.apply(right, left, sign); err != nil {
			return err
		}
	}
	left.changes, right.changes = Bag{}, Bag{}
	return j.out.flush()
}

// apply handles those of a side's changes whose weights have a sign.
func (j *join) apply(own, other *side, sign int64) error {
	if len(own.changes.Entries) == 0 {
		return nil
	}
	matches := j.env.Txn().Latest().Scan(j.state, kv.PrefixSpan(other.prefix), kv.Forward)
	defer matches.Close()
	for _, change := range own.changes.Entries {
		if change.Weight*sign <= 0 {
			continue
		}
		if err := j.remember(own, change); err != nil {
			return err
		}
		matches.Reset(kv.PrefixSpan(append(other.prefix, change.Key...)))
		if err := j.pair(own, other, change, matches); err != nil {
			return err
		}
	}
	return nil
}

func (j *join) pair(own, other *side, change Entry, matches kv.Iterator) error {
	changed := []byte(change.Row)
	for matches.Next() {
		match := matches.Record().Value
		weight, n := binary.Varint(match)
		if n <= 0 {
			return errCorruptState()
		}
		if err := own.decoder.Append(own.vectors, changed); err != nil {
			return err
		}
		if err := other.decoder.Append(other.vectors, match[n:]); err != nil {
			return err
		}
		if err := j.out.endRow(change.Weight*weight, len(changed)+len(match)); err != nil {
			return err
		}
	}
	return matches.Err()
}

func (j *join) remember(own *side, change Entry) error {
	const hashLen = 16
	hash := sha256.Sum256([]byte(change.Row))
	key := slices.Concat(own.prefix, []byte(change.Key), hash[:hashLen])
	known, _, err := j.recall(key)
	weight, _ := binary.Varint(known)
	weight += change.Weight
	switch {
	case err != nil:
		return err
	case weight < 0:
		return errCorruptState()
	case weight == 0:
		return j.env.Txn().Delete(j.state, key)
	}
	return j.env.Txn().Put(j.state, key, append(binary.AppendVarint(nil, weight), change.Row...))
}
