package mirror

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// restoreProcedures are for dumps. A copy that is not being kept up cannot be loaded again from its
// source, so a dump carries its rows, and then puts its stream back as it stood.
func (s *service) restoreProcedures() []run.Function {
	stream := object.TextColumns("stream_name", "source_type", "source_name", "status", "reason")
	stream = append(stream, types.Field{Name: "source_exists", Type: types.Bool},
		types.Field{Name: "suspended", Type: types.Bool})
	return declare(
		procedure{
			schema: apiSchema, name: "restore_copy", role: catalog.CDCAdmin,
			args: object.TextColumns("stream_name", "rows_from"), run: restoreCopy,
		},
		procedure{
			schema: apiSchema, name: "restore_data_stream", role: catalog.CDCAdmin, args: stream, run: s.restoreStream,
		},
	)
}

func requireSuperuser(env Env) error {
	if env.Catalog().IsSuperuser(env.Role()) {
		return nil
	}
	return pgerr.New(pgerr.InsufficientPrivilege, "permission denied: only a superuser may restore a data stream")
}

// restoreCopy makes a copy with the columns and rows of a table, as a deleted stream leaves one.
func restoreCopy(f *run.Frame, args []types.Value) ([]types.Value, error) {
	if err := requireSuperuser(f); err != nil {
		return nil, err
	}
	name, err := streamName(args[0].Text())
	if err != nil {
		return nil, err
	}
	rowsFrom, err := resolve(f, "TABLE", args[1].Text())
	if err != nil {
		return nil, err
	}
	if err := checkColumns(rowsFrom); err != nil {
		return nil, err
	}
	copied := newCopy(catalog.Header{Name: name}, rowsFrom)
	if err := f.DDL().Create(copied); err != nil {
		return nil, err
	}
	return texts("Copy restored"), fillCopy(f, f.Catalog().Relation(copied.ID), rowsFrom)
}

func fillCopy(env Env, copied, rowsFrom *catalog.Relation) error {
	query, err := env.Bind(follow.SelectAll(rowsFrom.ID))
	if err != nil {
		return err
	}
	insert, err := env.Compile(upkeep.InsertInto(copied, query.Root))
	if err != nil {
		return err
	}
	return follow.Run(env, insert, nil, nil)
}

// restoreStream gives a copy its stream again, which is suspended, halted or both.
func (s *service) restoreStream(f *run.Frame, args []types.Value) ([]types.Value, error) {
	name := args[0].Text()
	sourceType := args[1].Text()
	sourceName := args[2].Text()
	status := syncStatus(args[3].Text())
	reason := args[4].Text()
	if err := requireSuperuser(f); err != nil {
		return nil, err
	}
	copied := f.Catalog().RelationNamed(catalog.RelationalAIData, name)
	switch {
	case copied == nil:
		return nil, pgerr.New(pgerr.UndefinedTable, `there is no copy named "%s"`, name)
	case status != suspended && status != quarantined && status != stale:
		return nil, pgerr.New(pgerr.InvalidParameterValue, "a restored data stream must be %s, %s or %s", suspended,
			quarantined, stale)
	}
	restored, err := streams.New(f, catalog.RelationalAIData, name)
	if err != nil {
		return nil, err
	}
	restored.Uses, restored.Def = []catalog.OID{copied.ID}, definition{
		SourceType: sourceType, SourceName: sourceName, Copy: copied.ID,
		Suspended: args[6].Bool() || status == suspended,
		Created:   s.clock.Now(), Settings: follow.ResultSettings(f),
	}
	if status != suspended {
		restored.Def.Halted, restored.Def.Halts = status, []halt{{s.clock.Now(), reason}}
	}
	if args[5].Bool() || status == suspended {
		if err := restoreSource(f, restored, copied); err != nil {
			return nil, err
		}
	}
	return texts("Data stream restored"), restored.Save(f)
}

// restoreSource finds the source. A stream that has not halted must be able to go on from it.
func restoreSource(env Env, s *stream, copied *catalog.Relation) error {
	source, err := resolve(env, s.Def.SourceType, s.Def.SourceName)
	if err != nil {
		return err
	}
	s.Def.Source, s.Def.SourceVersion = source.ID, source.Version
	switch {
	case s.Def.Halted != "":
		return nil
	case !sameColumns(copied, source):
		return pgerr.New(pgerr.DatatypeMismatch, `the copy "%s" has other columns than its source`, copied.Name)
	}
	return requireTracked(env, source)
}
