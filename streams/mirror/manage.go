package mirror

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/object"
)

func (s *service) streamProcedures() []run.Function {
	get := onStream("get_data_stream", streamRow)
	get.columns, get.reads = streamColumns, true
	return declare(
		procedure{
			schema: apiSchema, name: "create_data_stream", role: catalog.CDCAdmin, run: s.create,
			args: []types.Field{
				{Name: "object_reference", Type: types.JSONB}, {Name: "stream_name", Type: types.Text},
				{Name: "force_overwrite", Type: types.Bool},
			},
			defaults: []types.Value{types.Of(false)},
		},
		onStream("suspend_data_stream", suspend),
		onStream("resume_data_stream", resume),
		onStream("delete_data_stream", func(f *run.Frame, found *stream) ([]types.Value, error) {
			return texts("Data stream deleted successfully."), f.DDL().Drop(found.Extra, false)
		}),
		get,
	)
}

// onStream declares a procedure whose one argument names a stream.
func onStream(name string, act func(*run.Frame, *stream) ([]types.Value, error)) procedure {
	return procedure{
		schema: apiSchema, name: name, role: catalog.CDCAdmin, args: object.TextColumns("object_fq_name"),
		run: func(f *run.Frame, args []types.Value) ([]types.Value, error) {
			found, err := find(f, args[0].Text())
			if err != nil {
				return nil, err
			}
			return act(f, found)
		},
	}
}

// find looks for a stream by its own name, and then by its source's.
func find(env Env, name string) (*stream, error) {
	cat := env.Catalog()
	if extra := cat.ExtraNamed(catalog.RelationalAIData, string(streams), strings.ToLower(name)); extra != nil {
		return streams.Decode(extra)
	}
	all, err := allStreams(cat)
	if err != nil {
		return nil, err
	}
	switch matches := slices.DeleteFunc(all, func(s *stream) bool { return !namesSource(env, name, s) }); len(matches) {
	case 0:
		return nil, pgerr.New(pgerr.UndefinedObject, `data stream "%s" does not exist`, name)
	case 1:
		return matches[0], nil
	}
	return nil, pgerr.New(pgerr.AmbiguousAlias, `"%s" has more than one data stream`, name).
		WithHint("Give the stream's name.")
}

// namesSource knows a source that is gone, or that the role cannot look up, by its full name.
func namesSource(env Env, name string, s *stream) bool {
	parts, err := syntax.ParseName(name)
	if err != nil {
		return false
	}
	if id, _ := env.Catalog().FindRelationID(env.Path(), parts); id == s.Def.Source {
		return true
	}
	full, _ := syntax.ParseName(s.Def.sourceName(env.Catalog()))
	return slices.Equal(parts, full)
}

func suspend(f *run.Frame, found *stream) ([]types.Value, error) {
	s, err := streams.Edit(f, found.ID)
	if err != nil {
		return nil, err
	}
	s.Def.Suspended = true
	return texts("Data stream suspended"), s.Save(f)
}

func resume(f *run.Frame, found *stream) ([]types.Value, error) {
	s, err := streams.Edit(f, found.ID)
	if err != nil {
		return nil, err
	}
	s.Def.Suspended = false
	switch s.Def.Halted {
	case stale:
		err = pgerr.New(pgerr.ObjectNotInPrerequisiteState, `data stream "%s" is stale`, s.Name).
			WithHint("Create it again with force_overwrite => TRUE.")
	case quarantined:
		err = revive(f, s)
	default:
		err = s.Save(f)
	}
	return texts("Data stream resumed"), err
}
