// Package geo reads, prints and tests planar geometry.
//
// Package simplefeatures reads and writes the shapes. Every question about a point goes to one
// exact locator, so that the predicates never disagree about which side of an edge it is on.
package geo

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"sync"

	"github.com/peterstace/simplefeatures/geom"

	"github.com/freshetdb/freshet/internal/nesting"
	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// Shape is an immutable geometry, safe for concurrent use.
type Shape struct {
	geometry geom.Geometry
	envelope Envelope
	bytes    int

	indexOnce sync.Once
	index     *locator
}

// Envelope is a bounding box, edges included. That of an empty shape contains no point.
type Envelope struct{ MinX, MinY, MaxX, MaxY float64 }

// nowhere is the envelope of an empty shape.
var nowhere = Envelope{math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)}

// Contains reports whether a point is in the box or on its edge.
func (e Envelope) Contains(x, y float64) bool {
	return x >= e.MinX && x <= e.MaxX && y >= e.MinY && y <= e.MaxY
}

func newShape(geometry geom.Geometry) *Shape {
	shape := &Shape{geometry: geometry, envelope: nowhere}
	if low, high, ok := geometry.Envelope().MinMaxXYs(); ok {
		shape.envelope = Envelope{low.X, low.Y, high.X, high.Y}
	}
	shape.bytes = bytesPerVertex * (1 + geometry.DumpCoordinates().Length())
	return shape
}

// bytesPerVertex includes the vertex's share of the index.
const bytesPerVertex = 128

// Bytes estimates the memory of the shape.
func (s *Shape) Bytes() int { return s.bytes }

// Envelope is the shape's bounding box.
func (s *Shape) Envelope() Envelope { return s.envelope }

// IsEmpty reports whether the shape has no points.
func (s *Shape) IsEmpty() bool { return s.envelope.MinX > s.envelope.MaxX }

// Point makes a shape of one point.
func Point(x, y float64) (*Shape, error) {
	if !isFinite(geom.XY{X: x, Y: y}) {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "a point's coordinates must be finite")
	}
	return newShape(geom.XY{X: x, Y: y}.AsPoint().AsGeometry()), nil
}

// ParseGeoJSON reads a GeoJSON geometry object.
func ParseGeoJSON(text string) (*Shape, error) {
	if err := checkNesting(text, "[{", "]}"); err != nil {
		return nil, err
	}
	geometry, err := geom.UnmarshalGeoJSON([]byte(text), geom.NoValidate{})
	return checked(text, geometry, err)
}

// FromWKB reads what AppendWKB wrote. It is not for a client's bytes, whose nesting it leaves unchecked.
func FromWKB(data []byte) (*Shape, error) {
	geometry, err := geom.UnmarshalWKB(data, geom.NoValidate{})
	if err != nil {
		return nil, pgerr.New(pgerr.DataCorrupted, "stored geometry is damaged: %v", err)
	}
	return newShape(geometry), nil
}

// AppendWKT prints well-known text.
func (s *Shape) AppendWKT(dst []byte) []byte { return s.geometry.AppendWKT(dst) }

// AppendWKB writes well-known binary.
func (s *Shape) AppendWKB(dst []byte) []byte { return s.geometry.AppendWKB(dst) }

// GeoJSON prints a GeoJSON geometry object.
func (s *Shape) GeoJSON() (string, error) {
	text, err := s.geometry.MarshalJSON()
	return string(text), err
}

// checkNesting bounds the recursion of the readers, and what they build.
func checkNesting(text, opening, closing string) error {
	if err := valuesize.Check(bytesPerVertex * (strings.Count(text, ",") + len(text)/16)); err != nil {
		return err
	}
	depth, limit := 0, nesting.Limit()
	for _, c := range text {
		if strings.ContainsRune(closing, c) {
			depth = max(depth-1, 0)
		} else if strings.ContainsRune(opening, c) {
			depth++
			if depth > limit {
				return nesting.TooDeep("geometry", limit)
			}
		}
	}
	return nil
}

// checked asks only what the locator relies on. The library's own validation would refuse real
// maps, whose polygons share edges.
func checked(text string, geometry geom.Geometry, err error) (*Shape, error) {
	if _, explained := errors.AsType[*pgerr.Error](err); explained {
		return nil, err
	}
	var fault string
	if err != nil {
		fault = err.Error()
	} else {
		eachPath(geometry, func(p path) { fault = cmp.Or(fault, p.fault()) })
	}
	if fault != "" {
		return nil, pgerr.New(pgerr.InvalidTextRepresentation,
			`invalid input syntax for type geometry: "%.100s"`, text).
			WithDetail("%s", fault)
	}
	return newShape(geometry), nil
}

// path is a point, a line or a ring.
type path struct {
	points geom.Sequence
	// part is pointPart, linePart, or the number of the ring's polygon.
	part int32
}

const (
	pointPart int32 = -2
	linePart  int32 = -1
)

func (p path) fault() string {
	n := p.points.Length()
	for i := range n {
		if c := p.points.Get(i); !isFinite(c.XY) || !isFinite(geom.XY{X: c.Z, Y: c.M}) {
			return "Coordinates must be finite."
		}
	}
	switch {
	case p.part == linePart && n == 1:
		return "A line needs at least two points."
	case p.part >= 0 && n < 4:
		return "A ring needs at least four points."
	case p.part >= 0 && p.points.GetXY(0) != p.points.GetXY(n-1):
		return "A ring must end where it starts."
	}
	return ""
}

func isFinite(p geom.XY) bool {
	return math.Abs(p.X) <= math.MaxFloat64 && math.Abs(p.Y) <= math.MaxFloat64
}

// eachPath visits the rings of one polygon in a row.
func eachPath(geometry geom.Geometry, visit func(path)) {
	for i, simple := range geometry.Dump() {
		switch simple.Type() {
		case geom.TypePolygon:
			for _, ring := range simple.MustAsPolygon().DumpRings() {
				visit(path{ring.Coordinates(), int32(i)})
			}
		case geom.TypeLineString:
			visit(path{simple.DumpCoordinates(), linePart})
		default:
			visit(path{simple.DumpCoordinates(), pointPart})
		}
	}
}

// Intersects reports whether two shapes share a point.
func (s *Shape) Intersects(other *Shape) bool {
	if p, ok := other.point(); ok {
		return s.Locate(p.X, p.Y) != Outside
	}
	if p, ok := s.point(); ok {
		return other.Locate(p.X, p.Y) != Outside
	}
	return geom.Intersects(s.geometry, other.geometry)
}

// Contains reports whether no point of other is outside s, and some point is inside.
func (s *Shape) Contains(other *Shape) (bool, error) {
	if p, ok := other.point(); ok {
		return s.Locate(p.X, p.Y) == Inside, nil
	}
	if box := other.envelope; !s.envelope.Contains(box.MinX, box.MinY) || !s.envelope.Contains(box.MaxX, box.MaxY) {
		return false, nil
	}
	contains, err := geom.Contains(s.geometry, other.geometry)
	if err != nil {
		return false, pgerr.New(pgerr.InvalidParameterValue, "cannot relate these geometries: %v", err)
	}
	return contains, nil
}

// IsPoint reports whether the shape is one point, or the empty point.
func (s *Shape) IsPoint() bool { return s.geometry.IsPoint() }

func (s *Shape) point() (geom.XY, bool) {
	point, ok := s.geometry.AsPoint()
	if !ok {
		return geom.XY{}, false
	}
	return point.XY()
}
