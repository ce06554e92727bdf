package plpgsql

import (
	"strings"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// extraCheck is a mistake that PL/pgSQL lets pass, unless plpgsql.extra_errors or plpgsql.extra_warnings lists it.
type extraCheck string

const (
	shadowedVariables     extraCheck = "shadowed_variables"
	strictMultiAssignment extraCheck = "strict_multi_assignment"
	tooManyRows           extraCheck = "too_many_rows"
)

func (m *Machine) isListed(check extraCheck, setting string) bool {
	list := strings.ToLower(m.option("", setting))
	return list == "all" || strings.Contains(list, string(check))
}

func (m *Machine) isChecked(check extraCheck) bool {
	return m.isListed(check, "plpgsql.extra_errors") || m.isListed(check, "plpgsql.extra_warnings")
}

// complain gives the error, or sends it as a warning, or neither.
func (m *Machine) complain(check extraCheck, mistake *pgerr.Error) error {
	if m.isListed(check, "plpgsql.extra_errors") {
		return mistake
	}
	if m.isListed(check, "plpgsql.extra_warnings") {
		m.frame.Report("warning", mistake)
	}
	return nil
}

func (m *Machine) checkShadowing() error {
	return lists.Each(m.code.Shadowing, func(name string) error {
		return m.complain(shadowedVariables,
			pgerr.New(pgerr.DuplicateAlias, `variable "%s" shadows a previously defined variable`, name))
	})
}

// checkWidth is for a row that is assigned field by field.
func (m *Machine) checkWidth(given, wanted int) error {
	if given == wanted {
		return nil
	}
	return m.complain(strictMultiAssignment,
		pgerr.New(pgerr.DatatypeMismatch, "number of source and target fields in assignment does not match"))
}
