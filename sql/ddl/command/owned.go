package command

import (
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
)

func (c Command) IsIdentitySequence(relation *catalog.Relation) bool {
	if relation.Sequence() == nil || relation.Sequence().Table == 0 {
		return false
	}
	table := c.Catalog().Relation(relation.Sequence().Table)
	return slices.ContainsFunc(table.Columns, func(column catalog.Column) bool {
		return column.Sequence == relation.ID
	})
}

func (c Command) SequencesOwnedBy(table catalog.OID) []*catalog.Relation {
	var sequences []*catalog.Relation
	for d := range c.Catalog().Dependents(table) {
		if sequence, ok := d.(*catalog.Relation); ok && sequence.Sequence() != nil &&
			sequence.Sequence().Table == table {
			sequences = append(sequences, sequence)
		}
	}
	return sequences
}

// RequireUnowned refuses to part a sequence from the table that owns it.
func (c Command) RequireUnowned(d catalog.Descriptor, message string) error {
	sequence, ok := d.(*catalog.Relation)
	if !ok || sequence.Sequence() == nil || sequence.Sequence().Table == 0 {
		return nil
	}
	return pgerr.New(pgerr.FeatureNotSupported, "%s", message).
		WithDetail(`Sequence "%s" is linked to table "%s".`, sequence.Name,
			c.Catalog().Relation(sequence.Sequence().Table).Name)
}

// UpdateWithSequences makes one change to an object and to each sequence that it owns.
func (c Command) UpdateWithSequences(id catalog.OID, change func(catalog.Descriptor) error) error {
	if err := Update(c, id, change); err != nil {
		return err
	}
	return lists.Each(c.SequencesOwnedBy(id), func(sequence *catalog.Relation) error {
		return Update(c, sequence.ID, change)
	})
}
