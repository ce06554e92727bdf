package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"

	"github.com/freshetdb/freshet/bench/rig"
	"github.com/freshetdb/freshet/internal/testkit/peer"
)

const (
	fences        = 1000
	matchesOf     = "SELECT count(*), sum(p.id), sum(f.id) FROM "
	inFreshet     = "points p JOIN fences f ON STXY_INTERSECTS(p.lon, p.lat, f.geom)"
	inPostGIS     = "points p JOIN fences f ON ST_Intersects(f.geom, ST_Point(p.lon, p.lat))"
	indexedPoints = "indexed_points p JOIN fences f ON ST_Intersects(f.geom, p.geom)"
	fenceQuestion = "the matches"
)

// geofence finds the polygon of each point: as a stream that posts the matches to a webhook, and as
// a query. PostGIS runs the query for both, with parallel workers and a GiST index on the polygons.
// It is quicker once it has indexed the points too, which suits points at rest, so that is shown as well.
func geofence(t *trial) error {
	points := t.sized(1_000_000)
	file, err := t.writeCSV("points", points, func(out io.Writer, id int, random *rand.Rand) {
		fmt.Fprintf(out, "%d,%.6f,%.6f\n", id, random.Float64()*rig.WorldSide, random.Float64()*rig.WorldSide)
	})
	if err != nil {
		return err
	}
	hook := rig.NewCounter("{")
	t.atEnd(hook.Close)
	err = t.prepare(peer.StartPostGIS, func(s *side) error {
		err := steps(func() error { return s.Exec(t.geofenceSetUp(s, hook.URL)...) }, func() error {
			return s.Copy("points", file)
		})
		if err != nil || s == t.freshet {
			return err
		}
		return s.Exec("CREATE TABLE indexed_points AS SELECT id, ST_Point(lon, lat) AS geom FROM points",
			"CREATE INDEX ON indexed_points USING gist (geom)")
	})
	if err != nil {
		return err
	}
	known, round := answers{}, 0
	join := func(s *side, tables string) turn {
		return func() ([]float64, error) {
			return t.rate("join, "+s.name, points, func() error {
				return known.ask(s, fenceQuestion, matchesOf+tables)
			})
		}
	}
	stream := func() ([]float64, error) {
		round++
		hook.Count.Store(0)
		matches, _ := strconv.Atoi(known[fenceQuestion][0][0])
		return t.resume(fmt.Sprint("alerts", round), points, hook.Count.Load, matches)
	}
	work := "Geofence, " + count(points) + " points against " + count(fences) + " polygons, as a "
	const beside = "PostGIS, GiST on the polygons"
	return t.compare(inTurn(join(t.freshet, inFreshet), stream, join(t.freshet, inFreshet)),
		inTurn(repeated(2, join(t.postgres, inPostGIS)), join(t.postgres, indexedPoints)),
		comparison{work: work + "query", beside: beside, unit: rowsPerSecond, target: 3},
		comparison{work: work + "stream", beside: beside, unit: rowsPerSecond, target: 3},
		comparison{
			work: work + "query", beside: "PostGIS, GiST on the points too, built beforehand", unit: rowsPerSecond,
		})
}

func (t *trial) geofenceSetUp(s *side, hook string) []string {
	tables := append([]string{
		"CREATE TABLE points (id int, lon float8, lat float8)", "CREATE TABLE fences (id int, geom geometry)",
	},
		rig.Fences("fences", fences)...)
	if s == t.postgres {
		return append(append([]string{"CREATE EXTENSION postgis"}, tables...),
			"CREATE INDEX ON fences USING gist (geom)")
	}
	setUp := append(tables, nestedSink(hook))
	for round := 1; round <= t.Rounds; round++ {
		setUp = append(setUp, fmt.Sprintf(`CREATE STREAM alerts%d ON QUERY (SELECT p.*, f.id AS fence FROM %s)
			WITH OPTIONS (DATASINK_NAME = 'hook'); ALTER STREAM alerts%[1]d SUSPEND`, round, inFreshet))
	}
	return setUp
}
