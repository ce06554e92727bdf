package rig

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Counter is a webhook that reads each message whole, and counts a text in it.
type Counter struct {
	*httptest.Server
	Count atomic.Int64
}

// NewCounter starts a webhook on loopback. The marker is text that each row holds once.
func NewCounter(marker string) *Counter {
	c, sought := new(Counter), []byte(marker)
	buffers := sync.Pool{New: func() any { return new(bytes.Buffer) }}
	c.Server = httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		body := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(body)
		body.Reset()
		if _, err := io.Copy(body, request.Body); err != nil {
			http.Error(response, err.Error(), http.StatusServiceUnavailable)
			return
		}
		c.Count.Add(int64(bytes.Count(body.Bytes(), sought)))
	}))
	return c
}

// AwaitStreams waits until no enabled stream has a backlog, and then checks that the rows which
// have arrived are as many as wanted. It seldom asks the server before they are, since that is work.
func (c *Client) AwaitStreams(arrived func() int64, want int64) error {
	const askEvery = 500
	for tick := 1; ; tick++ {
		if arrived() >= want || tick%askEvery == 0 {
			state, err := c.Value(
				"SELECT coalesce(max(last_error), (sum(backlog) = 0)::text) FROM freshet.streams WHERE status = 'enabled' OR last_error IS NOT NULL")
			switch {
			case err != nil:
				return err
			case state == "true" && arrived() != want:
				return fmt.Errorf("%d rows arrived, and not %d", arrived(), want)
			case state == "true":
				return nil
			case state != "false":
				return fmt.Errorf("a stream failed: %s", state)
			}
		}
		time.Sleep(time.Millisecond)
	}
}

// WorldSide is the side of the square that Fences covers.
const WorldSide = 100.0

// Fences gives the statements that fill a table (id int, geom geometry) with n star-shaped polygons
// of 32 vertices, on a grid. Any number of them covers about an eighth of the world.
func Fences(table string, n int) []string {
	const vertices, perStatement = 32, 100
	radii := [...]float64{0.25, 0.16} // as shares of a cell's side
	across := int(math.Ceil(math.Sqrt(float64(n))))
	cell := WorldSide / float64(across)
	var statements, rows []string
	for id := range n {
		ring := make([]string, vertices+1)
		for v := range ring {
			sin, cos := math.Sincos(2 * math.Pi * float64(v%vertices) / vertices)
			radius := radii[v%len(radii)]
			ring[v] = fmt.Sprint(cell*(float64(id%across)+0.5+radius*cos), cell*(float64(id/across)+0.5+radius*sin))
		}
		rows = append(rows, fmt.Sprintf("(%d, 'POLYGON((%s))')", id, strings.Join(ring, ",")))
		if len(rows) == perStatement || id == n-1 {
			statements, rows = append(statements, "INSERT INTO "+table+" VALUES "+strings.Join(rows, ",")), nil
		}
	}
	return statements
}
