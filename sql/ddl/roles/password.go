package roles

import (
	"regexp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/password"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
)

var md5Verifier = regexp.MustCompile(`^md5[0-9a-f]{32}$`)

// verifierOf is what to store for a PASSWORD option: a SCRAM verifier, or "" for no password. A
// client or a dump may send one that is already hashed.
func verifierOf(c command.Command, option *pg.DefElem) (string, error) {
	text := clause.OptionText(option)
	switch _, hashed := password.Parse(text); {
	case option.Arg == nil, hashed:
		return text, nil
	case text == "":
		c.Noticef(pgerr.SuccessfulCompletion, "empty string is not a valid password, clearing password")
		return "", nil
	case md5Verifier.MatchString(text):
		return "", pgerr.Unsupported("an MD5-encrypted password")
	}
	verifier, err := password.New(text)
	return verifier.String(), err
}
