package spell

import (
	"strings"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/syntax"
)

// PolicyCommand is the word after a policy's FOR.
func PolicyCommand(policy *catalog.Policy) string {
	if policy.Commands == catalog.AllCommands {
		return "ALL"
	}
	return strings.ToUpper(policy.Commands.Names()[0])
}

// RecreatePolicies spells out a table's policies for a dump. They must follow all that they name.
func RecreatePolicies(env command.Env, table *catalog.Relation) ([]string, error) {
	s := &Speller{Command: command.Command{Env: env}, Table: table}
	statements := s.policies(FullName(s, table))
	return statements, s.Err
}

// rowSecurity switches that on, for the table of this name.
func (s *Speller) rowSecurity(name string) (statements []string) {
	if s.Table.RowSecurity().Enabled {
		statements = append(statements, "ALTER TABLE "+name+" ENABLE ROW LEVEL SECURITY")
	}
	if s.Table.RowSecurity().Forced {
		statements = append(statements, "ALTER TABLE "+name+" FORCE ROW LEVEL SECURITY")
	}
	return statements
}

func (s *Speller) policies(name string) (statements []string) {
	for _, policy := range s.Table.Policies() {
		subject, roles := "POLICY "+Quote(policy.Name)+" ON "+name, []string{}
		for _, id := range policy.Roles {
			if id == 0 {
				roles = append(roles, "PUBLIC")
			} else {
				roles = append(roles, Quote(s.Catalog().Role(id).Name))
			}
		}
		statements = append(statements, "CREATE "+subject+Optional(policy.Restrictive, " AS RESTRICTIVE")+
			" FOR "+PolicyCommand(&policy)+" TO "+strings.Join(roles, ", ")+
			s.policyClause("USING", policy.Using)+s.policyClause("WITH CHECK", policy.Check))
		if policy.Comment != "" {
			statements = append(statements, "COMMENT ON "+subject+" IS "+syntax.QuoteLiteral(policy.Comment))
		}
	}
	return statements
}

func (s *Speller) policyClause(words string, text *catalog.Text) string {
	if text == nil {
		return ""
	}
	sql, _, err := bind.RenderPolicy(s.Env, s.Table, *text)
	return " " + words + " (" + s.keep(sql, err) + ")"
}

// viewOptions is a view's WITH list, if it has one.
func (s *Speller) viewOptions() string {
	options := s.Table.View().Options
	quoted := make([]string, len(options))
	for i, option := range options {
		name, value, _ := strings.Cut(option, "=")
		quoted[i] = name + " = " + syntax.QuoteLiteral(value)
	}
	return Optional(len(options) > 0, " WITH ("+strings.Join(quoted, ", ")+")")
}
