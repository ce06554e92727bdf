package sql_test

import (
	"testing"

	"github.com/freshetdb/freshet/internal/sqltest"
	"github.com/freshetdb/freshet/internal/testserver"
)

func TestManualExamples(t *testing.T) {
	for _, page := range []string{"../README.md", "../docs/sql.md"} {
		t.Run(page, func(t *testing.T) { sqltest.ReadPage(t, page).Run(testserver.Start(t).Connect()) })
	}
}
