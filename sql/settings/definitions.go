package settings

import (
	"math"
	"slices"
)

// The settings that the session acts on.
var (
	ApplicationName = &Setting{
		Name: "application_name", Kind: String, Context: User, Reported: true, canonical: canonicalApplicationName,
		Description: "The name under which the session appears in pg_stat_activity.",
	}
	ClientMinMessages = choice("client_min_messages", "notice", "The least severe messages that the client is sent.",
		"debug5", "debug4", "debug3", "debug2", "debug1", "log", "notice", "warning", "error")
	SearchPath = &Setting{
		Name: "search_path", Default: `"$user", public`, Kind: String, Context: User, Reported: true, List: true,
		NameList:  true,
		canonical: canonicalSearchPath, Description: "The schemas in which unqualified names are sought.",
	}
	TimeZone = &Setting{
		Name: "TimeZone", Default: "UTC", Kind: String, Context: User, Reported: true, canonical: canonicalTimeZone,
		Description: "The time zone in which time stamps are read and shown.",
	}
	RowSecurity = flag("row_security", "on", "Off makes it an error to use a table whose policies would apply.")
	Optimizer   = flag("freshet.optimizer", "on", "Rewrites plans to run faster. Results are the same without it.")
	ColumnCache = flag("freshet.column_cache", "on",
		"Lets long scans read and fill the column cache. Results are the same without it.")
	ParallelWorkers = integer("max_parallel_workers_per_gather", "1024", "", 0, 1024,
		"The most helpers that one scan may start, on cores that are free.")

	StatementTimeout         = timeout("statement_timeout", "The longest that a statement may run.")
	LockTimeout              = timeout("lock_timeout", "The longest that a statement may wait for a lock.")
	TransactionTimeout       = timeout("transaction_timeout", "The longest that a transaction may last.")
	IdleInTransactionTimeout = timeout("idle_in_transaction_session_timeout",
		"The longest that a transaction may stay idle.")
	IdleSessionTimeout = timeout("idle_session_timeout",
		"The longest that a session may stay idle outside a transaction.")

	DefaultIsolation = choice("default_transaction_isolation", "read committed",
		"The isolation level of each new transaction.", isolationLevels...)
	DefaultReadOnly = reported(flag("default_transaction_read_only", "off",
		"Whether each new transaction is read-only."))
	DefaultDeferrable = flag("default_transaction_deferrable", "off",
		"Whether each new transaction is deferrable."+noEffect)

	// The session keeps the values of these three with its transaction.
	Isolation = kept(choice("transaction_isolation", "read committed", "The current transaction's isolation level.",
		isolationLevels...))
	ReadOnly   = kept(flag("transaction_read_only", "off", "Whether the current transaction is read-only."))
	Deferrable = kept(flag("transaction_deferrable", "off", "Whether the current transaction is deferrable."+noEffect))

	Role = &Setting{
		Name: "role", Default: "none", Kind: String, Context: User, Unlisted: true, Kept: true,
		Description: "The current role.",
	}
	SessionAuthorization = &Setting{
		Name: "session_authorization", Kind: String, Context: User, Unlisted: true, Kept: true, Reported: true,
		Description: "The session's user.",
	}
	ReplicationRole = privileged(choice("session_replication_role", "origin",
		"Which triggers fire, and whether foreign keys are checked.", "origin", "replica", "local"))
	IsSuperuser    = kept(reported(fixed("is_superuser", "off", Bool, "Whether the current role is a superuser.")))
	MaxConnections = fixed("max_connections", "1000", Integer, "The most clients that may be connected at once.")
)

var isolationLevels = []string{"serializable", "repeatable read", "read committed", "read uncommitted"}

// noEffect marks the settings that PostgreSQL's clients set to tune what Freshet does not have.
const noEffect = " It has no effect."

var all = slices.Concat(
	[]*Setting{
		RowSecurity,
		ApplicationName, ClientMinMessages, SearchPath, TimeZone, Optimizer, ColumnCache, ParallelWorkers,
		StatementTimeout, LockTimeout, TransactionTimeout, IdleInTransactionTimeout, IdleSessionTimeout,
		DefaultIsolation, DefaultReadOnly, DefaultDeferrable, Isolation, ReadOnly, Deferrable,
		ReplicationRole, Role, SessionAuthorization, IsSuperuser, MaxConnections,
	},
	formatSettings[:], serverFacts, singleValueSettings, ineffectiveSettings, searchSettings,
)

// formatSettings are read by the text forms of values.
var formatSettings = [...]*Setting{
	{
		Name: "client_encoding", Default: "UTF8", Kind: String, Context: User, Reported: true,
		canonical:   canonicalEncoding,
		Description: "The client's character encoding.",
	},
	{
		Name: "DateStyle", Default: "ISO, MDY", Kind: String, Context: User, Reported: true, List: true,
		canonical:   canonicalDateStyle,
		Description: "How dates are shown, and the order of their fields on input.",
	},
	reported(choice("IntervalStyle", "postgres", "How intervals are shown.", "postgres", "postgres_verbose",
		"sql_standard", "iso_8601")),
	choice("bytea_output", "hex", "How bytea values are shown.", "escape", "hex"),
	integer("extra_float_digits", "1", "", -15, 3,
		"Above zero, floats are shown exactly; otherwise this many digits are added to their precision."),
}

// The locale of the session's database.
var (
	Collate = fixed("lc_collate", "C", String, "The order of text.")
	Ctype   = fixed("lc_ctype", "C", String, "The classification of characters.")
)

var serverFacts = []*Setting{
	reported(fixed("server_version", "18.0", String, "The version of PostgreSQL that the server follows.")),
	fixed("server_version_num", "180000", Integer, "The version of PostgreSQL that the server follows, as a number."),
	reported(fixed("server_encoding", "UTF8", String, "The encoding of stored text.")),
	reported(fixed("integer_datetimes", "on", Bool, "Whether times are held as integers.")),
	reported(fixed("in_hot_standby", "off", Bool, "Whether the server is a standby.")),
	Collate, Ctype,
	fixed("max_identifier_length", "63", Integer, "The most bytes in a name."),
	fixed("max_index_keys", "32", Integer, "The most columns in an index."),
	fixed("max_function_args", "100", Integer, "The most arguments of a function."),
	fixed("max_prepared_transactions", "0", Integer, "The most transactions prepared for two-phase commit."),
	fixed("block_size", "8192", Integer, "The size of the pages in which the catalogs count."),
	fixed("autovacuum", "off", Bool, "There is nothing to vacuum."),
	fixed("autovacuum_naptime", "1min", String, "For autovacuum."+noEffect),
	fixed("autovacuum_vacuum_threshold", "50", Integer, "For autovacuum."+noEffect),
	fixed("autovacuum_vacuum_scale_factor", "0.2", String, "For autovacuum."+noEffect),
	fixed("fsync", "on", Bool, "Whether commits are synced to disk."),
	fixed("ssl", "off", Bool, "Whether the server offers TLS."),
}

// singleValueSettings can be set only to what Freshet does anyway.
var singleValueSettings = []*Setting{
	reported(only("standard_conforming_strings", "on", Bool, "Backslashes in ordinary strings are themselves.")),
	only("array_nulls", "on", Bool, "An unquoted NULL in an array is the null value."),
	only("transform_null_equals", "off", Bool, "Whether x = NULL means x IS NULL."),
	only("quote_all_identifiers", "off", Bool, "Whether generated SQL quotes every name."),
	only("default_with_oids", "off", Bool, "Whether new tables have an oid column."),
	only("default_tablespace", "", String, "The tablespace of new tables."),
	only("default_table_access_method", "heap", String, "The access method of new tables."),
	only("password_encryption", "scram-sha-256", String, "How passwords are hashed."),
	only("timezone_abbreviations", "Default", String, "The set of time zone abbreviations."),
	only("lc_messages", "C", String, "The language of messages."),
	only("lc_monetary", "C", String, "The locale of amounts of money."),
	only("lc_numeric", "C", String, "The locale of numbers."),
	only("lc_time", "C", String, "The locale of dates and times."),
}

var ineffectiveSettings = []*Setting{
	flag("check_function_bodies", "on", "Whether CREATE FUNCTION checks the function's body."),
	flag("plpgsql.check_asserts", "on", "Whether ASSERT checks its condition."),
	flag("plpgsql.print_strict_params", "off", "Whether the errors of INTO STRICT show the query's parameters."),
	{Name: "plpgsql.extra_errors", Default: "none", Kind: String, Context: User, List: true,
		Description: "The doubtful constructs that PL/pgSQL refuses."},
	{Name: "plpgsql.extra_warnings", Default: "none", Kind: String, Context: User, List: true,
		Description: "The doubtful constructs that PL/pgSQL warns of."},
	choice("plpgsql.variable_conflict", "error", "What a name that is both a variable and a column means.",
		"error", "use_variable", "use_column"),
	flag("escape_string_warning", "on", "For non-standard strings."+noEffect),
	flag("synchronize_seqscans", "on", plannerHint),
	flag("jit", "off", plannerHint),
	flag("enable_seqscan", "on", plannerHint),
	flag("enable_indexscan", "on", plannerHint),
	flag("enable_indexonlyscan", "on", plannerHint),
	flag("enable_bitmapscan", "on", plannerHint),
	flag("enable_hashjoin", "on", plannerHint),
	flag("enable_mergejoin", "on", plannerHint),
	flag("enable_nestloop", "on", plannerHint),
	flag("enable_hashagg", "on", plannerHint),
	flag("enable_sort", "on", plannerHint),
	choice("plan_cache_mode", "auto", plannerHint, "auto", "force_generic_plan", "force_custom_plan"),
	integer("work_mem", "4MB", "kB", 64, math.MaxInt32, plannerHint),
	integer("maintenance_work_mem", "64MB", "kB", 64, math.MaxInt32, plannerHint),
	integer("deadlock_timeout", "1s", "ms", 1, math.MaxInt32, "Deadlocks are found at once."+noEffect),
	choice("synchronous_commit", "on", "Every commit is synced."+noEffect, "local", "remote_write",
		"remote_apply", "on", "off"),
	choice("xmloption", "content", "For XML."+noEffect, "content", "document"),
	{
		Name: "restrict_nonsystem_relation_kind", Kind: String, Context: User, List: true,
		Description: "For pg_dump." + noEffect,
	},
}

const plannerHint = "For PostgreSQL's planner and executor." + noEffect

func flag(name, value, description string) *Setting {
	return &Setting{Name: name, Default: value, Description: description, Kind: Bool, Context: User}
}

func choice(name, value, description string, choices ...string) *Setting {
	return &Setting{Name: name, Default: value, Description: description, Kind: Enum, Context: User, Choices: choices}
}

func integer(name, value, unit string, least, most int64, description string) *Setting {
	return &Setting{
		Name: name, Default: value, Description: description, Kind: Integer, Context: User, Unit: unit, Min: least,
		Max: most,
	}
}

func timeout(name, description string) *Setting {
	return integer(name, "0", "ms", 0, math.MaxInt32, description+" Zero is no limit.")
}

func fixed(name, value string, kind Kind, description string) *Setting {
	return &Setting{Name: name, Default: value, Description: description, Kind: kind, Context: Internal}
}

func only(name, value string, kind Kind, description string) *Setting {
	setting := &Setting{Name: name, Default: value, Description: description, Kind: kind, Context: User}
	setting.canonical = setting.canonicalDefault
	return setting
}

func reported(setting *Setting) *Setting {
	setting.Reported = true
	return setting
}

func privileged(setting *Setting) *Setting {
	setting.Context = Superuser
	return setting
}

func kept(setting *Setting) *Setting {
	setting.Kept = true
	return setting
}
