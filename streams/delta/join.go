package delta

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// join stores each side's rows by their keys, and looks each changed row up among those of the other side.
type join struct {
	*store
	sides      [2]side
	nullsMatch []bool
	givesPairs bool
	// judge is nil if all the pairs that are found match, or are left for the next segment to judge.
	judge, out *outlet

	// pairs have been found and wait to be judged. Their members are copies, in arena.
	pairs []pair
	arena []byte
}

// alone says when a side's row is in the result without a partner.
type alone uint8

const (
	never alone = iota
	whenMatched
	whenUnmatched
)

func (a alone) holds(matches int64) bool { return a != never && (matches > 0) == (a == whenMatched) }

// side is one input of a join. Its rows are filed under their keys, and then as its index has it.
type side struct {
	join          *join
	prefix        []byte
	layout        layout
	index         index // nil if the keys are all
	alone         alone
	given, judged filler
	changes       bag[probe]
}

// probe is how a changed row is looked up. Its key starts with keysLen bytes of keys.
type probe struct {
	keysLen int
	extent  extent
	matches int64
}

// filler puts a side's columns in an outlet.
type filler struct {
	decoder *row.Decoder
	vectors []*types.Vector
}

func (f filler) fill(stored []byte) error { return f.decoder.Append(f.vectors, stored) }

// pair is a changed row and a stored one of the other side.
type pair struct {
	changed  *entry[probe]
	stored   member
	approved bool
}

// take is the Sink for rows of the side's columns, its keys, and its index's values.
func (s *side) take(batch *types.Batch) error {
	keys := batch.Columns[len(s.layout.columns):][:len(s.join.nullsMatch)]
	indexed := batch.Columns[len(s.layout.columns)+len(keys) : len(batch.Columns)-1]
	var change Change
	for _, position := range batch.Rows {
		i := int(position)
		change = Change{appendKeys(change.Key[:0], keys, i), s.layout.appendRow(change.Row[:0], batch.Columns, i),
			Weights(batch)[i]}
		if s.join.cannotMatch(keys, indexed, i) {
			if err := s.giveAlone(change.Row, 0, change.Weight); err != nil {
				return err
			}
			continue
		}
		note := probe{keysLen: len(change.Key)}
		if s.index != nil {
			note.extent = s.index.measure(indexed, i)
			change.Key = s.index.file(change.Key, note.extent)
		}
		s.changes.add(change, note)
	}
	if s.changes.crowded(s.join.memory, maxHeldBytes) {
		return s.join.settle()
	}
	return nil
}

func (j *join) cannotMatch(keys, indexed []*types.Vector, i int) bool {
	for k, key := range keys {
		if key.Nulls[i] && !j.nullsMatch[k] {
			return true
		}
	}
	return slices.ContainsFunc(indexed, func(value *types.Vector) bool { return value.Nulls[i] })
}

func (s *side) other() *side {
	if s == &s.join.sides[0] {
		return &s.join.sides[1]
	}
	return &s.join.sides[0]
}

// giveAlone gives a row with no partner, if it belongs in the result with so many matches.
func (s *side) giveAlone(stored []byte, matches, weight int64) error {
	if !s.alone.holds(matches) {
		return nil
	}
	for _, vector := range s.other().given.vectors {
		vector.Append(types.Null)
	}
	if err := s.given.fill(stored); err != nil {
		return err
	}
	return s.join.out.endRow(weight, len(stored))
}

// settle handles the rows that went before those that came, which spares it pairs that never existed.
func (j *join) settle() error {
	var went, came [2][]entry[probe]
	for i := range j.sides {
		changes := j.sides[i].changes.drain(j.memory)
		split, _ := slices.BinarySearchFunc(changes, 0, func(e entry[probe], zero int) int {
			return cmp.Compare(e.Weight, int64(zero))
		})
		went[i], came[i] = changes[:split], changes[split:]
	}
	for i, changes := range [...][]entry[probe]{went[0], went[1], came[0], came[1]} {
		if err := j.sides[i%2].apply(changes); err != nil {
			return err
		}
	}
	return j.out.flush()
}

func (s *side) apply(changes []entry[probe]) error {
	if len(changes) == 0 {
		return nil
	}
	slices.SortFunc(changes, func(a, b entry[probe]) int { return kv.Forward.Compare(a.Key, b.Key) })
	others := s.join.open(kv.Forward)
	defer others.Close()
	for i := range changes {
		if err := s.findPairs(others, &changes[i]); err != nil {
			return err
		}
	}
	if err := s.judgePairs(); err != nil {
		return err
	}
	return lists.Each(changes, func(change entry[probe]) error {
		if err := s.join.add(s.prefix, change.Change, change.note.matches); err != nil {
			return err
		}
		return s.giveAlone(change.Row, change.note.matches, change.Weight)
	})
}

func (s *side) findPairs(others reader, changed *entry[probe]) error {
	j, other := s.join, s.other()
	found := func(m member) (bool, error) {
		start := len(j.arena)
		j.arena = append(append(j.arena, m.key...), m.row...)
		m.key, m.row = j.arena[start:][:len(m.key)], j.arena[start+len(m.key):]
		j.pairs = append(j.pairs, pair{changed, m, j.judge == nil})
		if len(j.pairs) < types.BatchSize && len(j.arena) < maxHeldBytes {
			return true, nil
		}
		return true, s.judgePairs()
	}
	keys := slices.Concat(other.prefix, changed.Key[:changed.note.keysLen])
	if other.index == nil {
		return others.each(kv.PrefixSpan(keys), found)
	}
	return search(others, other.index, keys, changed.note.extent, found)
}

// judgePairs handles the pairs that have been found for changes to this side.
func (s *side) judgePairs() error {
	j := s.join
	if j.judge != nil {
		if err := s.askJudge(); err != nil {
			return err
		}
	}
	for _, p := range j.pairs {
		if !p.approved {
			continue
		}
		if err := s.match(p); err != nil {
			return err
		}
	}
	j.pairs, j.arena = j.pairs[:0], j.arena[:0]
	return nil
}

func (s *side) askJudge() error {
	judge := s.join.judge
	for number, p := range s.join.pairs {
		if err := cmp.Or(s.judged.fill(p.changed.Row), s.other().judged.fill(p.stored.row)); err != nil {
			return err
		}
		judge.vectors[len(judge.vectors)-2].Append(types.Int(number))
		if err := judge.endRow(p.changed.Weight*p.stored.weight, len(p.changed.Row)+len(p.stored.row)); err != nil {
			return err
		}
	}
	return judge.flush()
}

// approve is the Sink for the numbers of the pairs that match.
func (j *join) approve(batch *types.Batch) error {
	numbers := types.Data[int64](batch.Columns[0])
	for _, i := range batch.Rows {
		j.pairs[numbers[i]].approved = true
	}
	return nil
}

func (s *side) match(p pair) error {
	j, other := s.join, s.other()
	if s.alone != never {
		p.changed.note.matches += p.stored.weight
	}
	if other.alone != never {
		if err := other.countMatches(p.stored.key, p.changed.Weight); err != nil {
			return err
		}
	}
	if !j.givesPairs {
		return nil
	}
	if err := cmp.Or(s.given.fill(p.changed.Row), other.given.fill(p.stored.row)); err != nil {
		return err
	}
	return j.out.endRow(p.changed.Weight*p.stored.weight, len(p.changed.Row)+len(p.stored.row))
}

// countMatches adds to a stored row's matches. With the first or the last of them, the row alone comes or goes.
func (s *side) countMatches(key []byte, more int64) error {
	old, err := s.join.get(key)
	if err != nil {
		return err
	}
	m, err := decodeMember(key, old)
	if err != nil {
		return err
	}
	before := m.matches
	m.matches += more
	if err := s.join.replace(key, old, m.encode()); err != nil || (before > 0) == (m.matches > 0) {
		return err
	}
	return cmp.Or(s.giveAlone(m.row, before, -m.weight), s.giveAlone(m.row, m.matches, m.weight))
}
