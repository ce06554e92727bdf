package subscribe

import (
	"context"
	"slices"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/txn"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// releaseTimeout bounds the clearing up after a CREATE that has failed or been cancelled.
const releaseTimeout = 10 * time.Second

// creation is one CREATE SUBSCRIPTION.
type creation struct {
	*service
	roster
	sub     *subscription
	asked   request
	connect bool
	// slotIsFree says that nobody has named the slot, so that it may take another name.
	slotIsFree bool
}

func (s *service) create(f *run.Frame, statement *syntax.CreateSubscription) error {
	database := f.Path().Database
	sub, err := subscriptions.New(f, database, statement.Name)
	if err != nil {
		return err
	}
	sub.Def = definition{Epoch: epochOf(f.Txn().Store()), Into: statement.Schema}
	if err := sub.Def.connectTo(f, statement.Connection); err != nil {
		return err
	}
	c := &creation{service: s, sub: sub}
	c.roster = newRoster(f, &sub.Def, &state{id: sub.ID, progress: progress{Saved: s.clock.Now()}})
	// Saving takes the name, before anything is done at the source.
	if err := sub.Save(f); err != nil {
		return err
	}
	if err := c.define(statement); err != nil {
		return err
	}
	if c.MakeSlot && c.connect && f.InBlock() {
		return txn.ErrInBlock("CREATE SUBSCRIPTION ... WITH (create_slot = true)")
	}
	if c.def.Form == byPublication && len(c.def.Publications) == 0 {
		return c.finishWithoutTables()
	}
	from, err := s.open(f.Catalog(), c.def, &c.progress)
	if err != nil {
		return err
	}
	from.Close()
	if !c.connect {
		f.Notice(pgerr.New(pgerr.Warning, "subscription was created, but is not connected").WithHint("%s", c.nextSteps()))
		return c.finish()
	}
	return c.establish()
}

// finishWithoutTables lets the rest of a script of pg_dump's load, which cannot say what such a subscription follows.
func (c *creation) finishWithoutTables() error {
	if c.connect {
		return pgerr.New(pgerr.SyntaxError, "PUBLICATION needs a name")
	}
	c.Notice(pgerr.New(pgerr.Warning, `subscription "%s" does not say what it follows, and cannot be enabled`, c.sub.Name).
		WithHint("Drop it, and create it again. The script of freshet dump has all of a subscription."))
	return c.finish()
}

func (c *creation) nextSteps() string {
	if c.Unlisted == nil && c.def.Form == byPublication {
		return "To initiate replication, you must manually create the replication slot, enable the subscription, " +
			"and refresh the subscription."
	}
	return "To start it, enable the subscription."
}

// define reads the statement.
func (c *creation) define(statement *syntax.CreateSubscription) error {
	options := readParameters(statement.Options)
	c.connect = options.flag("connect", true)
	c.def.Disabled = !options.flag("enabled", c.connect)
	if !c.connect && !c.def.Disabled {
		options.fail(errExclusive("connect = false", "enabled = true"))
	}
	if statement.Target != nil {
		c.def.Form = fromTopic
		options.fail(c.defineTopic(statement, options))
		return options.finish()
	}
	switch {
	case statement.AllTables:
		c.def.Form = allTables
	case statement.Tables != nil:
		c.def.Form, c.asked.Names = namedTables, sourceNames(statement.Tables)
	default:
		c.def.Form = byPublication
		options.fail(c.def.addPublications(statement.Publications))
	}
	asksForCopy := options.has("copy_data")
	c.asked.Fill = options.firstFill()
	switch isPostgresForm := c.def.Form == byPublication && c.asked.Fill != replaceRows; {
	case c.connect:
	case !isPostgresForm:
		c.Unlisted = &c.asked
	case asksForCopy && c.asked.Fill == appendRows:
		options.fail(errExclusive("connect = false", "copy_data = true"))
	}
	options.readStanding(c.def)
	options.fail(c.claimCopies(options))
	if c.def.hasSlots() {
		c.defineSlot(options)
	} else if isNone(options.unread["slot_name"]) {
		delete(options.unread, "slot_name")
	}
	return options.finish()
}

func errExclusive(one, other string) error {
	return pgerr.New(pgerr.SyntaxError, "%s and %s are mutually exclusive options", one, other)
}

func sourceNames(written []*pg.RangeVar) (names []source.Name) {
	for _, name := range written {
		names = append(names, source.Name{Schema: name.Schemaname, Name: name.Relname})
	}
	return names
}

func (d *definition) addPublications(names []string) error {
	for _, name := range names {
		if slices.Contains(d.Publications, name) {
			return pgerr.New(pgerr.DuplicateObject, `publication name "%s" used more than once`, name)
		}
		d.Publications = append(d.Publications, name)
	}
	return nil
}

func (c *creation) defineSlot(options *parameters) {
	name, named := options.slotName()
	c.MakeSlot = options.flag("create_slot", c.connect || c.Unlisted != nil && !named)
	switch {
	case named && name == "" && !c.def.Disabled:
		options.fail(pgerr.New(pgerr.SyntaxError, "subscription with slot_name = NONE must also set enabled = false"))
	case named && name == "" && c.MakeSlot:
		options.fail(pgerr.New(pgerr.SyntaxError, "subscription with slot_name = NONE must also set create_slot = false"))
	case !c.connect && c.MakeSlot && (named || c.Unlisted == nil):
		options.fail(errExclusive("connect = false", "create_slot = true"))
	case !c.MakeSlot && c.def.Form != byPublication:
		// The slot would be older than the publication, and could not be read.
		options.fail(pgerr.New(pgerr.InvalidParameterValue, "FOR TABLE and FOR ALL TABLES need a slot of their own making").
			WithHint("Leave out create_slot, or use PUBLICATION."))
	case named:
		c.def.Slot = name
	case c.Unlisted != nil && c.MakeSlot:
		c.def.Slot = unusedName(slotNameFor(c.sub.Name))
	default:
		c.def.Slot, c.slotIsFree = slotNameFor(c.sub.Name), c.def.Form != byPublication
	}
	if c.def.Form != byPublication {
		c.def.Publications = []string{unusedName("freshet_" + slotNameFor(c.sub.Name))}
	}
}

// claimCopies reads the option by which a dump has tables become the subscription's own again.
func (c *creation) claimCopies(options *parameters) error {
	list, given := options.unread.Take("copies")
	if !given {
		return nil
	}
	names, err := types.Text.Array.Parse(types.UTC, list)
	if err != nil {
		return err
	}
	for _, written := range types.As[*types.Array](names).Values {
		name, err := syntax.ParseName(written.Text())
		if err != nil {
			return err
		}
		table, err := c.Relation(name, lock.Share, catalog.Select)
		if err == nil {
			err = c.Catalog().RequireOwner(c.Role(), table)
		}
		if err == nil {
			err = requireWritable(c.Frame, table)
		}
		if err == nil {
			err = c.SetReadOnly(table.ID, true)
		}
		if err != nil {
			return err
		}
		c.def.Tables = append(c.def.Tables, table.ID)
	}
	return nil
}

// check gives a source that can be followed.
func (c *creation) check() (source.Source, error) {
	from, err := c.open(c.Catalog(), c.def, &c.progress)
	if err != nil {
		return nil, err
	}
	if err = from.Check(c.Context()); err == nil {
		return from, nil
	}
	from.Close()
	if c.slotIsFree && pgerr.Is(err, pgerr.DuplicateObject) {
		c.def.Slot, c.slotIsFree = unusedName(c.def.Slot), false
		return c.check()
	}
	return nil, blame(c.Context(), err)
}

// establish makes the tables here, and then the slot there. If it fails it leaves nothing at the source.
func (c *creation) establish() error {
	from, err := c.check()
	if err != nil {
		return err
	}
	defer from.Close()
	if err = c.start(from); err == nil {
		return nil
	}
	if c.MakeSlot {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Context()), releaseTimeout)
		defer cancel()
		if failure := from.Release(ctx); failure != nil {
			c.Notice(pgerr.New(pgerr.Warning, `replication slot "%s" may be left at the source: %v`, c.def.Slot, failure))
		}
	}
	return blame(c.Context(), err)
}

func (c *creation) start(from source.Source) error {
	if c.def.Form != fromTopic {
		listing, err := from.Select(c.Context(), selection(c.def, c.state, c.asked.Names))
		if err == nil {
			err = c.admit(listing, c.asked)
		}
		if err != nil {
			return err
		}
	}
	if c.def.hasSlots() && !c.MakeSlot {
		return c.finish() // as in PostgreSQL, the slot need not exist yet
	}
	position, err := from.Establish(c.Context())
	if err != nil {
		return err
	}
	c.Position = position.String()
	if err := c.finish(); err != nil {
		return err
	}
	if c.def.hasSlots() {
		c.Notice(pgerr.New(pgerr.SuccessfulCompletion, `created replication slot "%s" on publisher`, c.def.Slot))
	}
	return nil
}

func (c *creation) finish() error {
	if err := c.saveProgress(c.Txn()); err != nil {
		return err
	}
	return c.sub.Save(c.Frame)
}

// blame gives the cause of a cancelled statement, in place of what that has made fail.
func blame(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
