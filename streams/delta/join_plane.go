package delta

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/geo"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/delta/reduce"
)

// planeIndex serves the predicates on geometry, by bounding boxes. Its values are a shape, or x and y; and then, if
// it reaches, a distance and a geo.Surface.
type planeIndex struct{ reaches bool }

// box has its least and its greatest corner on a grid of whole numbers.
type box [2][2]uint64

// findOverlap reads a condition as one that can hold only if the boxes of two sides meet.
func findOverlap(condition plan.Expr, sides [2]plan.ColumnSet) (nearness, bool) {
	call, isCall := condition.(*plan.Call)
	if !isCall || call.Func.ID != 0 {
		return nearness{}, false
	}
	var places [2][]plan.Expr
	var reach []plan.Expr
	switch args, at, name := call.Args, call.Func.Spatial, call.Func.Name; {
	case at != nil:
		places = [2][]plan.Expr{{args[at.X], args[at.Y]}, {args[at.Shape]}}
	case name == "st_intersects" || name == "st_contains" || name == "st_within":
		places = [2][]plan.Expr{{args[0]}, {args[1]}}
	case name == "st_dwithin":
		places = [2][]plan.Expr{{args[0]}, {args[1]}}
		reach = []plan.Expr{args[2], &plan.Const{Value: types.Int(geo.Plane), T: types.Int4}}
	case name == "stxy_dwithin":
		places, reach = [2][]plan.Expr{{args[0], args[1]}, {args[2]}}, args[3:]
	default:
		return nearness{}, false
	}
	for _, places := range [...][2][]plan.Expr{places, {places[1], places[0]}} {
		for reaching := range sides {
			near := nearness{"boxes", [2]index{planeIndex{}, planeIndex{}}, places}
			near.indexes[reaching], near.values[reaching] = planeIndex{reach != nil}, slices.Concat(places[reaching], reach)
			if allWithin(near.values[0], sides[0]) && allWithin(near.values[1], sides[1]) {
				return near, true
			}
		}
	}
	return nearness{}, false
}

func allWithin(values []plan.Expr, side plan.ColumnSet) bool {
	return !slices.ContainsFunc(values, func(value plan.Expr) bool { return !reduce.Within(value, side) })
}

func (x planeIndex) measure(values []*types.Vector, i int) extent {
	var e geo.Envelope
	if values[0].Type.Rep == types.RepShape {
		e = types.Data[*geo.Shape](values[0])[i].Envelope()
	} else {
		x, y := types.Data[float64](values[0])[i], types.Data[float64](values[1])[i]
		e = geo.Envelope{MinX: x, MinY: y, MaxX: x, MaxY: y}
	}
	if x.reaches {
		e = widen(e, values[len(values)-2].Get(i).Float(), geo.Surface(lists.Last(values).Get(i).Int()))
	}
	least := [2]uint64{onGrid(e.MinX), onGrid(e.MinY)}
	return extent{box: box{least, {max(least[0], onGrid(e.MaxX)), max(least[1], onGrid(e.MaxY))}}}
}

// widen gives a box that has every point within a distance of another.
func widen(e geo.Envelope, distance float64, surface geo.Surface) geo.Envelope {
	const margin, leastMetresPerDegree = 1.001, 110_000
	dx := max(distance, 0) * margin
	dy := dx
	if surface != geo.Plane {
		dy /= leastMetresPerDegree
		farthest := max(math.Abs(e.MinY), math.Abs(e.MaxY)) + dy
		dx = dy / math.Cos(farthest*math.Pi/180)
		if farthest >= 89 || e.MinX-dx < -180 || e.MaxX+dx > 180 {
			dx = math.Inf(1) // the way may lead over a pole or the antimeridian
		}
	}
	if math.IsNaN(dy) {
		dx, dy = math.Inf(1), math.Inf(1)
	}
	return geo.Envelope{MinX: e.MinX - dx, MinY: e.MinY - dy, MaxX: e.MaxX + dx, MaxY: e.MaxY + dy}
}

// onGrid keeps the order of coordinates, and tells apart those that are a centimetre apart in degrees.
func onGrid(coordinate float64) uint64 {
	const stepsPerUnit, half = 1 << 24, 1 << 61
	if math.IsNaN(coordinate) {
		return 0
	}
	return uint64(int64(min(max(math.Floor(coordinate*stepsPerUnit), -half), half)) + half)
}

// class is the least n for which the box is narrower and lower than 2^n.
func (b box) class() int { return bits.Len64(max(b[1][0]-b[0][0], b[1][1]-b[0][1])) }

func (planeIndex) file(dst []byte, e extent) []byte {
	return appendInterleaved(append(dst, byte(e.box.class())), e.box[0][0], e.box[0][1])
}

// spans covers the corners that may lead into the box with squares of the grid, each of which is one span.
func (planeIndex) spans(class []byte, e extent) (spans []kv.Span) {
	corners, reach := e.box, uint64(1)<<lists.Last(class)-1
	for axis, least := range corners[0] {
		corners[0][axis] = least - min(least, reach)
	}
	side := uint64(1) << max(corners.class()-1, 0)
	for x := corners[0][0] &^ (side - 1); x <= corners[1][0]; x += side {
		for y := corners[0][1] &^ (side - 1); y <= corners[1][1]; y += side {
			spans = append(spans, kv.Span{
				Start: appendInterleaved(class, x, y), End: kv.PrefixEnd(appendInterleaved(class, x+side-1, y+side-1)),
			})
		}
	}
	return spans
}

// appendInterleaved appends the bits of x and y in turn, so that the points of an aligned square come together.
func appendInterleaved(dst []byte, x, y uint64) []byte {
	for _, shift := range [...]int{32, 0} {
		dst = binary.BigEndian.AppendUint64(dst, spread(uint32(x>>shift))<<1|spread(uint32(y>>shift)))
	}
	return dst
}

// spread puts a zero before each bit.
func spread(half uint32) uint64 {
	n := uint64(half)
	n = (n | n<<16) & 0x0000ffff0000ffff
	n = (n | n<<8) & 0x00ff00ff00ff00ff
	n = (n | n<<4) & 0x0f0f0f0f0f0f0f0f
	n = (n | n<<2) & 0x3333333333333333
	return (n | n<<1) & 0x5555555555555555
}
