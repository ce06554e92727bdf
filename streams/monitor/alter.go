package monitor

import (
	"time"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/object"
)

func alter(env Env, statement *syntax.AlterStream, now time.Time) error {
	s, err := finder{}.Find(env, object.Name(statement.Name))
	if err != nil {
		return err
	}
	if err := object.MayAdminister(env, s.Extra); err != nil {
		return err
	}
	if s, err = streams.Edit(env, s.ID); err != nil {
		return err
	}
	switch statement.Action {
	case syntax.StreamSuspend:
		s.Def.Suspended = true
	case syntax.StreamResume:
		s.Def.Suspended, s.Def.Epoch = false, epochOf(env.Txn().Store())
		s.Def.Resumes++
	case syntax.StreamSkip:
		err = requestSkip(env, s)
	case syntax.StreamSkipAll:
		s.Def.Skip.AllThrough, s.Def.Skip.AllAt = env.Txn().Store().Position(), now
	case syntax.StreamSetProperty:
		err = s.Def.setProperties(statement.Options)
	}
	if err != nil {
		return err
	}
	return save(env, s)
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

func requestSkip(env Env, s *stream) error {
	store := env.Txn().Store()
	now, err := measure(store, s)
	if err != nil {
		return err
	}
	if stuck := s.Def.Suspended || now.Failures > 0; !stuck || now.backlog.Changes == 0 && now.Parked == 0 {
		env.Notice(pgerr.New(pgerr.SuccessfulCompletion, `stream "%s" is not stuck on anything, skipping`, nameOf(s)))
		return nil
	}
	s.Def.Skip.Count++
	s.Def.Skip.Through, s.Def.Skip.At = store.Position(), nil
	if !s.Def.Suspended {
		s.Def.Skip.At, s.Def.Skip.Parked, s.Def.Skip.Delivered = &now.Next, now.Parked, now.Delivered
	}
	return nil
}
