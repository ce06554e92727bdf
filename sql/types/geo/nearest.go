package geo

import (
	"math"

	"github.com/peterstace/simplefeatures/geom"
)

const (
	// An edge is halved until its pieces are so short that each comes closest to a point only once. maxHalvings
	// reaches that for an edge that goes round the world, and bounds the work on one that is not in degrees at all.
	pieceDegrees = 1
	maxHalvings  = 9
	// spheroidMargin is more than a distance on the spheroid can be short of that on the sphere, as a fraction.
	spheroidMargin = 0.01
)

// nearestSearch finds how near some edges come to a point on the Earth. An edge is straight in longitude and latitude,
// as it is for [Shape.Locate], so one along a parallel follows that parallel and not a great circle.
type nearestSearch struct {
	point   geom.XY
	from    direction
	surface Surface
	metres  float64
}

func earthDistance(p geom.XY, edges []edge, surface Surface) float64 {
	s := nearestSearch{point: p, from: onSphere(p), surface: surface, metres: math.Inf(1)}
	// Starting from an edge that is probably near rules out most of the others at a glance.
	likely, least := edges[0], math.Inf(1)
	for _, e := range edges {
		if offset := e.a.Sub(p); offset.Dot(offset) < least {
			likely, least = e, offset.Dot(offset)
		}
	}
	s.try(likely.a)
	for _, e := range edges {
		s.search(e.a, e.b, 0)
	}
	return s.metres
}

func (s *nearestSearch) search(a, b geom.XY, halvings int) {
	// A degree is nowhere longer than on a great circle, so no point of the piece is nearer than this.
	middle, degrees := a.Midpoint(b), b.Sub(a).Length()
	atLeast := (s.from.angle(onSphere(middle)) - degrees/2*radiansPerDegree) * meanRadius
	switch {
	case atLeast*(1-spheroidMargin) > s.metres:
	case degrees > pieceDegrees && halvings < maxHalvings:
		s.search(a, middle, halvings+1)
		s.search(middle, b, halvings+1)
	case s.approaches(a, b.Sub(a)) && s.approaches(b, a.Sub(b)):
		s.try(s.turningPoint(a, b))
	default:
		s.try(a)
		s.try(b)
	}
}

// approaches reports whether a step from q along a heading leads towards the point. It takes the sign of the
// derivative of the haversine, which stays precise at short distances.
func (s *nearestSearch) approaches(q, heading geom.XY) bool {
	apart := q.Sub(s.point).Scale(radiansPerDegree)
	sinLatitude, cosLatitude := math.Sincos(q.Y * radiansPerDegree)
	cosOwn, sinHalf := math.Cos(s.point.Y*radiansPerDegree), math.Sin(apart.X/2)
	northwards := math.Sin(apart.Y) - 2*cosOwn*sinLatitude*sinHalf*sinHalf
	eastwards := cosOwn * cosLatitude * math.Sin(apart.X)
	return heading.X*eastwards+heading.Y*northwards < 0
}

// turningPoint bisects for where the way from a to b stops approaching the point, to well under a micrometre.
func (s *nearestSearch) turningPoint(a, b geom.XY) geom.XY {
	heading := b.Sub(a)
	for range 45 {
		if middle := a.Midpoint(b); s.approaches(middle, heading) {
			a = middle
		} else {
			b = middle
		}
	}
	return a
}

func (s *nearestSearch) try(q geom.XY) {
	to := onSphere(q)
	metres := s.from.angle(to) * meanRadius
	if s.surface == Spheroid && metres*(1-spheroidMargin) < s.metres {
		if exact, ok := vincenty(s.from, to); ok {
			metres = exact
		}
	}
	s.metres = min(s.metres, metres)
}
