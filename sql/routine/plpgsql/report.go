package plpgsql

import (
	"cmp"
	"strings"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/routine/plsyntax"
	"github.com/freshetdb/freshet/sql/types"
)

func (m *Machine) raise(statement *plsyntax.Raise) (err error) {
	if statement.Format == nil && statement.Condition == "" && statement.Options == nil {
		return m.raiseAgain()
	}
	report, given := &pgerr.Error{Code: statement.Code}, map[string]bool{"errcode": statement.Code != ""}
	condition := statement.Condition
	if statement.Format != nil {
		given["message"] = true
		if report.Message, err = m.format(statement); err != nil {
			return err
		}
	}
	for _, option := range statement.Options {
		value, isNull, err := m.textOf(option.Value)
		switch {
		case err != nil:
			return err
		case isNull:
			return pgerr.New(pgerr.NullValueNotAllowed, "RAISE statement option cannot be null")
		case given[option.Name]:
			return pgerr.New(pgerr.SyntaxError, "RAISE option already specified: %s", strings.ToUpper(option.Name))
		case option.Name != "errcode":
			*fieldOf(report, option.Name) = value
		default:
			if report.Code, err = codeOf(value); err != nil {
				return err
			}
			condition = value
		}
		given[option.Name] = true
	}
	if report.Code == "" || report.Code == pgerr.SuccessfulCompletion {
		report.Code = cmp.Or(defaultCodes[statement.Level], pgerr.SuccessfulCompletion)
	}
	if !given["message"] {
		report.Message = cmp.Or(condition, string(report.Code))
	}
	if statement.Level == "exception" {
		return report
	}
	m.frame.Report(statement.Level, report.Within("%s", m.stack(m.Where())))
	return nil
}

var defaultCodes = map[string]pgerr.Code{"exception": pgerr.RaiseException, "warning": pgerr.Warning}

func (m *Machine) raiseAgain() error {
	if m.handling == nil {
		return pgerr.New(pgerr.StackedDiagnosticsAccessedWithoutActiveHandler,
			"RAISE without parameters cannot be used outside an exception handler")
	}
	m.located = true
	return m.handling
}

func (m *Machine) format(statement *plsyntax.Raise) (string, error) {
	var message strings.Builder
	message.WriteString(statement.Format[0])
	for i, sql := range statement.Args {
		value, isNull, err := m.textOf(sql)
		if err = cmp.Or(err, valuesize.Check(message.Len()+len(value))); err != nil {
			return "", err
		}
		if isNull {
			value = "<NULL>"
		}
		message.WriteString(value + statement.Format[i+1])
	}
	return message.String(), nil
}

func codeOf(condition string) (pgerr.Code, error) {
	if code := pgerr.Code(condition); code.Valid() {
		return code, nil
	}
	if codes := pgerr.Named(condition); codes != nil {
		return codes[0], nil
	}
	return "", pgerr.New(pgerr.UndefinedObject, `unrecognized exception condition "%s"`, condition)
}

// fieldOf finds a field of an error by its name in RAISE or in GET STACKED DIAGNOSTICS.
func fieldOf(report *pgerr.Error, name string) *string {
	switch name {
	case "message", "message_text":
		return &report.Message
	case "detail", "pg_exception_detail":
		return &report.Detail
	case "hint", "pg_exception_hint":
		return &report.Hint
	case "column", "column_name":
		return &report.Column
	case "constraint", "constraint_name":
		return &report.Constraint
	case "datatype", "pg_datatype_name":
		return &report.DataType
	case "table", "table_name":
		return &report.Table
	}
	return &report.Schema
}

func (m *Machine) assert(statement *plsyntax.Assert) error {
	if m.option("", "plpgsql.check_asserts") == "off" {
		return nil
	}
	if holds, err := m.holds(statement.Condition); holds || err != nil {
		return err
	}
	failure := pgerr.New(pgerr.AssertFailure, "assertion failed")
	if statement.Message != nil {
		message, isNull, err := m.textOf(statement.Message)
		if err != nil {
			return err
		}
		if !isNull {
			failure.Message = message
		}
	}
	return failure
}

func (m *Machine) diagnostics(statement *plsyntax.Diagnostics) error {
	if statement.Stacked && m.handling == nil {
		return pgerr.New(pgerr.StackedDiagnosticsAccessedWithoutActiveHandler,
			"GET STACKED DIAGNOSTICS cannot be used outside an exception handler")
	}
	return lists.Each(statement.Items, func(item plsyntax.DiagnosticsItem) error {
		value, t := m.diagnostic(item.Name)
		return m.assign(item.Target, &value, t)
	})
}

func (m *Machine) diagnostic(name string) (types.Value, *types.Type) {
	switch name {
	case "row_count":
		return types.Int(m.rowCount), types.Int8
	case "pg_routine_oid":
		return types.Int(m.routine.ID), types.Oid
	case "pg_context":
		return types.Of(m.stack(m.Where())), types.Text
	case "pg_exception_context":
		return types.Of(m.stack(m.handling.Where)), types.Text
	case "returned_sqlstate":
		return types.Of(string(m.handling.Code)), types.Text
	}
	return types.Of(*fieldOf(m.handling, name)), types.Text
}
