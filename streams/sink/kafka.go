package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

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
)

// producer sends a window of messages at once. The idempotent producer keeps each partition in order.
type producer struct {
	Endpoint
	dialer outbound.Dialer
	// client is dropped after a failure, so that nothing of one attempt outlives it.
	client  *kgo.Client
	brokers []string
	// limit bounds the window. It shrinks while the broker finds batches too large, to find the message that is.
	limit int
}

func newProducer(endpoint Endpoint, dialer outbound.Dialer) *producer {
	return &producer{Endpoint: endpoint, dialer: dialer, limit: maxWindow}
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
		if p.limit = len(messages) / 2; accepted > 0 {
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
	w.fill(p.Topic, messages)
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
	for i := 0; failed != nil; i++ {
		if err := failed[&records[i]]; err != nil {
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				err = fmt.Errorf("no acknowledgement within the WAIT TIMEOUT of %v", p.WaitTimeout)
			}
			return w.owners[i], err
		}
	}
	return len(messages), nil
}

// window is the records of the messages in flight. Making them anew would cost more than sending them.
type window struct {
	records []kgo.Record
	// owners has, for each record, the position of its message.
	owners  []int
	headers []kgo.RecordHeader
	ids     []byte
}

var windows = sync.Pool{New: func() any { return new(window) }}

func (w *window) fill(topic string, messages []Message) {
	n := len(messages)
	w.records, w.owners = slices.Grow(w.records[:0], n), slices.Grow(w.owners[:0], n)
	w.headers, w.ids = slices.Grow(w.headers[:0], n), slices.Grow(w.ids[:0], n*idTextBytes)
	now := time.Now()
	add := func(owner int, id ID, value []byte) {
		w.ids = id.appendText(w.ids)
		w.headers = append(w.headers, kgo.RecordHeader{Key: idHeader, Value: w.ids[len(w.ids)-idTextBytes:]})
		w.records, w.owners = append(w.records, kgo.Record{}), append(w.owners, owner)
		r := &w.records[len(w.records)-1]
		r.Topic, r.Timestamp, r.Key, r.Value, r.Headers = topic, now, messages[owner].Key, value, w.headers[len(w.headers)-1:]
	}
	for i := range messages {
		message := &messages[i]
		if add(i, message.ID, message.Body); message.Tombstone {
			// It has an id of its own, or a consumer that drops repeats would drop it.
			id := message.ID
			id[len(id)-1] ^= 0xff
			add(i, id, nil)
		}
	}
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
	ctx, cancel := context.WithTimeout(ctx, p.ConnectTimeout)
	defer cancel()
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return err
	}
	p.client, p.brokers = client, place.brokers
	return nil
}

func (p *producer) clientOptions(place location) []kgo.Opt {
	protocol := p.Credential.protocol()
	// Every broker speaks version 2 of the first request, and not all refuse a later one legibly.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.ApiVersions.Int16(), 2)
	options := []kgo.Opt{
		kgo.MaxVersions(versions),
		kgo.SeedBrokers(place.brokers...),
		kgo.ClientID("freshet"),
		kgo.Dialer(func(ctx context.Context, _, address string) (net.Conn, error) {
			return p.dial(ctx, p.dialer, address, strings.HasSuffix(protocol, "SSL"))
		}),
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.AllowIdempotentProduceCancellation(),
		kgo.AllowAutoTopicCreation(),
		kgo.DisableClientMetrics(),
		kgo.ProducerLinger(0),
		kgo.ManualFlushing(),
		kgo.MaxBufferedRecords(2 * maxWindow),
		kgo.ProducerBatchMaxBytes(int32(max(p.MaxBytes, usualBatchBytes) + framingBytes)),
		kgo.RecordRetries(recordRetries),
		kgo.MetadataMinAge(metadataMinAge),
	}
	if strings.HasPrefix(protocol, "SASL") {
		options = append(options, kgo.SASL(p.Credential.mechanism()))
	}
	return options
}

// protocol is security.protocol, or else the least that makes use of the other properties.
func (c Credential) protocol() string {
	if stated := c.Properties[keyProtocol]; stated != "" {
		return strings.ToUpper(stated)
	}
	transport := "PLAINTEXT"
	if c.Properties[keyCA] != "" || c.Properties[keyCertificate] != "" {
		transport = "SSL"
	}
	if c.saslUser() != "" {
		return "SASL_" + transport
	}
	return transport
}

func (c Credential) saslUser() string {
	return cmp.Or(c.Properties[keyUsername], c.Properties[keyIdentity])
}

// mechanism reads the password anew for each connection.
func (c Credential) mechanism() sasl.Mechanism {
	scramAuth := func(context.Context) (scram.Auth, error) {
		password, err := outbound.Resolve(cmp.Or(c.Properties[keyPassword], c.Properties[keySecret]))
		return scram.Auth{User: c.saslUser(), Pass: password}, err
	}
	switch strings.ToUpper(c.Properties[keyMechanism]) {
	case "SCRAM-SHA-256":
		return scram.Sha256(scramAuth)
	case "SCRAM-SHA-512":
		return scram.Sha512(scramAuth)
	}
	return plain.Plain(func(ctx context.Context) (plain.Auth, error) {
		auth, err := scramAuth(ctx)
		return plain.Auth{User: auth.User, Pass: auth.Pass}, err
	})
}
