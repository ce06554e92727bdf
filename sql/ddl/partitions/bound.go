package partitions

import (
	"bytes"
	"fmt"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/partitioning"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// boundReader reads the FOR VALUES of the table that is being edited.
type boundReader struct {
	*rewrite.Edit
	above    *catalog.Relation
	siblings *partitioning.Layout
	spec     *pg.PartitionBoundSpec
	bound    *catalog.Partition
}

// readBound checks a new partition's bound against its siblings'. It also gives the default among those, or nil.
func readBound(
	e *rewrite.Edit, above *catalog.Relation, spec *pg.PartitionBoundSpec,
) (*catalog.Partition, *catalog.Relation, error) {
	siblings, err := partitioning.LayoutOf(e.Env, above)
	if err != nil {
		return nil, nil, err
	}
	r := &boundReader{e, above, siblings, spec, &catalog.Partition{Of: above.ID, Default: spec.IsDefault}}
	if err := r.read(); err != nil {
		return nil, nil, err
	}
	return r.bound, siblings.Default(), nil
}

func (r *boundReader) fail(code pgerr.Code, format string, args ...any) error {
	return pgerr.New(code, format, args...).At(r.spec.Location)
}

func (r *boundReader) read() error {
	switch strategy := r.above.Partitioning().Strategy; {
	case r.spec.IsDefault && strategy == catalog.ByHash:
		return r.fail(pgerr.InvalidTableDefinition, "a hash-partitioned table may not have a default partition")
	case r.spec.IsDefault && r.siblings.Default() != nil:
		return r.fail(pgerr.InvalidObjectDefinition, `partition "%s" conflicts with existing default partition "%s"`,
			r.Table.Name, r.siblings.Default().Name)
	case r.spec.IsDefault:
		return nil
	case r.spec.Strategy != string(strategy):
		return r.fail(pgerr.InvalidTableDefinition, "invalid bound specification for a %s partition", strategy)
	case strategy == catalog.ByHash:
		return r.readHash()
	case strategy == catalog.ByList:
		return r.readList()
	}
	return r.readRange()
}

func (r *boundReader) readHash() error {
	if r.spec.Modulus <= 0 || r.spec.Remainder < 0 || r.spec.Remainder >= r.spec.Modulus {
		return r.fail(pgerr.InvalidTableDefinition, "the remainder of a hash partition must be less than its modulus")
	}
	modulus, remainder := uint64(r.spec.Modulus), uint64(r.spec.Remainder)
	r.bound.Modulus, r.bound.Remainder = modulus, remainder
	for _, sibling := range r.siblings.Parts {
		other := sibling.Partition()
		switch smaller := min(modulus, other.Modulus); {
		case max(modulus, other.Modulus)%smaller != 0:
			return pgerr.New(pgerr.InvalidObjectDefinition,
				"every hash partition modulus must be a factor of the next larger modulus").
				WithDetail(`The modulus of existing partition "%s" is %d.`, sibling.Name, other.Modulus)
		case remainder%smaller == other.Remainder%smaller:
			return r.errOverlap(sibling)
		}
	}
	return nil
}

func (r *boundReader) errOverlap(sibling *catalog.Relation) error {
	return r.fail(pgerr.InvalidObjectDefinition, `partition "%s" would overlap partition "%s"`, r.Table.Name,
		sibling.Name)
}

func (r *boundReader) readList() error {
	seen := map[string]bool{}
	for _, node := range r.spec.Listdatums {
		value, err := r.value(node, 0)
		if err != nil {
			return err
		}
		if name := fmt.Sprint(value.Stored == nil, string(value.Stored)); !seen[name] {
			seen[name], r.bound.In = true, append(r.bound.In, value)
		}
	}
	return r.requireFree()
}

func (r *boundReader) readRange() (err error) {
	if r.bound.From, err = r.limit("FROM", r.spec.Lowerdatums); err != nil {
		return err
	}
	if r.bound.To, err = r.limit("TO", r.spec.Upperdatums); err != nil {
		return err
	}
	return r.requireFree()
}

func (r *boundReader) requireFree() error {
	spans, err := r.siblings.SpansOf(r.bound)
	for _, span := range spans {
		if bytes.Compare(span.Start, span.End) >= 0 {
			return r.fail(pgerr.InvalidObjectDefinition, `empty range bound specified for partition "%s"`, r.Table.Name)
		}
		if sibling := r.siblings.Overlapping(span); sibling != nil {
			return r.errOverlap(sibling)
		}
	}
	return err
}

var extremes = map[string]int8{"minvalue": -1, "maxvalue": 1}

func (r *boundReader) limit(keyword string, nodes []*pg.Node) (limit []catalog.BoundValue, err error) {
	if len(nodes) != len(r.siblings.Key()) {
		return nil, r.fail(pgerr.InvalidTableDefinition, "%s must specify exactly one value per partitioning column",
			keyword)
	}
	for i, node := range nodes {
		var value catalog.BoundValue
		if fields := node.GetColumnRef().GetFields(); len(fields) == 1 {
			value.Extreme = extremes[fields[0].GetString_().GetSval()]
		}
		if value.Extreme == 0 {
			if value, err = r.value(node, i); err != nil {
				return nil, err
			}
		}
		switch {
		case value.Extreme == 0 && value.Stored == nil:
			return nil, r.fail(pgerr.InvalidObjectDefinition, "cannot specify NULL in range bound")
		case i > 0 && limit[i-1].Extreme != 0 && value.Extreme != limit[i-1].Extreme:
			return nil, r.fail(pgerr.DatatypeMismatch, "every bound following MINVALUE or MAXVALUE must be the same")
		}
		limit = append(limit, value)
	}
	return limit, nil
}

// value computes a bound for one column of the key, once and for all.
func (r *boundReader) value(node *pg.Node, position int) (catalog.BoundValue, error) {
	key := r.siblings.Key()[position]
	column := &catalog.Column{Name: "partition key", Type: key.Type(), Mod: plan.ModOf(key)}
	_, bound, err := bind.FreezeExpr(r.Env, r.above, node, bind.Use{Kind: bind.PartitionBound, Column: column})
	if pgerr.Is(err, pgerr.UndefinedColumn) || pgerr.Is(err, pgerr.UndefinedTable) {
		err = r.fail(pgerr.FeatureNotSupported, "cannot use column reference in partition bound expressions")
	}
	var value types.Value
	if err == nil {
		value, err = eval.Constant(r.Env, bound.Expr)
	}
	if err != nil || value.IsNull() {
		return catalog.BoundValue{}, err
	}
	return catalog.BoundValue{Stored: column.Type.AppendStored([]byte{}, value)}, nil
}
