package monitor

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/sink"
)

// The keys of a stream's options, and the values of EVENT.
const (
	keySink             = "datasink_name"
	keyDestination      = "destination"
	keyEvent            = "event"
	keyFormat           = "format"
	keyInitialScan      = "initial_scan"
	keyIncreasingColumn = "increasing_column"
	keyMaxFailures      = "max_consecutive_failures"
	keyFailedTable      = "failed_notifications_table_name"
	keyOnSchemaChange   = "on_schema_change"
	keyColumns          = "columns"
	keyLookupColumns    = "lookup_columns"
	keyKey              = "key"
	keyTrackBy          = "track_by"
	keyAlterTarget      = "alter_target"

	inserts = "insert"
	updates = "update"
	deletes = "delete"

	neverSuspend = -1
)

// options are a stream's WITH OPTIONS, less its target.
type options struct {
	Events      []string `json:"events"`
	Debezium    bool     `json:"debezium,omitempty"`
	InitialScan bool     `json:"initial_scan,omitempty"`
	// Continue and Drop are ON_SCHEMA_CHANGE. With neither, it is 'keep'.
	Continue         bool   `json:"continue,omitempty"`
	Drop             bool   `json:"drop,omitempty"`
	IncreasingColumn string `json:"increasing_column,omitempty"`
	MaxFailures      int    `json:"max_failures"`
	// FailedTable is a qualified name. Like a table sink's, it is resolved at each use.
	FailedTable []string `json:"failed_table,omitempty"`
	Topic       string   `json:"topic,omitempty"`
	Key         []string `json:"key,omitempty"`
}

// references are the options that a stream does not store as they were given.
type references struct {
	// One of sink and destination is set.
	sink        []string
	destination string

	columns, lookupColumns columnList
	trackBy                []string
	// initialScan and alterTarget are "true", "false", or empty for a default that depends on the target.
	initialScan, alterTarget string
}

// readOptions leaves Events nil if they are not given, since the default depends on the source.
func readOptions(list []syntax.Option) (o options, to references, err error) {
	given, err := object.NewOptions(list)
	if err != nil {
		return o, to, err
	}
	p := given.Parser()
	to = references{sink: p.Name(keySink), destination: p.Text(keyDestination)}
	to.trackBy = readNames(p, keyTrackBy)
	to.initialScan, to.alterTarget = readFlag(p, given, keyInitialScan), readFlag(p, given, keyAlterTarget)
	onSchemaChange := p.Choice(keyOnSchemaChange, "keep", "continue", "drop")
	subject := "a stream"
	if onSchemaChange == "continue" {
		subject = "a stream with ON_SCHEMA_CHANGE = 'continue'"
	} else {
		to.columns, to.lookupColumns = readColumnList(p, keyColumns), readColumnList(p, keyLookupColumns)
	}
	o = options{
		Debezium:    p.Choice(keyFormat, "kinetica", "debezium") == "debezium",
		InitialScan: to.initialScan == "true",
		Continue:    onSchemaChange == "continue",
		Drop:        onSchemaChange == "drop",
		MaxFailures: readMaxFailures(p),
		FailedTable: p.Name(keyFailedTable),
		Topic:       sink.ReadTopic(p),
		Key:         readNames(p, keyKey),
	}
	o.IncreasingColumn = p.Text(keyIncreasingColumn)
	o.readEvents(p)
	if to.trackBy != nil && (o.Key != nil || o.Events != nil && !o.insertsOnly()) {
		p.Fail(keyTrackBy, `publishes only inserts, and takes neither "%s" nor another "%s"`, keyKey, keyEvent)
	}
	if err := p.Finish(subject); err != nil {
		return o, to, err
	}
	if (to.sink == nil) == (to.destination == "") {
		return o, to, object.Invalid(keySink, `or "%s" must be given, but not both`, keyDestination)
	}
	return o, to, nil
}

func readFlag(p *object.Parser, given object.Options, key string) string {
	if _, isGiven := given[key]; !isGiven {
		return ""
	}
	return strconv.FormatBool(p.Bool(key, false))
}

// readNames reads a list of columns, or gives nil.
func readNames(p *object.Parser, key string) (names []string) {
	list := columnList{key: key, text: p.Text(key)}
	if list.text == "" {
		return nil
	}
	entries, err := list.entries()
	for _, entry := range entries {
		if entry.as == entry.column && !slices.Contains(names, entry.column) {
			names = append(names, entry.column)
		}
	}
	if err != nil || len(names) == 0 || len(names) < len(entries) {
		p.Fail(key, "must list columns, each at most once")
	}
	return names
}

func readMaxFailures(p *object.Parser) int {
	limit := p.Int(keyMaxFailures, neverSuspend, neverSuspend, math.MaxInt32)
	if limit == 0 {
		p.Fail(keyMaxFailures, "must be positive, or -1 for no limit")
	}
	return limit
}

func (o *options) readEvents(p *object.Parser) {
	text := p.Text(keyEvent)
	if text == "" {
		return
	}
	for event := range strings.SplitSeq(strings.ToLower(text), ",") {
		event = strings.TrimSpace(event)
		if event != inserts && event != updates && event != deletes || o.has(event) {
			p.Fail(keyEvent, "must list insert, update or delete, each at most once")
		}
		o.Events = append(o.Events, event)
	}
	switch {
	case len(o.Events) > 1 && !o.Debezium:
		p.Fail(keyEvent, "can list several events only with FORMAT = 'debezium'")
	case o.counts() && o.InitialScan:
		p.Fail(keyInitialScan, "does not apply to a stream of counts")
	}
}

func (o *options) has(event string) bool { return slices.Contains(o.Events, event) }

func (o *options) insertsOnly() bool { return len(o.Events) == 1 && o.has(inserts) }

// counts reports whether the stream publishes the number of rows that each statement changed.
func (o *options) counts() bool { return !o.Debezium && !o.insertsOnly() }

// written gives the options as a statement would, less those that have their default.
func (o *options) written() object.Options {
	written := object.Options{}
	add := func(key string, differs bool, value string) {
		if differs {
			written[key] = value
		}
	}
	add(keyEvent, o.Debezium || !o.insertsOnly(), strings.Join(o.Events, ","))
	add(keyFormat, o.Debezium, "debezium")
	add(keyInitialScan, o.InitialScan, "true")
	add(keyOnSchemaChange, o.Continue, "continue")
	add(keyOnSchemaChange, o.Drop, "drop")
	add(keyIncreasingColumn, o.IncreasingColumn != "", syntax.QuoteName(o.IncreasingColumn))
	add(keyMaxFailures, o.MaxFailures != neverSuspend, strconv.Itoa(o.MaxFailures))
	add(keyFailedTable, o.FailedTable != nil, quoteNames(o.FailedTable, "."))
	add(sink.KeyTopic, o.Topic != "", o.Topic)
	add(keyKey, o.Key != nil, quoteNames(o.Key, ", "))
	return written
}

func quoteNames(names []string, separator string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = syntax.QuoteName(name)
	}
	return strings.Join(quoted, separator)
}
