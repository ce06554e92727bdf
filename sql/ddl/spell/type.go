package spell

import (
	"strings"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/syntax"
)

// DomainStages are the statements that make a domain again. Create needs only its base type. Rules need
// whatever they name, and go before any rows; Link follows the rows.
type DomainStages struct {
	Create      string
	Rules, Link []string
}

// RecreateDomain spells out a domain for a dump.
func RecreateDomain(env command.Env, domain *catalog.Domain) (stages DomainStages, err error) {
	s := &Speller{Command: command.Command{Env: env}}
	name := FullName(s, domain)
	stages.Create = "CREATE DOMAIN " + name + " AS " +
		s.ColumnType(&catalog.Column{Type: domain.Type.Domain.Over, Mod: domain.Mod, Collation: domain.Collation})
	alter := "ALTER DOMAIN " + name
	if domain.Default != nil {
		value := s.keep(bind.RenderDomainExpr(env, domain, *domain.Default, bind.Default))
		stages.Rules = append(stages.Rules, alter+" SET DEFAULT "+value)
	} else if beneath := s.Catalog().Domain(domain.Over); beneath != nil && beneath.Default != nil {
		stages.Rules = append(stages.Rules, alter+" DROP DEFAULT")
	}
	for _, c := range domain.Constraints() {
		add := alter + " ADD CONSTRAINT " + Quote(c.Name)
		if c == domain.NotNull {
			add += " NOT NULL"
		} else {
			add += " CHECK (" + s.keep(bind.RenderDomainExpr(env, domain, c.Expr, bind.Check)) + ")"
		}
		if c.NotValid {
			stages.Link = append(stages.Link, add+" NOT VALID")
		} else {
			stages.Rules = append(stages.Rules, add)
		}
		if c.Comment != "" {
			stages.Link = append(stages.Link,
				"COMMENT ON CONSTRAINT "+Quote(c.Name)+" ON DOMAIN "+name+" IS "+syntax.QuoteLiteral(c.Comment))
		}
	}
	return stages, s.Err
}

func (s *Speller) exactComposite() string {
	attributes := make([]string, len(s.Table.Columns))
	for i, column := range s.Table.Columns {
		attributes[i] = Quote(column.Name) + " " + s.ColumnType(&column)
	}
	return "CREATE TYPE " + FullName(s, s.Table) + " AS (" + strings.Join(attributes, ", ") + ")"
}
