package sql

import (
	"net"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

func (s *Session) activityRows() []record {
	waiting := map[int64]bool{}
	for _, lock := range s.engine.store.Locks().Locks() {
		waiting[lock.Owner.ID] = waiting[lock.Owner.ID] || !lock.Granted
	}
	var rows []record
	for _, other := range s.engine.clientSessions() {
		now := other.activity.snapshot()
		row := record{
			"datid": types.Int(now.database), "datname": s.nameOf(now.database), "pid": types.Int(other.processID),
			"usesysid": types.Int(other.loginRole), "usename": s.nameOf(other.loginRole),
			"application_name": types.Of(now.applicationName), "query": types.Of("<insufficient privilege>"),
		}
		if s.mayWatch(other.loginRole) {
			now.addDetails(row, waiting[int64(other.processID)])
		}
		rows = append(rows, row)
	}
	return rows
}

// mayWatch reports whether the session may see the details of what a role is doing.
func (s *Session) mayWatch(role catalog.OID) bool {
	return s.isIn(role) || s.isIn(catalog.ReadAllStats) || s.isIn(catalog.Monitor)
}

var idleStates = map[Status]string{Idle: "idle", InTransaction: "idle in transaction", InFailedTransaction: "idle in transaction (aborted)"}

// addDetails fills in what only a session's own role and the monitors may see.
func (r *report) addDetails(row record, waitsForLock bool) {
	row["query"], row["backend_type"] = types.Of(syntax.Mask(r.query)), types.Of("client backend")
	row["backend_start"], row["state_change"], row["state"] = timeValue(r.started), timeValue(r.changed), types.Of("active")
	if address, ok := r.address.(*net.TCPAddr); ok {
		row["client_addr"], row["client_port"] = types.Of(address.IP.String()), types.Int(address.Port)
	}
	if !r.queryStart.IsZero() {
		row["query_start"] = timeValue(r.queryStart)
	}
	if r.active || r.status == InTransaction {
		row["xact_start"] = timeValue(r.transactionStart)
	}
	if !r.active {
		row["state"], row["wait_event_type"], row["wait_event"] = types.Of(idleStates[r.status]), types.Of("Client"), types.Of("ClientRead")
	} else if waitsForLock {
		row["wait_event_type"] = types.Of("Lock")
	}
}
