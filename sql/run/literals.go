package run

import (
	"strings"

	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// slot says what became of one literal of a plan's text.
type slot struct {
	// raw is the literal, if the plan is good only for texts that have the same.
	raw string
	// Otherwise the literal was lifted, to these of the plan's Literals.
	lifted []liftedLiteral
}

type liftedLiteral struct {
	index   int
	negated bool
}

// matchLiterals fills p.slots. It reports false if the binder lifted what is no single token.
func (p *queryPlan) matchLiterals(literals []syntax.Literal) bool {
	p.slots = make([]slot, len(literals))
	at := make(map[int32]int, len(literals))
	for i, literal := range literals {
		p.slots[i].raw = strings.Clone(literal.Raw)
		at[literal.Offset] = i
		if literal.MinusOffset >= 0 {
			at[literal.MinusOffset] = i
		}
	}
	for index, lifted := range p.Literals {
		i, found := at[lifted.Location]
		if !found {
			return false
		}
		p.slots[i] = slot{
			lifted: append(p.slots[i].lifted, liftedLiteral{index, lifted.Location != literals[i].Offset}),
		}
	}
	return true
}

func (p *queryPlan) fits(literals []syntax.Literal) bool {
	for i := range p.slots {
		if p.slots[i].lifted == nil && p.slots[i].raw != literals[i].Raw {
			return false
		}
	}
	return true
}

// readLiterals converts the literals that the plan lifted, into st.literals.
func (p *queryPlan) readLiterals(st *Statement, literals []syntax.Literal, env types.Env) (err error) {
	st.literals = types.Resized(st.literals, len(p.Literals))
	for i := range p.slots {
		for _, lifted := range p.slots[i].lifted {
			text := literals[i].Value()
			if lifted.negated {
				text = "-" + text
			}
			if st.literals[lifted.index], err = p.Literals[lifted.index].Type.Parse(env, text); err != nil {
				return err
			}
		}
	}
	return nil
}
