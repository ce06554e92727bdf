package wire

import (
	"encoding/binary"
	"strings"

	"github.com/jackc/pgproto3/v2"

	"github.com/freshetdb/freshet/sql/pgerr"
)

const (
	// maxLoginBytes bounds each message that comes before the login is complete.
	maxLoginBytes = 10_000

	protocolMajor = 3
	cancelCode    = 80877102
	sslCode       = 80877103
	gssCode       = 80877104
	// extensionPrefix marks a startup parameter that asks for an extension of the protocol.
	extensionPrefix = "_pq_."
)

// Key identifies a session to the connection that asks to cancel its statement.
type Key struct{ ProcessID, Secret uint32 }

// Startup is how a client opens: with parameters, or with a request to cancel.
type Startup struct {
	Parameters map[string]string
	Cancel     *Key
	Encrypted  bool
}

// Ping is an opening that any server answers with one byte.
func Ping() []byte {
	return binary.BigEndian.AppendUint32([]byte{0, 0, 0, 8}, gssCode)
}

// ReceiveStartup agrees to TLS unless encrypt is nil, negotiates the protocol down to 3.0, and
// returns what the client wants. An error that is a [pgerr.Error] is fit to send before closing.
func (c *Conn) ReceiveStartup(encrypt Encryption) (Startup, error) {
	encrypted, err := c.acceptDirectTLS(encrypt)
	if err != nil {
		return Startup{}, err
	}
	answered := map[uint32]bool{}
	for {
		body, err := c.loginFrame(4)
		if err != nil {
			return Startup{}, err
		}
		code := binary.BigEndian.Uint32(body)
		switch {
		case code == cancelCode:
			return decodeCancel(body)
		case code != sslCode && code != gssCode, answered[code]:
			startup, err := c.decodeStartup(code>>16, code&0xffff, body[4:])
			startup.Encrypted = encrypted
			return startup, err
		case code == sslCode && encrypt != nil && !encrypted:
			encrypted, err = true, c.startTLS(encrypt)
		default:
			c.out = append(c.out, 'N')
			err = c.Flush()
		}
		answered[code] = true
		if err != nil {
			return Startup{}, err
		}
	}
}

// loginFrame reads a length and then a body, of at least leastBytes.
func (c *Conn) loginFrame(leastBytes uint32) ([]byte, error) {
	header, err := c.peek(4)
	if err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(header)
	if length < 4+leastBytes || length > maxLoginBytes {
		return nil, violation("invalid length of a message before login, which can have at most %d bytes",
			maxLoginBytes)
	}
	frame, err := c.peek(int(length))
	if err != nil {
		return nil, err
	}
	c.read += len(frame)
	return frame[4:], nil
}

func decodeCancel(body []byte) (Startup, error) {
	var request pgproto3.CancelRequest
	if err := request.Decode(body); err != nil {
		return Startup{}, violation("invalid cancel request")
	}
	return Startup{Cancel: &Key{request.ProcessID, request.SecretKey}}, nil
}

// decodeStartup reads the parameters itself, since pgproto3 refuses any version but 3.0.
func (c *Conn) decodeStartup(major, minor uint32, body []byte) (Startup, error) {
	if major != protocolMajor {
		return Startup{}, pgerr.New(pgerr.FeatureNotSupported,
			"unsupported frontend protocol %d.%d: server supports 3.0 to 3.0", major, minor)
	}
	// Pairs of strings and a final zero byte split into the pairs and two empty strings.
	words := strings.Split(string(body), "\x00")
	pairs := len(words) - 2
	if pairs < 0 || pairs%2 != 0 || words[pairs] != "" || words[pairs+1] != "" {
		return Startup{}, violation("invalid startup packet layout: expected terminator as last byte")
	}
	parameters := map[string]string{}
	var extensions []string
	for i := 0; i < pairs; i += 2 {
		if strings.HasPrefix(words[i], extensionPrefix) {
			extensions = append(extensions, words[i])
		} else {
			parameters[words[i]] = words[i+1]
		}
	}
	if minor > 0 || len(extensions) > 0 {
		c.sendNegotiation(extensions)
	}
	return Startup{Parameters: parameters}, nil
}

// sendNegotiation sends NegotiateProtocolVersion, which pgproto3 lacks.
func (c *Conn) sendNegotiation(unknownExtensions []string) {
	start := c.begin('v')
	c.out = binary.BigEndian.AppendUint32(c.out, pgproto3.ProtocolVersionNumber)
	c.out = binary.BigEndian.AppendUint32(c.out, uint32(len(unknownExtensions)))
	for _, name := range unknownExtensions {
		c.out = append(append(c.out, name...), 0)
	}
	c.finish(start)
}

func violation(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.ProtocolViolation, format, args...)
}
