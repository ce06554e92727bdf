package syntax

import (
	"math"
	"slices"
	"strings"
	"time"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// objectKind consumes the words that name an added kind of object, if they come next.
func (p *statementParser) objectKind() ObjectKind {
	switch {
	case p.accept("stream"):
		return KindStream
	case p.accept("data", "sink"), p.accept("external", "data", "sink"):
		return KindSink
	case p.accept("credential"):
		return KindCredential
	}
	return ""
}

func (p *statementParser) ifNotExists() bool { return p.accept("if", "not", "exists") }

func (p *statementParser) createStream(orReplace bool) Statement {
	stream := &CreateStream{OrReplace: orReplace, IfNotExists: p.ifNotExists(), Name: p.qualifiedName()}
	p.expect("on")
	if p.accept("(") || p.accept("query", "(") {
		stream.Query = p.query(p.closing())
		p.expect(")")
	} else {
		p.accept("table")
		stream.Table = p.qualifiedName()
	}
	if p.accept("refresh") {
		stream.Refresh = p.refresh()
	}
	if p.accept("where") {
		end := p.at
		for end < len(p.tokens) && !p.are(end, "with", "options") {
			end = p.next(end)
		}
		stream.Where = p.expression(min(end, len(p.tokens)))
	}
	stream.Options = p.withOptions()
	return stream
}

func (p *statementParser) withOptions() []Option {
	if !p.accept("with") {
		return nil
	}
	p.expect("options")
	return p.optionList()
}

// refresh reads `ON CHANGE | EVERY n unit [STARTING AT 'time']`.
func (p *statementParser) refresh() Refresh {
	if p.accept("on") {
		p.expect("change")
		return Refresh{Mode: RefreshOnChange}
	}
	p.expect("every")
	location := int32(p.start(p.at))
	nanoseconds := math.Round(p.number() * float64(p.timeUnit()))
	if nanoseconds < float64(time.Millisecond) || nanoseconds >= math.MaxInt64 {
		p.failWith(pgerr.New(pgerr.InvalidParameterValue,
			"REFRESH EVERY needs an interval between a millisecond and 290 years").At(location))
	}
	refresh := Refresh{Mode: RefreshEvery, Every: time.Duration(nanoseconds)}
	if p.accept("starting") {
		p.expect("at")
		refresh.StartingAt = p.str()
		if refresh.StartingAt == "" {
			p.failWith(pgerr.New(pgerr.InvalidDatetimeFormat, "STARTING AT needs a time"))
		}
	}
	return refresh
}

var timeUnits = map[string]time.Duration{
	"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour,
}

func (p *statementParser) timeUnit() time.Duration {
	unit, ok := timeUnits[strings.TrimSuffix(foldCase(p.text(p.at)), "s")]
	if !ok {
		p.fail()
	}
	p.at++
	return unit
}

func (p *statementParser) alterStream() Statement {
	alter := &AlterStream{Name: p.qualifiedName()}
	switch {
	case p.accept("suspend"):
		alter.Action = StreamSuspend
	case p.accept("resume"):
		alter.Action = StreamResume
	case p.accept("skip", "all"):
		alter.Action = StreamSkipAll
	case p.accept("skip"):
		alter.Action = StreamSkip
	default:
		alter.Action, alter.Options = StreamSetProperty, p.properties()
	}
	return alter
}

func (p *statementParser) properties() []Option {
	p.expect("set", "property")
	return append(p.options(), p.withOptions()...)
}

func (p *statementParser) createSink(orReplace bool) Statement {
	sink := &CreateSink{OrReplace: orReplace, IfNotExists: p.ifNotExists(), Name: p.qualifiedName()}
	p.expect("location", "=")
	sink.Location, sink.Options = p.str(), p.withOptions()
	return sink
}

func (p *statementParser) createCredential(orReplace bool) Statement {
	credential := &CreateCredential{OrReplace: orReplace, IfNotExists: p.ifNotExists(), Name: p.qualifiedName()}
	p.expect("type", "=")
	credential.Type = foldCase(p.str())
	fields := map[string]*string{"identity": &credential.Identity, "secret": &credential.Secret}
	for p.accept(",") || p.isAny(p.at, "identity", "secret") && p.err == nil {
		key := foldCase(p.text(p.at))
		field, ok := fields[key]
		if !ok {
			p.fail()
			break
		}
		delete(fields, key)
		p.expect(key, "=")
		*field = p.str()
	}
	credential.Options = p.withOptions()
	return credential
}

// namedKind is objectKind where the same word could be a table's name, as in `DESCRIBE stream`.
func (p *statementParser) namedKind() ObjectKind {
	first := p.at
	if kind := p.objectKind(); kind != "" && (p.isName(p.at) || p.is(p.at, "*")) {
		return kind
	}
	p.at = first
	return ""
}

func (p *statementParser) showObjects(describe bool) Statement {
	kind := p.namedKind()
	if kind == "" {
		return nil
	}
	return &ShowObjects{Kind: kind, Describe: describe, Name: p.namePattern(true)}
}

var privilegesOf = map[ObjectKind][]string{
	KindStream: {"admin"}, KindSink: {"connect", "admin"}, KindCredential: {"usage"},
}

func (p *statementParser) grant(revoke bool) Statement {
	if p.are(p.at, "application", "role") {
		return p.grantApplicationRole(revoke)
	}
	grant := &GrantObject{Revoke: revoke, GrantOption: revoke && p.accept("grant", "option", "for")}
	all := p.accept("all", "privileges") || p.accept("all")
	if !all {
		grant.Privileges = p.identifiers()
	}
	if !p.accept("on") {
		return nil
	}
	grant.Kind = p.namedKind()
	if grant.Kind == "" {
		return nil
	}
	if all {
		grant.Privileges = slices.Clone(privilegesOf[grant.Kind])
	}
	for _, privilege := range grant.Privileges {
		if !slices.Contains(privilegesOf[grant.Kind], privilege) {
			p.failWith(pgerr.New(pgerr.InvalidGrantOperation, "invalid privilege type %s for %s",
				strings.ToUpper(privilege), foldCase(string(grant.Kind))))
		}
	}
	grant.Name = p.qualifiedName()
	p.expect(either(revoke, "from", "to"))
	for more := true; more; more = p.accept(",") {
		grant.Grantees = append(grant.Grantees, p.roleSpec())
	}
	if !revoke {
		grant.GrantOption = p.accept("with", "grant", "option")
	}
	return grant
}

func (p *statementParser) roleSpec() *pg_query.RoleSpec {
	role := &pg_query.RoleSpec{Location: int32(p.start(p.at))}
	switch {
	case p.accept("public"):
		role.Roletype = pg_query.RoleSpecType_ROLESPEC_PUBLIC
	case p.accept("current_user"), p.accept("current_role"):
		role.Roletype = pg_query.RoleSpecType_ROLESPEC_CURRENT_USER
	case p.accept("session_user"):
		role.Roletype = pg_query.RoleSpecType_ROLESPEC_SESSION_USER
	default:
		role.Roletype, role.Rolename = pg_query.RoleSpecType_ROLESPEC_CSTRING, p.identifier()
	}
	return role
}

// grantApplicationRole reads `APPLICATION ROLE relationalai.r TO ROLE s` as PostgreSQL's `r TO s`.
func (p *statementParser) grantApplicationRole(revoke bool) Statement {
	first := p.at
	p.expect("application", "role")
	if p.is(p.at+1, ".") {
		if application := p.identifier(); application != "relationalai" {
			p.failWith(pgerr.New(pgerr.UndefinedObject, `application "%s" does not exist`, application).
				At(int32(p.start(p.at - 1))))
		}
		p.expect(".")
	}
	p.overwrite(first, p.at-1, "")
	p.identifier()
	p.expect(either(revoke, "from", "to"))
	if p.isAny(p.at, "role", "user") && p.isName(p.at+1) {
		p.overwrite(p.at, p.at, "")
	}
	return p.standard()
}
