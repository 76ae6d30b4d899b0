package rpc

import (
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
)

// Address is where an Env listens or, for a peer that does not, where its connection comes from.
type Address struct {
	Host string
	Port int
}

var (
	validName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,255}$`)
	validHost = regexp.MustCompile(`^[A-Za-z0-9._:%-]{1,253}$`)
)

// String returns host:port.
func (a Address) String() string { return net.JoinHostPort(a.Host, strconv.Itoa(a.Port)) }

// ParseURI splits spark://name@host:port.
func ParseURI(uri string) (name string, address Address, err error) {
	rest, hasScheme := strings.CutPrefix(uri, "spark://")
	name, hostPort, _ := strings.Cut(rest, "@")
	address, ok := parseAddress(hostPort)
	if !hasScheme || !ok || !validName.MatchString(name) {
		return "", Address{}, fmt.Errorf("%q is not the address of an endpoint: write spark://name@host:port", uri)
	}
	return name, address, nil
}

func parseAddress(hostPort string) (Address, bool) {
	host, digits, err := net.SplitHostPort(hostPort)
	port, badPort := strconv.ParseUint(digits, 10, 16)
	if err != nil || badPort != nil || port == 0 || !validHost.MatchString(host) {
		return Address{}, false
	}
	return Address{host, int(port)}, true
}

func checkName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q cannot name an endpoint: use 1 to 255 letters, digits, '.', '_' or '-'", name)
	}
	return nil
}
