// Package remote is what the engines of external tables share: their options, idle connections,
// time-outs, errors and figures.
package remote

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// AssumedRows is the size that the planner takes an external table to have. It is large, so that
// a join reads the local side first and can send its keys.
const AssumedRows = 1_000_000

// Engine is one kind of external table.
type Engine interface {
	run.Source
	run.Definer
	Options() *OptionSet
	// Close ends the idle connections.
	Close()
}

// Address is the host and port of a table's server.
func Address(table *catalog.Relation) string {
	return net.JoinHostPort(strings.Trim(table.External().Options["server"], "[]"), table.External().Options["port"])
}

// Blame makes an error, which may be nil, name the table and its server, unless the statement was
// cancelled. A server's words may be anything, so the message is made valid text, and the secret
// that was sent is struck from it.
func Blame(statement context.Context, table *catalog.Relation, secret string, err error) error {
	if err == nil || statement.Err() != nil {
		return context.Cause(statement)
	}
	failure := pgerr.From(err)
	message := strings.ToValidUTF8(strings.ReplaceAll(failure.Message, "\x00", ""), "?")
	// A short secret would match ordinary words, and so give itself away.
	const minSecretBytes = 4
	if len(secret) >= minSecretBytes {
		message = strings.ReplaceAll(message, secret, "***")
	}
	if name, isTable := table.External().Options["table"]; isTable {
		failure.Message = fmt.Sprintf(`external table "%s" (%s at %s): %s`, table.Name, name, Address(table), message)
	} else {
		failure.Message = fmt.Sprintf(`external schema "%s" (at %s): %s`, table.Name, Address(table), message)
	}
	return failure
}

// Traffic counts what a scan has received.
type Traffic struct{ Rows, Bytes int64 }

// Report implements [plan.Reporter].
func (t *Traffic) Report() []plan.Property {
	return []plan.Property{
		{Name: "Rows Received", Value: strconv.FormatInt(t.Rows, 10)},
		{Name: "Bytes Received", Value: strconv.FormatInt(t.Bytes, 10)},
	}
}

// WithLimitArgs copies a scan and appends a limit's count and offset, either perhaps NULL, to its
// Args. It gives nil for a limit that cannot be evaluated twice, or that depends on the rows.
func WithLimitArgs(scan *plan.Foreign, limit *plan.Limit) *plan.Foreign {
	extended := *scan
	extended.Args = slices.Clip(scan.Args)
	for _, bound := range []plan.Expr{limit.Count, limit.Offset} {
		if bound == nil {
			bound = plan.Null(types.Int8)
		}
		if len(limit.Ties) > 0 || plan.VolatilityOf(bound) == builtin.Volatile {
			return nil
		}
		extended.Args = append(extended.Args, bound)
	}
	return &extended
}
