package subscribe

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/txn"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

func (s *service) drop(f *run.Frame, statement *pg.DropSubscriptionStmt) error {
	e, err := s.edit(f, statement.Subname)
	if statement.MissingOk && pgerr.Is(err, pgerr.UndefinedObject) {
		f.Notice(pgerr.New(pgerr.SuccessfulCompletion, "%v, skipping", err))
		return nil
	}
	if err != nil {
		return err
	}
	if e.def.Slot != "" && f.InBlock() {
		return txn.ErrInBlock("DROP SUBSCRIPTION")
	}
	// The source comes last, as what is done there cannot be undone.
	if err := e.forget(); err != nil {
		return err
	}
	return blame(f.Context(), e.releaseSource())
}

func (e *edit) forget() (err error) {
	for _, id := range e.def.Tables {
		err = cmp.Or(err, e.release(id))
	}
	e.def.Released = true
	if err := cmp.Or(err, e.erase(e.Txn()), e.sub.Save(e.Frame)); err != nil {
		return err
	}
	return e.DDL().Drop(e.sub.Extra, false)
}

func (e *edit) releaseSource() error {
	switch slot := e.def.Slot; {
	case slot == "" && e.def.hasSlots() && e.def.Form != byPublication:
		e.Notice(pgerr.New(pgerr.SuccessfulCompletion, `publication "%s" is left at the source`, e.def.Publications[0]))
		return nil
	case slot == "" || e.Unlisted != nil && e.def.Disabled:
		return nil
	case e.def.isRestored(e.Txn().Store()):
		e.Notice(pgerr.New(pgerr.Warning,
			`replication slot "%s" is left at the source, for the server whose backup this is`, slot))
		return nil
	}
	if err := e.withSource(func(from source.Source) error { return from.Release(e.Context()) }); err != nil {
		failure := pgerr.From(err)
		failure.Message = `could not drop replication slot "` + e.def.Slot + `": ` + failure.Message
		return failure.WithHint("Use ALTER SUBSCRIPTION ... DISABLE to disable the subscription, and then use " +
			"ALTER SUBSCRIPTION ... SET (slot_name = NONE) to disassociate it from the slot.")
	}
	e.Notice(pgerr.New(pgerr.SuccessfulCompletion, `dropped replication slot "%s" on publisher`, e.def.Slot))
	return nil
}

// observe keeps a subscription from going in any way that would leave its slot behind, and a copy from going by mistake.
func (s *service) observe(f *run.Frame, before, after catalog.Descriptor, cascade bool) error {
	if after != nil {
		return nil
	}
	if extra := subscriptions.Match(before); extra != nil {
		sub, err := subscriptions.Decode(extra)
		if err != nil || sub.Def.Released {
			return err
		}
		if sub.Def.Form == fromTopic {
			return s.forgetTopic(f, sub.ID)
		}
		return pgerr.New(pgerr.ObjectInUse, `subscription "%s" must be dropped first`, sub.Name).
			WithHint("Use DROP SUBSCRIPTION, which also lets go of what it holds at the source.")
	}
	table, isRelation := before.(*catalog.Relation)
	if !isRelation || !table.ReadOnly() || cascade {
		return nil
	}
	all, err := subscriptions.InDatabase(f.Catalog(), f.Path().Database)
	for _, sub := range all {
		if slices.Contains(sub.Def.Tables, table.ID) {
			return pgerr.New(pgerr.DependentObjectsStillExist, `cannot drop table "%s" because subscription "%s" fills it`,
				table.Name, sub.Name).WithHint("Use ALTER SUBSCRIPTION ... DROP TABLE first.")
		}
	}
	return err
}

// forgetTopic lets a topic's subscription go with its table or its database, since it holds nothing at the source.
func (s *service) forgetTopic(f *run.Frame, id catalog.OID) error {
	if err := s.activityOf(id).seize(f, id); err != nil {
		return err
	}
	st, err := readState(f.Txn().Latest(), id)
	if err != nil {
		return err
	}
	return st.erase(f.Txn())
}
