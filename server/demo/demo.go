// Package demo is `freshet demo`: a tour of live answers, streams, data streams and external tables.
//
// A server, a webhook receiver and a DataStream server run in this process, on free loopback ports and
// over a temporary folder. The tour is an ordinary client of that server, and prints only what comes back.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/server"
)

// Flags are the options of `freshet demo`.
type Flags struct {
	Keep bool `help:"Stay up after the tour, for psql and the status page, until Ctrl-C."`
}

const (
	// patience bounds the tour, in case something never catches up.
	patience     = 2 * time.Minute
	pollInterval = 5 * time.Millisecond
	anyPort      = "127.0.0.1:0"
)

// demo is the running parts.
type demo struct {
	screen   *screen
	server   *server.Server
	receiver *receiver
	conn     *pgconn.PgConn
}

// Run gives the tour on out, and leaves nothing behind. The end of ctx stops it, and is no failure.
func Run(ctx context.Context, flags Flags, out io.Writer, log zerolog.Logger) (err error) {
	folder, err := os.MkdirTemp("", "freshet-demo-")
	if err != nil {
		return fmt.Errorf("the demo needs a temporary folder (TMPDIR says where): %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()

	d := &demo{screen: newScreen(out)}
	if d.receiver, err = startReceiver(); err != nil {
		return err
	}
	defer d.receiver.close()
	source, err := startSource(folder, log)
	if err != nil {
		return err
	}
	defer source.Close()
	d.server, err = server.Start(server.Config{Log: log, Flags: server.Flags{
		Data: filepath.Join(folder, "data"), Addresses: server.Addresses{Listen: anyPort, HTTP: anyPort},
	}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.server.Close()) }()

	if err := d.give(ctx, tour(d.receiver.url, source.Port())); err != nil && ctx.Err() == nil {
		return err
	}
	if flags.Keep && ctx.Err() == nil {
		d.stayUp(ctx)
	} else {
		d.screen.say("The demo removes its data as it ends. To explore it in psql, run `freshet demo --keep`.")
	}
	return d.screen.err
}

func (d *demo) give(ctx context.Context, scenes []scene) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := d.connect(ctx); err != nil {
		return err
	}
	defer d.conn.Close(ctx)
	d.screen.say(introduction)
	for i, scene := range scenes {
		d.screen.heading(fmt.Sprintf("%d. %s", i+1, scene.title))
		for _, step := range scene.steps {
			if err := d.take(ctx, step); err != nil {
				return fmt.Errorf("%s: %w", scene.title, err)
			}
		}
	}
	return nil
}

func (d *demo) connect(ctx context.Context) error {
	config, err := pgconn.ParseConfig("postgres://postgres@" + d.server.Addr() + "/postgres?sslmode=disable")
	if err != nil {
		return err
	}
	// PGOPTIONS and its like are meant for some other server.
	config.RuntimeParams = map[string]string{"application_name": "demo"}
	d.conn, err = pgconn.ConnectConfig(ctx, config)
	return err
}

// take shows each statement of a step, its answer, and what it sets off.
func (d *demo) take(ctx context.Context, step step) error {
	d.screen.say(step.narration)
	for _, statement := range step.statements {
		d.screen.statement(statement)
		results, err := d.conn.Exec(ctx, statement).ReadAll()
		if err != nil {
			return err
		}
		d.screen.result(results[0])
		if step.waits {
			d.awaitRequest(ctx)
		}
		if err := d.settle(ctx); err != nil {
			return err
		}
	}
	d.screen.endParagraph()
	return nil
}

// awaitRequest shows the webhook's next request.
func (d *demo) awaitRequest(ctx context.Context) {
	select {
	case request := <-d.receiver.requests:
		d.screen.webhook(request)
	case <-ctx.Done():
	}
}

// settle waits until all that follows the change log has caught up, and shows what the webhook got.
func (d *demo) settle(ctx context.Context) error {
	const behind = `SELECT 1 FROM freshet.streams WHERE backlog > 0
		UNION ALL SELECT 1 FROM relationalai.api.data_streams WHERE data_sync_status <> 'SYNCED'`
	for {
		results, err := d.conn.Exec(ctx, behind).ReadAll()
		if err != nil {
			return fmt.Errorf("waiting for the streams to catch up: %w", err)
		}
		// The receiver queues a request before it answers, so with no backlog the queue has them all.
		for len(d.receiver.requests) > 0 {
			d.screen.webhook(<-d.receiver.requests)
		}
		if len(results[0].Rows) == 0 {
			return nil
		}
		time.Sleep(pollInterval)
	}
}

// stayUp goes on showing what the webhook gets.
func (d *demo) stayUp(ctx context.Context) {
	host, port, _ := net.SplitHostPort(d.server.Addr())
	d.screen.heading("Your turn")
	d.screen.say(fmt.Sprintf(invitation, host, port, d.server.HTTPAddr()))
	for d.screen.err == nil && ctx.Err() == nil {
		d.awaitRequest(ctx)
	}
}
