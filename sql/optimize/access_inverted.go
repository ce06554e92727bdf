package optimize

import (
	"cmp"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/opclass"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// commutators gives the operator that means the same with its operands swapped.
var commutators = map[string]string{
	"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<=", "@>": "<@", "<@": "@>", "&&": "&&", "@@": "@@", "@@@": "@@@",
	"%": "%", "<%": "%>", "<<%": "%>>",
}

// bestSearch gives the cheapest path through an inverted index, if any can answer some of the conditions.
func (o *optimizer) bestSearch(scan *plan.Scan, conditions []plan.Expr) (best path, found bool) {
	for i := range scan.Table.Indexes() {
		index := &scan.Table.Indexes()[i]
		if !index.Inverted || index.State != catalog.Valid || scan.Access != nil {
			continue
		}
		keys, usable := o.indexKeys(scan, i, conditions)
		if !usable {
			continue
		}
		narrowed := *scan
		narrowed.Access = &plan.Access{Index: index, Searches: searchesOf(index, keys, conditions, outputSet(scan))}
		if len(narrowed.Access.Searches) == 0 {
			continue
		}
		if rows := o.rows(&narrowed); !found || rows < best.rows {
			best = path{table: &narrowed, source: &narrowed, residual: conditions, rows: rows, cost: rows * seekCost}
			found = true
		}
	}
	return best, found
}

func searchesOf(index *catalog.Index, keys, conditions []plan.Expr, own plan.ColumnSet) (searches []plan.Search) {
	for n, key := range keys {
		class := opclass.Of(index.Method, index.Keys[n].Class, key.Type())
		for _, condition := range conditions {
			operator, search := searchFor(key, condition)
			if operator == "" || class == nil || plan.Uses(search.Value).Meets(own) || !isPlain(search.Value) {
				continue
			}
			if search.By = answering(class.Inversion(), operator, key.Type(), search.OperandType()); search.By != nil {
				search.Key = n
				searches = append(searches, search)
			}
		}
	}
	return searches
}

// searchFor reads a condition as `key operator value`. The operator is empty if it is no such thing.
func searchFor(key, condition plan.Expr) (operator string, search plan.Search) {
	isKey := func(f *builtin.Function, e plan.Expr) bool { return f.IsOperator() && plan.Equal(plan.Unwrap(e), key) }
	switch e := condition.(type) {
	case *plan.Call:
		if len(e.Args) == 2 && isKey(e.Func, e.Args[0]) {
			return e.Func.Name, plan.Search{Condition: condition, Probe: plan.Probe{Value: e.Args[1]}}
		}
		if len(e.Args) == 2 && isKey(e.Func, e.Args[1]) {
			return commutators[e.Func.Name], plan.Search{Condition: condition, Probe: plan.Probe{Value: e.Args[0]}}
		}
	case *plan.Quantified:
		if !e.All && isKey(e.Op, e.Left) {
			return e.Op.Name, plan.Search{Condition: condition, Probe: plan.Probe{Value: e.Array, List: true}}
		}
	}
	return "", search
}

func answering(inverter *opclass.Inverter, operator string, key, operand *types.Type) *opclass.Search {
	for i, search := range inverter.Searches {
		if search.Operator == operator && plan.SameKeys(cmp.Or(search.Operand, key), operand) {
			return &inverter.Searches[i]
		}
	}
	return nil
}
