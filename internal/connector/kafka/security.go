package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/gnista-io/gnista/internal/option"
)

var (
	jaasOption = regexp.MustCompile(`(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))`)
	jaasEscape = regexp.MustCompile(`\\(.)`)
)

func parseJAAS(text string) map[string]string {
	login := map[string]string{}
	for _, match := range jaasOption.FindAllStringSubmatch(text, -1) {
		login[match[1]] = jaasEscape.ReplaceAllString(match[2]+match[3], "$1") + match[4]
	}
	return login
}

func (c config) sasl() (sasl.Mechanism, error) {
	login := parseJAAS(c.String("kafka.sasl.jaas.config"))
	user, password := login["username"], login["password"]
	if user == "" || password == "" {
		return nil, option.Invalid(`SASL needs the option kafka.sasl.jaas.config, as in 'PlainLoginModule required username="..." password="...";'.`)
	}
	salted := scram.Auth{User: user, Pass: password, IsToken: strings.EqualFold(login["tokenauth"], "true")}
	switch strings.ToUpper(c.String("kafka.sasl.mechanism")) {
	case "PLAIN":
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	case "SCRAM-SHA-256":
		return salted.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return salted.AsSha512Mechanism(), nil
	}
	return nil, option.Invalid("SASL needs the option kafka.sasl.mechanism: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.")
}

// pem joins the text of some options and of the file that another names.
func (c config) pem(location string, inline ...string) (text []byte, err error) {
	if c.Has(location) {
		if text, err = os.ReadFile(c.String(location)); err != nil { // the path is not shown, as it may be a key in the wrong option
			return nil, option.Invalid("The file of the option %s cannot be read: %v.", location, errors.Unwrap(err))
		}
	}
	for _, name := range inline {
		if c.Has(name) {
			text = append(append(text, '\n'), c.String(name)...)
		}
	}
	// Java's client takes PEM whose line breaks have become spaces, as they do in properties files.
	return pemBoundary.ReplaceAll(text, []byte("\n$1\n")), nil
}

var pemBoundary = regexp.MustCompile(`\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*`)

func (c config) tls() (*tls.Config, error) {
	settings := &tls.Config{MinVersion: tls.VersionTLS12}
	trusted, err := c.pem("kafka.ssl.truststore.location", "kafka.ssl.truststore.certificates")
	if err != nil {
		return nil, err
	}
	if c.Has("kafka.ssl.truststore.location") || len(trusted) > 0 {
		if settings.RootCAs = x509.NewCertPool(); !settings.RootCAs.AppendCertsFromPEM(trusted) {
			return nil, option.Invalid("The options kafka.ssl.truststore.* hold no certificate in PEM; `openssl pkcs12 -nodes` converts a store.")
		}
	}
	own, err := c.pem("kafka.ssl.keystore.location", "kafka.ssl.keystore.certificate.chain", "kafka.ssl.keystore.key")
	if err != nil {
		return nil, err
	}
	if c.Has("kafka.ssl.keystore.location") || len(own) > 0 {
		pair, err := tls.X509KeyPair(own, own)
		if err != nil {
			return nil, option.Invalid("The options kafka.ssl.keystore.* must hold a certificate and its key, in PEM and not encrypted; `openssl pkey` decrypts a key.")
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	if c.String("kafka.ssl.endpoint.identification.algorithm") == "" {
		settings.InsecureSkipVerify, settings.VerifyConnection = true, verifyChain(settings.RootCAs)
	}
	return settings, nil
}

// verifyChain checks all that TLS would, except the host's name.
func verifyChain(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		if _, err := state.PeerCertificates[0].Verify(options); err != nil {
			return &tls.CertificateVerificationError{Err: err}
		}
		return nil
	}
}
