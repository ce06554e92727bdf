package geo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/peterstace/simplefeatures/geom"

	"github.com/freshetdb/freshet/internal/nesting"
	"github.com/freshetdb/freshet/sql/pgerr"
)

func mustParse(t *testing.T, text string) *Shape {
	t.Helper()
	shape, err := Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, pgerr.From(err).Detail)
	}
	return shape
}

type gridPoint struct{ x, y int }

// locateOnGrid is the reference: integer arithmetic, every edge, and a ray that runs north.
func locateOnGrid(ring []gridPoint, p gridPoint) Location {
	location := Outside
	for i, a := range ring[1:] {
		b := ring[i]
		if a.x > b.x {
			a, b = b, a
		}
		cross := (b.x-a.x)*(p.y-a.y) - (b.y-a.y)*(p.x-a.x)
		if cross == 0 && p.x >= a.x && p.x <= b.x && p.y >= min(a.y, b.y) && p.y <= max(a.y, b.y) {
			return Boundary
		}
		if p.x >= a.x && p.x < b.x && cross < 0 {
			location = Inside - location
		}
	}
	return location
}

func TestLocatorAgreesWithIntegerArithmetic(t *testing.T) {
	const size = 16
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var ring []gridPoint
		for range 3 + random.IntN(40) {
			ring = append(ring, gridPoint{random.IntN(size), random.IntN(size)})
		}
		ring = append(ring, ring[0])
		var vertices []string
		for _, p := range ring {
			vertices = append(vertices, fmt.Sprint(p.x, p.y))
		}
		text := "POLYGON((" + strings.Join(vertices, ",") + "))"
		shape, err := FromWKB(mustParse(t, text).AppendWKB(nil))
		if err != nil || string(shape.AppendWKT(nil)) != text {
			t.Fatalf("%s does not survive storage: %v", text, err)
		}
		for i := range size * size {
			p := gridPoint{i / size, i % size}
			if got, want := shape.Locate(float64(p.x), float64(p.y)), locateOnGrid(ring, p); got != want {
				t.Fatalf("%v in %s: got %d, want %d", p, text, got, want)
			}
		}
	}
}

func TestNeighboursLeaveNoGapAlongASlopedEdge(t *testing.T) {
	above := mustParse(t, "POLYGON((0.1 0.3, 7.7 2.9, 0.1 9, 0.1 0.3))")
	below := mustParse(t, "POLYGON((0.1 0.3, 7.7 -9, 7.7 2.9, 0.1 0.3))")
	for step := 1.0; step < 1000; step++ {
		x, y := 0.1+7.6*step/1000, 0.3+2.6*step/1000
		if a, b := above.Locate(x, y), below.Locate(x, y); a != Inside-b {
			t.Fatalf("(%v, %v) is %d for one and %d for the other", x, y, a, b)
		}
	}
}

func TestLocateInEachKindOfShape(t *testing.T) {
	const square = "((0 0,4 0,4 4,0 4,0 0))"
	for _, c := range []struct {
		text string
		want Location // of the point (2, 2)
	}{
		{"point (2 2)", Inside},
		{"POINT Z (2 2 9)", Inside},
		{"POINT EMPTY", Outside},
		{"MULTIPOINT(1 1, 3 3)", Outside},
		{"LineString(0 0,\r\n\t4 4)", Inside},
		{"LINESTRING(0 2, 2 2)", Boundary},
		{"MULTILINESTRING((0 2, 2 2), (2 2, 2 5))", Inside},
		{"POLYGON((0 0,4 0,4 4,0 4,0 0),(1 1,3 1,3 3,1 3,1 1))", Outside},
		{"POLYGON((0 0,4 0,4 4,0 4,0 0),(1 1,2 1,2 3,1 3,1 1))", Boundary},
		{"MULTIPOLYGON(" + square + "," + square + ")", Inside},
		{"GEOMETRYCOLLECTION(LINESTRING(2 2,9 9), POINT EMPTY, GEOMETRYCOLLECTION(POLYGON" + square + "))", Inside},
	} {
		if got := mustParse(t, c.text).Locate(2, 2); got != c.want {
			t.Errorf("%s: got %d, want %d", c.text, got, c.want)
		}
	}
}

func TestMalformedText(t *testing.T) {
	for _, text := range []string{
		"", "POINT", "POINT(1)", "POINT(1 2) x", "POINT(NaN 1)", "POINT(1e999 1)", "CIRCLE(1 2)", "LINESTRING(1 1)",
		"POLYGON((0 0,1 0,1 1,0 1))", "POLYGON((0 0,1 1,0 0))", "POINT(1 2",
	} {
		if _, err := Parse(text); !pgerr.Is(err, pgerr.InvalidTextRepresentation) {
			t.Errorf("%q: got %v", text, err)
		}
	}
	if _, err := Parse(strings.Repeat("GEOMETRYCOLLECTION(", nesting.Ceiling+1)); !pgerr.Is(err,
		pgerr.StatementTooComplex) {
		t.Errorf("deep nesting: got %v", err)
	}
}

func TestDistance(t *testing.T) {
	const degree = meanRadius * radiansPerDegree
	for _, c := range []struct {
		text       string
		x, y       float64
		surface    Surface
		want, near float64
	}{
		{"LINESTRING(0 0, 10 0)", 5, 3, Plane, 3, 0},
		{"LINESTRING(0 0, 10 0)", 13, 4, Plane, 5, 0},
		{"POLYGON((0 0,4 0,4 4,0 0))", 3, 1, Spheroid, 0, 0},
		{"LINESTRING(-10 0, 10 0)", 0, 1, Sphere, meanRadius * math.Pi / 180, 1e-6},
		{"POINT(179.5 0)", -179.5, 0, Spheroid, equatorialRadius * math.Pi / 180, 1e-3},
		{"POLYGON((-109 37,-102 37,-102 41,-109 41,-109 37))", -105.5, 41.0001, Sphere, degree / 10_000, 1e-4},
		{"POLYGON((-109 37,-102 37,-102 41,-109 41,-109 37))", -105.4, 36.9999, Spheroid, 11.098, 1e-3},
		{"POLYGON((170 -10,190 -10,190 10,170 10,170 -10))", -169, 0, Sphere, degree, 1e-6},
		{"LINESTRING(-170 10, 170 10)", 180, 10, Sphere, 1_094_900, 1000}, // the edge goes the long way round
		{"LINESTRING(-1e300 0, 1e300 0)", 0, 90, Sphere, 90 * degree, 1e-3},
		{"POINT(0 90)", 0, 0, Spheroid, 10_001_965.729, 1e-3}, // the WGS 84 quarter meridian
	} {
		if got := mustParse(t, c.text).Distance(c.x, c.y, c.surface); math.Abs(got-c.want) > c.near || math.IsNaN(got) {
			t.Errorf("(%v, %v) to %s: got %v, want %v", c.x, c.y, c.text, got, c.want)
		}
	}
}

// No point of an edge is nearer than the distance, and one of many along it is almost as near.
func TestEarthDistanceIsToTheStraightEdge(t *testing.T) {
	const steps = 2000
	random := rand.New(rand.NewPCG(3, 4))
	place := func() geom.XY { return geom.XY{X: random.Float64()*360 - 180, Y: random.Float64()*180 - 90} }
	for range 200 {
		p, a := place(), place()
		along := place().Sub(a).Scale(math.Pow(10, -3*random.Float64()))
		sampled := math.Inf(1)
		for step := range steps + 1 {
			sampled = min(sampled, onSphere(p).angle(onSphere(a.Add(along.Scale(float64(step)/steps))))*meanRadius)
		}
		got := earthDistance(p, []edge{{a: a, b: a.Add(along)}}, Sphere)
		if slack := along.Length() / steps * radiansPerDegree * meanRadius; got > sampled+1e-6 || got < sampled-slack {
			t.Fatalf("%v to %v + %v: got %v, sampled %v", p, a, along, got, sampled)
		}
	}
}

func TestIndexFindsEveryEnvelope(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Each layout draws a coordinate. Few values make envelopes that share edges with points and cells.
	for name, draw := range map[string]func() float64{
		"spread":    func() float64 { return float64(random.IntN(60)) / 10 },
		"clustered": func() float64 { return float64(random.IntN(60) + 1e6*(random.IntN(100)/99)) },
		"no width":  func() float64 { return 3 },
		"too wide":  func() float64 { return float64(random.IntN(5)-2) * (math.MaxFloat64 / 2) },
		"too small": func() float64 { return float64(random.IntN(5)) * math.SmallestNonzeroFloat64 },
	} {
		for _, count := range []int{0, 1, 20, 400} {
			shapes := []*Shape{nil, mustParse(t, "POLYGON EMPTY")}
			for range count {
				x, y := draw(), draw()
				shape, err := Point(x, y)
				if err != nil {
					t.Fatal(err)
				}
				if random.IntN(count/10+1) < 3 {
					shape.envelope.MaxX, shape.envelope.MaxY = max(x, draw()), max(y, draw())
				}
				shapes = append(shapes, shape)
			}
			checkIndex(t, name, shapes, draw)
		}
	}
}

func checkIndex(t *testing.T, name string, shapes []*Shape, draw func() float64) {
	index := NewIndex(shapes)
	for n := range 500 {
		x, y := draw(), draw()
		if odd := []float64{math.NaN(), math.Inf(1), math.Inf(-1)}; n < len(odd) {
			x = odd[n]
		}
		var want []int32
		for i, shape := range shapes {
			if shape != nil && shape.Envelope().Contains(x, y) {
				want = append(want, int32(i))
			}
		}
		if got := index.Candidates(nil, x, y); !slices.Equal(got, want) {
			t.Fatalf("%s, (%v, %v): got %v, want %v", name, x, y, got, want)
		}
	}
}
