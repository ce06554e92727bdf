package geo

import (
	"encoding/binary"
	"encoding/hex"
	"errors"

	"github.com/peterstace/simplefeatures/geom"

	"github.com/freshetdb/freshet/internal/nesting"
	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// PostGIS's extended WKB has flags in a geometry's type, where ISO's adds thousands.
const (
	flagZ, flagM, flagSRID = 1 << 31, 1 << 30, 1 << 29
	isoZ, isoM             = 1000, 2000
)

// The kinds of geometry in WKB. Those after the collection, up to the triangle, are curves and surfaces.
const (
	wkbPoint      = 1
	wkbLine       = 2
	wkbPolygon    = 3
	wkbCollection = 7
	wkbTriangle   = 17
)

var errShortWKB = errors.New("the binary form ends too soon")

// IsWKB tells well-known binary from text, by the byte that gives its byte order.
func IsWKB(data []byte) bool { return len(data) > 0 && data[0] <= 1 }

// ParseWKB reads a client's well-known binary, ISO's or PostGIS's.
func ParseWKB(data []byte) (*Shape, error) {
	geometry, err := readWKB(data)
	return checked(hex.EncodeToString(data[:min(len(data), 50)]), geometry, err)
}

func readWKB(data []byte) (geom.Geometry, error) {
	const leastBytesPerVertex = 9
	if err := valuesize.Check(bytesPerVertex * (len(data) / leastBytesPerVertex)); err != nil {
		return geom.Geometry{}, err
	}
	c := wkbConverter{rest: data}
	if err := c.geometry(0); err != nil {
		return geom.Geometry{}, err
	}
	if len(c.rest) > 0 {
		return geom.Geometry{}, errors.New("bytes follow the geometry")
	}
	return geom.UnmarshalWKB(c.iso, geom.NoValidate{})
}

// wkbConverter rewrites WKB in ISO's form, the only one that the library reads. On the way it checks the counts and
// the depth, which the library trusts.
type wkbConverter struct {
	rest, iso []byte
	// order is the current geometry's. dimensions is the outermost one's isoZ and isoM, which all must share.
	order interface {
		binary.ByteOrder
		binary.AppendByteOrder
	}
	dimensions uint32
}

func (c *wkbConverter) geometry(depth int) error {
	if limit := nesting.Limit(); depth > limit {
		return nesting.TooDeep("geometry", limit)
	}
	kind, dimensions, err := c.header()
	if err != nil {
		return err
	}
	if depth > 0 && dimensions != c.dimensions {
		return errors.New("the parts have different dimensions")
	}
	c.dimensions = dimensions
	switch {
	case kind == wkbPoint:
		return c.vertex()
	case kind == wkbLine:
		return c.path()
	case kind == wkbPolygon:
		return c.list(c.path)
	case kind > wkbPolygon && kind <= wkbCollection:
		return c.list(func() error { return c.geometry(depth + 1) })
	case kind > wkbCollection && kind <= wkbTriangle:
		return errCurved()
	}
	return errors.New("the kind of geometry is not known")
}

func errCurved() error { return pgerr.Unsupported("geometry with curves, triangles or surfaces") }

// header leaves out the SRID.
func (c *wkbConverter) header() (kind, dimensions uint32, err error) {
	const headerBytes, sridBytes = 5, 4
	if len(c.rest) < headerBytes {
		return 0, 0, errShortWKB
	}
	c.order = binary.LittleEndian
	if c.rest[0] == 0 {
		c.order = binary.BigEndian
	}
	code, length := c.order.Uint32(c.rest[1:]), headerBytes
	iso := code &^ (flagZ | flagM | flagSRID)
	if code&flagZ != 0 {
		iso += isoZ
	}
	if code&flagM != 0 {
		iso += isoM
	}
	if code&flagSRID != 0 {
		length += sridBytes
	}
	if len(c.rest) < length {
		return 0, 0, errShortWKB
	}
	c.iso = c.order.AppendUint32(append(c.iso, c.rest[0]), iso)
	c.rest = c.rest[length:]
	return iso % isoZ, iso - iso%isoZ, nil
}

// list cannot run long on a false count, since each item takes some bytes or fails.
func (c *wkbConverter) list(item func() error) error {
	counted := c.rest
	if err := c.pass(4); err != nil {
		return err
	}
	for range c.order.Uint32(counted) {
		if err := item(); err != nil {
			return err
		}
	}
	return nil
}

func (c *wkbConverter) path() error { return c.list(c.vertex) }

func (c *wkbConverter) vertex() error {
	switch c.dimensions {
	case 0:
		return c.pass(2 * 8)
	case isoZ, isoM:
		return c.pass(3 * 8)
	case isoZ + isoM:
		return c.pass(4 * 8)
	}
	return errors.New("the dimensions are not known")
}

func (c *wkbConverter) pass(length int) error {
	if len(c.rest) < length {
		return errShortWKB
	}
	c.iso = append(c.iso, c.rest[:length]...)
	c.rest = c.rest[length:]
	return nil
}
