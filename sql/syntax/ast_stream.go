package syntax

import (
	"time"

	pg_query "github.com/pganalyze/pg_query_go/v6"
)

// RefreshMode says when a stream publishes or a materialized view is refreshed.
type RefreshMode uint8

// The modes of a REFRESH clause.
const (
	RefreshDefault RefreshMode = iota // no clause
	RefreshOff                        // materialized views only
	RefreshOnChange
	RefreshEvery
)

// Refresh is a REFRESH clause.
type Refresh struct {
	Mode RefreshMode
	// Every is the positive interval of [RefreshEvery].
	Every time.Duration
	// StartingAt is the unread text of STARTING AT, or empty.
	StartingAt string
}

// CreateStream is CREATE STREAM. Exactly one of Table and Query is set.
type CreateStream struct {
	Name        *pg_query.RangeVar
	OrReplace   bool
	IfNotExists bool
	Table       *pg_query.RangeVar
	Query       *Fragment
	Refresh     Refresh
	// Where is nil without a filter.
	Where   *Fragment
	Options []Option
}

// StreamAction is what ALTER STREAM does.
type StreamAction uint8

// The actions of ALTER STREAM.
const (
	StreamSuspend StreamAction = iota
	StreamResume
	StreamSkip
	StreamSkipAll
	StreamSetProperty
)

// AlterStream is ALTER STREAM.
type AlterStream struct {
	Name   *pg_query.RangeVar
	Action StreamAction
	// Options belong to [StreamSetProperty].
	Options []Option
}

// CreateSink is CREATE DATA SINK.
type CreateSink struct {
	Name        *pg_query.RangeVar
	OrReplace   bool
	IfNotExists bool
	Location    string
	Options     []Option
}

// AlterSink is ALTER DATA SINK … SET PROPERTY. A new location is the option "location".
type AlterSink struct {
	Name    *pg_query.RangeVar
	Options []Option
}

// CreateCredential is CREATE CREDENTIAL.
type CreateCredential struct {
	Name        *pg_query.RangeVar
	OrReplace   bool
	IfNotExists bool
	// Type is in lower case. Identity and Secret are empty when not given.
	Type, Identity, Secret string
	Options                []Option
}

// AlterCredential is ALTER CREDENTIAL … SET PROPERTY. "type", "identity" and "secret" are options.
type AlterCredential struct {
	Name    *pg_query.RangeVar
	Options []Option
}

// ObjectKind is a kind of object that PostgreSQL lacks, spelled as in SQL.
type ObjectKind string

// The added kinds of object.
const (
	KindStream     ObjectKind = "STREAM"
	KindSink       ObjectKind = "DATA SINK"
	KindCredential ObjectKind = "CREDENTIAL"
)

// DropObject is DROP of a stream, a sink or a credential.
type DropObject struct {
	Kind     ObjectKind
	Name     *pg_query.RangeVar
	IfExists bool
}

// ShowObjects is SHOW or DESCRIBE of streams, sinks or credentials.
type ShowObjects struct {
	Kind     ObjectKind
	Describe bool
	// Name has an empty Relname for `*` and `schema.*`.
	Name *pg_query.RangeVar
}

// GrantObject is GRANT or REVOKE on a stream, a sink or a credential.
type GrantObject struct {
	Revoke bool
	// Privileges are among "connect", "admin" and "usage", and fit Kind. ALL is expanded.
	Privileges []string
	Kind       ObjectKind
	Name       *pg_query.RangeVar
	Grantees   []*pg_query.RoleSpec
	// GrantOption is WITH GRANT OPTION, or a REVOKE's GRANT OPTION FOR.
	GrantOption bool
}

// Command implements [Statement].
func (*CreateStream) Command() string { return "CREATE STREAM" }

// Command implements [Statement].
func (*AlterStream) Command() string { return "ALTER STREAM" }

// Command implements [Statement].
func (*CreateSink) Command() string { return "CREATE DATA SINK" }

// Command implements [Statement].
func (*AlterSink) Command() string { return "ALTER DATA SINK" }

// Command implements [Statement].
func (*CreateCredential) Command() string { return "CREATE CREDENTIAL" }

// Command implements [Statement].
func (*AlterCredential) Command() string { return "ALTER CREDENTIAL" }

// Command implements [Statement].
func (s *DropObject) Command() string { return "DROP " + string(s.Kind) }

// Command implements [Statement].
func (*ShowObjects) Command() string { return "SHOW" }

// Command implements [Statement].
func (s *GrantObject) Command() string {
	if s.Revoke {
		return "REVOKE"
	}
	return "GRANT"
}
