package plpgsql

import (
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/routine/plsyntax"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// flow is where control goes after a statement.
type flow uint8

const (
	onward    flow = iota
	exited         // to after Machine.leaving
	continued      // to the next round of Machine.leaving
	returned
)

func (m *Machine) statements(list []plsyntax.Statement) (flow, error) {
	for _, statement := range list {
		m.at = statement.Place()
		if next, err := m.statement(statement); next != onward || err != nil {
			return next, err
		}
	}
	return onward, nil
}

func (m *Machine) statement(statement plsyntax.Statement) (flow, error) {
	switch s := statement.(type) {
	case *plsyntax.Assign:
		return onward, m.assignment(s)
	case *plsyntax.Block:
		return m.block(s)
	case *plsyntax.Choice:
		return m.choose(s)
	case *plsyntax.While:
		return m.while(s)
	case *plsyntax.ForRange:
		return m.forRange(s)
	case *plsyntax.ForRows:
		return m.forRows(s)
	case *plsyntax.ForCursor:
		return m.forCursor(s)
	case *plsyntax.ForEach:
		return m.forEach(s)
	case *plsyntax.Exit:
		return m.exit(s)
	case *plsyntax.Return:
		return m.returnValue(s)
	}
	return onward, m.action(statement)
}

// action runs a statement after which control always goes onward.
func (m *Machine) action(statement plsyntax.Statement) error {
	switch s := statement.(type) {
	case *plsyntax.Execute:
		return m.execute(s)
	case *plsyntax.Call:
		return m.callProcedure(s)
	case *plsyntax.ReturnQuery:
		return m.returnQuery(s)
	case *plsyntax.Raise:
		return m.raise(s)
	case *plsyntax.Assert:
		return m.assert(s)
	case *plsyntax.Diagnostics:
		return m.diagnostics(s)
	case *plsyntax.Open:
		return m.open(s)
	case *plsyntax.Fetch:
		return m.fetch(s)
	case *plsyntax.Close:
		return m.close(s.Cursor)
	case *plsyntax.EndTransaction:
		return m.frame.EndTransaction(s.Commit, s.Chain)
	}
	return pgerr.Unsupported("%s in PL/pgSQL", statement.Place().What)
}

func (m *Machine) block(block *plsyntax.Block) (next flow, err error) {
	for _, variable := range block.Variables {
		if err := m.initialize(variable); err != nil {
			return onward, err
		}
	}
	if block.Handlers == nil {
		next, err = m.statements(block.Body)
	} else {
		next, err = m.guarded(block)
	}
	if next == exited && m.leaving == block.Label {
		next = onward
	}
	return next, err
}

// guarded runs a block that has handlers. What its body did to the database is undone before one of them runs.
func (m *Machine) guarded(block *plsyntax.Block) (flow, error) {
	point := m.frame.Checkpoint()
	m.frame.Atomic++
	next, err := m.statements(block.Body)
	m.frame.Atomic--
	if err == nil {
		return next, nil
	}
	handler := m.handlerOf(block, run.WithoutPosition(err).Code)
	if handler == nil {
		return onward, err
	}
	failure, outer := m.locate(err), m.handling
	m.frame.Undo(point)
	m.slots[block.State.Slot].value = types.Of(string(failure.Code))
	m.slots[block.Message.Slot].value = types.Of(failure.Message)
	m.handling = failure
	next, err = m.statements(handler.Body)
	m.handling = outer
	return next, err
}

func (m *Machine) handlerOf(block *plsyntax.Block, code pgerr.Code) *plsyntax.Handler {
	if code != pgerr.QueryCanceled && m.frame.Context().Err() != nil {
		return nil // the session is ending
	}
	return lists.First(block.Handlers, func(handler plsyntax.Handler) bool {
		return handler.Others && code != pgerr.QueryCanceled && code != pgerr.AssertFailure ||
			slices.ContainsFunc(handler.Codes, func(caught pgerr.Code) bool { return caught.Covers(code) })
	})
}

func (m *Machine) choose(choice *plsyntax.Choice) (flow, error) {
	if choice.Subject != nil {
		t, err := m.evaluate(choice.Subject)
		if err == nil {
			err = m.store(&m.slots[choice.Holder.Slot], &t.value, t.typ)
		}
		if err != nil {
			return onward, err
		}
	}
	for _, branch := range choice.Branches {
		switch taken, err := m.holds(branch.Condition); {
		case err != nil:
			return onward, err
		case taken:
			return m.statements(branch.Body)
		}
	}
	if choice.Exhaustive {
		return onward, pgerr.New(pgerr.CaseNotFound, "case not found").WithHint("CASE statement is missing ELSE part.")
	}
	return m.statements(choice.Else)
}

func (m *Machine) exit(exit *plsyntax.Exit) (flow, error) {
	if exit.When != nil {
		if taken, err := m.holds(exit.When); !taken || err != nil {
			return onward, err
		}
	}
	if m.leaving = exit.Label; exit.Continue {
		return continued, nil
	}
	return exited, nil
}
