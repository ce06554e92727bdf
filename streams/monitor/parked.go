package monitor

import (
	"encoding/json"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/sql/types/jsonb"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/sink"
)

// failedColumns are those of a failed-notifications table. job_id is the stream's OID, and rank
// orders its rows.
var failedColumns = []types.Field{
	{Name: "rank", Type: types.Int8}, {Name: "job_id", Type: types.Int8}, {Name: "uuid", Type: types.UUID},
	{Name: "timestamp", Type: types.Timestamp}, {Name: "error_msg", Type: types.Text},
	{Name: "payload", Type: types.Bytea},
}

// prepareFailedTable creates a stream's failed-notifications table if it is missing, and checks it.
func prepareFailedTable(env Env, s *stream) (err error) {
	if s.Def.FailedTable, err = sink.Qualify(env, s.Def.FailedTable); err != nil {
		return err
	}
	if findTable(env.Catalog(), s, s.Def.FailedTable) == nil {
		_, err := env.Exec("CREATE TABLE " + quoteNames(s.Def.FailedTable, ".") +
			` (rank bigint, job_id bigint, uuid uuid, "timestamp" timestamp, error_msg text, payload bytea,` +
			" PRIMARY KEY (job_id, rank))")
		if err != nil {
			return err
		}
	}
	table, err := openWritable(env, s.Def.FailedTable)
	if err != nil {
		return err
	}
	for _, want := range failedColumns {
		if column := table.Column(want.Name); column == nil || column.Type != want.Type {
			return object.Invalid(keyFailedTable, `names a table without the column "%s" of type %s`,
				want.Name, want.Type)
		}
	}
	if slices.Contains(s.Def.current().triggers(env.Catalog()), table.ID) {
		return pgerr.New(pgerr.InvalidObjectDefinition, `stream "%s" would form a cycle: option "%s" names its source`,
			s.Name, keyFailedTable)
	}
	return env.Catalog().Authorize(env.Role(), table, catalog.Select|catalog.Delete)
}

func (r *runner) failedTable() string { return quoteNames(r.stream.Def.FailedTable, ".") }

func bigint(n int64) *plan.Const { return &plan.Const{Value: types.Of(n), T: types.Int8} }

// newRank only rises, since each parked message has a commit of its own.
func (r *runner) newRank() int64 { return int64(r.store.Position()) }

// park adds a message to the failed-notifications table.
func (r *runner) park(env Env, rank int64, message *sink.Message, reason string) error {
	_, err := env.Exec("INSERT INTO "+r.failedTable()+
		` (rank, job_id, uuid, "timestamp", error_msg, payload) VALUES ($1, $2, $3, $4, $5, $6)`,
		bigint(rank), bigint(int64(r.stream.ID)),
		&plan.Const{Value: types.Of(string(message.ID[:])), T: types.UUID},
		&plan.Const{Value: types.Of(calendar.FromTime(r.task.Clock.Now())), T: types.Timestamp},
		&plan.Const{Value: types.Of(reason), T: types.Text},
		&plan.Const{Value: types.Of(string(message.Body)), T: types.Bytea})
	return err
}

// parkedAfter reads the first message above a rank. It is nil if there is none, or no table any more.
func (r *runner) parkedAfter(above int64) (message *sink.Message, rank int64, err error) {
	err = r.transact(func(f *run.Frame) error {
		if r.stream.Def.FailedTable == nil || findTable(f.Catalog(), r.stream, r.stream.Def.FailedTable) == nil {
			return nil
		}
		rows, err := f.Exec("SELECT rank::bigint, uuid::uuid, payload::bytea FROM "+r.failedTable()+
			" WHERE job_id = $1 AND rank > $2 ORDER BY rank LIMIT 1",
			bigint(int64(r.stream.ID)), bigint(above))
		if len(rows) > 0 {
			rank, message = rows[0][0].Int(), &sink.Message{Body: []byte(rows[0][2].Text())}
			copy(message.ID[:], rows[0][1].Text())
		}
		return err
	})
	return message, rank, err
}

func (r *runner) unpark(next progress, rank int64) error {
	return r.commit(next, func(f *run.Frame) error {
		_, err := f.Exec("DELETE FROM "+r.failedTable()+" WHERE job_id = $1 AND rank = $2",
			bigint(int64(r.stream.ID)), bigint(rank))
		return err
	})
}

// replay sends one parked message. It reads the row for each attempt, so a deleted one is not sent.
func (r *runner) replay() error {
	message, rank, err := r.parkedAfter(r.replayedRank)
	if err != nil {
		return err
	}
	if message == nil {
		next := r.progress
		next.Replaying, next.Failures, next.Parked = false, 0, 0
		return r.acknowledge(next)
	}
	r.restoreKey(message)
	_, err = r.send([]sink.Message{*message})
	if refusal := sink.RefusalOf(err); refusal.TooLarge || refusal.Malformed {
		r.log.Warn().Str("error", errorText(err)).Msgf("message %s was refused again, and stays parked", message.ID)
		r.replayedRank = rank
		return nil
	}
	if err != nil {
		r.progress.Parked = rank
		return err
	}
	return r.unpark(r.progress.accepted(1, r.progress.Next), rank)
}

// skipParked drops the message that the stream is stuck on, unless its row has been deleted.
func (r *runner) skipParked(next progress) (string, error) {
	message, rank, err := r.parkedAfter(next.Parked - 1)
	if message == nil || rank != next.Parked || err != nil {
		next.Parked = 0
		return "", r.spendSkip(next) // a replay will report the error
	}
	return "parked message " + message.ID.String(), r.unpark(next.accepted(0, next.Next), rank)
}

// restoreKey works out a parked message's Kafka key from its body, which is all that the table keeps.
func (r *runner) restoreKey(message *sink.Message) {
	message.Key = []byte(nameOf(r.stream))
	var row map[string]json.RawMessage
	names := keyNames(r.stage.delivered())
	if r.stream.Def.counts() || names == nil || json.Unmarshal(message.Body, &row) != nil {
		return
	}
	deleted := r.stream.Def.Debezium && string(row["op"]) == `"d"`
	if r.stream.Def.Debezium {
		image := row["after"]
		if deleted {
			image = row["before"]
		}
		row = nil
		if json.Unmarshal(image, &row) != nil {
			return
		}
	}
	var key []byte
	for _, name := range names {
		if row[name] == nil {
			return
		}
		key = append(append(jsonb.AppendString(append(key, ','), name), ':'), row[name]...)
	}
	key[0] = '{'
	message.Key, message.Tombstone = append(key, '}'), deleted
}
