package mirror

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// restoreProcedures are for dumps. A copy that is not being kept up cannot be loaded again from its
// source, so a dump carries its rows, and then puts its stream back as it stood.
func (s *service) restoreProcedures() []builtin.Function {
	stream := object.TextColumns("stream_name", "source_type", "source_name", "status", "reason")
	stream = append(stream, types.Field{Name: "source_exists", Type: types.Bool}, types.Field{Name: "suspended", Type: types.Bool})
	return declare(
		procedure{schema: apiSchema, name: "restore_copy", role: catalog.CDCAdmin, args: object.TextColumns("stream_name", "rows_from"), run: restoreCopy},
		procedure{schema: apiSchema, name: "restore_data_stream", role: catalog.CDCAdmin, args: stream, run: s.restoreStream},
	)
}

func requireSuperuser(session plug.Session) error {
	if session.Catalog().IsSuperuser(session.Role()) {
		return nil
	}
	return pgerr.New(pgerr.InsufficientPrivilege, "permission denied: only a superuser may restore a data stream")
}

// restoreCopy makes a copy with the columns and rows of a table, as a deleted stream leaves one.
func restoreCopy(session plug.Session, args []types.Value) ([]types.Value, error) {
	if err := requireSuperuser(session); err != nil {
		return nil, err
	}
	name, err := streamName(args[0].Text())
	if err != nil {
		return nil, err
	}
	rowsFrom, err := resolve(session, "TABLE", args[1].Text())
	if err != nil {
		return nil, err
	}
	if err := checkColumns(rowsFrom); err != nil {
		return nil, err
	}
	copied := newCopy(catalog.Header{Name: name}, rowsFrom)
	if err := session.Registry().Schema.Create(session, copied); err != nil {
		return nil, err
	}
	return texts("Copy restored"), fillCopy(session, session.Catalog().Relation(copied.ID), rowsFrom)
}

func fillCopy(session plug.Session, copied, rowsFrom *catalog.Relation) error {
	query, err := session.Bind(follow.SelectAll(rowsFrom.ID))
	if err != nil {
		return err
	}
	insert, err := session.Compile(upkeep.InsertInto(copied, query.Root))
	if err != nil {
		return err
	}
	return follow.Run(session, insert, nil, nil)
}

// restoreStream gives a copy its stream again, which is suspended, halted or both.
func (s *service) restoreStream(session plug.Session, args []types.Value) ([]types.Value, error) {
	name, sourceType, sourceName, status, reason := args[0].Text(), args[1].Text(), args[2].Text(), syncStatus(args[3].Text()), args[4].Text()
	if err := requireSuperuser(session); err != nil {
		return nil, err
	}
	copied := session.Catalog().RelationNamed(catalog.RelationalAIData, name)
	switch {
	case copied == nil:
		return nil, pgerr.New(pgerr.UndefinedTable, `there is no copy named "%s"`, name)
	case status != suspended && status != quarantined && status != stale:
		return nil, pgerr.New(pgerr.InvalidParameterValue, "a restored data stream must be %s, %s or %s", suspended, quarantined, stale)
	}
	restored, err := streams.New(session, catalog.RelationalAIData, name)
	if err != nil {
		return nil, err
	}
	restored.Uses, restored.Def = []catalog.OID{copied.ID}, definition{
		SourceType: sourceType, SourceName: sourceName, Copy: copied.ID, Suspended: args[6].Bool() || status == suspended,
		Created: s.clock.Now(), Settings: follow.ResultSettings(session),
	}
	if status != suspended {
		restored.Def.Halted, restored.Def.Halts = status, []halt{{s.clock.Now(), reason}}
	}
	if args[5].Bool() || status == suspended {
		if err := restoreSource(session, restored, copied); err != nil {
			return nil, err
		}
	}
	return texts("Data stream restored"), restored.Save(session)
}

// restoreSource finds the source. A stream that has not halted must be able to go on from it.
func restoreSource(session plug.Session, s *stream, copied *catalog.Relation) error {
	source, err := resolve(session, s.Def.SourceType, s.Def.SourceName)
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
	return requireTracked(session, source)
}
