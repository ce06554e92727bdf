// Package kafka reads a topic as a source: each record is a transaction of one change to one table.
//
// It joins no consumer group, and commits nothing at the brokers. The subscription stores the offsets with the rows.
// Records of a producer's transaction are read only once that has committed.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// Scheme is that of a connection to brokers.
const Scheme = "kafka"

// The values of the options format and start.
const (
	JSON, Debezium   = "json", "debezium"
	Earliest, Latest = "earliest", "latest"
)

const (
	defaultPort    = "9092"
	requestTimeout = 10 * time.Second
	maxFetchBytes  = 4 << 20
	// partitionsEvery is how often new partitions are looked for.
	partitionsEvery = 2 * time.Second
	// The timestamps by which ListOffsets is asked for a partition's two ends.
	logStart, logEnd = -2, -1
)

// Config says what to read.
type Config struct {
	Address       source.Address
	Topic, Format string
	// Start is Earliest, Latest, or a position.
	Start string
	// Login has the client dial and log in.
	Login []kgo.Opt
}

type topic struct {
	Config
	// client asks about the topic. It is nil until it is needed.
	client *kgo.Client
}

// Open makes the source, without connecting.
func Open(config Config) (source.Source, error) {
	for key := range config.Address.Settings {
		if key != "host" && key != "port" {
			return nil, pgerr.New(pgerr.InvalidParameterValue,
				"brokers are written kafka://host:port[,host:port], with any password in a credential")
		}
	}
	if config.Address.Settings["host"] == "" || config.Topic == "" {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "a broker and a topic must be named")
	}
	if _, err := parseOffsets(config.Start); err != nil && config.Start != Earliest && config.Start != Latest {
		return nil, pgerr.New(pgerr.InvalidParameterValue,
			`option "start" must be earliest, latest, or a list of partition:offset`)
	}
	return &topic{Config: config}, nil
}

func (t *topic) newClient(more ...kgo.Opt) (*kgo.Client, error) {
	brokers := kgo.SeedBrokers(t.Address.Servers(defaultPort)...)
	return kgo.NewClient(slices.Concat(t.Login, more, []kgo.Opt{brokers, kgo.RequestRetries(1)})...)
}

func (t *topic) connect() (err error) {
	if t.client == nil {
		t.client, err = t.newClient()
	}
	return err
}

func (t *topic) Close() {
	if t.client != nil {
		t.client.Close()
	}
}

func (t *topic) failure(err error) error {
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return pgerr.New(pgerr.UndefinedObject, `topic "%s" does not exist at %s`, t.Topic, t.Address.Origin())
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return pgerr.New(pgerr.InsufficientPrivilege, `the brokers do not let this user read topic "%s"`, t.Topic)
	}
	return pgerr.New(pgerr.ConnectionFailure, "could not read from %s: %v", t.Address.Origin(), err)
}

func (t *topic) partitions(ctx context.Context, client *kgo.Client) (ids []int32, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &t.Topic}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, t.failure(err)
	}
	for _, found := range response.Topics {
		if err := kerr.ErrorForCode(found.ErrorCode); err != nil {
			return nil, t.failure(err)
		}
		for _, partition := range found.Partitions {
			ids = append(ids, partition.Partition)
		}
	}
	return ids, nil
}

// ends gives each partition's first offset, and the one after its last committed record.
func (t *topic) ends(ctx context.Context, client *kgo.Client) (first, next offsets, _ error) {
	ids, err := t.partitions(ctx, client)
	if err == nil {
		first, err = t.listOffsets(ctx, client, ids, logStart)
	}
	if err == nil {
		next, err = t.listOffsets(ctx, client, ids, logEnd)
	}
	return first, next, err
}

func (t *topic) listOffsets(ctx context.Context, client *kgo.Client, ids []int32, timestamp int64) (offsets, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	asked := kmsg.ListOffsetsRequestTopic{Topic: t.Topic}
	for _, id := range ids {
		partition := kmsg.NewListOffsetsRequestTopicPartition()
		partition.Partition, partition.Timestamp = id, timestamp
		asked.Partitions = append(asked.Partitions, partition)
	}
	const readCommitted = 1
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = readCommitted, []kmsg.ListOffsetsRequestTopic{asked}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, t.failure(err)
	}
	found := offsets{}
	for _, listed := range response.Topics {
		for _, partition := range listed.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return nil, t.failure(err)
			}
			found[partition.Partition] = partition.Offset
		}
	}
	return found, nil
}

func (t *topic) Check(ctx context.Context) error {
	_, err := t.Head(ctx)
	return err
}

// Establish moves an offset that the topic does not have to its first.
func (t *topic) Establish(ctx context.Context) (source.Position, error) {
	if err := t.connect(); err != nil {
		return nil, err
	}
	first, next, err := t.ends(ctx, t.client)
	if t.Start == Latest {
		return &position{base: next}, err
	}
	asked, _ := parseOffsets(t.Start)
	for id, offset := range asked {
		if start, exists := first[id]; exists && start < offset && offset <= next[id] {
			first[id] = offset
		}
	}
	return &position{base: first}, err
}

func (t *topic) Head(ctx context.Context) (source.Head, error) {
	if err := t.connect(); err != nil {
		return source.Head{}, err
	}
	_, next, err := t.ends(ctx, t.client)
	return source.Head{Position: &position{base: next}, RetainedBytes: -1}, err
}

func (*topic) Release(context.Context) error { return nil }

func (*topic) Select(context.Context, source.Selection) (*source.Listing, error) {
	return &source.Listing{}, nil
}

func (*topic) Snapshot(context.Context, []*source.Table, int) (source.Snapshot, error) {
	return nil, pgerr.Unsupported("a snapshot of a topic")
}

func (t *topic) Follow(ctx context.Context, from source.Position, tables []*source.Table, sink source.Sink) error {
	r := &reader{topic: t, sink: sink, at: &position{base: from.(*position).offsets()}, assigned: map[int32]bool{}}
	r.decoder = newDecoder(tables[0], t.Format)
	client, err := t.newClient(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{t.Topic: {}}), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxBytes(maxFetchBytes),
		kgo.MaxConcurrentFetches(2), kgo.FetchMaxWait(500*time.Millisecond), kgo.MetadataMinAge(250*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	for err == nil {
		if err = r.assign(ctx, client); err == nil {
			err = r.poll(ctx, client)
		}
	}
	return err
}

// reader is one Follow.
type reader struct {
	*topic
	*decoder
	sink     source.Sink
	at       *position
	assigned map[int32]bool
}

// assign starts to read the partitions that are new to it.
func (r *reader) assign(ctx context.Context, client *kgo.Client) error {
	first, next, err := r.ends(ctx, client)
	if err != nil {
		return err
	}
	at, added := r.at.offsets(), map[int32]kgo.Offset{}
	for id := range first {
		switch {
		case r.assigned[id]:
		case at[id] < first[id] || at[id] > next[id]:
			return r.lost(id)
		default:
			added[id], r.assigned[id] = kgo.NewOffset().At(at[id]), true
		}
	}
	if len(added) > 0 {
		client.AddConsumePartitions(map[string]map[int32]kgo.Offset{r.Topic: added})
	}
	return r.sink.Pass(r.at)
}

func (r *reader) lost(partition int32) error {
	return &source.Lost{Reason: fmt.Sprintf(`partition %d of topic "%s" no longer has offset %d, which was to be read next`,
		partition, r.Topic, r.at.offsets()[partition])}
}

// poll reads until it is time to look for partitions again.
func (r *reader) poll(parent context.Context, client *kgo.Client) error {
	ctx, cancel := context.WithTimeout(parent, partitionsEvery)
	defer cancel()
	for ctx.Err() == nil {
		fetches := client.PollFetches(ctx)
		if err := r.send(fetches.Records()); err != nil {
			return err
		}
		for _, failed := range fetches.Errors() {
			_, truncated := errors.AsType[*kgo.ErrDataLoss](failed.Err)
			if truncated || errors.Is(failed.Err, kerr.OffsetOutOfRange) {
				return r.lost(failed.Partition)
			}
			if ctx.Err() == nil {
				return r.failure(failed.Err)
			}
		}
	}
	return context.Cause(parent)
}

func (r *reader) send(records []*kgo.Record) (err error) {
	base, steps := r.at.offsets(), make([]step, len(records))
	positions := make([]position, len(records))
	for i := 0; err == nil && i < len(records); i++ {
		record, before := records[i], r.at
		steps[i] = step{record.Partition, record.Offset + 1}
		positions[i] = position{base, steps[:i+1]}
		r.at = &positions[i]
		err = r.sink.Begin(before, record.Timestamp)
		if err == nil && !record.Attrs.IsControl() {
			if change := r.decode(record); change != nil {
				err = r.sink.Change(change)
			}
		}
		if err == nil {
			err = r.sink.Commit(r.at)
		}
	}
	return err
}
