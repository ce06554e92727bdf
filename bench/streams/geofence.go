package main

import (
	"fmt"
	"strconv"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
)

type geofence struct {
	Points   int   `default:"1000000" help:"How many rows to judge."`
	Polygons []int `default:"100,10000" help:"The numbers of polygons to compare."`
}

func (g *geofence) Run(server *rig.Server) error {
	hook := rig.NewCounter("{")
	defer hook.Close()
	setUp := []string{
		"CREATE TABLE points (id int, lon float8, lat float8)",
		"CREATE DATA SINK hook LOCATION = '" + hook.URL + "' WITH OPTIONS (JSON_FORMAT = 'nested')",
	}
	for _, n := range g.Polygons {
		setUp = append(setUp, fmt.Sprintf("CREATE TABLE fences%d (id int, geom geometry)", n))
		setUp = append(append(setUp, rig.Fences(fmt.Sprint("fences", n), n)...),
			fmt.Sprintf(`CREATE STREAM s%d ON (SELECT * FROM points LEFT SEMI JOIN fences%[1]d ON STXY_INTERSECTS(lon, lat, geom))
				WITH OPTIONS (DATASINK_NAME = 'hook'); ALTER STREAM s%[1]d SUSPEND`, n))
	}
	if err := server.Exec(setUp...); err != nil {
		return err
	}
	if err := server.Load("points", fmt.Sprintf("n, random() * %v, random() * %[1]v", rig.WorldSide),
		g.Points); err != nil {
		return err
	}
	var first float64
	for i, n := range g.Polygons {
		count, err := server.Value(
			fmt.Sprintf("SELECT count(*) FROM points LEFT SEMI JOIN fences%d ON STXY_INTERSECTS(lon, lat, geom)", n))
		if err != nil {
			return err
		}
		want, _ := strconv.ParseInt(count, 10, 64)
		hook.Count.Store(0)
		began := time.Now()
		if err := server.Exec(fmt.Sprintf("ALTER STREAM s%d RESUME", n)); err != nil {
			return err
		}
		if err := server.AwaitStreams(hook.Count.Load, want); err != nil {
			return err
		}
		perRow := float64(time.Since(began).Nanoseconds()) / float64(g.Points)
		if i == 0 {
			first = perRow
		}
		fmt.Printf("%6d polygons: %.0f ns a row (%.2f times the first), %d of %d points inside\n", n, perRow,
			perRow/first, want, g.Points)
	}
	return nil
}
