package standalone

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/rpc"
)

const (
	// Scheme begins the URL of a standalone cluster.
	Scheme = "spark://"
	// MaxMasters is well above the three or five of a quorum.
	MaxMasters = 15
)

// ParseAddress reads HOST:PORT, or a URL of one master.
func ParseAddress(text string) (rpc.Address, error) {
	_, address, err := rpc.ParseURI(Scheme + endpoint.Master + "@" + strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(text), Scheme), "/"))
	if err != nil {
		return address, fmt.Errorf("%q is not an address; use HOST:PORT", text)
	}
	return address, nil
}

// ParseMasters reads spark://HOST:PORT[,HOST:PORT...], in which the scheme may be left out or repeated.
func ParseMasters(url string) (masters []rpc.Address, err error) {
	for part := range strings.SplitSeq(url, ",") {
		address, err := ParseAddress(part)
		if err != nil || len(masters) == MaxMasters {
			return nil, fmt.Errorf("master %q is not understood; use spark://HOST:PORT[,HOST:PORT...], with at most %d masters", url, MaxMasters)
		}
		if !slices.Contains(masters, address) {
			masters = append(masters, address)
		}
	}
	return masters, nil
}

// Reachable returns the address of a server that listens on bind, in a process that others know as host.
func Reachable(bind, host string, port int) string {
	if port == 0 {
		return ""
	}
	if ip := net.ParseIP(bind); bind == "" {
		host = "127.0.0.1"
	} else if ip == nil || !ip.IsUnspecified() {
		host = bind
	}
	return rpc.Address{Host: host, Port: port}.String()
}
