package follow

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/types"
)

// matcher is one call of [Lookup.Match].
type matcher struct {
	*Lookup
	settled func(change int32) bool
	join    func() error

	// The changes' keys are either chains, in the order of their hashes, or points.
	chains []chain
	points [][2]float64
}

// chain is where one change has got to among the versions with its key's hash.
type chain struct {
	hash         uint32
	change, next int32
}

func (m *matcher) offerCandidates() error {
	if m.copy == nil {
		return m.now.eachRow(m.view, m.offerStored)
	}
	if m.index == nil {
		return m.offerAll()
	}
	if err := m.probes.Run(m.noteKeys); err != nil {
		return m.offerAll() // it is for the join to say whether the error counts
	}
	if len(m.chains)+len(m.points) == 0 {
		return nil
	}
	m.task.lock(&m.index.mu)
	unsure := m.index.unsure
	m.index.mu.Unlock()
	if err := m.offer(unsure); err != nil {
		return err
	}
	if m.key.spatial {
		return m.offer(m.aroundPoints())
	}
	return m.offerChains()
}

func (m *matcher) noteKeys(batch *types.Batch) error {
	keys, changes := batch.Columns[:len(m.key.probe)], types.Data[int64](batch.Columns[len(m.key.probe)])
	var scratch []byte
	for _, row := range batch.Rows {
		switch {
		case m.key.matchesNothing(keys, row):
		case m.key.spatial:
			m.points = append(m.points, [2]float64{
				types.Data[float64](keys[0])[row], types.Data[float64](keys[1])[row],
			})
		default:
			var hash uint32
			hash, scratch = hashKey(scratch, keys, row)
			m.chains = append(m.chains, chain{hash: hash, change: int32(changes[row])})
		}
	}
	return nil
}

func (m *matcher) aroundPoints() (found []int32) {
	m.task.lock(&m.index.mu)
	defer m.index.mu.Unlock()
	var near []int32
	seen := rowSet{}
	for _, point := range m.points {
		near = m.index.around(near[:0], point[0], point[1])
		for _, version := range near {
			if !seen.has(uint64(version)) {
				seen.add(uint64(version))
				found = append(found, version)
			}
		}
	}
	return found
}

// offerChains goes down all the chains together, in rounds that double, so that a change which
// needs one match costs little even if most of the table has its key.
func (m *matcher) offerChains() error {
	slices.SortFunc(m.chains, func(a, b chain) int { return cmp.Compare(a.hash, b.hash) })
	for round := 0; len(m.chains) > 0; round++ {
		if err := m.offer(m.advance(round)); err != nil {
			return err
		}
		if err := m.flush(); err != nil {
			return err
		}
		m.chains = slices.DeleteFunc(m.chains, func(c chain) bool { return c.next == none || m.settled(c.change) })
	}
	return nil
}

// advance lists the next few versions of each distinct hash.
func (m *matcher) advance(round int) (found []int32) {
	const fewest, doublings = 8, 7
	m.task.lock(&m.index.mu)
	defer m.index.mu.Unlock()
	for i := range m.chains {
		c := &m.chains[i]
		if i > 0 && m.chains[i-1].hash == c.hash {
			c.next = m.chains[i-1].next
			continue
		}
		if round == 0 {
			c.next = m.index.first(c.hash)
		}
		for left := fewest << min(round, doublings); left > 0 && c.next != none; left-- {
			found = append(found, c.next)
			c.next = m.index.next(c.next)
		}
	}
	return found
}

func (m *matcher) offerAll() error {
	var some []int32
	count := int32(len(m.versions().places))
	for version := range count {
		some = append(some, version)
		if len(some) < types.BatchSize && version < count-1 {
			continue
		}
		if err := m.offer(some); err != nil {
			return err
		}
		some = some[:0]
	}
	return nil
}

// offer feeds those of some versions that stand at the lookup's offset.
func (m *matcher) offer(versions []int32) (err error) {
	for len(versions) > 0 && err == nil {
		versions, err = m.fillPage(versions)
		if err == nil && m.full() {
			err = m.flush()
		}
	}
	return err
}

func (m *matcher) fillPage(versions []int32) (rest []int32, _ error) {
	c := m.copy
	m.task.lock(&c.mu)
	defer c.mu.Unlock()
	for ; len(versions) > 0 && !m.full(); versions = versions[1:] {
		n := versions[0]
		if !c.stands(n, m.now.at) {
			continue
		}
		if err := m.add(c.versions.get(n).stored, shapeCache{&m.task.scheduler.copies, c, n}); err != nil {
			return nil, err
		}
	}
	return versions, nil
}

func (m *matcher) offerStored(_ uint64, stored []byte) error {
	if err := m.add(stored, shapeCache{}); err != nil || !m.full() {
		return err
	}
	return m.flush()
}

func (m *matcher) flush() error {
	if m.to == 0 {
		return nil
	}
	if err := m.join(); err != nil {
		return err
	}
	full := m.full()
	m.clear()
	if !full {
		return nil
	}
	return m.task.yield()
}
