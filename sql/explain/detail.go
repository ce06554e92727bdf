package explain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// detail says what is particular to a node, under the name of PostgreSQL's nearest operator.
func (d *describer) detail(s *step, node plan.Node) {
	switch n := node.(type) {
	case *plan.Scan:
		d.scan(s, n)
	case *plan.Foreign:
		d.foreign(s, n)
	case *plan.Values:
		s.nodeType = either(len(n.Rows) > 1, "Values Scan", "Result")
	case *plan.Join:
		d.join(s, n)
	case *plan.Aggregate:
		d.aggregate(s, n)
	case *plan.Distinct:
		s.nodeType, s.title = "Aggregate", "HashAggregate"
		s.identify("Strategy", "Hashed")
		s.setList("Group Key", d.each(n.Keys))
	case *plan.Window:
		d.window(s, n)
	case *plan.Sort:
		s.nodeType, s.blocking = "Sort", true
		s.setList("Sort Key", d.sortKeys(n.Keys))
		s.set("Top Rows", d.expr(n.Keep))
	case *plan.Shortlist:
		s.nodeType, s.blocking = "Shortlist", true
		s.setList("Group Key", d.each(n.Group))
		s.setList("Sort Key", d.sortKeys(n.Order))
		s.set("Top Rows", d.expr(n.Keep))
	case *plan.Barrier:
		s.nodeType = "Security Barrier"
	case *plan.Limit:
		s.nodeType = "Limit"
	case *plan.SetOp:
		describeSetOp(s, n)
	case *plan.Expand:
		d.expand(s, n)
	case *plan.SharedScan:
		s.nodeType = either(d.working[n.Shared], "WorkTable Scan", "CTE Scan")
		s.title = s.nodeType + " on " + syntax.QuoteName(n.Shared.Name)
		s.identify("CTE Name", n.Shared.Name)
	case *plan.Recursive:
		s.nodeType = "Recursive Union"
		delete(d.working, n.Shared)
	case *plan.Insert:
		describeWrite(s, "Insert", n.Table)
		if n.Conflict != nil {
			s.set("Conflict Resolution", either(n.Conflict.Set == nil, "NOTHING", "UPDATE"))
			s.set("Conflict Filter", d.expr(n.Conflict.Where))
		}
	case *plan.Modify:
		describeWrite(s,
			either(n.Merge, "Merge", either(n.Actions[0].Do == plan.DoDelete, "Delete", "Update")), n.Table)
	case *plan.LockRows:
		s.nodeType = "LockRows"
	}
	d.findSubqueries(node)
}

// findSubqueries describes those that are in expressions which are not shown.
func (d *describer) findSubqueries(node plan.Node) {
	if modify, ok := node.(*plan.Modify); ok {
		node = &plan.Modify{Actions: modify.Actions}
	}
	for _, e := range plan.Exprs(node) {
		plan.Visit(e, func(e plan.Expr) bool {
			if subquery, ok := e.(*plan.Subquery); ok {
				d.subplanName(subquery)
			}
			return true
		})
	}
}

func (s *step) on(action string, table *catalog.Relation, alias string) {
	s.table = cmp.Or(alias, table.Name)
	s.title = action + " on " + syntax.QuoteName(table.Name) +
		either(s.table == table.Name, "", " "+syntax.QuoteName(s.table))
	s.identify("Relation Name", table.Name)
	s.identify("Alias", s.table)
}

func describeWrite(s *step, operation string, table *catalog.Relation) {
	s.nodeType = "ModifyTable"
	s.identify("Operation", operation)
	s.on(operation, table, "")
}

func (d *describer) scan(s *step, n *plan.Scan) {
	access := n.Access
	if access == nil {
		s.nodeType = "Seq Scan"
		s.on(s.nodeType, n.Table, n.Alias)
		return
	}
	s.nodeType = "Index Scan"
	s.identify("Scan Direction", either(access.Backward, "Backward", "Forward"))
	s.identify("Index Name", access.Index.Name)
	s.on(s.nodeType+either(access.Backward, " Backward", "")+" using "+syntax.QuoteName(access.Index.Name),
		n.Table, n.Alias)
	var conditions []string
	add := func(key int, operator, value string) {
		conditions = append(conditions, "("+keyName(n.Table, access.Index.Keys[key])+" "+operator+" "+value+")")
	}
	for key, probe := range access.Equal {
		value := d.expr(probe.Value)
		add(key, "=", either(probe.List, "ANY ("+value+")", value))
	}
	for _, search := range access.Searches {
		value := d.expr(search.Value)
		add(search.Key, search.By.Operator, either(search.List, "ANY ("+value+")", value))
	}
	if lower := access.Lower; lower != nil {
		add(len(access.Equal), either(lower.Inclusive, ">=", ">"), d.expr(lower.Value))
	}
	if upper := access.Upper; upper != nil {
		add(len(access.Equal), either(upper.Inclusive, "<=", "<"), d.expr(upper.Value))
	}
	s.set("Index Cond", conjunction(conditions))
	if stats := d.stats[n]; stats != nil {
		for _, property := range stats.Report {
			s.set(property.Name, property.Value)
		}
	}
}

func keyName(table *catalog.Relation, key catalog.IndexKey) string {
	if key.Expr != nil {
		return "(" + key.Expr.SQL + ")"
	}
	return syntax.QuoteName(table.Columns[table.Position(key.Column)].Name)
}

func (d *describer) foreign(s *step, n *plan.Foreign) {
	s.nodeType = "Foreign Scan"
	s.on(s.nodeType, n.Table, n.Alias)
	var properties []plan.Property
	if explainer, ok := n.Request.(plan.Explainer); ok {
		args := make([]*types.Value, len(n.Args))
		for i, arg := range n.Args {
			args[i] = d.knownValue(arg)
		}
		properties = explainer.Explain(n, args)
	}
	if stats := d.stats[n]; stats != nil {
		properties = append(properties, stats.Report...)
	}
	for _, property := range properties {
		s.set(property.Name, property.Value)
	}
}

// knownValue is nil for an expression that cannot be computed until the statement runs.
func (d *describer) knownValue(e plan.Expr) *types.Value {
	if plan.VolatilityOf(e) == builtin.Volatile {
		return nil
	}
	value, err := eval.Constant(d.evaluator, e)
	if err != nil {
		return nil
	}
	return &value
}

var joinNames = [...]string{
	plan.Inner: "Inner", plan.LeftOuter: "Left", plan.RightOuter: "Right", plan.FullOuter: "Full", plan.Semi: "Semi",
	plan.Anti: "Anti",
}

func (d *describer) join(s *step, n *plan.Join) {
	method := "Nested Loop"
	s.nodeType = method
	if len(n.Keys) > 0 {
		method, s.nodeType = "Hash", "Hash Join"
	} else if n.Spatial != nil {
		method, s.nodeType = "Spatial", "Spatial Join"
	}
	if n.Kind != plan.Inner {
		s.title = method + " " + joinNames[n.Kind] + " Join"
	}
	s.identify("Join Type", joinNames[n.Kind])
	var keys []string
	for _, key := range n.Keys {
		keys = append(keys, d.infix(key.Left, either(key.NullsMatch, "IS NOT DISTINCT FROM", "="), key.Right))
	}
	s.set("Hash Cond", conjunction(keys))
	s.set("Join Filter", d.expr(n.On))
	if left, right := s.inputs[0], s.inputs[1]; n.Lateral {
		s.total += (left.rows - 1) * right.total
	} else {
		s.startup = left.startup + right.total
	}
}

func (d *describer) aggregate(s *step, n *plan.Aggregate) {
	s.nodeType, s.title, s.blocking = "Aggregate", either(len(n.Keys) > 0, "HashAggregate", "Aggregate"), true
	s.identify("Strategy", either(len(n.Keys) > 0, "Hashed", "Plain"))
	d.name(n.Keys)
	var keys, sets []string
	for _, key := range n.Keys {
		keys = append(keys, d.column(key.Column))
	}
	for _, set := range n.Sets {
		var names []string
		for _, position := range set {
			names = append(names, keys[position])
		}
		sets = append(sets, "("+strings.Join(names, ", ")+")")
	}
	s.setList("Group Key", keys)
	s.setList("Grouping Sets", sets)
	for _, call := range n.Calls {
		d.inline(call.Column, d.funcCall(call))
	}
}

func (d *describer) window(s *step, n *plan.Window) {
	s.nodeType, s.blocking = "WindowAgg", true
	s.setList("Partition Key", d.each(n.Partition))
	s.setList("Sort Key", d.sortKeys(n.Order))
	for _, call := range n.Calls {
		d.inline(call.Column, d.funcCall(call)+" OVER (?)")
	}
}

func describeSetOp(s *step, n *plan.SetOp) {
	s.nodeType = "Append"
	if n.Kind == plan.Union {
		return
	}
	command := either(n.Kind == plan.Intersect, "Intersect", "Except") + either(n.All, " All", "")
	s.nodeType, s.title = "SetOp", "HashSetOp "+command
	s.identify("Strategy", "Hashed")
	s.identify("Command", command)
}

func (d *describer) expand(s *step, n *plan.Expand) {
	s.nodeType = "ProjectSet"
	if len(n.Input.Output()) == 0 && s.inputs[0].nodeType == "Result" && len(s.inputs[0].inputs) == 0 {
		s.nodeType, s.inputs = "Function Scan", nil
		s.title = fmt.Sprintf("%s on %s", s.nodeType, n.Calls[0].Func.Name)
		s.identify("Function Name", n.Calls[0].Func.Name)
	}
	if d.verbose {
		var calls []string
		for _, call := range n.Calls {
			calls = append(calls, d.call(call.Func, call.Args))
		}
		s.set("Function Call", strings.Join(calls, ", "))
	}
}
