package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/freshetdb/freshet/bench/rig"
)

const (
	fenceVertices = 32
	// fenceRadius is a share of a grid cell's side, so any number of fences covers the same area.
	fenceRadius = 0.2
	worldSide   = 100.0
)

type geofence struct {
	Points   int   `default:"1000000" help:"How many rows to judge."`
	Polygons []int `default:"100,10000" help:"The numbers of polygons to compare. Each is rounded to a square."`
}

func (g *geofence) Run(server *rig.Server) error {
	hook, objects := newCounter()
	defer hook.Close()
	setUp := []string{
		"CREATE TABLE points (id int, lon float8, lat float8)",
		"CREATE DATA SINK hook LOCATION = '" + hook.URL + "' WITH OPTIONS (JSON_FORMAT = 'nested')",
	}
	for _, n := range g.Polygons {
		setUp = append(append(setUp, fences(n)...),
			fmt.Sprintf(`CREATE STREAM s%d ON (SELECT * FROM points LEFT SEMI JOIN fences%[1]d ON STXY_INTERSECTS(lon, lat, geom))
				WITH OPTIONS (DATASINK_NAME = 'hook'); ALTER STREAM s%[1]d SUSPEND`, n))
	}
	if err := server.Exec(setUp...); err != nil {
		return err
	}
	if err := server.Load("points", fmt.Sprintf("n, random() * %v, random() * %[1]v", worldSide), g.Points); err != nil {
		return err
	}
	var first float64
	for i, n := range g.Polygons {
		objects.Store(0)
		took, err := resume(server, fmt.Sprint("s", n))
		if err != nil {
			return err
		}
		want, err := server.Value(fmt.Sprintf("SELECT count(*) FROM points LEFT SEMI JOIN fences%d ON STXY_INTERSECTS(lon, lat, geom)", n))
		if err != nil {
			return err
		}
		if got := fmt.Sprint(objects.Load()); got != want {
			return fmt.Errorf("the webhook got %s rows, and the same join as a query gives %s", got, want)
		}
		perRow := float64(took.Nanoseconds()) / float64(g.Points)
		if i == 0 {
			first = perRow
		}
		fmt.Printf("%6d polygons: %.0f ns a row (%.2f times the first), %s of %d points inside\n", n, perRow, perRow/first, want, g.Points)
	}
	return nil
}

// fences makes a table of about n round polygons on a grid.
func fences(n int) []string {
	across := int(math.Round(math.Sqrt(float64(n))))
	cell := worldSide / float64(across)
	statements := []string{fmt.Sprintf("CREATE TABLE fences%d (geom geometry)", n)}
	for row := range across {
		polygons := make([]string, across)
		for column := range polygons {
			vertices := make([]string, fenceVertices+1)
			for v := range vertices {
				sin, cos := math.Sincos(2 * math.Pi * float64(v%fenceVertices) / fenceVertices)
				vertices[v] = fmt.Sprint(cell*(float64(column)+0.5+fenceRadius*cos), cell*(float64(row)+0.5+fenceRadius*sin))
			}
			polygons[column] = "('POLYGON((" + strings.Join(vertices, ",") + "))')"
		}
		statements = append(statements, fmt.Sprintf("INSERT INTO fences%d VALUES %s", n, strings.Join(polygons, ",")))
	}
	return statements
}
