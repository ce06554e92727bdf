package streams_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/testkit/streamtest"
)

func TestACombinedCopyLastsAsLongAsItsFollowers(t *testing.T) {
	clock := streamtest.NewClock()
	w := newWorldAt(t, clock)
	w.Exec("CREATE TABLE parted (id int) PARTITION BY LIST (id)",
		"CREATE TABLE one PARTITION OF parted FOR VALUES IN (1)",
		"INSERT INTO parted VALUES (1)", "CREATE TABLE two AS SELECT 2 AS id")
	combined := func() string {
		clock.Advance(time.Hour)
		for range w.server.Catalog().CombinedTables() {
			return "combined"
		}
		return "not combined"
	}
	for range 2 {
		reader := w.server.Connect()
		reader.Exec("BEGIN", "DECLARE c CURSOR FOR SUBSCRIBE TO parted")
		fetch := func() string { return lastColumns.FindString(reader.Exec("FETCH 1 c")) }
		same(t, "the first row", fetch(), "|1|1")
		same(t, "under a subscriber", combined(), "combined")
		w.Exec("ALTER TABLE parted ATTACH PARTITION two DEFAULT", "ALTER TABLE parted DETACH PARTITION two")
		same(t, "after ATTACH", fetch(), "|1|2")
		same(t, "after DETACH", fetch(), "|-1|2")
		reader.Exec("ROLLBACK")
		await(t, "not combined", combined)
	}
}

var lastColumns = regexp.MustCompile(`\|.*`)
