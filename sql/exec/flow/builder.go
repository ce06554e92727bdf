package flow

import (
	"cmp"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/segment"
)

// Builder makes the operators of one part of a plan. It is passed by value.
type Builder struct {
	Run   *Run
	Scope *eval.Scope
	// Outermost is false inside a WITH query, whose writes do not count towards the command tag.
	Outermost bool
	// ReadsAll is false where a LIMIT or an EXISTS may leave rows unread.
	ReadsAll bool
	// Wanted is set directly beneath a LIMIT, and is then the most rows that the present pass reads.
	Wanted *int
	// Sharing is nil, or the workers of the nearest operator above that has some.
	Sharing Sharing
	*common
}

// common is what all the builders of one plan share.
type common struct {
	compile func(Builder, plan.Node) Operator
	err     error
}

// Sharing is how the operators of a pipeline let workers take some of its rows.
type Sharing interface {
	// Covers reports whether a node is in the pipeline.
	Covers(node plan.Node) bool
	NoteJoin(n *plan.Join, table SharedTable)
	// ReplaceScan lengthens the pipeline by a tree that has its scan's rows.
	ReplaceScan(tree plan.Node)
	// Share starts workers on a scan, if it is long enough and there are cores to spare.
	Share(pass *segment.Scan) error
}

// SharedTable is the filled table of a join, which workers may search too.
type SharedTable interface {
	// Spilled reports whether the rows are on disk instead.
	Spilled() bool
	// Join makes a worker's join with the table.
	Join(b Builder, left Operator, n *plan.Join) Operator
}

// NewBuilder starts on a plan. compile makes the operator of any one node, and may be nil if Build is not used.
func NewBuilder(r *Run, compile func(Builder, plan.Node) Operator) Builder {
	b := Builder{
		Run: r, Scope: eval.NewScope(r.Env), Outermost: true, ReadsAll: true, common: &common{compile: compile},
	}
	b.Scope.ChargeTo(b.StreamingAccount().Grow)
	return b
}

// Build makes the operators of a tree.
func (b Builder) Build(node plan.Node) Operator { return b.Measure(node, b.compile(b, node)) }

// SharingOf is nil unless a node is in a pipeline that workers may share.
func (b Builder) SharingOf(node plan.Node) Sharing {
	if b.Sharing == nil || !b.Sharing.Covers(node) {
		return nil
	}
	return b.Sharing
}

// Err is the first failure.
func (b Builder) Err() error { return b.err }

// Fail records why the plan cannot run. Building goes on, but no operator will be opened.
func (b Builder) Fail(err error) { b.err = cmp.Or(b.err, err) }

// Nested builds in a scope of its own, in which the enclosing columns are outer references.
func (b Builder) Nested(enclosing []*plan.Column) Builder {
	b.Scope = b.Scope.Nest(enclosing)
	return b
}
