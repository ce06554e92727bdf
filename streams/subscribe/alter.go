package subscribe

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/subscribe/kafka"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// edit is a subscription that a statement may change: its job has stopped, and waits for the transaction's end.
type edit struct {
	*service
	roster
	sub *subscription
}

func (s *service) edit(f *run.Frame, name string) (*edit, error) {
	extra := f.Catalog().ExtraNamed(f.Path().Database, string(subscriptions), name)
	if extra == nil {
		return nil, pgerr.New(pgerr.UndefinedObject, `subscription "%s" does not exist`, name)
	}
	if err := f.Catalog().RequireOwner(f.Role(), extra); err != nil {
		return nil, err
	}
	if err := s.activityOf(extra.ID).seize(f, extra.ID); err != nil {
		return nil, err
	}
	sub, err := subscriptions.Edit(f, extra.ID)
	if err != nil {
		return nil, err
	}
	st, err := readState(f.Txn().Latest(), sub.ID)
	return &edit{s, newRoster(f, &sub.Def, st), sub}, err
}

func (s *service) alter(f *run.Frame, statement *syntax.AlterSubscription) error {
	e, err := s.edit(f, statement.Name)
	if err != nil {
		return err
	}
	options := readParameters(statement.Options)
	if err := cmp.Or(e.act(statement, options), options.finish()); err != nil {
		return blame(f.Context(), err)
	}
	return cmp.Or(e.saveAll(f.Txn()), e.sub.Save(f))
}

func (e *edit) act(statement *syntax.AlterSubscription, options *parameters) error {
	switch statement.Action {
	case syntax.EnableSubscription:
		return e.enable()
	case syntax.DisableSubscription:
		e.def.Disabled = true
	case syntax.SetConnection:
		return e.reconnect(statement.Text)
	case syntax.RefreshPublication:
		return e.refresh(options)
	case syntax.SetPublication, syntax.AddPublication, syntax.DropPublication:
		return e.changePublications(statement, options)
	case syntax.Resync:
		return e.resyncTables(statement.Tables)
	case syntax.AddTable:
		return e.addTables(sourceNames(statement.Tables), options)
	case syntax.DropTable:
		return e.dropTables(statement.Tables)
	case syntax.SkipTransaction:
		return e.skipTransaction(options)
	case syntax.SetOptions:
		return e.setOptions(options)
	case syntax.RenameSubscription:
		e.sub.Name = statement.Text
	case syntax.SetOwner:
		return e.giveTo(statement.Owner)
	}
	return nil
}

func (e *edit) enable() error {
	if e.def.hasSlots() && e.def.Slot == "" {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "cannot enable subscription that does not have a slot name")
	}
	if e.def.Form == byPublication && len(e.def.Publications) == 0 {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "cannot enable subscription that has no publication")
	}
	e.def.Disabled, e.def.Epoch = false, epochOf(e.Txn().Store())
	e.retry()
	return nil
}

// retry has the job try again what it has stopped at.
func (e *edit) retry() {
	e.Halt, e.Lost = "", false
	for _, m := range e.members {
		switch {
		case m.State != stopped:
		case m.Resume != "":
			m.State, m.Fill, m.Error = copying, replayLog, ""
		case m.Fill == appendRows || m.Fill == replaceRows:
			m.copyAgain(m.Fill, false)
		}
	}
}

func (e *edit) reconnect(connection string) error {
	if err := e.def.connectTo(e.Frame, connection); err != nil {
		return err
	}
	if t := e.def.Topic; t != nil && t.Credential != 0 {
		// Whoever says where a credential is sent can learn it.
		if err := e.Catalog().Authorize(e.Role(), e.Catalog().Get(t.Credential), catalog.Usage); err != nil {
			return err
		}
	}
	e.Halt, e.Lost = "", false
	return e.withSource(func(source.Source) error { return nil })
}

func (e *edit) withSource(work func(source.Source) error) error {
	from, err := e.open(e.Catalog(), e.def, &e.progress)
	if err != nil {
		return err
	}
	defer from.Close()
	return work(from)
}

// list asks the source for the subscription's tables, and some more.
func (e *edit) list(more []source.Name) (listing *source.Listing, err error) {
	switch {
	case e.def.Form == fromTopic:
		return nil, pgerr.New(pgerr.WrongObjectType, `subscription "%s" reads a topic, and has no other tables`, e.sub.Name)
	case e.def.isRestored(e.Txn().Store()):
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, restoredAdvice)
	case e.Unlisted != nil:
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `subscription "%s" has yet to connect`, e.sub.Name).
			WithHint("Enable it first.")
	}
	err = e.withSource(func(from source.Source) (err error) {
		listing, err = from.Select(e.Context(), selection(e.def, e.state, more))
		return err
	})
	return listing, err
}

// refresh takes the tables that have joined the publications, and lets go of those that have left.
func (e *edit) refresh(options *parameters) error {
	asked := request{Fill: options.firstFill()}
	if err := options.finish(); err != nil {
		return err
	}
	listing, err := e.list(nil)
	if err != nil {
		return err
	}
	found := index(listing)
	for _, m := range e.members {
		if t := found.match(m, e.state); t != nil {
			e.followRename(m, t)
		} else if err := e.dismiss(m); err != nil {
			return err
		}
	}
	return e.admit(listing, asked)
}

func (e *edit) changePublications(statement *syntax.AlterSubscription, options *parameters) error {
	if e.def.Form != byPublication {
		return pgerr.New(pgerr.WrongObjectType, `subscription "%s" was not made with PUBLICATION`, e.sub.Name)
	}
	var err error
	switch statement.Action {
	case syntax.SetPublication:
		e.def.Publications = nil
		err = e.def.addPublications(statement.Publications)
	case syntax.AddPublication:
		err = e.def.addPublications(statement.Publications)
	default:
		err = e.dropPublications(statement.Publications)
	}
	if err != nil || !options.flag("refresh", true) {
		return err
	}
	return e.refresh(options)
}

func (e *edit) dropPublications(names []string) error {
	for _, name := range names {
		i := slices.Index(e.def.Publications, name)
		if i < 0 {
			return pgerr.New(pgerr.InvalidObjectDefinition, `publication "%s" is not in subscription "%s"`, name, e.sub.Name)
		}
		e.def.Publications = slices.Delete(e.def.Publications, i, i+1)
	}
	if len(e.def.Publications) == 0 {
		return pgerr.New(pgerr.InvalidObjectDefinition, "cannot drop all the publications from a subscription")
	}
	return nil
}

// memberOf finds a member by the name that it has here, or else at the source.
func (e *edit) memberOf(written *pg.RangeVar) (*member, error) {
	local, _ := e.Catalog().FindRelationID(e.Path(), object.Name(written))
	if m := e.find(func(m *member) bool { return m.Table == local && local != 0 }); m != nil {
		return m, nil
	}
	matches := slices.DeleteFunc(slices.Clone(e.members), func(m *member) bool {
		return m.Name.Name != written.Relname || written.Schemaname != "" && written.Schemaname != m.Name.Schema
	})
	switch len(matches) {
	case 0:
		return nil, pgerr.New(pgerr.UndefinedTable, `table "%s" is not in subscription "%s"`, written.Relname, e.sub.Name)
	case 1:
		return matches[0], nil
	}
	return nil, pgerr.New(pgerr.AmbiguousAlias, `subscription "%s" has several tables named "%s"`, e.sub.Name,
		written.Relname).WithHint("Give its schema too.")
}

func (e *edit) addTables(names []source.Name, options *parameters) error {
	asked := request{Names: names, Fill: options.firstFill()}
	if err := options.finish(); err != nil {
		return err
	}
	isAsked := func(name source.Name) bool {
		return slices.Contains(names, name) || slices.Contains(names, source.Name{Name: name.Name})
	}
	e.def.Except = slices.DeleteFunc(e.def.Except, isAsked)
	for _, m := range e.members {
		if m.State == skipped && isAsked(m.Name) {
			if err := e.dismiss(m); err != nil {
				return err
			}
		}
	}
	listing, err := e.list(names)
	if err != nil {
		return err
	}
	return e.admit(listing, asked)
}

// dropTables needs no connection: the job's next look at the source takes them out of its publication.
func (e *edit) dropTables(written []*pg.RangeVar) error {
	if e.def.Form == fromTopic {
		return pgerr.New(pgerr.WrongObjectType, `subscription "%s" reads a topic, and needs its table`, e.sub.Name)
	}
	if e.Unlisted != nil && e.def.Form != namedTables {
		e.def.Except = append(e.def.Except, sourceNames(written)...)
		return nil
	}
	for _, name := range written {
		m, err := e.memberOf(name)
		if err == nil {
			err = e.dismiss(m)
		}
		if err != nil {
			return err
		}
		if e.def.Form != namedTables {
			e.def.Except = append(e.def.Except, m.Name)
		}
	}
	return nil
}

func (e *edit) resyncTables(written []*pg.RangeVar) error {
	chosen := e.members
	if written != nil {
		chosen = nil
	}
	for _, name := range written {
		m, err := e.memberOf(name)
		if err != nil {
			return err
		}
		chosen = append(chosen, m)
	}
	switch {
	case e.def.Form == fromTopic && e.Lost:
		e.TopicStart, e.Position = e.Position, ""
	case e.def.Form == fromTopic:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "a topic has no snapshot to compare the table with").
			WithHint("To read it again, make a new subscription with start = 'earliest'.")
	case e.Lost && len(chosen) < len(e.members):
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "the source's log is lost to all the tables").
			WithHint("Use RESYNC without TABLE.")
	case written == nil || e.Lost:
		e.def.Epoch = epochOf(e.Txn().Store())
	}
	for i := 0; e.def.Form != fromTopic && i < len(chosen); i++ {
		if err := e.resync(chosen[i]); err != nil {
			return err
		}
	}
	if e.Lost {
		e.restart()
	}
	e.Halt, e.Lost = "", false
	return nil
}

// restart forgets the position, for the job to establish another.
func (st *state) restart() {
	st.Position, st.Skip, st.MakeSlot = "", "", true
	for _, m := range st.members {
		m.Following, m.Resume = false, ""
	}
}

func (e *edit) skipTransaction(options *parameters) error {
	text, _ := options.unread.Take("lsn")
	switch {
	case text == "":
		return cmp.Or(options.finish(), error(pgerr.New(pgerr.SyntaxError, "SKIP needs an lsn")))
	case isNone(text):
		e.Skip = ""
		return nil
	case e.Position == "":
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `subscription "%s" has yet to connect`, e.sub.Name)
	}
	return e.withSource(func(from source.Source) error {
		skip, err := from.ParsePosition(text)
		if err != nil {
			return err
		}
		if e.def.Form == fromTopic && !kafka.IsOneRecord(skip) {
			return object.Invalid("lsn", "must be one record's partition:offset")
		}
		earliest, err := e.earliest(from)
		if err != nil {
			return err
		}
		if e.def.Form != fromTopic && !skip.Reached(earliest) {
			return pgerr.New(pgerr.InvalidParameterValue, "skip WAL location (LSN %s) must be greater than origin LSN %s",
				skip, earliest).WithHint("A table that has stopped before that needs RESYNC.")
		}
		e.Skip = skip.String()
		e.retry()
		return nil
	})
}

func (e *edit) setOptions(options *parameters) error {
	if e.def.Form == fromTopic {
		e.Halt, e.Lost = "", false
		return e.setTopicOptions(e.sub, options)
	}
	if options.has("failover") {
		return pgerr.Unsupported("changing failover")
	}
	options.readStanding(e.def)
	if !e.def.hasSlots() {
		return nil
	}
	name, given := options.slotName()
	switch {
	case !given || name == e.def.Slot:
	case name == "" && !e.def.Disabled:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "cannot set slot_name = NONE for enabled subscription")
	default:
		e.def.Slot, e.MakeSlot, e.Halt, e.Lost = name, false, "", false
	}
	return nil
}

// giveTo hands over the subscription with the copies that it has made.
func (e *edit) giveTo(spec *pg.RoleSpec) error {
	owner := e.Catalog().RoleNamed(spec.Rolename)
	switch spec.Roletype {
	case pg.RoleSpecType_ROLESPEC_CURRENT_ROLE, pg.RoleSpecType_ROLESPEC_CURRENT_USER:
		owner = e.Catalog().Role(e.Role())
	case pg.RoleSpecType_ROLESPEC_SESSION_USER:
		owner = e.Catalog().Role(e.Runner().LoginRole())
	}
	switch {
	case owner == nil:
		return pgerr.New(pgerr.UndefinedObject, `role "%s" does not exist`, cmp.Or(spec.Rolename, "public"))
	case !e.Catalog().CanSetRole(e.Role(), owner.ID):
		return pgerr.New(pgerr.InsufficientPrivilege, `must be able to SET ROLE "%s"`, owner.Name)
	}
	e.sub.Owner = owner.ID
	for _, id := range e.def.Tables {
		if table := e.Catalog().Relation(id); table != nil && table.ReadOnly() {
			name := e.Catalog().QualifiedName(table)
			if _, err := e.Exec("ALTER TABLE " + name + " OWNER TO " + syntax.QuoteName(owner.Name)); err != nil {
				return err
			}
		}
	}
	return nil
}
