package follow

import (
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage"
)

// combinedGrace is how often a partitioned table's combined copy is looked at. One that has lost its last reader so
// stays for a while, and a subscriber that connects again need not wait for a new one.
const combinedGrace = 5 * time.Minute

// CombinedJobs is the [Planner] that deletes each combined copy once nothing follows its table.
func CombinedJobs(cat *catalog.Catalog) (jobs []Job) {
	for table := range cat.CombinedTables() {
		if !table.Tracked {
			jobs = append(jobs, Job{ID: table.ID, Run: func(task *Task) error {
				return releaseCombined(task, table.ID)
			}})
		}
	}
	return jobs
}

func releaseCombined(task *Task, table catalog.OID) error {
	for {
		if err := task.SleepUntil(task.Clock.Now().Add(combinedGrace)); err != nil {
			return err
		}
		if task.Engine.Store().HasCursor(LogOf(table)) {
			continue
		}
		worker, err := task.Engine.NewWorker(catalog.RelationalAI, catalog.BootstrapRole, nil)
		if err != nil {
			return err
		}
		err = worker.Transact(task.Context(), storage.ReadCommitted, func(f *run.Frame) error {
			return f.DDL().Uncombine(table)
		})
		if worker.Close(); err != nil {
			return err
		}
	}
}
