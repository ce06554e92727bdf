package mirror

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/object"
)

func (s *service) streamProcedures() []builtin.Function {
	get := onStream("get_data_stream", streamRow)
	get.columns, get.reads = streamColumns, true
	return declare(
		procedure{
			schema: apiSchema, name: "create_data_stream", role: catalog.CDCAdmin, run: s.create,
			args: []types.Field{
				{Name: "object_reference", Type: types.JSONB}, {Name: "stream_name", Type: types.Text}, {Name: "force_overwrite", Type: types.Bool},
			},
			defaults: []types.Value{types.Of(false)},
		},
		onStream("suspend_data_stream", suspend),
		onStream("resume_data_stream", resume),
		onStream("delete_data_stream", func(session plug.Session, found *stream) ([]types.Value, error) {
			return texts("Data stream deleted successfully."), session.Registry().Schema.Drop(session, found.Extra, false)
		}),
		get,
	)
}

// onStream declares a procedure whose one argument names a stream.
func onStream(name string, run func(plug.Session, *stream) ([]types.Value, error)) procedure {
	return procedure{
		schema: apiSchema, name: name, role: catalog.CDCAdmin, args: object.TextColumns("object_fq_name"),
		run: func(session plug.Session, args []types.Value) ([]types.Value, error) {
			found, err := find(session, args[0].Text())
			if err != nil {
				return nil, err
			}
			return run(session, found)
		},
	}
}

// find looks for a stream by its own name, and then by its source's.
func find(session plug.Session, name string) (*stream, error) {
	cat := session.Catalog()
	if extra := cat.ExtraNamed(catalog.RelationalAIData, string(streams), strings.ToLower(name)); extra != nil {
		return streams.Decode(extra)
	}
	all, err := allStreams(cat)
	if err != nil {
		return nil, err
	}
	switch matches := slices.DeleteFunc(all, func(s *stream) bool { return !namesSource(session, name, s) }); len(matches) {
	case 0:
		return nil, pgerr.New(pgerr.UndefinedObject, `data stream "%s" does not exist`, name)
	case 1:
		return matches[0], nil
	}
	return nil, pgerr.New(pgerr.AmbiguousAlias, `"%s" has more than one data stream`, name).WithHint("Give the stream's name.")
}

// namesSource knows a source that is gone, or that the role cannot look up, by its full name.
func namesSource(session plug.Session, name string, s *stream) bool {
	parts, err := syntax.ParseName(name)
	if err != nil {
		return false
	}
	if id, _ := session.Catalog().FindRelationID(session.Path(), parts); id == s.Def.Source {
		return true
	}
	full, _ := syntax.ParseName(s.Def.sourceName(session.Catalog()))
	return slices.Equal(parts, full)
}

func suspend(session plug.Session, found *stream) ([]types.Value, error) {
	s, err := streams.Edit(session, found.ID)
	if err != nil {
		return nil, err
	}
	s.Def.Suspended = true
	return texts("Data stream suspended"), s.Save(session)
}

func resume(session plug.Session, found *stream) ([]types.Value, error) {
	s, err := streams.Edit(session, found.ID)
	if err != nil {
		return nil, err
	}
	switch s.Def.Suspended = false; s.Def.Halted {
	case stale:
		err = pgerr.New(pgerr.ObjectNotInPrerequisiteState, `data stream "%s" is stale`, s.Name).
			WithHint("Create it again with force_overwrite => TRUE.")
	case quarantined:
		err = revive(session, s)
	default:
		err = s.Save(session)
	}
	return texts("Data stream resumed"), err
}
