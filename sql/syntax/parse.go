package syntax

import (
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// Parsed is a statement, and the way back from its locations to the text that it came from.
type Parsed struct {
	Statement Statement
	edits     []edit
}

// Lowered reports whether the statement's locations differ from offsets in [Source.Text].
func (p *Parsed) Lowered() bool { return len(p.edits) > 0 }

// ClientOffset maps a location in the statement to an offset in [Source.Text].
func (p *Parsed) ClientOffset(location int) int { return unlower(location, p.edits) }

// Parse reads the statement, with the given values for its variables. An error's position counts
// from [Source.Text].
func (s *Source) Parse(variables Variables) (*Parsed, error) {
	parsed, err := s.parse(variables, false)
	if s.UsesVariables && pgerr.Is(err, pgerr.SyntaxError) {
		// Some places take a constant but no cast: COMMENT … IS $text, an option's value.
		if bare, bareErr := s.parse(variables, true); bareErr == nil {
			return bare, nil
		}
	}
	return parsed, err
}

func (s *Source) parse(variables Variables, bare bool) (*Parsed, error) {
	if err := s.CheckDepth(); err != nil {
		return nil, err
	}
	edits, err := s.lower(variables, bare)
	if err != nil {
		return nil, err
	}
	lowered := s
	if len(edits) > 0 {
		if lowered, err = s.edited(edits); err != nil {
			return nil, err
		}
	}
	p := statementParser{Source: lowered}
	statement := p.statement()
	if p.err != nil {
		lowered.maskError(p.err)
		return nil, s.locate(lowered.explainNewer(p.err), edits)
	}
	return &Parsed{Statement: statement, edits: edits}, nil
}

// edited lexes the lowered text, which is still one statement: edits add no bare semicolon.
func (s *Source) edited(edits []edit) (*Source, error) {
	text := applyEdits(s.Text, edits)
	sources, err := Split(text)
	if err != nil {
		return nil, err
	}
	if len(sources) != 1 || sources[0].Offset != 0 {
		return nil, s.syntaxErrorAt(0)
	}
	return &sources[0], nil
}

// locate points an error from the lowered text at the client's.
func (s *Source) locate(err *pgerr.Error, edits []edit) error {
	if complaint, atEnd := strings.CutSuffix(err.Message, atEndOfInput); atEnd {
		err.Position = s.terminator + 1
		if s.hasSemicolon {
			err.Message = complaint + atOrNear + `";"`
		}
	} else if err.Position > 0 {
		err.Position = unlower(err.Position-1, edits) + 1
	}
	return err
}

// statement parses an added statement, or else hands the text to PostgreSQL's grammar.
func (p *statementParser) statement() Statement {
	added := p.added()
	if added == nil {
		p.at, p.err = 0, nil
		return p.standard()
	}
	if p.at < len(p.tokens) {
		p.fail()
	}
	return added
}

// added returns nil, as do the functions it calls, if the statement is not an added one.
func (p *statementParser) added() Statement {
	switch {
	case p.accept("create"):
		return p.create()
	case p.accept("alter"):
		return p.alter()
	case p.accept("drop"):
		return p.drop()
	case p.accept("show"):
		return p.show()
	case p.accept("describe"), p.accept("desc"):
		return p.describe()
	case p.accept("grant"):
		return p.grant(false)
	case p.accept("revoke"):
		return p.grant(true)
	case p.accept("set"):
		return p.set()
	case p.accept("unset"):
		return p.unset()
	case p.accept("use"):
		return p.use()
	case p.accept("subscribe"):
		return p.subscribe(len(p.tokens))
	case p.accept("declare"):
		return p.declareSubscribe()
	case p.accept("copy", "(", "subscribe"):
		return p.copySubscribe()
	case p.accept("fetch"), p.accept("move"):
		return p.fetchWith()
	case p.accept("explain"):
		return p.explainMaterializedView()
	case p.accept("backup"):
		p.expect("to")
		return &Backup{Directory: p.str()}
	}
	return nil
}

func (p *statementParser) create() Statement {
	orReplace := p.accept("or", "replace")
	switch kind := p.objectKind(); {
	case kind == KindStream:
		return p.createStream(orReplace)
	case kind == KindSink:
		return p.createSink(orReplace)
	case kind == KindCredential:
		return p.createCredential(orReplace)
	case p.accept("external", "table"):
		return p.createExternalTable(orReplace)
	case !orReplace && p.accept("subscription"):
		return p.createSubscription()
	case !orReplace && p.accept("external", "schema"):
		return p.createExternalSchema()
	case p.accept("materialized", "view"):
		return p.createMaterializedView(orReplace)
	}
	return p.createTable(orReplace)
}

func (p *statementParser) alter() Statement {
	switch kind := p.objectKind(); {
	case kind == KindStream:
		return p.alterStream()
	case kind == KindSink:
		return &AlterSink{Name: p.qualifiedName(), Options: p.properties()}
	case kind == KindCredential:
		return &AlterCredential{Name: p.qualifiedName(), Options: p.properties()}
	case p.accept("external", "table"):
		return p.alterExternalTable()
	case p.accept("subscription"):
		return p.alterSubscription()
	case p.accept("external", "schema"):
		return &AlterExternalSchema{
			IfExists: p.accept("if", "exists"), Name: p.identifier(), ExternalChange: p.externalChange(),
		}
	case p.accept("table"):
		return p.alterTracking(false)
	case p.accept("view"):
		return p.alterTracking(true)
	case p.accept("materialized", "view"):
		return p.alterRefresh()
	}
	return nil
}

func (p *statementParser) drop() Statement {
	if kind := p.objectKind(); kind != "" {
		return &DropObject{Kind: kind, IfExists: p.accept("if", "exists"), Name: p.qualifiedName()}
	}
	if p.accept("external", "schema") {
		p.overwrite(1, 1, "")
		return p.standard()
	}
	if !p.accept("external", "table") {
		return nil
	}
	p.overwrite(1, 1, "FOREIGN")
	return p.standard()
}

func (p *statementParser) show() Statement {
	switch {
	case p.accept("create", "table"):
		return &ShowCreateTable{Name: p.qualifiedName()}
	case len(p.tokens) > 2:
		return p.showObjects(false)
	case p.accept("databases"):
		return &ShowDatabases{}
	case p.accept("tables"):
		return &ShowTables{}
	case p.accept("variables"):
		return &ShowVariables{}
	}
	return nil
}

func (p *statementParser) describe() Statement {
	if objects := p.showObjects(true); objects != nil {
		return objects
	}
	p.accept("table")
	return &DescribeTable{Name: p.qualifiedName()}
}

func (p *statementParser) set() Statement {
	local := p.accept("local")
	_ = local || p.accept("session")
	if !p.isName(p.at) {
		return nil
	}
	name := p.identifier()
	for p.accept(".") {
		name += "." + p.identifier()
	}
	if !p.accept("=") && !p.accept("to") || p.err != nil {
		return nil
	}
	value := p.at
	if value+1 != len(p.tokens) || !p.isAny(value, "true", "false") {
		if standard := p.standard(); p.err == nil {
			return standard
		}
	}
	p.at, p.err = value, nil
	return &SetVariable{Name: name, Local: local, Value: *p.expression(len(p.tokens))}
}

func (p *statementParser) unset() Statement {
	if !p.accept("(") {
		return &UnsetVariable{Names: []string{p.identifier()}}
	}
	names := p.identifiers()
	p.expect(")")
	return &UnsetVariable{Names: names}
}

func (p *statementParser) use() Statement {
	if len(p.tokens) > 2 {
		p.accept("database")
	}
	return &Use{Database: p.identifier()}
}
