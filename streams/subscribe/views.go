package subscribe

import (
	"cmp"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/streams/object"
)

// PostgreSQL's OIDs of its catalogs.
const pgSubscription, pgSubscriptionRel catalog.OID = 6100, 6102

const withheld = "<insufficient privilege>"

// viewer is one subscription as a session may see it.
type viewer struct {
	*status
	frame *run.Frame
	emit  func(plug.Record)
}

// private hides what may quote rows or tell of the source from all but the owner and monitors.
func (v viewer) private(text string) types.Value {
	if text != "" && !mayInspect(v.frame.Catalog(), v.frame.Role(), v.subscription) {
		return types.Of(withheld)
	}
	return object.TextOrNull(text)
}

func (s *service) views() []plug.View {
	view := func(schema, name string, id catalog.OID, columns string, shared bool, rows func(viewer)) plug.View {
		v := plug.RecordView(schema, name, columns, func(f *run.Frame, emit func(plug.Record)) error {
			all, err := subscriptions.List(f.Catalog(), func(extra *catalog.Extra) bool {
				return shared || extra.Parent == f.Path().Database
			})
			for i := 0; err == nil && i < len(all); i++ {
				var found *status
				if found, err = s.statusOf(all[i], f.Txn().Store(), f.Txn().Latest()); err == nil {
					rows(viewer{found, f, emit})
				}
			}
			return err
		})
		v.ID = id
		return v
	}
	return []plug.View{
		view("freshet", "subscriptions", 0,
			`name text, source text, state text, lag interval, retained_bytes int8, last_error text`,
			false, s.subscriptionRow),
		view("freshet", "subscription_tables", 0,
			`subscription text, table_name text, state text, rows_copied int8, error text`, false, viewer.tableRows),
		view("pg_catalog", "pg_subscription", pgSubscription,
			`oid oid, subdbid oid, subskiplsn text, subname name, subowner oid, subenabled bool, subbinary bool,
			substream char, subtwophasestate char=d, subdisableonerr bool, subpasswordrequired bool, subrunasowner bool,
			subfailover bool, subconninfo text, subslotname name, subsynccommit text, subpublications _text,
			suborigin text`, true, viewer.catalogRow),
		view("pg_catalog", "pg_subscription_rel", pgSubscriptionRel,
			`srsubid oid, srrelid oid, srsubstate char, srsublsn text`, false, viewer.relationRows),
		view("pg_catalog", "pg_stat_subscription", 0,
			`subid oid, subname name, worker_type text, pid int4, leader_pid int4, relid oid, received_lsn text,
			last_msg_send_time timestamptz, last_msg_receipt_time timestamptz, latest_end_lsn text,
			latest_end_time timestamptz`, true, viewer.workerRows),
	}
}

func (s *service) subscriptionRow(v viewer) {
	row := plug.Record{
		"name": types.Of(v.Name), "source": v.private(v.Def.Origin), "state": types.Of(v.word()),
		"lag": types.Of(calendar.Interval{Micros: v.lag(s.clock.Now()).Microseconds()}), "last_error": v.private(v.lastError()),
	}
	if v.retainedBytes >= 0 {
		row["retained_bytes"] = types.Of(v.retainedBytes)
	}
	v.emit(row)
}

func (v viewer) tableRows() {
	for _, m := range v.members {
		name := v.Def.editor(v.frame).LocalName(m.Name).String()
		if table := v.frame.Catalog().Relation(m.Table); table != nil {
			name = v.frame.Catalog().QualifiedName(table)
		}
		state, failure := v.tableStatus(m)
		v.emit(plug.Record{
			"subscription": types.Of(v.Name), "table_name": types.Of(name), "state": types.Of(string(state)),
			"rows_copied": types.Of(v.rowsCopied(m)), "error": v.private(failure),
		})
	}
}

func (v viewer) catalogRow() {
	var publications []types.Value
	for _, name := range v.Def.Publications {
		publications = append(publications, types.Of(name))
	}
	commit := v.Def.option("synchronous_commit")
	row := plug.Record{
		"oid": types.Int(v.ID), "subdbid": types.Int(v.Parent), "subskiplsn": types.Of(cmp.Or(v.Skip, "0/0")),
		"subname": types.Of(v.Name), "subowner": types.Int(v.Owner), "subenabled": types.Of(v.isEnabled()),
		"substream": types.Of(v.Def.option("streaming")[:1]), "subconninfo": v.private(v.Def.Shown),
		"subslotname": object.TextOrNull(v.Def.Slot), "suborigin": types.Of(v.Def.option("origin")),
		"subsynccommit":   types.Of(cmp.Or(map[string]string{"true": "on", "false": "off"}[commit], commit)),
		"subpublications": types.Of(types.NewArray(types.Text, publications)),
	}
	for column, option := range map[string]string{
		"subbinary": "binary", "subdisableonerr": "disable_on_error", "subpasswordrequired": "password_required",
		"subrunasowner": "run_as_owner", "subfailover": "failover",
	} {
		row[column] = types.Of(v.Def.isOn(option))
	}
	v.emit(row)
}

func (v viewer) relationRows() {
	letters := map[tableState]string{live: "r", copying: "d", stopped: "i"}
	for _, m := range v.members {
		if v.frame.Catalog().Relation(m.Table) != nil {
			v.emit(plug.Record{
				"srsubid": types.Int(v.ID), "srrelid": types.Int(m.Table), "srsubstate": types.Of(letters[m.State]),
			})
		}
	}
}

func (v viewer) workerRows() {
	row := plug.Record{"subid": types.Int(v.ID), "subname": types.Of(v.Name)}
	if v.running {
		heard, saved := object.TimeOrNull(v.heard), object.TimeOrNull(v.Saved)
		row["worker_type"], row["pid"] = types.Of("apply"), types.Int(v.processID)
		row["last_msg_send_time"], row["last_msg_receipt_time"], row["latest_end_time"] = heard, heard, saved
		row["received_lsn"], row["latest_end_lsn"] = object.TextOrNull(v.Position), object.TextOrNull(v.Position)
	}
	v.emit(row)
}
