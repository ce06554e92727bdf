package dump

import (
	"maps"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
)

// externalSchema leaves the tables to be made as any others are, so that loading contacts no server.
func (s *script) externalSchema(schema *catalog.Schema) {
	options := maps.Clone(schema.External.Options)
	for key := range schema.External.Secrets {
		options[key] = s.schemaPlaceholder(schema, key)
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(options)) {
		pairs = append(pairs, literal(key)+" = "+literal(options[key]))
	}
	s.add("CREATE EXTERNAL SCHEMA %s ENGINE = %s WITH (%s) WITH NO TABLES", s.name(schema),
		strings.ToUpper(schema.External.Engine), strings.Join(pairs, ", "))
}

func (s *script) schemaPlaceholder(schema *catalog.Schema, key string) string {
	return outbound.Placeholder(schema.External.Secrets[key], s.catalog.Database(schema.Parent).Name, schema.Name, key)
}

// externalSecrets gives one placeholder for a secret that a table has from its schema.
func (s *script) externalSecrets(table *catalog.Relation) {
	secrets, schema := table.External().Secrets, s.catalog.Schema(table.Parent)
	for _, key := range slices.Sorted(maps.Keys(secrets)) {
		placeholder := outbound.Placeholder(secrets[key], s.fullName(table), key)
		if schema.External != nil && schema.External.Secrets[key] == secrets[key] {
			placeholder = s.schemaPlaceholder(schema, key)
		}
		s.add("ALTER EXTERNAL TABLE %s SET (%s = %s)", s.name(table), literal(key), literal(placeholder))
	}
}
