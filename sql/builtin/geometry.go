package builtin

import (
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/geo"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

func init() { register(geometryFunctions, pointPredicates, distanceFunctions) }

var geometryFunctions = []Function{
	castFn(types.Text, types.Geometry, Implicit, fromWKT),
	castFn(types.Varchar, types.Geometry, Implicit, fromWKT),
	fn("st_geomfromtext", types.Geometry, fromWKT, types.Text),
	fn("st_geomfromgeojson", types.Geometry, Unary(geo.ParseGeoJSON), types.Text),
	fn("st_geomfromgeojson", types.Geometry, Unary(geo.ParseGeoJSON), types.JSON),
	fn("st_geomfromgeojson", types.Geometry, Unary(func(v *jsonb.Value) (*geo.Shape, error) {
		return geo.ParseGeoJSON(v.String())
	}), types.JSONB),
	fn("st_astext", types.Text, throughText, types.Geometry),
	fn("st_asgeojson", types.Text, Unary((*geo.Shape).GeoJSON), types.Geometry),
	fn("st_makepoint", types.Geometry, Binary(geo.Point), types.Float8, types.Float8),
	fn("st_intersects", types.Bool, pure2((*geo.Shape).Intersects), types.Geometry, types.Geometry),
	fn("st_contains", types.Bool, Binary((*geo.Shape).Contains), types.Geometry, types.Geometry),
	fn("st_within", types.Bool, Binary(func(inner, outer *geo.Shape) (bool, error) { return outer.Contains(inner) }),
		types.Geometry, types.Geometry),
	fn("st_x", types.Float8, coordinate(func(box geo.Envelope) float64 { return box.MinX }), types.Geometry),
	fn("st_y", types.Float8, coordinate(func(box geo.Envelope) float64 { return box.MinY }), types.Geometry),
	// A geometry has no SRID, so these two take one only for the sake of queries written for PostGIS.
	fn("st_setsrid", types.Geometry, pure2(func(shape *geo.Shape, _ int64) *geo.Shape { return shape }),
		types.Geometry, types.Int4),
	fn("st_geomfromtext", types.Geometry, Binary(func(text string, _ int64) (*geo.Shape, error) {
		return geo.Parse(text)
	}), types.Text, types.Int4),
}

// coordinate reads one of a point's coordinates from its envelope. The empty point gives NULL.
func coordinate(pick func(geo.Envelope) float64) Scalar {
	return OnValues(func(_ *Call, args []types.Value) (types.Value, error) {
		switch shape := types.As[*geo.Shape](args[0]); {
		case !shape.IsPoint():
			return types.Null, pgerr.New(pgerr.InvalidParameterValue, "the geometry must be a point")
		case shape.IsEmpty():
			return types.Null, nil
		default:
			return types.Of(pick(shape.Envelope())), nil
		}
	})
}

// fromWKT gives a run of equal texts one shape, and so one index.
var fromWKT = PerCall(func(*Call) Scalar { return Unary(rememberLast(geo.Parse)) })

var (
	pointFirst = Spatial{X: 0, Y: 1, Shape: 2}
	shapeFirst = Spatial{Shape: 0, X: 1, Y: 2}
)

var pointPredicates = []Function{
	locating("stxy_intersects", pointFirst, geo.Inside, geo.Boundary),
	locating("stxy_coveredby", pointFirst, geo.Inside, geo.Boundary),
	locating("stxy_covers", shapeFirst, geo.Inside, geo.Boundary),
	locating("stxy_touches", pointFirst, geo.Boundary),
	locating("stxy_within", pointFirst, geo.Inside),
	locating("stxy_contains", shapeFirst, geo.Inside),
	locating("stxy_containsproperly", shapeFirst, geo.Inside),
	locating("stxy_disjoint", pointFirst, geo.Outside),
	pointPredicate("stxy_envintersects", pointFirst, func(shape *geo.Shape, x, y float64) bool {
		return shape.Envelope().Contains(x, y)
	}),
}

// locating declares a predicate that is true when the point is in one of the wanted places.
func locating(name string, at Spatial, wanted ...geo.Location) Function {
	function := pointPredicate(name, at, func(shape *geo.Shape, x, y float64) bool {
		return slices.Contains(wanted, shape.Locate(x, y))
	})
	if slices.Contains(wanted, geo.Outside) {
		function.Spatial = nil
	}
	return function
}

func pointPredicate(name string, at Spatial, holds func(shape *geo.Shape, x, y float64) bool) Function {
	kernel := func(args []*types.Vector, rows types.Selection, out *types.Vector) error {
		x, y := types.Data[float64](args[at.X]), types.Data[float64](args[at.Y])
		shapes, r := types.Data[*geo.Shape](args[at.Shape]), types.Data[bool](out)
		for _, i := range rows {
			r[i] = holds(shapes[i], x[i], y[i])
		}
		return nil
	}
	function := fn(name, types.Bool, func(*Call) Kernel { return kernel }, types.Float8, types.Float8, types.Float8)
	function.Args[at.Shape], function.Spatial = types.Geometry, &at
	return function
}

var distanceFunctions = []Function{
	fn("st_distance", types.Float8, OnValues(shapeDistance), types.Geometry, types.Geometry),
	fn("st_dwithin", types.Bool, within(shapeDistance, 2), types.Geometry, types.Geometry, types.Float8),
	fn("stxy_distance", types.Float8, OnValues(pointDistance),
		types.Float8, types.Float8, types.Geometry, types.Int4).defaults(types.Int(geo.Plane)),
	fn("stxy_dwithin", types.Bool, within(pointDistance, 3),
		types.Float8, types.Float8, types.Geometry, types.Float8, types.Int4).defaults(types.Int(geo.Plane)),
}

// within compares a distance with the argument at a position. Nothing is near an empty shape.
func within(measure func(*Call, []types.Value) (types.Value, error), position int) Scalar {
	return OnValues(func(call *Call, args []types.Value) (types.Value, error) {
		distance, err := measure(call, args)
		return types.Of(!distance.IsNull() && distance.Float() <= args[position].Float()), err
	})
}

func shapeDistance(_ *Call, args []types.Value) (types.Value, error) {
	distance, ok := types.As[*geo.Shape](args[0]).DistanceTo(types.As[*geo.Shape](args[1]))
	if !ok {
		return types.Null, nil
	}
	return types.Of(distance), nil
}

// pointDistance takes x, y and the shape first, and the surface last. An empty shape gives NULL.
func pointDistance(_ *Call, args []types.Value) (types.Value, error) {
	shape, surface := types.As[*geo.Shape](args[2]), geo.Surface(args[len(args)-1].Int())
	if surface < geo.Plane || surface > geo.Spheroid {
		return types.Null, pgerr.New(pgerr.InvalidParameterValue,
			"solution must be 0 (planar), 1 (sphere) or 2 (spheroid)")
	}
	if shape.IsEmpty() {
		return types.Null, nil
	}
	return types.Of(shape.Distance(args[0].Float(), args[1].Float(), surface)), nil
}
