package outbound

import "testing"

func TestCheckHost(t *testing.T) {
	dialer, _ := NewDialer("127.0.0.1,::1")
	for host, denied := range map[string]bool{
		"127.0.0.1": true, "::ffff:127.0.0.1": true, "localhost": true, "127.0.0.2": false,
		"2130706433": true, "0x7F000001": true, "127.1": true, "0177.0.0.1": true, "127.0.0.1.": true,
	} {
		if err := dialer.CheckHost(t.Context(), host); (err != nil) != denied {
			t.Errorf("%s: %v", host, err)
		}
	}
}
