package syntax

import pg_query "github.com/pganalyze/pg_query_go/v6"

// CreateSubscription is CREATE SUBSCRIPTION. It has one of Publications, AllTables, Tables and Topic.
type CreateSubscription struct {
	Name, Connection string
	Publications     []string
	AllTables        bool
	Tables           []*pg_query.RangeVar
	Schema           string
	Topic            string
	Target           *pg_query.RangeVar
	Options          []Option
}

// AlterSubscription is ALTER SUBSCRIPTION, with the fields that its Action has.
type AlterSubscription struct {
	Name   string
	Action SubscriptionAction
	// Text is the connection, or the new name.
	Text         string
	Owner        *pg_query.RoleSpec
	Publications []string
	Tables       []*pg_query.RangeVar
	Options      []Option
}

// SubscriptionAction is what ALTER SUBSCRIPTION does, in its own words.
type SubscriptionAction string

// The actions of ALTER SUBSCRIPTION.
const (
	EnableSubscription  SubscriptionAction = "ENABLE"
	DisableSubscription SubscriptionAction = "DISABLE"
	SetConnection       SubscriptionAction = "CONNECTION"
	RefreshPublication  SubscriptionAction = "REFRESH PUBLICATION"
	SetPublication      SubscriptionAction = "SET PUBLICATION"
	AddPublication      SubscriptionAction = "ADD PUBLICATION"
	DropPublication     SubscriptionAction = "DROP PUBLICATION"
	Resync              SubscriptionAction = "RESYNC"
	AddTable            SubscriptionAction = "ADD TABLE"
	DropTable           SubscriptionAction = "DROP TABLE"
	SkipTransaction     SubscriptionAction = "SKIP"
	SetOptions          SubscriptionAction = "SET"
	RenameSubscription  SubscriptionAction = "RENAME TO"
	SetOwner            SubscriptionAction = "OWNER TO"
)

// Command implements [Statement].
func (*CreateSubscription) Command() string { return "CREATE SUBSCRIPTION" }

// Command implements [Statement].
func (*AlterSubscription) Command() string { return "ALTER SUBSCRIPTION" }

func (p *statementParser) createSubscription() Statement {
	s := &CreateSubscription{Name: p.identifier()}
	p.expect("connection")
	s.Connection = p.str()
	switch {
	case p.accept("publication"):
		if !p.is(p.at, "with") { // pg_dump lists none for a source that has none
			s.Publications = p.identifiers()
		}
	case p.accept("topic"):
		s.Topic = p.str()
		p.expect("into", "table")
		s.Target = p.qualifiedName()
	case p.accept("for", "all"):
		p.expect("tables")
		s.AllTables = true
	default:
		p.expect("for", "table")
		s.Tables = p.tableNames()
	}
	if s.Target == nil && p.accept("into") {
		p.expect("schema")
		s.Schema = p.identifier()
	}
	s.Options = p.withParameters()
	return s
}

func (p *statementParser) alterSubscription() Statement {
	s := &AlterSubscription{Name: p.identifier()}
	switch {
	case p.accept("enable"):
		s.Action = EnableSubscription
	case p.accept("disable"):
		s.Action = DisableSubscription
	case p.accept("connection"):
		s.Action, s.Text = SetConnection, p.str()
	case p.accept("refresh", "publication"):
		s.Action, s.Options = RefreshPublication, p.withParameters()
	case p.accept("set", "publication"):
		s.Action, s.Publications, s.Options = SetPublication, p.identifiers(), p.withParameters()
	case p.accept("add", "publication"):
		s.Action, s.Publications, s.Options = AddPublication, p.identifiers(), p.withParameters()
	case p.accept("drop", "publication"):
		s.Action, s.Publications, s.Options = DropPublication, p.identifiers(), p.withParameters()
	case p.accept("resync", "table"):
		s.Action, s.Tables = Resync, p.tableNames()
	case p.accept("resync"):
		s.Action = Resync
	case p.accept("add", "table"):
		s.Action, s.Tables, s.Options = AddTable, p.tableNames(), p.withParameters()
	case p.accept("drop", "table"):
		s.Action, s.Tables = DropTable, p.tableNames()
	case p.accept("skip"):
		s.Action, s.Options = SkipTransaction, p.parameters()
	case p.accept("set"):
		s.Action, s.Options = SetOptions, p.parameters()
	case p.accept("rename", "to"):
		s.Action, s.Text = RenameSubscription, p.identifier()
	case p.accept("owner", "to"):
		s.Action, s.Owner = SetOwner, p.standard().Node.GetAlterOwnerStmt().GetNewowner()
	default:
		p.fail()
	}
	return s
}

// tableNames reads `name, [TABLE] name, …`.
func (p *statementParser) tableNames() []*pg_query.RangeVar {
	names := []*pg_query.RangeVar{p.qualifiedName()}
	for p.accept(",") {
		p.accept("table")
		names = append(names, p.qualifiedName())
	}
	return names
}

func (p *statementParser) withParameters() []Option {
	if !p.accept("with") {
		return nil
	}
	return p.parameters()
}

// parameters reads options as PostgreSQL has them, where a key on its own means true.
func (p *statementParser) parameters() (options []Option) {
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		if p.isAny(p.at+1, ",", ")") {
			options = append(options, Option{Location: int32(p.start(p.at)), Key: p.identifier(), Value: "true"})
		} else {
			options = append(options, p.option())
		}
	}
	p.expect(")")
	return options
}
