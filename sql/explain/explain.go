// Package explain shows plans and expressions as PostgreSQL does.
//
// A plan is first described as a tree of steps with named properties, in PostgreSQL's vocabulary,
// which is then written as text, or as a document in JSON, XML or YAML.
package explain

import (
	"time"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/exec"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/types"
)

// Env is the statement that explains.
type Env interface {
	builtin.Env
	Setting(name string) (value string, found bool)
	// Measure runs an optimised tree to its end, shows its rows to visit, and returns each node's figures.
	Measure(root plan.Node, params []types.Value, visit func(*types.Batch) error) (map[plan.Node]*exec.Stats, error)
}

// Query is what is explained.
type Query struct {
	// Root is optimised.
	Root   plan.Node
	Params []types.Value
	// Planning is how long the plan took to make, and Bytes estimates its size.
	Planning time.Duration
	Bytes    int
}

// Run explains a query, and returns the result's rows.
func Run(env Env, query Query, options Options) ([]string, error) {
	r := &report{Options: options, query: query}
	var stats map[plan.Node]*exec.Stats
	if options.Analyze {
		start := time.Now()
		var err error
		if stats, err = env.Measure(query.Root, query.Params, r.serializer(env)); err != nil {
			return nil, err
		}
		r.elapsed = time.Since(start)
	}
	if options.settings {
		r.changed = changedSettings(env)
	}
	top := newDescriber(env, query.Root, options, stats).describe(query.Root)
	if options.format == "text" {
		return r.asText(top), nil
	}
	return []string{formats[options.format](r.document(top))}, nil
}

// report is what is told beside the steps.
type report struct {
	Options
	query                Query
	elapsed, serializing time.Duration
	outputBytes          int
	changed              []property
}

// serializer spells the rows as a client would get them, and counts the bytes.
func (r *report) serializer(env types.Env) func(*types.Batch) error {
	if r.serialize == "none" {
		return nil
	}
	const countBytes, lengthBytes = 2, 4
	spell := either(r.serialize == "text", (*types.Type).AppendText, (*types.Type).AppendBinary)
	var spelled []byte
	return func(batch *types.Batch) error {
		start := time.Now()
		for _, i := range batch.Rows {
			r.outputBytes += countBytes + lengthBytes*len(batch.Columns)
			for _, column := range batch.Columns {
				if value := column.Get(int(i)); !value.IsNull() {
					spelled = spell(column.Type, env, spelled[:0], value)
					r.outputBytes += len(spelled)
				}
			}
		}
		r.serializing += time.Since(start)
		return nil
	}
}

// changedSettings are those that bear on a plan and do not have their defaults.
func changedSettings(env Env) []property {
	changed := []property{}
	for _, setting := range []*settings.Setting{
		settings.ColumnCache, settings.Optimizer, settings.ParallelWorkers, settings.SearchPath,
	} {
		if value, _ := env.Setting(setting.Name); value != setting.Default {
			changed = append(changed, property{name: setting.Name, value: value})
		}
	}
	return changed
}

func milliseconds(total time.Duration, passes int64) float64 {
	return total.Seconds() * 1000 / float64(passes)
}

func kilobytes(bytes int) int { return (bytes + 1023) / 1024 }
