package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// bare shows a domain's value as one of its base type.
func bare(e plan.Expr) plan.Expr {
	t := e.Type()
	if !t.IsDomain() {
		return e
	}
	return &plan.Cast{Arg: e, T: t.Base(), Mod: t.Domain.Mod, Implicit: true}
}

// toDomain converts to the domain's base, and checks the constraints. It gives nil as coerce does.
func (b *binder) toDomain(e plan.Expr, domain *types.Type, context builtin.CastContext) plan.Expr {
	if param, isParam := e.(*plan.Param); isParam && e.Type() == types.Unknown && b.spellings[param] == nil {
		return b.giveType(e, domain) // a client's value is checked as it arrives
	}
	value := b.coerce(e, domain.Base(), domain.Domain.Mod, context)
	if value == nil {
		return nil
	}
	if cast, ok := value.(*plan.Cast); ok && value != e {
		cast.Implicit = true
	}
	entry := &plan.Cast{Arg: value, T: domain, Mod: types.NoMod, Implicit: context != builtin.Explicit}
	if guard := b.guard(domain); guard != nil && (guard.NotNull || len(guard.Checks) > 0) {
		own := *guard
		own.Elem, own.Fields = nil, nil // a value of the base has met those
		entry.Fit = eval.Guarding(&own)
	}
	return entry
}

// guarded checks the domains inside a value that has just been read or converted, and may be nil.
func (b *binder) guarded(e plan.Expr, context builtin.CastContext) plan.Expr {
	if e == nil {
		return nil
	}
	t := e.Type()
	if mod := elementOf(t).BaseMod(types.NoMod); mod != types.NoMod && !isConstant(e) {
		fit := builtin.Fitter(t, mod, context == builtin.Explicit)
		e = &plan.Cast{Arg: e, T: t, Mod: types.NoMod, Fit: fit, Implicit: true}
	}
	if guard := b.guard(t); guard != nil {
		return &plan.Cast{Arg: e, T: t, Mod: types.NoMod, Fit: eval.Guarding(guard), Implicit: true}
	}
	return e
}

func isConstant(e plan.Expr) bool {
	_, is := e.(*plan.Const)
	return is
}

// Guard binds the constraints of all the domains in a type. It gives nil if there are none.
func Guard(session Resolver, t *types.Type) (guard *plan.Guard, err error) {
	defer catch(&err)
	return newBinder(session).guard(t), nil
}

func (b *binder) guard(t *types.Type) *plan.Guard {
	if guard, known := b.guards[t.OID]; known || !t.Constrained() {
		return guard
	}
	b.descend()
	defer b.ascend()
	guard := &plan.Guard{Type: t}
	parts := mapped(t.Parts(), b.guard)
	for _, part := range parts {
		if part != nil {
			guard.Volatility = max(guard.Volatility, part.Volatility)
		}
	}
	asks := slices.ContainsFunc(parts, func(part *plan.Guard) bool { return part != nil })
	switch {
	case t.IsDomain():
		asks = b.addDomainRules(guard, parts[0]) || asks
	case t.Elem != nil:
		guard.Elem = parts[0]
	case t.Range != nil:
		guard.Elem = b.guard(t.Range.Subtype)
	default:
		guard.Fields = parts
	}
	if !asks {
		guard = nil
	}
	if b.guards == nil {
		b.guards = map[types.OID]*plan.Guard{}
	}
	b.guards[t.OID] = guard
	return guard
}

// addDomainRules gives a domain's guard that of the type beneath, which may be nil, and the domain's own
// constraints. It reports whether there are any of those.
func (b *binder) addDomainRules(guard, beneath *plan.Guard) bool {
	if beneath != nil {
		guard.NotNull, guard.Checks = beneath.NotNull, slices.Clip(beneath.Checks)
		guard.Elem, guard.Fields = beneath.Elem, beneath.Fields
	}
	domain := b.domainOf(guard.Type)
	guard.NotNull = guard.NotNull || domain.NotNull != nil
	for _, constraint := range domain.Checks {
		check := b.storedDomainCheck(domain, constraint)
		guard.Checks = append(guard.Checks, check)
		guard.Volatility = max(guard.Volatility, plan.VolatilityOf(check.Condition))
		if plan.Contains(check.Condition, callsUsersFunction) {
			// Whoever would keep a user's function off other goroutines cannot see it in here.
			guard.Volatility = max(guard.Volatility, builtin.Stable)
		}
	}
	return len(domain.Constraints()) > 0
}

func callsUsersFunction(e plan.Expr) bool {
	call, isCall := e.(*plan.Call)
	return isCall && call.Func.ID != 0
}

func (b *binder) domainOf(t *types.Type) *catalog.Domain {
	domain := b.session.Catalog().Domain(t.OID)
	if domain == nil {
		fail(pgerr.UndefinedObject, nowhere, "type \"%s\" does not exist", t.Name)
	}
	return domain
}

// DomainCheck binds one of a domain's CHECK constraints.
func DomainCheck(session Resolver, domain *catalog.Domain, stored catalog.Check) (_ plan.DomainCheck, err error) {
	defer catch(&err)
	return newBinder(session).storedDomainCheck(domain, stored), nil
}

func (b *binder) storedDomainCheck(domain *catalog.Domain, stored catalog.Check) plan.DomainCheck {
	defer inStoredText()
	check := b.forText(stored.Expr, domain.Owner).domainCheck(domain, parseExpr(stored.Expr))
	check.Name, check.Schema = stored.Name, b.session.Catalog().Schema(domain.Parent).Name
	return check
}

func (b *binder) domainCheck(domain *catalog.Domain, node *pg.Node) plan.DomainCheck {
	value := &plan.Column{Name: "value", T: b.session.Catalog().Type(domain.Over), Mod: domain.Mod}
	value.Collating = plan.Declared(domain.Collation)
	b.within(domain)
	s := newScope(nil).seeing(newItem("", []*plan.Column{value})).in(useClauses[Check], forbidSubqueries)
	return plan.DomainCheck{Value: value, Condition: b.condition(node, s, "CHECK")}
}

// DomainDefault binds a domain's default, as a value of the type that it is over.
func DomainDefault(session Resolver, domain *catalog.Domain) (value plan.Expr, err error) {
	defer catch(&err)
	return newBinder(session).storedDomainDefault(domain), nil
}

func (b *binder) storedDomainDefault(domain *catalog.Domain) plan.Expr {
	defer inStoredText()
	return b.forText(*domain.Default, domain.Owner).domainDefault(domain, parseExpr(*domain.Default))
}

func (b *binder) domainDefault(domain *catalog.Domain, node *pg.Node) plan.Expr {
	value := b.expr(node, newScope(nil).in(useClauses[Default], forbidSubqueries))
	column := &catalog.Column{Name: domain.Name, Type: b.session.Catalog().Type(domain.Over), Mod: domain.Mod}
	return b.assign(value, column, nowhere)
}

// TypeDefault is the value of a column that has no default of its own.
func TypeDefault(session Resolver, t *types.Type) (value plan.Expr, err error) {
	defer catch(&err)
	return newBinder(session).typeDefault(t), nil
}

func (b *binder) typeDefault(t *types.Type) plan.Expr {
	if !t.IsDomain() {
		return plan.Null(t)
	}
	if domain := b.domainOf(t); domain.Default != nil {
		return b.implicitly(b.storedDomainDefault(domain), t)
	}
	return b.implicitly(plan.Null(t.Base()), t)
}

// FreezeDomainExpr checks a domain's Default or Check, and returns it in the form to store.
func FreezeDomainExpr(session Resolver, domain *catalog.Domain, node *pg.Node, use UseKind) (_ catalog.Text, err error) {
	defer catch(&err)
	b := newBinder(session)
	b.mentions, node = &mentions{}, proto.CloneOf(node)
	b.domainExpr(domain, node, use)
	return b.frozenText(b.exprText(node)), nil
}

// RenderDomainExpr is [Render] for a domain's Default or Check.
func RenderDomainExpr(session Resolver, domain *catalog.Domain, text catalog.Text, use UseKind) (_ string, err error) {
	defer catch(&err)
	defer inStoredText()
	b, node := newRenderer(session, text), parseExpr(text)
	b.domainExpr(domain, node, use)
	return b.exprText(node), nil
}

func (b *binder) domainExpr(domain *catalog.Domain, node *pg.Node, use UseKind) {
	if use == Check {
		b.domainCheck(domain, node)
	} else {
		b.domainDefault(domain, node)
	}
}
