package external

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/clip"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// localEnum finds or creates, in a table's schema, the type with a remote enum's name and labels. If the name means
// something else there, it gains a number.
func localEnum(env Env, table *catalog.Relation, enum *remote.Enum) (*types.Type, error) {
	sameLabel := func(label types.Label, name string) bool { return label.Name == name }
	for name, number := types.ClipName(enum.Name), 1; ; number++ {
		existing := env.Catalog().EnumNamed(table.Parent, name)
		if existing != nil && slices.EqualFunc(existing.Labels, enum.Labels, sameLabel) {
			return existing.Type, nil
		}
		if existing == nil && name != table.Name && env.Catalog().RelationID(table.Parent, name) == 0 {
			return createEnum(env, table.Parent, name, enum.Labels)
		}
		suffix := fmt.Sprint("_", number)
		name = clip.Bytes(enum.Name, types.MaxNameBytes-len(suffix)) + suffix
	}
}

func createEnum(env Env, schema catalog.OID, name string, labels []string) (*types.Type, error) {
	quoted := make([]string, len(labels))
	for i, label := range labels {
		quoted[i] = syntax.QuoteLiteral(label)
	}
	_, err := env.Exec(fmt.Sprintf("CREATE TYPE %s.%s AS ENUM (%s)",
		syntax.QuoteName(env.Catalog().Schema(schema).Name), syntax.QuoteName(name), strings.Join(quoted, ", ")))
	if err != nil {
		return nil, err
	}
	return env.Catalog().EnumNamed(schema, name).Type, nil
}

// extendEnum adds to a local enum the labels that the remote one has gained, if that is all that has changed.
func extendEnum(env Env, t *types.Type, labels []string) error {
	enum := env.Catalog().Enum(t.OID)
	var had []string
	for _, label := range enum.Labels {
		had = append(had, label.Name)
	}
	isNew := func(label string) bool { return !slices.Contains(had, label) }
	if !slices.Equal(slices.DeleteFunc(slices.Clone(labels), isNew), had) {
		return nil
	}
	name := syntax.QuoteName(env.Catalog().Schema(enum.Parent).Name) + "." + syntax.QuoteName(enum.Name)
	place := ""
	for _, label := range slices.Backward(labels) {
		if isNew(label) {
			_, err := env.Exec("ALTER TYPE " + name + " ADD VALUE " + syntax.QuoteLiteral(label) + place)
			if err != nil {
				return err
			}
		}
		place = " BEFORE " + syntax.QuoteLiteral(label)
	}
	return nil
}
