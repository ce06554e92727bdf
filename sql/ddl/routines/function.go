// Package routines has CREATE and ALTER for functions, procedures and aggregates.
package routines

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

// Create makes a function or a procedure.
func Create(c command.Command, stmt *pg.CreateFunctionStmt) error {
	routine, err := newRoutine(c, stmt.Funcname)
	if err != nil {
		return err
	}
	routine.Procedure = stmt.IsProcedure
	given, err := readTraits(c, routine, stmt.Options)
	if err != nil {
		return err
	}
	if err := readLanguage(routine, given, stmt.SqlBody); err != nil {
		return err
	}
	if err := readSignature(c, routine, stmt.Parameters, stmt.ReturnType); err != nil {
		return err
	}
	if err := cmp.Or(checkRows(routine), checkPseudoTypes(c, routine)); err != nil {
		return err
	}
	if stmt.SqlBody != nil {
		if err := freezeBody(c, routine, stmt.SqlBody); err != nil {
			return err
		}
	}
	if err := put(c, routine, stmt.Replace); err != nil {
		return err
	}
	if checking, _ := c.Setting("check_function_bodies"); stmt.SqlBody != nil || checking == "off" {
		return nil
	}
	return c.CheckRoutine(c.Catalog().Routine(routine.ID)) // now that it is there for its body to call
}

func newRoutine(c command.Command, written []*pg.Node) (*catalog.Routine, error) {
	name := clause.StringsOf(written)
	schema, err := c.CreationSchema(clause.Qualifier(name))
	if err != nil {
		return nil, err
	}
	header := catalog.Header{Parent: schema.ID, Name: lists.Last(name)}
	return &catalog.Routine{Header: header, Volatility: "volatile", Settled: true}, nil
}

func errDefinition(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.InvalidFunctionDefinition, format, args...)
}

// readLanguage reads the language, and a body that is a string.
func readLanguage(routine *catalog.Routine, given clause.Options, inline *pg.Node) (err error) {
	if option := given["language"]; option != nil {
		if routine.Language, err = clause.Language(option); err != nil {
			return err
		}
	} else if inline == nil {
		return errDefinition("no language specified")
	}
	switch body := given["as"]; {
	case body == nil && inline == nil:
		return errDefinition("no function body specified")
	case body != nil && inline != nil:
		return errDefinition("duplicate function body specified")
	case inline != nil && routine.Language != "":
		return errDefinition("inline SQL function body only valid for language SQL")
	case body != nil && len(clause.NameOf(body.Arg)) > 1:
		return errDefinition("only one AS item needed for this language")
	case body != nil:
		routine.Body = clause.NameOf(body.Arg)[0]
	}
	return nil
}

// freezeBody binds RETURN or BEGIN ATOMIC, before the routine that it belongs to is in the catalog.
func freezeBody(c command.Command, routine *catalog.Routine, body *pg.Node) error {
	declared, err := c.Catalog().Declaration(routine)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(declared.Args, (*types.Type).IsPolymorphic) {
		return errDefinition("SQL function with unquoted function body cannot have polymorphic arguments")
	}
	if value := body.GetReturnStmt().GetReturnval(); value != nil {
		text, err := bind.FreezeReturn(c.Env, declared, value)
		routine.Return = &text
		return err
	}
	var statements []*pg.Node
	for _, list := range body.GetList().GetItems() {
		statements = append(statements, list.GetList().GetItems()...)
	}
	routine.Atomic, err = bind.FreezeAtomic(c.Env, declared, statements)
	return err
}

// put adds a routine, or replaces the one of its name and signature. Either way it leaves the routine with its ID.
func put(c command.Command, routine *catalog.Routine, replace bool) error {
	overloads := c.Catalog().RoutinesNamed(routine.Parent, routine.Name)
	i := slices.IndexFunc(overloads, func(old *catalog.Routine) bool {
		return slices.Equal(old.Signature(), routine.Signature())
	})
	if i < 0 || !replace {
		return c.Create(routine)
	}
	routine.ID = overloads[i].ID
	if err := c.RequireOwner(overloads[i]); err != nil {
		return err
	}
	if err := c.LockTable(routine.ID, lock.AccessExclusive); err != nil {
		return err
	}
	return command.Update(c, routine.ID, func(old *catalog.Routine) error {
		err := checkReplacement(c, old, routine)
		header := old.Header
		*old = *routine
		old.Header = header
		return err
	})
}

// checkReplacement allows no change that could stop a stored call from binding.
func checkReplacement(c command.Command, old, routine *catalog.Routine) error {
	before, err := c.Catalog().Declaration(old)
	after, errAfter := c.Catalog().Declaration(routine)
	sameField := func(a, b types.Field) bool { return a.Name == b.Name && a.Type.OID == b.Type.OID }
	var refusal *pgerr.Error
	switch err = cmp.Or(err, errAfter); {
	case err != nil:
		return err
	case old.Kind() != routine.Kind():
		return pgerr.New(pgerr.WrongObjectType, "cannot change routine kind").
			WithDetail(`"%s" is of the kind %s.`, old.Name, strings.ToUpper(old.Kind()))
	case old.Result != routine.Result || old.Set != routine.Set ||
		before.Result == types.Row && !slices.EqualFunc(before.Columns, after.Columns, sameField):
		refusal = errDefinition("cannot change return type of existing function")
	case len(after.Defaults) < len(before.Defaults):
		refusal = errDefinition("cannot remove parameter defaults from existing function")
	case !slices.EqualFunc(before.ArgNames, after.ArgNames,
		func(was, is string) bool { return was == "" || was == is }):
		refusal = errDefinition("cannot change name of input parameter")
	default:
		return nil
	}
	return refusal.WithHint("Use DROP %s %s first.", strings.ToUpper(old.Kind()),
		c.Catalog().RoutineName(c.Path(), old))
}
