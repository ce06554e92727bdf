package textsearch

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/inverted"
	"github.com/freshetdb/freshet/sql/opclass"
	"github.com/freshetdb/freshet/sql/types"
)

// A vector's terms are its lexemes. Weights, positions and negations are left to the test of each row.

func init() {
	search := func(_ builtin.Env, _ *types.Type, query types.Value) inverted.Query {
		return unpack(query.Text()).terms()
	}
	inverter := &opclass.Inverter{
		Terms: func(_ *types.Type, value types.Value, terms *inverted.Terms) {
			for lexeme := range vector(value.Text()).all {
				terms.Add(lexeme)
			}
		},
		Searches: []opclass.Search{
			{Operator: "@@", Operand: Query, Query: search}, {Operator: "@@@", Operand: Query, Query: search},
		},
	}
	opclass.Register(
		&opclass.Class{Method: opclass.GIN, Name: "tsvector_ops", Input: Vector, Default: true, Inverter: inverter},
		&opclass.Class{
			Method: opclass.GiST, Name: "tsvector_ops", Input: Vector, Default: true, Inverter: inverter,
			Options: opclass.SignatureLength,
		})
}

func (n *node) terms() inverted.Query {
	switch {
	case n == nil:
		return inverted.Nothing
	case n.op == not:
		return inverted.Everything
	case n.op == operand:
		return n.operandTerms()
	}
	var parts []inverted.Query
	side := n
	for ; side.op == n.op; side = side.left {
		parts = append(parts, side.right.terms())
	}
	switch parts = append(parts, side.terms()); n.op {
	case or:
		return inverted.Any(parts...)
	case and:
		return inverted.All(parts...)
	}
	return inverted.All(parts...).Rechecked()
}

func (n *node) operandTerms() inverted.Query {
	terms := inverted.Term(n.lexeme)
	if n.prefix {
		terms = inverted.Prefix(n.lexeme)
	}
	if n.weights != 0 {
		return terms.Rechecked()
	}
	return terms
}
