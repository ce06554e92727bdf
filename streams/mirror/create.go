package mirror

import (
	"regexp"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/tracking"
	"github.com/freshetdb/freshet/streams/upkeep"
)

var validName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,62}$`)

func streamName(written string) (string, error) {
	if !validName.MatchString(written) {
		return "", pgerr.New(pgerr.InvalidName, `invalid data stream name "%s"`, written).
			WithHint("Use up to 63 letters, digits and underscores, and do not start with a digit.")
	}
	return strings.ToLower(written), nil
}

func (s *service) create(f *run.Frame, args []types.Value) ([]types.Value, error) {
	source, sourceType, err := dereference(f, types.As[*jsonb.Value](args[0]))
	if err != nil {
		return nil, err
	}
	name, err := streamName(args[1].Text())
	if err != nil {
		return nil, err
	}
	if err := requireTracked(f, source); err != nil {
		return nil, err
	}
	if err := s.requireLoading(f.Catalog()); err != nil {
		return nil, err
	}
	if err := checkColumns(source); err != nil {
		return nil, err
	}
	if err := makeRoom(f, name, source, args[2].Bool()); err != nil {
		return nil, err
	}
	created, err := streams.New(f, catalog.RelationalAIData, name)
	if err != nil {
		return nil, err
	}
	created.Def = definition{
		Source: source.ID, SourceType: sourceType, Created: s.clock.Now(), Settings: follow.ResultSettings(f),
	}
	return texts("Datastream created successfully."), attachCopy(f, created, source)
}

// requireTracked also locks the tables beneath a view, so that tracking stays on until the commit.
func requireTracked(env Env, source *catalog.Relation) error {
	if source.Temporary {
		return pgerr.Unsupported("a data stream on a temporary %s", source.Kind())
	}
	if _, err := env.Bind(follow.SelectAll(source.ID)); err != nil {
		return err
	}
	return tracking.Require(env.Catalog(), source)
}

var copiedTypes = []*types.Type{
	types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric,
	types.Text, types.Varchar, types.Bpchar, types.Name, types.Bytea,
	types.Date, types.Time, types.Timestamp, types.Timestamptz, types.UUID,
}

func checkColumns(source *catalog.Relation) error {
	for _, column := range source.Columns {
		if column.Type.Category != types.CategoryEnum && !slices.Contains(copiedTypes, column.Type) {
			return pgerr.New(pgerr.FeatureNotSupported, `a data stream cannot copy column "%s" of type %s`,
				column.Name, column.Type).
				WithHint("Create a view that leaves the column out or casts it to text, and a data stream on that view.")
		}
	}
	return nil
}

// makeRoom drops the stream that has a name, and its copy. The copy of the same owner's stream on
// the same source stays, with its grants and the views on it, and is reloaded.
func makeRoom(env Env, name string, source *catalog.Relation, force bool) error {
	cat, schema := env.Catalog(), env.DDL()
	copied := cat.RelationNamed(catalog.RelationalAIData, name)
	switch {
	case copied == nil:
		return nil
	case !force:
		return pgerr.New(pgerr.DuplicateObject, `a data stream or a copy named "%s" already exists`, name).
			WithHint("Choose another name, or replace it with force_overwrite => TRUE.")
	case slices.Contains(follow.Beneath(cat, follow.SelectAll(source.ID)), copied):
		return pgerr.New(pgerr.InvalidObjectDefinition, `data stream "%s" cannot replace its own source`, name)
	}
	if extra := cat.ExtraNamed(catalog.RelationalAIData, string(streams), name); extra != nil {
		old, err := streams.Decode(extra)
		if err != nil {
			return err
		}
		if err := schema.Drop(extra, false); err != nil {
			return err
		}
		if old.Def.Source == source.ID && copied.Owner == env.Role() && sameColumns(copied, source) {
			return nil
		}
	}
	return schema.Drop(copied, false)
}

func sameColumns(a, b *catalog.Relation) bool {
	return slices.EqualFunc(a.Columns, b.Columns, func(a, b catalog.Column) bool {
		return a.Name == b.Name && a.TypeID == b.TypeID && a.Mod == b.Mod
	})
}

// attachCopy saves a stream as running, with the copy that has its name or else a new one.
func attachCopy(env Env, s *stream, source *catalog.Relation) error {
	copied := env.Catalog().RelationNamed(catalog.RelationalAIData, s.Name)
	if copied == nil {
		copied = newCopy(catalog.Header{Name: s.Name}, source)
		if err := env.DDL().Create(copied); err != nil {
			return err
		}
	}
	s.Uses, s.Def.Copy, s.Def.Halted = []catalog.OID{copied.ID}, copied.ID, ""
	s.Def.SourceName, s.Def.SourceVersion = fullName(env.Catalog(), source), source.Version
	if err := s.Save(env); err != nil {
		return err
	}
	return upkeep.Open(env, specOf(env.Catalog(), s))
}

func newCopy(header catalog.Header, source *catalog.Relation) *catalog.Relation {
	header.Parent = catalog.RelationalAIData
	form := &catalog.Table{Stored: catalog.Stored{ContentKeyed: true}, ReadOnly: true}
	copied := &catalog.Relation{Header: header, Form: form}
	for _, column := range source.Columns {
		copied.AddColumn(catalog.Column{Name: column.Name, Type: column.Type, Mod: column.Mod})
	}
	return copied
}

// revive has a quarantined stream load its source again, under the source's present columns.
func revive(env Env, s *stream) error {
	if env.Catalog().Relation(s.Def.Source) == nil {
		return pgerr.New(pgerr.UndefinedTable, "the source %s was dropped", s.Def.SourceName).
			WithHint("Delete the data stream, or %s.", recreateAdvice)
	}
	source, err := resolve(env, s.Def.SourceType, s.Def.sourceName(env.Catalog()))
	if err != nil {
		return err
	}
	if err := requireTracked(env, source); err != nil {
		return err
	}
	if err := checkColumns(source); err != nil {
		return err
	}
	if old := env.Catalog().Relation(s.Def.Copy); !sameColumns(old, source) {
		if err := replaceCopy(env, s, old, source); err != nil {
			return err
		}
	}
	return attachCopy(env, s, source)
}

// replaceCopy gives a stream an empty copy with other columns, and the same owner and grants.
func replaceCopy(env Env, s *stream, old, source *catalog.Relation) error {
	s.Uses = nil
	if err := s.Save(env); err != nil {
		return err
	}
	schema := env.DDL()
	if err := schema.Drop(old, false); err != nil {
		return err
	}
	return schema.Create(newCopy(catalog.Header{
		Name: old.Name, Owner: old.Owner, Grants: old.Grants, Comment: old.Comment,
	}, source))
}
