package monitor

import (
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/object"
)

func alter(session plug.Session, statement *syntax.AlterStream) error {
	s, err := finder{}.Find(session, object.Name(statement.Name))
	if err != nil {
		return err
	}
	if err := object.MayAdminister(session, s.Extra); err != nil {
		return err
	}
	if s, err = streams.Edit(session, s.ID); err != nil {
		return err
	}
	switch statement.Action {
	case syntax.StreamSuspend:
		s.Def.Suspended = true
	case syntax.StreamResume:
		s.Def.Suspended, s.Def.Epoch = false, epochOf(session.Txn().Store())
		s.Def.Resumes++
	case syntax.StreamSkip:
		err = requestSkip(session, s)
	case syntax.StreamSkipAll:
		s.Def.Skip.AllThrough = session.Txn().Store().Position()
	case syntax.StreamSetProperty:
		err = s.Def.setProperties(statement.Options)
	}
	if err != nil {
		return err
	}
	return save(session, s)
}

func (d *definition) setProperties(list []syntax.Option) error {
	properties, err := object.NewOptions(list)
	if err != nil {
		return err
	}
	parser := properties.Parser()
	d.MaxFailures = readMaxFailures(parser)
	return parser.Finish("ALTER STREAM")
}

func requestSkip(session plug.Session, s *stream) error {
	store := session.Txn().Store()
	now, err := measure(store, s)
	if err != nil {
		return err
	}
	if stuck := s.Def.Suspended || now.Failures > 0; !stuck || now.backlog.Changes == 0 && now.Parked == 0 {
		session.Notice(pgerr.New(pgerr.SuccessfulCompletion, `stream "%s" is not stuck on anything, skipping`, nameOf(s)))
		return nil
	}
	s.Def.Skip.Count++
	if s.Def.Skip.Through, s.Def.Skip.At = store.Position(), nil; !s.Def.Suspended {
		s.Def.Skip.At, s.Def.Skip.Parked = &now.Next, now.Parked
	}
	return nil
}
