package geo

import (
	"math"

	"github.com/peterstace/simplefeatures/geom"
)

// Surface is what a distance is measured on.
type Surface int64

// The surfaces, by the numbers that SQL gives them. On the last two, x and y are degrees of
// longitude and latitude, and distances are metres.
const (
	Plane Surface = iota
	Sphere
	Spheroid
)

// The Earth according to WGS 84.
const (
	equatorialRadius = 6378137.0
	flattening       = 1 / 298.257223563
	polarRadius      = equatorialRadius * (1 - flattening)
	meanRadius       = (2*equatorialRadius + polarRadius) / 3
	radiansPerDegree = math.Pi / 180
)

// Distance is how far a point is from the nearest point of a shape that is not empty. On every
// surface the shape has the edges by which [Shape.Locate] goes.
func (s *Shape) Distance(x, y float64, surface Surface) float64 {
	p, least := geom.XY{X: x, Y: y}, math.Inf(1)
	switch {
	case s.Locate(x, y) != Outside:
		return 0
	case surface != Plane && !isFinite(p):
		return math.NaN()
	case surface != Plane:
		return earthDistance(p, s.locator().edges, surface)
	}
	for _, e := range s.locator().edges {
		least = min(least, e.planarDistance(p))
	}
	return least
}

// DistanceTo is the distance in the plane between two shapes. There is none if either is empty.
func (s *Shape) DistanceTo(other *Shape) (distance float64, ok bool) {
	if s.IsEmpty() || other.IsEmpty() {
		return 0, false
	}
	if p, ok := other.point(); ok {
		return s.Distance(p.X, p.Y, Plane), true
	}
	if p, ok := s.point(); ok {
		return other.Distance(p.X, p.Y, Plane), true
	}
	return geom.Distance(s.geometry, other.geometry)
}

func (e edge) planarDistance(p geom.XY) float64 {
	along, toPoint := e.b.Sub(e.a), p.Sub(e.a)
	if length := along.Dot(along); length > 0 {
		toPoint = toPoint.Sub(along.Scale(min(max(toPoint.Dot(along)/length, 0), 1)))
	}
	return math.Hypot(toPoint.X, toPoint.Y)
}

// direction points from the Earth's centre. Its length is of no account.
type direction struct{ x, y, z float64 }

func onSphere(p geom.XY) direction {
	sinLongitude, cosLongitude := math.Sincos(p.X * radiansPerDegree)
	sinLatitude, cosLatitude := math.Sincos(p.Y * radiansPerDegree)
	return direction{cosLatitude * cosLongitude, cosLatitude * sinLongitude, sinLatitude}
}

func (a direction) dot(b direction) float64 { return a.x*b.x + a.y*b.y + a.z*b.z }

func (a direction) cross(b direction) direction {
	return direction{a.y*b.z - a.z*b.y, a.z*b.x - a.x*b.z, a.x*b.y - a.y*b.x}
}

func (a direction) angle(b direction) float64 {
	normal := a.cross(b)
	return math.Atan2(math.Sqrt(normal.dot(normal)), a.dot(b))
}

// vincenty is the geodesic distance by Vincenty's inverse method (1975), which fails to converge
// for points that are nearly opposite.
func vincenty(from, to direction) (metres float64, ok bool) {
	reducedLatitude := func(d direction) float64 { return math.Atan2((1-flattening)*d.z, math.Hypot(d.x, d.y)) }
	sinU1, cosU1 := math.Sincos(reducedLatitude(from))
	sinU2, cosU2 := math.Sincos(reducedLatitude(to))
	longitude := math.Atan2(to.y, to.x) - math.Atan2(from.y, from.x)
	lambda := longitude
	for range 200 {
		sinLambda, cosLambda := math.Sincos(lambda)
		sinSigma := math.Hypot(cosU2*sinLambda, cosU1*sinU2-sinU1*cosU2*cosLambda)
		cosSigma := sinU1*sinU2 + cosU1*cosU2*cosLambda
		if sinSigma == 0 {
			return 0, false
		}
		sigma, sinAlpha := math.Atan2(sinSigma, cosSigma), cosU1*cosU2*sinLambda/sinSigma
		cos2Alpha, cosMid := 1-sinAlpha*sinAlpha, 0.0
		if cos2Alpha > 0 {
			cosMid = cosSigma - 2*sinU1*sinU2/cos2Alpha
		}
		c := flattening / 16 * cos2Alpha * (4 + flattening*(4-3*cos2Alpha))
		previous := lambda
		lambda = longitude + (1-c)*flattening*sinAlpha*(sigma+c*sinSigma*(cosMid+c*cosSigma*(2*cosMid*cosMid-1)))
		if math.Abs(lambda-previous) < 1e-12 {
			u2 := cos2Alpha * (equatorialRadius*equatorialRadius/(polarRadius*polarRadius) - 1)
			a := 1 + u2/16384*(4096+u2*(-768+u2*(320-175*u2)))
			b := u2 / 1024 * (256 + u2*(-128+u2*(74-47*u2)))
			correction := cosSigma*(2*cosMid*cosMid-1) - b/6*cosMid*(4*sinSigma*sinSigma-3)*(4*cosMid*cosMid-3)
			return polarRadius * a * (sigma - b*sinSigma*(cosMid+b/4*correction)), true
		}
	}
	return 0, false
}
