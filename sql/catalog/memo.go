package catalog

import "slices"

// Memo remembers which look-ups some result was computed from, such as a plan, and so can tell whether
// the result still holds after DDL. Since every look-up is noted, a failed one too, nobody has to say
// what a result depends on. The zero Memo holds for no version.
type Memo struct {
	reads *reads
	// verified is the last version for which the reads were found to hold.
	verified *Catalog
}

// reads are look-ups with their answers.
type reads struct {
	holders map[OID]Descriptor
	lists   map[entry][]entry
	// torn says that one look-up had two answers, because the catalog moved on in between.
	torn bool
}

func (r *reads) noteHolder(id OID, d Descriptor) {
	if earlier, seen := r.holders[id]; seen && earlier != d {
		r.torn = true
	}
	r.holders[id] = d
}

func (r *reads) noteList(prefix entry, c *Catalog) {
	r.noteEntries(prefix, slices.Collect(c.ascend(prefix)))
}

func (r *reads) noteEntries(prefix entry, entries []entry) {
	if earlier, seen := r.lists[prefix]; seen && !slices.Equal(earlier, entries) {
		r.torn = true
	}
	r.lists[prefix] = entries
}

func (r *reads) include(other *reads) {
	r.torn = r.torn || other.torn
	for id, d := range other.holders {
		r.noteHolder(id, d)
	}
	for prefix, entries := range other.lists {
		r.noteEntries(prefix, entries)
	}
}

func (r *reads) holdIn(c *Catalog) bool {
	for id, d := range r.holders {
		if now, _ := c.objects.Get(id); now != d {
			return false
		}
	}
	for prefix, entries := range r.lists {
		if !slices.Equal(entries, slices.Collect(c.ascend(prefix))) {
			return false
		}
	}
	return !r.torn
}

// Remember runs compute, and notes the look-ups that it makes in [Draft.Catalog]. Calls may nest.
func (d *Draft) Remember(compute func() error) (Memo, error) {
	outer, noted := d.noting, &reads{holders: map[OID]Descriptor{}, lists: map[entry][]entry{}}
	d.noting = noted
	defer func() {
		d.noting = outer
		if outer != nil {
			outer.include(noted)
		}
	}()
	return Memo{reads: noted}, compute()
}

// Holds reports whether the look-ups of a memo give the same answers now. If so, they count as made
// again, for any memo that is being computed.
func (d *Draft) Holds(m *Memo) bool {
	if m.verified != d.view {
		if m.reads == nil || !m.reads.holdIn(d.view) {
			return false
		}
		m.verified = d.view
	}
	if d.noting != nil {
		d.noting.include(m.reads)
	}
	return true
}
