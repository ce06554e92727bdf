package dump

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// textSettings make values read back as they were written, whatever the two servers' defaults.
const textSettings = `SET client_encoding = 'UTF8';
SET DateStyle = 'ISO, MDY';
SET IntervalStyle = 'postgres';
SET TimeZone = 'UTC';
SET extra_float_digits = 1;
SET search_path = '';
SET statement_timeout = 0;
SET transaction_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
`

const (
	opening = "-- A Freshet dump. Load it into a new server: psql -v ON_ERROR_STOP=1 -f FILE\n\n" + textSettings +
		"SET check_function_bodies = off;\n\n"
	closing = "\n-- End of the dump.\n"
)

// Write writes the script of the server that a superuser's connection leads to.
func Write(ctx context.Context, conn *pgconn.PgConn, to io.Writer) error {
	steps, err := readSteps(ctx, conn)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(to) // keeps its first error for Flush
	_, _ = out.WriteString(opening)
	for _, step := range steps {
		_, _ = out.WriteString(step.Statement + ";\n")
		if step.Rows == "" {
			continue
		}
		if _, err := conn.CopyTo(ctx, out, step.Rows); err != nil {
			return fmt.Errorf("%s: %w", step.Rows, err)
		}
		_, _ = out.WriteString("\\.\n")
	}
	_, _ = out.WriteString(closing)
	return errors.Join(out.Flush(), conn.Exec(ctx, "ROLLBACK").Close())
}

// readSteps leaves the connection in the transaction that the steps were read in.
func readSteps(ctx context.Context, conn *pgconn.PgConn) (steps []Step, err error) {
	const attempts = 5
	const query = "ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;" + textSettings +
		"SELECT statement, rows_from FROM freshet.dump ORDER BY step"
	var results []*pgconn.Result
	for range attempts {
		results, err = conn.Exec(ctx, query).ReadAll()
		if !hasCode(err, pgerr.SerializationFailure) && !hasCode(err, pgerr.DeadlockDetected) {
			break
		}
	}
	switch {
	case hasCode(err, pgerr.InsufficientPrivilege):
		return nil, errors.New("only a superuser can dump a server")
	case err != nil:
		return nil, err
	}
	for _, row := range results[len(results)-1].Rows {
		steps = append(steps, Step{string(row[0]), string(row[1])})
	}
	return steps, nil
}

func hasCode(err error, code pgerr.Code) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == string(code)
}
