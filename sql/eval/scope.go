package eval

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Scope is what expressions see besides their input: the session, the parameters and the outer
// references. Scopes nest as subqueries and lateral joins do. Each learns, as expressions are
// compiled in it, which outer values they read, and so can tell when a result is still good.
type Scope struct {
	program *program
	parent  *Scope
	// enclosing compiles references to the row that this scope is run for, if there is one.
	enclosing *compiler
	captures  []capture
	declared  map[*plan.Column]*Slot
	// reads has the slots, of this scope or of those around it, that are read from within it.
	reads []*Slot
}

// program is what all the scopes of one tree share.
type program struct {
	env        builtin.Env
	subqueries SubqueryCompiler
	params     []types.Value
	indexed    bool
	// clock ticks whenever the parameters or a slot change; started is when the parameters did.
	clock, started uint64

	interruption builtin.Interruption
	// held is the sum of the nodes' meters, and charge is nil or the budget that pays for it.
	held   int
	charge func(bytes int) error
}

// capture feeds a slot from a column of the enclosing row.
type capture struct {
	slot   *Slot
	source Node
	values *types.Vector
}

// SubqueryCompiler compiles a subquery in a scope that is nested in the row it is asked about.
type SubqueryCompiler func(inner *Scope, subquery *plan.Subquery) Node

// NewScope makes an outermost scope.
func NewScope(env builtin.Env) *Scope {
	return &Scope{program: &program{env: env, clock: 1, started: 1, interruption: builtin.InterruptionOf(env)}}
}

// NewIndexScope makes an outermost scope for the keys and predicates of indexes.
func NewIndexScope(env builtin.Env) *Scope {
	s := NewScope(env)
	s.program.indexed = true
	return s
}

// AllowSubqueries supplies the way to run them. Without one, a subquery is an error.
func (s *Scope) AllowSubqueries(compile SubqueryCompiler) { s.program.subqueries = compile }

// Start begins a run with these parameters.
func (s *Scope) Start(params []types.Value) {
	s.program.clock++
	s.program.params, s.program.started, s.program.held = params, s.program.clock, 0
}

// Compile prepares e to run over batches of the input columns. A fault in e is reported when it
// is evaluated. A nil e gives nil.
func (s *Scope) Compile(e plan.Expr, input []*plan.Column) *Expr {
	if e == nil {
		return nil
	}
	c := compiler{scope: s, input: input}
	return &Expr{node: c.compile(e), typ: e.Type()}
}

// CompileList is Compile for several expressions.
func (s *Scope) CompileList(exprs []plan.Expr, input []*plan.Column) *List {
	list := &List{exprs: make([]*Expr, len(exprs)), results: make([]*types.Vector, len(exprs))}
	for i, e := range exprs {
		list.exprs[i] = s.Compile(e, input)
	}
	return list
}

// Nest makes a scope in which the columns of an enclosing row are outer references.
func (s *Scope) Nest(enclosing []*plan.Column) *Scope {
	return (&compiler{scope: s, input: enclosing}).nest()
}

// CompileEnclosing prepares e to run over the batches of enclosing rows.
func (s *Scope) CompileEnclosing(e plan.Expr) Node { return s.enclosing.compile(e) }

// Correlated reports whether anything compiled in s so far reads the enclosing row.
func (s *Scope) Correlated() bool { return len(s.captures) > 0 }

// ReadsOuter reports whether anything compiled in s so far has an outer reference.
func (s *Scope) ReadsOuter() bool { return len(s.reads) > 0 }

// Load shows the scope a batch of enclosing rows, among which Bind then chooses.
func (s *Scope) Load(input []*types.Vector, rows types.Selection) (err error) {
	for i := range s.captures {
		if s.captures[i].values, err = s.captures[i].source.Eval(input, rows); err != nil {
			return err
		}
	}
	return nil
}

// Bind makes a row of the loaded batch the enclosing one.
func (s *Scope) Bind(row int32) {
	for _, c := range s.captures {
		c.slot.Set(c.values.Get(int(row)))
	}
}

// Stamp is never zero, and changes whenever a run starts or an outer value read in s changes.
func (s *Scope) Stamp() uint64 {
	stamp := s.program.started
	for _, slot := range s.reads {
		stamp = max(stamp, slot.changed)
	}
	return stamp
}

// Declare makes a column an outer reference within s, whose value the caller will set.
func (s *Scope) Declare(column *plan.Column) *Slot {
	if s.declared == nil {
		s.declared = map[*plan.Column]*Slot{}
	}
	slot := &Slot{program: s.program}
	s.declared[column] = slot
	return slot
}

// Read finds an outer reference, or gives nil, and notes that what is compiled in s depends on it.
func (s *Scope) Read(column *plan.Column) *Slot {
	slot := s.declared[column]
	if slot == nil && s.enclosing != nil {
		if source := s.enclosing.local(column); source != nil {
			slot = s.Declare(column)
			s.captures = append(s.captures, capture{slot: slot, source: source})
		}
	}
	if slot == nil && s.parent != nil {
		slot = s.parent.Read(column)
	}
	if slot != nil && !slices.Contains(s.reads, slot) {
		s.reads = append(s.reads, slot)
	}
	return slot
}

// Slot holds the present value of an outer reference.
type Slot struct {
	program *program
	value   types.Value
	changed uint64
}

// Set changes the value.
func (s *Slot) Set(value types.Value) {
	if value != s.value {
		s.program.clock++
		s.value, s.changed = value, s.program.clock
	}
}
