package routine

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// do runs a DO block, as a procedure that is in no catalog.
func do(f *run.Frame, stmt *pg.DoStmt) (tag string, err error) {
	given, err := clause.OptionsOf(stmt.Args)
	if err != nil {
		return "", err
	}
	if given["as"] == nil {
		return "", pgerr.New(pgerr.SyntaxError, "no inline code specified")
	}
	if option := given["language"]; option != nil {
		language, err := clause.Language(option)
		if err != nil {
			return "", err
		}
		if language != catalog.PLpgSQL {
			return "", pgerr.New(pgerr.FeatureNotSupported, `language "sql" does not support inline code execution`)
		}
	}
	block := &catalog.Routine{
		Header: catalog.Header{Name: "inline_code_block"}, Procedure: true, Result: types.Void.OID,
		Language: catalog.PLpgSQL, Body: clause.OptionText(given["as"]), Volatility: "volatile",
	}
	in := instanceOf(f, block, &builtin.Function{Name: block.Name, Result: types.Void})
	if err := in.frame.Enter(f); err != nil {
		return "", err
	}
	defer in.frame.Leave()
	if err := in.compile(); err != nil {
		return "", err
	}
	if err := in.body.CheckSyntax(); err != nil {
		return "", err
	}
	_, err = in.body.Run(nil, nil)
	return "DO", err
}
