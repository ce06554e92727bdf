// Package system serves pg_catalog and information_schema, and the functions that read the catalog.
//
// Nothing here is stored. A relation is a list of columns and a function that derives its rows from
// the descriptors, so it cannot disagree with them. Each file holds the relations and functions of
// one subject. Where Freshet lacks a feature, its relations exist and are empty.
package system

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
)

// Register adds the system relations and functions, and the source that serves every view of the
// registry. Nothing may be registered after it.
func Register(registry *plug.Registry) {
	s := newSource(registry.Functions)
	for _, view := range registry.Views {
		s.add(view)
	}
	for _, r := range slices.Concat(
		databaseRelations, classRelations, partitionRelations,
		attributeRelations, indexRelations, constraintRelations, sequenceRelations,
		viewRelations, typeRelations, routineRelations, operatorRelations, roleRelations, commentRelations,
		dependencyRelations, triggerRelations, foreignRelations, activityRelations, statisticsRelations,
		extensionRelations, collationRelations, policyRelations, absentRelations,
		operatorClassRelations, textSearchRelations,
	) {
		registry.Views = append(registry.Views, s.declare("pg_catalog", r))
	}
	for _, r := range slices.Concat(
		standardTableRelations, standardColumnRelations, standardConstraintRelations, standardDomainRelations,
	) {
		registry.Views = append(registry.Views, s.declare("information_schema", r))
	}
	registry.AddFunctions(mapped(slices.Concat(
		databaseFunctions, expressionFunctions, partitionFunctions,
		indexFunctions, constraintFunctions, sequenceFunctions, viewFunctions,
		typeFunctions, routineFunctions, roleFunctions, aclFunctions, privilegeFunctions(), commentFunctions,
		extensionFunctions, collationFunctions, policyFunctions, writableFunctions,
		dependencyFunctions, triggerFunctions, inputFunctions, nameFunctions, sizeFunctions, foreignFunctions, absentFunctions, standardFunctions,
		textSearchFunctions,
	), s.function)...)
	registry.Sources[catalog.SystemEngine], registry.Names = s, s
}
