package run

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/notify"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// defineNotifications enters LISTEN, UNLISTEN and NOTIFY, and their functions.
func defineNotifications(features *Features) {
	DefineAction(features, Kind{}, func(f *Frame, stmt *pg.ListenStmt) (string, error) {
		if f.runner.client == nil {
			return "", pgerr.Unsupported("LISTEN in background work")
		}
		return "", f.runner.mailbox.Listen(f.topic(stmt.Conditionname))
	})
	DefineAction(features, Kind{}, func(f *Frame, stmt *pg.UnlistenStmt) (string, error) {
		f.runner.mailbox.Unlisten(f.topic(stmt.Conditionname))
		return "", nil
	})
	DefineAction(features, Kind{}, func(f *Frame, stmt *pg.NotifyStmt) (string, error) {
		return "", f.runner.mailbox.Notify(f.topic(stmt.Conditionname), stmt.Payload)
	})
	declare := func(name string, result *types.Type, args ...*types.Type) builtin.Function {
		return builtin.Function{Name: name, Args: args, Result: result, Volatility: builtin.Volatile, SeesNull: true}
	}
	features.AddFunctions(
		Function{Function: declare("pg_notify", types.Void, types.Text, types.Text), ScalarIn: OnValues(pgNotify)},
		Function{Function: declare("pg_listening_channels", types.Text), RowsIn: OnRows(listeningChannels)},
		Function{Function: declare("pg_notification_queue_usage", types.Float8), ScalarIn: OnValues(queueUsage)},
	)
}

func (f *Frame) topic(channel string) notify.Topic {
	return notify.Topic{Database: f.view.database, Channel: channel}
}

func pgNotify(f *Frame, args []types.Value) (types.Value, error) {
	return types.Of(""), f.runner.mailbox.Notify(f.topic(args[0].Text()), args[1].Text())
}

func listeningChannels(f *Frame, _ []types.Value) (rows [][]types.Value, _ error) {
	for _, topic := range f.runner.mailbox.Topics() {
		rows = append(rows, []types.Value{types.Of(topic.Channel)})
	}
	return rows, nil
}

func queueUsage(f *Frame, _ []types.Value) (types.Value, error) {
	return types.Of(f.runner.shared.Notifications.Usage()), nil
}
