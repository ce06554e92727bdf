package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/freshetdb/freshet/internal/outbound"
)

const (
	idHeader = "freshet-id"
	// maxWindow bounds the messages in flight.
	maxWindow = 1 << 15
	// framingBytes is ample for what Kafka adds to a batch of one record.
	framingBytes = 512
	// The client retries a little, enough for a change of leader. Longer outages are the stream's to count.
	recordRetries   = 5
	metadataMinAge  = 250 * time.Millisecond
	usualBatchBytes = 1_000_000
	// The client's own timeouts follow the sink's, as far as it allows, so that they do not cut those short.
	minClientTimeout  = 10 * time.Second
	maxClientOverhead = 15 * time.Minute
)

// codecs has the values of the option COMPRESSION.
var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// producer sends a window of messages at once. The idempotent producer keeps each partition in order.
type producer struct {
	Endpoint
	dialer   outbound.Dialer
	receipts Receipts
	// client is dropped after a failure, so that nothing of one attempt outlives it.
	client  *kgo.Client
	brokers []string
	// limit bounds the window. It shrinks while the broker finds batches too large, to find the message that is.
	limit int
}

func newProducer(endpoint Endpoint, dialer outbound.Dialer, receipts Receipts) *producer {
	return &producer{Endpoint: endpoint, dialer: dialer, receipts: receipts, limit: maxWindow}
}

func (p *producer) Close() {
	if p.client != nil {
		p.client.Close()
		p.client = nil
	}
}

func (p *producer) Send(ctx context.Context, messages []Message) (accepted int, err error) {
	place, err := p.resolve()
	if err != nil {
		return 0, err
	}
	if accepted, err = p.send(ctx, place, messages); err != nil {
		return accepted, fmt.Errorf("%s: %w", place.origin(), err)
	}
	return accepted, nil
}

func (p *producer) send(ctx context.Context, place location, messages []Message) (int, error) {
	// An oversized record would fail alone and be overtaken, so the window ends before it.
	for i := range messages {
		if err := p.checkSize(&messages[i]); err != nil {
			if i == 0 {
				return 0, err
			}
			messages = messages[:i]
			break
		}
	}
	if err := p.connect(ctx, place); err != nil {
		return 0, err
	}
	for {
		messages = messages[:min(len(messages), p.limit)]
		accepted, err := p.produce(ctx, messages)
		switch {
		case err == nil:
			p.limit = min(p.limit+1+p.limit/8, maxWindow)
			return accepted, nil
		case !errors.Is(err, kerr.MessageTooLarge) && !errors.Is(err, kerr.RecordListTooLarge):
			p.Close()
			return accepted, err
		case len(messages) == 1:
			return 0, &Refusal{Reason: err.Error(), TooLarge: true}
		}
		p.limit = len(messages) / 2
		if accepted > 0 {
			return accepted, nil
		}
	}
}

// produce returns how many of the leading messages the brokers acknowledged.
func (p *producer) produce(ctx context.Context, messages []Message) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, p.WaitTimeout)
	defer cancel()
	w := windows.Get().(*window)
	defer windows.Put(w)
	w.fill(p.Topic, messages, p.receipts)
	var (
		pending sync.WaitGroup
		mu      sync.Mutex
		failed  map[*kgo.Record]error
	)
	promise := func(record *kgo.Record, err error) {
		if err != nil {
			mu.Lock()
			if failed == nil {
				failed = map[*kgo.Record]error{}
			}
			failed[record] = err
			mu.Unlock()
		}
		pending.Done()
	}
	// The client heeds a context only between requests. Closing it also ends one that hangs.
	client, records := p.client, w.records
	stop := context.AfterFunc(ctx, client.Close)
	pending.Add(len(records))
	for i := range records {
		client.Produce(context.Background(), &records[i], promise)
	}
	// A refused batch fails the records that are buffered behind it, but one that was buffered later
	// would overtake them. So nothing is sent until all are. The promises have the outcome.
	_ = client.Flush(ctx)
	pending.Wait()
	if !stop() {
		p.client = nil
	}
	if failed == nil {
		p.receipts.forget(messages)
		return len(messages), nil
	}
	accepted, err := w.settle(failed, p.receipts)
	p.receipts.forget(messages[:accepted])
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("no acknowledgement within the WAIT TIMEOUT of %v", p.WaitTimeout)
	}
	return accepted, err
}

// connect makes sure of a client that a broker has answered, so that an outage is reported at once
// and with its cause.
func (p *producer) connect(ctx context.Context, place location) error {
	if p.client != nil && slices.Equal(p.brokers, place.brokers) {
		return nil
	}
	p.Close()
	client, err := kgo.NewClient(p.clientOptions(place)...)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, p.ConnectTimeout, p.errNoConnection())
	defer cancel()
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return p.explain(cmp.Or(context.Cause(ctx), err))
	}
	p.client, p.brokers = client, place.brokers
	return nil
}

// explain mentions TLS where nobody asked for it, since a broker without it only hangs, or hangs up.
func (p *producer) explain(unreached error) error {
	if p.Credential.usesSASL() && p.Credential.Properties[keyProtocol] == "" {
		return fmt.Errorf("%w (the login uses TLS unless %s is SASL_PLAINTEXT)", unreached, keyProtocol)
	}
	return unreached
}

func (p *producer) clientOptions(place location) []kgo.Opt {
	return append(p.kafkaLogin(p.dialer),
		kgo.SeedBrokers(place.brokers...),
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.AllowIdempotentProduceCancellation(),
		kgo.AllowAutoTopicCreation(),
		kgo.RequestTimeoutOverhead(min(max(p.ConnectTimeout, minClientTimeout), maxClientOverhead)),
		kgo.ProduceRequestTimeout(max(p.WaitTimeout, minClientTimeout)),
		kgo.ProducerBatchCompression(codecs[p.Compression]),
		kgo.ProducerLinger(0),
		kgo.ManualFlushing(),
		kgo.MaxBufferedRecords(2*maxWindow),
		kgo.ProducerBatchMaxBytes(int32(max(p.MaxBytes, usualBatchBytes)+framingBytes)),
		kgo.RecordRetries(recordRetries),
		kgo.MetadataMinAge(metadataMinAge),
	)
}
