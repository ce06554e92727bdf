package monitor

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
)

// redefines reports whether a change gives a function or an enum's label another meaning.
func redefines(before, after catalog.Descriptor) bool {
	switch old := before.(type) {
	case *catalog.Enum:
		now, stays := after.(*catalog.Enum)
		return stays && len(now.Renames) != len(old.Renames)
	case *catalog.Routine:
		now, stays := after.(*catalog.Routine)
		return !stays || !sameBody(old, now)
	}
	return false
}

// sameBody leaves out a function's name, owner, grants and comment.
func sameBody(a, b *catalog.Routine) bool {
	x, y := *a, *b
	x.Header = y.Header
	return reflect.DeepEqual(x, y)
}

// definitionChanged starts a new stage in each stream that uses a function or an enum, and has the
// stages before it keep the old definition. Of a function that is dropped, only they can still have any use.
func definitionChanged(env Env, before catalog.Descriptor, dropped bool) error {
	cat := env.Catalog()
	all, err := streams.InDatabase(cat, cat.DatabaseOf(before))
	if err != nil {
		return err
	}
	for _, s := range all {
		if slices.ContainsFunc(s.Def.Stages, func(each stage) bool { return each.goesBy(cat, before) }) {
			if err := redefineFor(env, s.ID, before, dropped); err != nil {
				return err
			}
		}
	}
	return nil
}

func redefineFor(env Env, id catalog.OID, before catalog.Descriptor, dropped bool) error {
	s, err := streams.Edit(env, id)
	if err != nil {
		return err
	}
	d, cat := &s.Def, env.Catalog()
	ends := !dropped && !d.draining() && d.current().goesBy(cat, before)
	for i, each := range d.Stages {
		if (ends || d.closed(i)) && each.goesBy(cat, before) {
			d.Stages[i].Former = append(each.Former, before)
		}
	}
	if !ends {
		return save(env, s)
	}
	next, misfit := d.successor(env)
	if misfit == nil {
		misfit = next.checkRowByRow(env)
	}
	if misfit != nil {
		return pgerr.New(pgerr.DependentObjectsStillExist, `cannot change %s "%s" because stream "%s" depends on it`,
			catalog.Noun(before), before.Head().Name, s.Name).
			WithDetail("The stream would no longer fit: %v.", misfit).
			WithHint("Use DROP STREAM %s first, and create the stream again afterwards.", sessionName(env, s.Extra))
	}
	*d.current() = d.over(cat.Relation)
	return saveWith(env, s, next, false)
}

// goesBy reports whether a stage's events may depend on the catalog's definition of an object. A result's
// keeper remembers its own functions, so there only the columns' types count.
func (s stage) goesBy(cat *catalog.Catalog, object catalog.Descriptor) bool {
	former := func(id catalog.OID) int {
		return slices.IndexFunc(s.Former, func(d catalog.Descriptor) bool { return d.Head().ID == id })
	}
	if former(object.Head().ID) >= 0 {
		return false
	}
	s.Result = nil
	reached := s.uses(cat)
	for i := 0; i < len(reached) && !slices.Contains(reached, object.Head().ID); i++ {
		routine := cat.Routine(reached[i])
		if at := former(reached[i]); at >= 0 {
			routine, _ = s.Former[at].(*catalog.Routine)
		}
		for _, id := range mentionedBy(cat, routine, object) {
			if !slices.Contains(reached, id) {
				reached = append(reached, id)
			}
		}
	}
	return slices.Contains(reached, object.Head().ID)
}

// mentionedBy lists what a function, which may be nil, may use. A body that is a string looks its names up as
// it runs, so any function or enum whose name is in it counts. One too many costs only a stage.
func mentionedBy(cat *catalog.Catalog, routine *catalog.Routine, sought catalog.Descriptor) (ids []catalog.OID) {
	switch {
	case routine == nil:
		return nil
	case routine.Body == "":
		return routine.Uses()
	}
	body := strings.ToLower(routine.Body)
	candidates := []catalog.Descriptor{sought} // which the catalog may have lost
	for schema := range cat.Schemas(cat.DatabaseOf(routine)) {
		candidates = slices.AppendSeq(candidates, cat.Children(schema.ID))
	}
	for _, object := range candidates {
		if strings.Contains(body, strings.ToLower(object.Head().Name)) {
			ids = append(ids, object.Head().ID)
		}
	}
	return append(ids, routine.Uses()...)
}

func (s stage) checkRowByRow(env Env) error {
	if s.Query == nil {
		return nil
	}
	bound, err := s.bind(env)
	if err == nil && !isRowByRow(bound) {
		return errors.New("its functions must be immutable")
	}
	return err
}

// asInStage does some work that changes nothing, with the functions and enums of the runner's stage.
func (r *runner) asInStage(work func(*run.Frame) error) error {
	return r.transact(func(f *run.Frame) error {
		defer f.Draft().Assume(f.Role(), r.stage.Former)()
		return work(f)
	})
}

// resolveTypes fills in the types of the stage's columns.
func (r *runner) resolveTypes() error {
	r.task.Assumed = r.stage.Former
	return r.asInStage(func(f *run.Frame) error {
		r.stage = r.stage.typed(f.Catalog())
		return nil
	})
}
