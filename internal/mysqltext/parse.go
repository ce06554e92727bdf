// Package mysqltext reads the text that really is MySQL's, with TiDB's parser: DataStream filters,
// MatrixOne's column lists and the DDL in a binlog.
package mysqltext

import (
	"errors"
	"fmt"
	"sync"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // Gives the parser its literals.
)

// parsers are costly to make, and cannot be shared between goroutines.
var parsers = sync.Pool{New: func() any { return parser.New() }}

// ParseStatement reads exactly one statement.
func ParseStatement(text string) (statement ast.StmtNode, err error) {
	p := parsers.Get().(*parser.Parser)
	defer func() {
		// The literals' driver panics on a very long number. That parser is not used again.
		if problem := recover(); problem != nil {
			err = fmt.Errorf("cannot be read: %v", problem)
		}
	}()
	statements, _, err := p.ParseSQL(text)
	if err == nil && len(statements) != 1 {
		err = errors.New("is not a single statement")
	} else if err == nil {
		statement = statements[0]
	}
	parsers.Put(p)
	return statement, err
}

// ParseCondition reads one expression. Whatever else the text smuggles in, such as UNION, LIMIT or
// a second statement, is an error.
func ParseCondition(text string) (ast.ExprNode, error) {
	// In a DO statement nothing but further expressions may follow the first.
	statement, err := ParseStatement("DO " + text)
	if err != nil {
		return nil, err
	}
	do, ok := statement.(*ast.DoStmt)
	if !ok || len(do.Exprs) != 1 {
		return nil, errors.New("is not a single expression")
	}
	return do.Exprs[0], nil
}
