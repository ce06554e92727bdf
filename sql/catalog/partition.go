package catalog

import (
	"iter"
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
)

// Strategy is spelled as in pg_partitioned_table.partstrat.
type Strategy string

// The strategies.
const (
	ByRange Strategy = "r"
	ByList  Strategy = "l"
	ByHash  Strategy = "h"
)

// String names the strategy as PARTITION BY does.
func (s Strategy) String() string {
	return map[Strategy]string{ByRange: "RANGE", ByList: "LIST", ByHash: "HASH"}[s]
}

// Partitioning makes a table one whose rows are in its partitions. It is only ever replaced whole.
//
// Partitions are tables with the same columns, by name and in any order. Each of the table's indexes, foreign keys and
// row triggers has a part in each partition that Inherits it, and each of its checks one of the same name.
type Partitioning struct {
	Strategy Strategy   `json:"strategy"`
	Keys     []IndexKey `json:"keys"`
	// Combined says that the table's own space and log have a copy of all its partitions' rows and changes. To those
	// who follow logs it is then a table like any other. The spaces of its indexes stay empty.
	Combined bool `json:"combined,omitempty"`
}

// Partition is a table's place in a partitioned one. It is only ever replaced whole.
type Partition struct {
	Of      OID  `json:"of"`
	Default bool `json:"default,omitempty"`
	// In, or From and To, or Modulus and Remainder are set, by the strategy.
	In        []BoundValue `json:"in,omitempty"`
	From      []BoundValue `json:"from,omitempty"`
	To        []BoundValue `json:"to,omitempty"`
	Modulus   uint64       `json:"modulus,omitempty"`
	Remainder uint64       `json:"remainder,omitempty"`
}

// BoundValue is a value of a partition key's type, in its stored form; nil is NULL.
type BoundValue struct {
	Stored []byte `json:"stored"`
	// Extreme is -1 for MINVALUE and 1 for MAXVALUE.
	Extreme int8 `json:"extreme,omitempty"`
}

// Partitioning is nil unless the relation is a partitioned table.
func (r *Relation) Partitioning() *Partitioning {
	if table := r.Table(); table != nil {
		return table.Partitioning
	}
	return nil
}

// Partition is nil unless the relation is a partition.
func (r *Relation) Partition() *Partition {
	if table := r.Table(); table != nil {
		return table.Partition
	}
	return nil
}

// IsPartitioned reports whether the relation's rows are in partitions.
func (r *Relation) IsPartitioned() bool { return r.Partitioning() != nil }

// IsCombined is [Partitioning.Combined].
func (r *Relation) IsCombined() bool { return r.IsPartitioned() && r.Partitioning().Combined }

// CombinedTables gives those of all databases.
func (c *Catalog) CombinedTables() iter.Seq[*Relation] {
	return find[*Relation](c, entry{list: combinedTables})
}

// PositionsIn gives, for each of the relation's columns, the position of its namesake in another of its tree.
func (r *Relation) PositionsIn(other *Relation) []int {
	positions := make([]int, len(r.Columns))
	for i, column := range r.Columns {
		positions[i] = other.Position(other.Column(column.Name).ID)
	}
	return positions
}

// PartitionedAbove is the table of which another is a partition, or nil.
func (c *Catalog) PartitionedAbove(table *Relation) *Relation {
	if table.Partition() == nil {
		return nil
	}
	return c.Relation(table.Partition().Of)
}

// Ancestors lists the tables above a partition, the nearest first.
func (c *Catalog) Ancestors(table *Relation) (above []*Relation) {
	for table = c.PartitionedAbove(table); table != nil; table = c.PartitionedAbove(table) {
		above = append(above, table)
	}
	return above
}

// IsBeneath reports whether a table is a partition of another, at any depth.
func (c *Catalog) IsBeneath(table *Relation, ancestor OID) bool {
	return slices.ContainsFunc(c.Ancestors(table), func(above *Relation) bool { return above.ID == ancestor })
}

// Partitions lists a table's own partitions, oldest first.
func (c *Catalog) Partitions(table *Relation) []*Relation {
	if !table.IsPartitioned() {
		return nil
	}
	return slices.Collect(find[*Relation](c, entry{scope: table.ID, list: partitions}))
}

// Tree lists a table and all that are beneath it, level by level.
func (c *Catalog) Tree(table *Relation) []*Relation {
	tree := []*Relation{table}
	for i := 0; i < len(tree); i++ {
		tree = append(tree, c.Partitions(tree[i])...)
	}
	return tree
}

// Leaves lists the tables that hold a table's rows: itself, unless it is partitioned.
func (c *Catalog) Leaves(table *Relation) []*Relation {
	return slices.DeleteFunc(c.Tree(table), (*Relation).IsPartitioned)
}

// IndexIn finds what stands for an index in a table of its tree, at or beneath the index's own. It gives nil if that
// table has yet to be given one.
func (c *Catalog) IndexIn(table *Relation, index OID) *Index {
	return lists.First(table.Indexes(), func(x Index) bool {
		for x.ID != index && x.Inherits != 0 {
			_, above := c.Index(x.Inherits)
			if above == nil {
				return false
			}
			x = *above
		}
		return x.ID == index
	})
}

// ReachesAll reports whether every partition beneath a table has its part of an index. One that was made with ONLY
// does not, until those are attached.
func (c *Catalog) ReachesAll(table *Relation, index OID) bool {
	return !table.IsPartitioned() ||
		!slices.ContainsFunc(c.Tree(table)[1:], func(part *Relation) bool { return c.IndexIn(part, index) == nil })
}

// ForeignKeyIn finds what stands for a foreign key of a table in one at or beneath that.
func (c *Catalog) ForeignKeyIn(table *Relation, key OID) *ForeignKey {
	if own := lists.First(table.ForeignKeys(), func(k ForeignKey) bool { return k.ID == key }); own != nil {
		return own
	}
	above := c.ForeignKeyIn(c.PartitionedAbove(table), key)
	return lists.First(table.ForeignKeys(), func(k ForeignKey) bool { return k.Inherits == above.ID })
}

// Reference is a foreign key with its table.
type Reference struct {
	From *Relation
	*ForeignKey
}

// ReferencesTo lists the foreign keys that may point at a table's rows, as they were declared: to it or to a table
// above it.
func (c *Catalog) ReferencesTo(table *Relation) (references []Reference) {
	for ; table != nil; table = c.PartitionedAbove(table) {
		for from, key := range c.ForeignKeysTo(table.ID) {
			if key.Inherits == 0 {
				references = append(references, Reference{from, key})
			}
		}
	}
	return references
}
