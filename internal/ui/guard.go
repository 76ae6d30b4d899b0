package ui

import (
	"net"
	"net/http"
	"strings"

	"github.com/gnista-io/gnista/internal/conf"
)

// guard decides who may read a process's data.
type guard struct {
	token    string
	required bool // authentication is on
	loopback bool
}

func (g guard) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g.token != "" && !g.accepts(r.Header.Get("Authorization")):
			w.Header().Set("WWW-Authenticate", `Bearer realm="Gnista"`)
			http.Error(w, "send the value of "+conf.UIToken.Key+" as a bearer token", http.StatusUnauthorized)
		case g.token == "" && g.required:
			http.Error(w, conf.Authenticate.Key+" is on, so this needs a token: start the process with "+conf.UITokenFile.Key, http.StatusForbidden)
		case g.token == "" && g.loopback && !isLocalName(r.Host):
			// Another site's page could otherwise point its own name at this machine, and read the answer.
			http.Error(w, "ask for localhost or an IP address, or start the process with "+conf.UITokenFile.Key, http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (g guard) accepts(authorization string) bool {
	scheme, token, _ := strings.Cut(authorization, " ")
	return strings.EqualFold(scheme, "Bearer") && conf.SameSecret(token, g.token)
}

func isLocalName(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.EqualFold(host, "localhost") || net.ParseIP(strings.Trim(host, "[]")) != nil
}
