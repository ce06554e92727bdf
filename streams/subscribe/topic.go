package subscribe

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/sink"
	"github.com/freshetdb/freshet/streams/subscribe/kafka"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// A topic has no shape, so its one member takes that of the local table, and is never copied.

func (c *creation) defineTopic(statement *syntax.CreateSubscription, options *parameters) error {
	table, err := c.Relation(object.Name(statement.Target), lock.RowExclusive, catalog.Insert)
	if err != nil {
		return err
	}
	needs := []catalog.Privilege{catalog.Update, catalog.Delete}
	if table.PrimaryKey() == nil {
		needs = nil
	}
	if err := requireWritable(c.Frame, table, needs...); err != nil {
		return err
	}
	c.def.Topic, c.def.Tables = &topic{Name: statement.Topic, Format: kafka.JSON}, []catalog.OID{table.ID}
	c.TopicStart, _ = options.unread.Take("start")
	c.TopicStart = cmp.Or(strings.ToLower(c.TopicStart), kafka.Earliest)
	if err := c.setTopicOptions(c.sub, options); err != nil {
		return err
	}
	return c.enrol(shapeOf(table), noRows, func(m *member) error {
		m.Name, m.Table, m.State = source.Name{Name: statement.Topic}, table.ID, live
		return nil
	})
}

func (r roster) setTopicOptions(sub *subscription, options *parameters) (err error) {
	t := sub.Def.Topic
	t.Format = options.choice("format", t.Format, kafka.JSON, kafka.Debezium)
	if name, given := options.unread.Take("credential"); given {
		if t.Credential, err = r.findCredential(name); err != nil {
			return err
		}
	}
	if name, given := options.unread.Take("errors_table"); given {
		if t.ErrorsTable, err = r.makeErrorsTable(name); err != nil {
			return err
		}
	}
	if t.ErrorsTable == sub.Def.Tables[0] {
		return object.Invalid("errors_table", "must name another table than the one that is filled")
	}
	uses := []catalog.OID{sub.Def.Tables[0], t.Credential, t.ErrorsTable}
	sub.Uses = slices.DeleteFunc(uses, func(id catalog.OID) bool { return id == 0 })
	return nil
}

func (r roster) findCredential(text string) (catalog.OID, error) {
	if text == "" {
		return 0, nil
	}
	name, err := syntax.ParseName(text)
	if err != nil {
		return 0, err
	}
	credential, err := sink.Credentials.Find(r.Frame, name)
	if err != nil {
		return 0, err
	}
	if credential.Def.Type != string(sink.Kafka) {
		return 0, object.Invalid("credential", "names a %s credential, and not a kafka one", credential.Def.Type)
	}
	return credential.ID, r.Catalog().Authorize(r.Role(), credential.Extra, catalog.Usage)
}

// errorColumns are those of an errors table. One that exists is given those that it has.
var errorColumns = []types.Field{
	{Name: "topic", Type: types.Text}, {Name: "partition", Type: types.Int4}, {Name: "offset", Type: types.Int8},
	{Name: "key", Type: types.Text}, {Name: "value", Type: types.Text}, {Name: "error", Type: types.Text},
	{Name: "failed_at", Type: types.Timestamptz},
}

func (r roster) makeErrorsTable(text string) (catalog.OID, error) {
	if text == "" {
		return 0, nil
	}
	name, err := syntax.ParseName(text)
	if err != nil {
		return 0, err
	}
	if id, _ := r.Catalog().FindRelationID(r.Path(), name); id == 0 {
		var parts, columns []string
		for _, part := range name {
			parts = append(parts, syntax.QuoteName(part))
		}
		for _, column := range errorColumns {
			columns = append(columns, syntax.QuoteName(column.Name)+" "+column.Type.Display)
		}
		create := fmt.Sprintf("CREATE TABLE %s (%s)", strings.Join(parts, "."), strings.Join(columns, ", "))
		if _, err := r.Exec(create); err != nil {
			return 0, err
		}
	}
	table, err := r.Relation(name, lock.RowExclusive, catalog.Insert)
	if err != nil {
		return 0, err
	}
	if !slices.ContainsFunc(errorColumns, func(column types.Field) bool { return table.Column(column.Name) != nil }) {
		return 0, object.Invalid("errors_table",
			`names a table with none of the columns topic, partition, "offset", key, value, error and failed_at`)
	}
	return table.ID, requireWritable(r.Frame, table)
}

// shapeOf describes the columns of a local table that can be given values.
func shapeOf(table *catalog.Relation) *source.Table {
	shape := &source.Table{ID: "topic", Name: source.Name{Name: table.Name}}
	for _, column := range table.Columns {
		if !column.Generated {
			shape.Columns = append(shape.Columns, source.Column{Name: column.Name, Type: plainType(column.Type)})
		}
	}
	if key := table.PrimaryKey(); key != nil {
		for _, part := range key.Keys {
			shape.Identity = append(shape.Identity, table.Columns[table.Position(part.Column)].Name)
		}
	}
	return shape
}

// plainType is the built-in type whose values are written as those of a type are.
func plainType(t *types.Type) source.Type {
	switch t = t.Base(); {
	case types.ByOID(t.OID) != nil:
	case t.Elem != nil:
		t = types.Text.Array
	default:
		t = types.Text
	}
	return source.Builtin(t, types.NoMod)
}

// park writes a record, with why it does not fit, to the errors table.
func park(f *run.Frame, errorsTable catalog.OID, record *source.Record, cause error) error {
	table, err := lockTable(f, errorsTable, lock.RowExclusive)
	if err != nil {
		return err
	}
	values := []source.Field{
		textField(record.Topic), textField(fmt.Sprint(record.Partition)), textField(fmt.Sprint(record.Offset)),
		readable(record.Key), readable(record.Value), textField(explain(cause)),
		textField(f.Now().UTC().Format(time.RFC3339Nano)),
	}
	shape, change := &source.Table{}, &source.Change{Op: source.Insert}
	for i, column := range errorColumns {
		if local := table.Column(column.Name); local != nil {
			if raw := map[string][]byte{"key": record.Key, "value": record.Value}[column.Name]; raw != nil &&
				local.Type == types.Bytea {
				values[i] = textField(`\x` + hex.EncodeToString(raw))
			}
			shape.Columns, change.New = append(shape.Columns, source.Column{Name: column.Name}), append(change.New, values[i])
		}
	}
	t, err := newTarget(f, table, shape, shape)
	if err != nil {
		return err
	}
	return cmp.Or(t.write(change), t.replica.Finish())
}

// countParked counts an errors table's rows, up to a number that is quick to reach.
func countParked(reader kv.Reader, table *catalog.Relation) (count int64) {
	const enough = 10_000
	it := reader.Scan(table.Space(), kv.Span{}, kv.Forward)
	defer it.Close()
	for count < enough && it.Next() {
		count++
	}
	return count
}

func textField(text string) source.Field { return source.Field{Form: source.Text, Data: []byte(text)} }

// readable gives bytes as they are if they are text, and else in hex.
func readable(data []byte) source.Field {
	switch {
	case data == nil:
		return source.Field{}
	case types.CheckText(string(data)) != nil:
		return textField(`\x` + hex.EncodeToString(data))
	}
	return textField(string(data))
}

func errRecord(record *source.Record, cause error) error {
	failure := pgerr.From(cause)
	failure.Message = fmt.Sprintf(`the record at partition %d, offset %d of topic "%s" does not fit: %s`, record.Partition,
		record.Offset, record.Topic, failure.Message)
	return failure.WithHint("Change the table and ENABLE the subscription, give it an errors_table, or SKIP (lsn = '%s').",
		kafka.Place(record))
}
