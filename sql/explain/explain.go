// Package explain shows plans and expressions as PostgreSQL does.
//
// A plan is first described as a tree of steps with named properties, in PostgreSQL's vocabulary,
// which is then written as text or JSON.
package explain

import (
	"strconv"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/exec"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Env is the statement that explains.
type Env interface {
	builtin.Env
	// Measure runs an optimised tree to its end, discards the rows, and returns each node's figures.
	Measure(root plan.Node, params []types.Value) (map[plan.Node]*exec.Stats, error)
}

// Options are those of an EXPLAIN statement.
type Options struct {
	// Analyze runs the statement, with all its effects.
	Analyze bool

	verbose, costs, timing, summary, json bool
}

// ParseOptions reads a statement's list of options.
func ParseOptions(list []*pg.Node) (Options, error) {
	var options Options
	given := map[string]bool{}
	for _, node := range list {
		option := node.GetDefElem()
		var err error
		switch option.Defname {
		case "format":
			options.json, err = isJSON(option)
		case "analyze", "verbose", "costs", "timing", "summary", "buffers", "wal", "settings", "memory", "generic_plan":
			given[option.Defname], err = isOn(option)
		case "serialize":
			err = pgerr.Unsupported("EXPLAIN (SERIALIZE)")
		default:
			err = pgerr.New(pgerr.SyntaxError, "unrecognized EXPLAIN option %q", option.Defname).At(option.Location)
		}
		if err != nil {
			return options, err
		}
	}
	value := func(name string, otherwise bool) bool {
		on, found := given[name]
		return on || !found && otherwise
	}
	options.Analyze, options.verbose, options.costs = given["analyze"], given["verbose"], value("costs", true)
	options.timing, options.summary = value("timing", options.Analyze), value("summary", options.Analyze)
	if options.timing && !options.Analyze {
		return options, pgerr.New(pgerr.InvalidParameterValue, "EXPLAIN option TIMING requires ANALYZE")
	}
	for _, name := range []string{"buffers", "wal", "settings", "memory", "generic_plan"} {
		if given[name] {
			return options, pgerr.Unsupported("the EXPLAIN option %s", name)
		}
	}
	return options, nil
}

func argument(option *pg.DefElem) string {
	switch arg := option.Arg.GetNode().(type) {
	case nil:
		return "true"
	case *pg.Node_Integer:
		return strconv.Itoa(int(arg.Integer.Ival))
	case *pg.Node_Boolean:
		return strconv.FormatBool(arg.Boolean.Boolval)
	}
	return option.Arg.GetString_().GetSval()
}

func isOn(option *pg.DefElem) (bool, error) {
	on, ok := types.ParseBool(argument(option))
	if !ok {
		return false, pgerr.New(pgerr.SyntaxError, "%s requires a Boolean value", option.Defname)
	}
	return on, nil
}

func isJSON(option *pg.DefElem) (bool, error) {
	switch format := argument(option); format {
	case "text", "json":
		return format == "json", nil
	case "xml", "yaml":
		return false, pgerr.Unsupported("the EXPLAIN format %s", format)
	default:
		return false, pgerr.New(pgerr.InvalidParameterValue, "unrecognized value for EXPLAIN option \"format\": %q",
			format).At(option.Location)
	}
}

// Column is the one column of the result.
func (o Options) Column() types.Field {
	if o.json {
		return types.Field{Name: "QUERY PLAN", Type: types.JSON}
	}
	return types.Field{Name: "QUERY PLAN", Type: types.Text}
}

// Run explains an optimised tree, and returns the result's rows.
func Run(env Env, root plan.Node, params []types.Value, options Options) ([]string, error) {
	var stats map[plan.Node]*exec.Stats
	var elapsed time.Duration
	if options.Analyze {
		start := time.Now()
		var err error
		if stats, err = env.Measure(root, params); err != nil {
			return nil, err
		}
		elapsed = time.Since(start)
	}
	top := newDescriber(env, root, options, stats).describe(root)
	w := writer{Options: options, elapsed: elapsed}
	if options.json {
		return w.asJSON(top)
	}
	return w.asText(top), nil
}
