package session

import (
	"maps"
	"sync/atomic"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// databaseColumns are pg_stat_database's. What is not counted is NULL.
const databaseColumns = `datid oid, datname name, numbackends int4, xact_commit int8, xact_rollback int8,
	blks_read int8, blks_hit int8, tup_returned int8, tup_fetched int8, tup_inserted int8, tup_updated int8,
	tup_deleted int8, conflicts int8=0, temp_files int8, temp_bytes int8, deadlocks int8, checksum_failures int8,
	checksum_last_failure timestamptz, blk_read_time float8, blk_write_time float8, session_time float8,
	active_time float8, idle_in_transaction_time float8, sessions int8, sessions_abandoned int8, sessions_fatal int8,
	sessions_killed int8, parallel_workers_to_launch int8, parallel_workers_launched int8, stats_reset timestamptz`

// databaseCounts are what clients have done in one database since the server started.
type databaseCounts struct{ commits, rollbacks, deadlocks, sessions atomic.Int64 }

// countsOf forgets the dropped databases whenever it meets a new one.
func (d *Directory) countsOf(database catalog.OID) *databaseCounts {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.databases[database] == nil {
		latest := catalog.Latest(d.shared.Store)
		maps.DeleteFunc(d.databases, func(id catalog.OID, _ *databaseCounts) bool { return latest.Database(id) == nil })
		d.databases[database] = &databaseCounts{}
	}
	return d.databases[database]
}

func (d *Directory) databaseRows(f *run.Frame) (rows []record) {
	clients := map[catalog.OID]int{}
	for _, s := range d.list() {
		clients[s.snapshot().database]++
	}
	for database := range f.Catalog().Databases() {
		counts := d.countsOf(database.ID)
		rows = append(rows, record{
			"datid": types.Int(database.ID), "datname": types.Of(database.Name),
			"numbackends": types.Int(clients[database.ID]), "sessions": types.Int(counts.sessions.Load()),
			"xact_commit": types.Int(counts.commits.Load()), "xact_rollback": types.Int(counts.rollbacks.Load()),
			"deadlocks": types.Int(counts.deadlocks.Load()), "stats_reset": timeValue(d.started),
		})
	}
	return rows
}
