package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/datatype/timetz"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

// The bits of the grammar's frame options. An end's bit is the start's, doubled.
const (
	frameGiven              = 0x1
	frameRows               = 0x4
	frameGroups             = 0x8
	frameUnboundedPreceding = 0x20
	frameUnboundedFollowing = 0x80
	frameOffsetFollowing    = 0x2000
	frameExcludeCurrentRow  = 0x8000
	frameExcludeGroup       = 0x10000
	frameExcludeTies        = 0x20000
)

func (b *binder) windowCall(node *pg.FuncCall, s *scope) plan.Expr {
	at := node.Location
	switch {
	case s.clause == "aggregate function calls":
		fail(pgerr.GroupingError, at, "aggregate function calls cannot contain window function calls")
	case s.permits&permitWindows == 0:
		fail(pgerr.WindowingError, at, "window functions are not allowed in %s", s.clause)
	case node.AggDistinct || len(node.AggOrder) > 0:
		panic(unsupported(at, "DISTINCT or ORDER BY in the arguments of a window function"))
	}
	call := b.aggregate(node, s.in("window function calls", permitAggregates))
	if call.Filter != nil && call.Func.Aggregate == nil {
		panic(unsupported(at, "FILTER for a window function that is not an aggregate"))
	}
	window, level := b.window(s.level.inherit(node.Over), s.in("window definitions", permitAggregates)), s.level
	index := slices.IndexFunc(level.windows, func(earlier *plan.Window) bool { return sameWindow(earlier, window) })
	if index < 0 {
		index, level.windows = len(level.windows), append(level.windows, window)
	}
	return addCall(&level.windows[index].Calls, call)
}

func sameWindow(a, b *plan.Window) bool {
	sameBound := func(x, y plan.FrameBound) bool {
		return x.Unbounded == y.Unbounded && x.Following == y.Following && plan.Equal(x.Offset, y.Offset)
	}
	return sameExprs(a.Partition, b.Partition) && sameOrder(a.Order, b.Order) && a.Frame.Unit == b.Frame.Unit &&
		a.Frame.Exclude == b.Frame.Exclude && sameBound(a.Frame.Start, b.Frame.Start) &&
		sameBound(a.Frame.End, b.Frame.End)
}

func uniqueWindows(defs []*pg.Node) []*pg.Node {
	seen := map[string]bool{}
	for _, node := range defs {
		def := node.GetWindowDef()
		if seen[def.Name] {
			fail(pgerr.WindowingError, def.Location, "window \"%s\" is already defined", def.Name)
		}
		seen[def.Name] = true
	}
	return defs
}

// inherit completes an OVER clause from the named windows that it refers to.
func (l *level) inherit(over *pg.WindowDef) *pg.WindowDef {
	if over.Name != "" {
		return namedWindow(l.windowDefs, over.Name, over.Location)
	}
	return extendWindow(l.windowDefs, over)
}

func namedWindow(defs []*pg.Node, name string, at int32) *pg.WindowDef {
	index := slices.IndexFunc(defs, func(def *pg.Node) bool { return def.GetWindowDef().Name == name })
	if index < 0 {
		fail(pgerr.UndefinedObject, at, "window \"%s\" does not exist", name)
	}
	return extendWindow(defs[:index], defs[index].GetWindowDef())
}

func extendWindow(defs []*pg.Node, def *pg.WindowDef) *pg.WindowDef {
	if def.Refname == "" {
		return def
	}
	base := namedWindow(defs, def.Refname, def.Location)
	switch {
	case len(def.PartitionClause) > 0:
		fail(pgerr.WindowingError, def.Location, "cannot override PARTITION BY clause of window \"%s\"", def.Refname)
	case len(def.OrderClause) > 0 && len(base.OrderClause) > 0:
		fail(pgerr.WindowingError, def.Location, "cannot override ORDER BY clause of window \"%s\"", def.Refname)
	case base.FrameOptions&frameGiven != 0:
		fail(pgerr.WindowingError, def.Location, "cannot copy window \"%s\" because it has a frame clause", def.Refname)
	}
	return &pg.WindowDef{
		PartitionClause: base.PartitionClause, OrderClause: slices.Concat(base.OrderClause, def.OrderClause),
		FrameOptions: def.FrameOptions, StartOffset: def.StartOffset, EndOffset: def.EndOffset, Location: def.Location,
	}
}

func (b *binder) window(def *pg.WindowDef, s *scope) *plan.Window {
	window := &plan.Window{
		Partition: mapped(def.PartitionClause, func(node *pg.Node) plan.Expr {
			return b.key(b.ordered(b.expr(node, s), "equality", location(node)), builtin.UsesEquality)
		}),
		Order: b.keyedOrder(b.sortKeys(def.OrderClause, func(node *pg.Node) plan.Expr { return b.expr(node, s) })),
	}
	frame, options := &window.Frame, def.FrameOptions
	switch {
	case options&frameRows != 0:
		frame.Unit = plan.Rows
	case options&frameGroups != 0 && len(window.Order) == 0:
		fail(pgerr.WindowingError, def.Location, "GROUPS mode requires an ORDER BY clause")
	case options&frameGroups != 0:
		frame.Unit = plan.Groups
	}
	switch {
	case options&frameExcludeCurrentRow != 0:
		frame.Exclude = plan.ExcludeCurrentRow
	case options&frameExcludeGroup != 0:
		frame.Exclude = plan.ExcludeGroup
	case options&frameExcludeTies != 0:
		frame.Exclude = plan.ExcludeTies
	}
	frame.Start = b.frameBound(window, def, false, s)
	frame.End = b.frameBound(window, def, true, s)
	return window
}

func (b *binder) frameBound(window *plan.Window, def *pg.WindowDef, isEnd bool, s *scope) plan.FrameBound {
	options, offset := def.FrameOptions, def.StartOffset
	if isEnd {
		options, offset = options>>1, def.EndOffset
	}
	bound := plan.FrameBound{
		Unbounded: options&(frameUnboundedPreceding|frameUnboundedFollowing) != 0,
		Following: options&(frameUnboundedFollowing|frameOffsetFollowing) != 0,
	}
	if offset == nil {
		return bound
	}
	construct := [...]string{plan.Range: "RANGE", plan.Rows: "ROWS", plan.Groups: "GROUPS"}[window.Frame.Unit]
	at := location(offset)
	bound.Offset = b.rowInvariant(offset, s, construct)
	if window.Frame.Unit != plan.Range {
		bound.Offset = b.require(bound.Offset, types.Int8, construct, at)
		return bound
	}
	if len(window.Order) != 1 {
		fail(pgerr.WindowingError, at, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
	}
	key := window.Order[0]
	key.Expr = b.rangeKey(key.Expr)
	keyType, offsetType := rangeTypes(key.Expr.Type())
	if keyType == nil || !canCoerce(bound.Offset.Type(), offsetType, builtin.Implicit) {
		panic(unsupported(at, "RANGE with an offset of type %s over a column of type %s", bound.Offset.Type().Display,
			key.Expr.Type().Display))
	}
	bound.Offset, bound.EdgeKey = b.implicitly(bound.Offset, offsetType), b.implicitly(key.Expr, keyType)
	move := "-"
	if bound.Following != key.Descending {
		move = "+"
	}
	if keyType == timetz.Type {
		bound.Edge = &plan.Call{Func: timetz.Slide(move), Args: []plan.Expr{bound.EdgeKey, bound.Offset}, T: keyType}
		return bound
	}
	bound.Edge = b.operator(move, at, bound.EdgeKey, bound.Offset)
	if offsetType != types.Int8 {
		bound.Edge = b.endlessEdge(bound, move == "-", isEnd != key.Descending)
	}
	return bound
}

// endlessEdge gives a meaning to an infinite move back from an infinite key: that bound leaves out no row.
func (b *binder) endlessEdge(bound plan.FrameBound, movesDown, isUpper bool) plan.Expr {
	infinity := func(t *types.Type, isPositive bool) plan.Expr {
		value, err := t.Parse(b.session, map[bool]string{true: "infinity", false: "-infinity"}[isPositive])
		check(err, nowhere)
		return &plan.Const{Value: value, T: t}
	}
	isInfinite := func(e plan.Expr, isPositive bool) plan.Expr {
		return b.predicate("=", e, infinity(e.Type(), isPositive), nowhere)
	}
	return &plan.Case{Else: bound.Edge, Whens: []plan.When{{
		If:   plan.And(isInfinite(bound.Offset, true), isInfinite(bound.EdgeKey, movesDown)),
		Then: infinity(bound.Edge.Type(), isUpper),
	}}}
}

// rangeKey measures a time with a zone as an interval, which does not wrap around at midnight.
func (b *binder) rangeKey(key plan.Expr) plan.Expr {
	if key.Type() != timetz.Type {
		return key
	}
	seconds := b.callBuiltin("date_part", nowhere, &plan.Const{Value: types.Of("epoch"), T: types.Text}, key)
	second := &plan.Const{Value: types.Of(calendar.Interval{Micros: 1_000_000}), T: types.Interval}
	return b.operator("*", nowhere, second, seconds)
}

// rangeTypes gives a type in which a sort key can be moved without overflow, and the offset's type.
func rangeTypes(key *types.Type) (wide, offset *types.Type) {
	switch key {
	case types.Int2, types.Int4, types.Int8:
		return types.Numeric, types.Int8
	case types.Numeric:
		return key, key
	case types.Float4, types.Float8:
		return types.Float8, types.Float8
	case types.Date, types.Timestamp:
		return types.Timestamp, types.Interval
	case types.Time, types.Interval:
		return types.Interval, types.Interval
	case types.Timestamptz, timetz.Type:
		return key, types.Interval
	}
	return nil, nil
}
