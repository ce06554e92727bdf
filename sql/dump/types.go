package dump

import (
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/spell"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Types, functions and tables can each be built on any of the others, since every relation has a row type.
// So each is made when something first needs it, and the stages pass over what has been made already.

// ensure makes an object, with no rows, unless that has begun. id may also be that of an array type.
func (s *script) ensure(id catalog.OID) {
	if definer := s.catalog.TypeDefiner(id); definer != nil {
		id = definer.Head().ID
	}
	object := s.catalog.Get(id)
	if object == nil || isGiven(object) || s.begun[id] {
		return
	}
	s.begun[id] = true
	switch object := object.(type) {
	case *catalog.Enum:
		s.enum(object)
	case *catalog.Domain:
		s.domain(object)
	case *catalog.Range:
		s.rangeType(object)
	case *catalog.Routine:
		s.ensure(object.Result)
		for _, param := range object.Params {
			s.ensure(param.Type)
		}
		for i := 0; object.Aggregate != nil && i < len(object.Uses()); i++ {
			s.ensure(object.Uses()[i])
		}
		s.function(object)
	case *catalog.Relation:
		s.ensureRelation(object)
	}
}

func (s *script) ensureRelation(relation *catalog.Relation) {
	if relation.Parent == catalog.RelationalAIData {
		s.fail(pgerr.Unsupported("a dump of a type or a function that is built on %s", relation.Name))
		return
	}
	for _, column := range relation.Columns {
		s.ensure(column.TypeID)
	}
	for _, id := range s.needs(relation) {
		// A table's texts are left to name derived relations late, as long as no column's type does.
		if needed := s.catalog.Relation(id); needed == nil || relation.Query() != nil || !isDerived(needed) {
			s.ensure(id)
		}
	}
	s.enter(relation)
	if relation.Query() == nil {
		s.create(table{relation, s.stagesOf(relation, "")})
	} else {
		s.createView(relation, s.recreations[relation.ID])
	}
}

func isDerived(relation *catalog.Relation) bool {
	return relation.Query() != nil || relation.Parent == catalog.RelationalAIData
}

func (s *script) enum(enum *catalog.Enum) {
	labels := make([]string, len(enum.Labels))
	for i, label := range enum.Labels {
		labels[i] = literal(label.Name)
	}
	s.enter(enum)
	s.add("CREATE TYPE %s AS ENUM (%s)", s.name(enum), strings.Join(labels, ", "))
	s.handOver(enum)
}

// rangeType leaves a multirange to be made with its range.
func (s *script) rangeType(r *catalog.Range) {
	for _, id := range r.Uses() {
		s.ensure(id)
	}
	if r.Multi {
		return
	}
	multi := s.catalog.Multirange(r.ID)
	s.enter(r)
	attributes := "subtype = " + s.catalog.SpellType(s.catalog.DatabaseOf(r), r.Type.Range.Subtype, types.NoMod, s.name)
	if r.Collation != "" {
		attributes += ", collation = " + syntax.QuoteName(r.Collation)
	}
	if r.Diff != nil && r.Diff.ID != 0 {
		attributes += ", subtype_diff = " + s.catalog.QualifiedName(s.catalog.Get(r.Diff.ID))
	} else if r.Diff != nil {
		attributes += ", subtype_diff = pg_catalog." + syntax.QuoteName(r.Diff.Name)
	}
	s.add("CREATE TYPE %s AS RANGE (%s, multirange_type_name = %s)", s.name(r), attributes, s.name(multi))
	s.handOver(r)
	s.comment(multi)
}

// domain adds the rules apart, since a function that one of them calls may take the domain itself.
func (s *script) domain(domain *catalog.Domain) {
	stages := s.stagesOfDomain(domain)
	s.ensure(domain.Over)
	s.enter(domain)
	s.addAll(stages.Create)
	for _, text := range domain.Texts() {
		for _, name := range text.Names {
			s.ensure(name.ID)
		}
	}
	s.enter(domain)
	s.addAll(stages.Rules...)
	s.handOver(domain)
}

// linkDomain adds the constraints that the rows need not meet.
func (s *script) linkDomain(domain *catalog.Domain) {
	if link := s.stagesOfDomain(domain).Link; link != nil {
		s.enter(domain)
		s.addAll(link...)
	}
}

func (s *script) stagesOfDomain(domain *catalog.Domain) (stages spell.DomainStages) {
	s.session.Within(s.catalog.DatabaseOf(domain), func() {
		var err error
		stages, err = spell.RecreateDomain(s.session, domain)
		s.fail(err)
	})
	return stages
}
