package dump

import (
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// Register adds the view freshet.dump, which [Write] reads.
func Register(registry *plug.Registry) {
	view := plug.RecordView("freshet", "dump", "step int8, statement text, rows_from text",
		func(f *run.Frame, emit func(plug.Record)) error {
			steps, err := stepsOf(f, registry.Extras)
			for i, step := range steps {
				emit(plug.Record{
					"step": types.Int(i + 1), "statement": types.Of(step.Statement), "rows_from": types.Of(step.Rows),
				})
			}
			return err
		})
	view.Private = true
	registry.Views = append(registry.Views, view)
}
