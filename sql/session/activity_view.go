package session

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

func (d *Directory) activityRows(f *run.Frame) []record {
	waiting := map[int64]bool{}
	for _, lock := range d.shared.Store.Locks().Locks() {
		waiting[lock.Owner.ID] = waiting[lock.Owner.ID] || !lock.Granted
	}
	var rows []record
	for _, other := range d.backends() {
		now := other.snapshot()
		if now.background && !now.active {
			continue // or each idle stream would have a row
		}
		processID, role := other.identity()
		row := record{
			"datid": types.Int(now.database), "datname": nameOf(f, now.database), "pid": types.Int(processID),
			"usesysid": types.Int(role), "usename": nameOf(f, role),
			"application_name": types.Of(now.applicationName), "query": types.Of("<insufficient privilege>"),
		}
		if mayWatch(f, role) {
			now.addDetails(row, waiting[int64(processID)])
		}
		rows = append(rows, row)
	}
	return rows
}

// mayWatch reports whether the session may see the details of what a role is doing.
func mayWatch(f *run.Frame, role catalog.OID) bool {
	return isIn(f, role) || isIn(f, catalog.ReadAllStats) || isIn(f, catalog.Monitor)
}

var idleStates = map[Status]string{
	Idle: "idle", InTransaction: "idle in transaction", InFailedTransaction: "idle in transaction (aborted)",
}

// addDetails fills in what only a session's own role and the monitors may see.
func (r *report) addDetails(row record, waitsForLock bool) {
	row["query"], row["backend_type"] = types.Of(syntax.Mask(r.query)), types.Of("client backend")
	if r.background {
		row["backend_type"] = types.Of("background worker")
	}
	row["backend_start"] = timeValue(r.started)
	row["state_change"] = timeValue(r.changed)
	row["state"] = types.Of("active")
	row["client_addr"], row["client_port"] = hostAndPort(r.address)
	if r.address != nil && row["client_port"].IsNull() {
		row["client_port"] = types.Int(-1) // a Unix socket
	}
	if !r.queryStart.IsZero() {
		row["query_start"] = timeValue(r.queryStart)
	}
	if r.active || r.status == InTransaction {
		row["xact_start"] = timeValue(r.transactionStart)
	}
	if !r.active {
		row["state"] = types.Of(idleStates[r.status])
		row["wait_event_type"] = types.Of("Client")
		row["wait_event"] = types.Of("ClientRead")
	} else if waitsForLock {
		row["wait_event_type"] = types.Of("Lock")
	}
}
