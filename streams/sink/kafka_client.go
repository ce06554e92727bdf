package sink

import (
	"context"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/freshetdb/freshet/internal/outbound"
)

const defaultConnectTimeout = 10 * time.Second

// KafkaLogin has a client dial under the outbound policy, and log in with the credential.
func (c Credential) KafkaLogin(dialer outbound.Dialer) []kgo.Opt {
	return (&Endpoint{Credential: c, Settings: Settings{ConnectTimeout: defaultConnectTimeout}}).kafkaLogin(dialer)
}

func (e *Endpoint) kafkaLogin(dialer outbound.Dialer) []kgo.Opt {
	// Every broker speaks version 2 of the first request, and not all refuse a later one legibly.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.ApiVersions.Int16(), 2)
	options := []kgo.Opt{
		kgo.MaxVersions(versions),
		kgo.ClientID("freshet"),
		kgo.DisableClientMetrics(),
		kgo.Dialer(func(ctx context.Context, _, address string) (net.Conn, error) {
			return e.dialBroker(ctx, dialer, address)
		}),
	}
	if e.Credential.usesSASL() {
		options = append(options, kgo.SASL(e.Credential.mechanism()))
	}
	return options
}
