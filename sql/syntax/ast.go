package syntax

import pg_query "github.com/pganalyze/pg_query_go/v6"

// Statement is a [Standard] or one of the added statements of this package, always by pointer.
type Statement interface {
	// Command names the statement as its command tag does, such as "CREATE STREAM".
	Command() string
}

// Standard is a statement of PostgreSQL's grammar.
type Standard struct {
	Node *pg_query.Node
	// SQL is the lowered text, which the node's locations point into.
	SQL string
	// Subscribe is set in a DECLARE or a COPY of one. Node then has its Outline for a query.
	Subscribe *Subscribe
	// FetchOptions are what follows WITH in a FETCH or a MOVE.
	FetchOptions []Option
}

// Fragment is a query or an expression inside an added statement.
type Fragment struct {
	// SQL is lowered text, fit to store and to read again with [ParseQuery] or [ParseExpr].
	SQL string
	// Node is the parsed form. Its locations point into the whole statement, not into SQL.
	Node *pg_query.Node
}

// Option is one `key = 'value'`. A list of them keeps its order and its repeats.
type Option struct {
	// Key is in lower case. The words of a bare key are joined as written: "wait timeout",
	// "sasl.username". Only a "header." key keeps the case of what follows the dot.
	Key string
	// Value is the content of a string, or a number or a word as written.
	Value    string
	Location int32
}

// SetVariable is `SET name = expression` where PostgreSQL's SET cannot read the expression, or
// would read TRUE or FALSE as text. Any other SET is a [Standard].
type SetVariable struct {
	Name  string
	Local bool
	Value Fragment
}

// UnsetVariable is `UNSET name` or `UNSET (name, …)`.
type UnsetVariable struct{ Names []string }

// ShowVariables is SHOW VARIABLES.
type ShowVariables struct{}

// Use is `USE database`.
type Use struct{ Database string }

// Backup is `BACKUP TO 'directory'`.
type Backup struct{ Directory string }

// Command implements [Statement].
func (*SetVariable) Command() string { return "SET" }

// Command implements [Statement].
func (*UnsetVariable) Command() string { return "UNSET" }

// Command implements [Statement].
func (*ShowVariables) Command() string { return "SHOW" }

// Command implements [Statement].
func (*Use) Command() string { return "USE" }

// Command implements [Statement].
func (*Backup) Command() string { return "BACKUP" }
