package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/gnista-io/gnista/internal/connector/remote"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

var (
	brokerAddress = regexp.MustCompile(`^(?i:(?:SASL_)?(?:PLAINTEXT|SSL)://)?((?:[\w.-]+|\[[0-9a-fA-F:.]+\]):\d{1,5})$`)
	jaasOption    = regexp.MustCompile(`(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))`)
	jaasEscape    = regexp.MustCompile(`\\(.)`)
)

func (c config) brokers() (addresses []string, err error) {
	for address := range strings.SplitSeq(strings.Trim(c.String("kafka.bootstrap.servers"), ", "), ",") {
		match := brokerAddress.FindStringSubmatch(strings.TrimSpace(address))
		if match == nil { // the value is not shown, as it may be a URL with a password
			return nil, option.Invalid("The format kafka needs the option kafka.bootstrap.servers, as host:port,host:port.")
		}
		addresses = append(addresses, match[1])
	}
	return addresses, nil
}

func (c config) uses(layer string) bool {
	return strings.Contains(strings.ToUpper(c.String("kafka.security.protocol")), layer)
}

func (c config) clientOptions() ([]kgo.Opt, error) {
	brokers, err := c.brokers()
	if err != nil {
		return nil, err
	}
	timeout := c.millis("kafka.request.timeout.ms")
	options := []kgo.Opt{
		kgo.SeedBrokers(brokers...), kgo.ClientID(c.String("kafka.client.id")), kgo.DisableClientMetrics(),
		kgo.DialTimeout(timeout), kgo.RequestTimeoutOverhead(min(max(timeout, time.Second), 15*time.Minute)), kgo.ConnIdleTimeout(2 * time.Minute),
		// The client moves on to another broker by itself. The long wait is ours, so that it can be explained.
		kgo.RequestRetries(2 * len(brokers)), kgo.RetryBackoffFn(func(tries int) time.Duration { return min(time.Duration(tries)*20*time.Millisecond, time.Second) }),
		kgo.MetadataMinAge(100 * time.Millisecond), kgo.BrokerMaxReadBytes(1 << 30), kgo.BrokerMaxWriteBytes(1 << 30),
	}
	for _, o := range connectionOptions {
		for _, layer := range []string{"SSL", "SASL"} {
			if strings.HasPrefix(o.Name, "kafka."+strings.ToLower(layer)) && o.Default == "" && c.Has(o.Name) && !c.uses(layer) {
				return nil, option.Invalid("The option %s is given, but kafka.security.protocol is %s, without %s.", o.Name, c.String("kafka.security.protocol"), layer)
			}
		}
	}
	if c.uses("SSL") {
		settings, err := c.tls()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(settings))
	}
	if c.uses("SASL") {
		mechanism, err := c.sasl()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	return options, nil
}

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

// client is a connection to a cluster. One goroutine uses it at a time.
type client struct {
	*kgo.Client
	topics         map[string]*topic // as last described
	warnedOfAborts bool
}

var idleClients remote.Pool[*client]

func (c config) connect(more ...kgo.Opt) (*client, error) {
	options, err := c.clientOptions()
	if err != nil {
		return nil, err
	}
	inner, err := kgo.NewClient(append(options, more...)...)
	if err != nil {
		return nil, option.Invalid("The options of Kafka do not fit together: %v.", err)
	}
	return &client{Client: inner, topics: map[string]*topic{}}, nil
}

// withClient lends use a client, which is kept for the next task unless use fails.
func (c config) withClient(use func(*client) error) (err error) {
	var key strings.Builder
	for _, o := range connectionOptions {
		fmt.Fprintf(&key, "%q", c.String(o.Name))
	}
	cl, ok := idleClients.Take(key.String())
	if !ok {
		if cl, err = c.connect(); err != nil {
			return err
		}
	}
	if err = use(cl); err != nil {
		cl.Close()
		return err
	}
	idleClients.Put(key.String(), cl)
	return nil
}

func (c config) retry() remote.Retry {
	return remote.Retry{
		Patience: c.millis("kafka.default.api.timeout.ms"), MaxPause: c.millis("fetchOffset.retryIntervalMs"), Logger: c.env.Logger,
		Explain: func(err error) error {
			// A broker that dislikes the protocol or the password may just hang up.
			check := "kafka.bootstrap.servers and kafka.security.protocol"
			if errors.Is(err, kerr.UnknownTopicOrPartition) {
				check = "kafka.bootstrap.servers, and that the topic exists"
			} else if c.uses("SASL") {
				check = "kafka.bootstrap.servers, kafka.security.protocol, kafka.sasl.mechanism and kafka.sasl.jaas.config"
			}
			return fmt.Errorf("no success with Kafka at %s: %w; check %s", c.String("kafka.bootstrap.servers"), err, check)
		},
	}
}

// persist calls try until the brokers give an answer that it takes, or one that waiting will not mend.
func (c config) persist(ctx context.Context, try func(last bool) error) error {
	return c.retry().Do(ctx, func(last bool) error { return c.classify(try(last)) })
}

// classify gives a condition to the failures that waiting will not mend.
func (c config) classify(err error) error {
	refused := func(condition, check string) error {
		return sqlerr.New(condition, "Kafka at %s: %v. Check %s.", c.String("kafka.bootstrap.servers"), strings.TrimSuffix(err.Error(), "."), check)
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return refused("KAFKA_AUTHENTICATION_FAILED", "kafka.ssl.truststore.location, and that the certificate names the broker")
	}
	var code *kerr.Error
	errors.As(err, &code)
	switch code {
	case kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState:
		return refused("KAFKA_AUTHENTICATION_FAILED", "kafka.sasl.mechanism and kafka.sasl.jaas.config")
	case kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed:
		return refused("KAFKA_AUTHORIZATION_FAILED", "the user's rights to the topics; a sink also reads and writes its markerTopic")
	case kerr.TransactionalIDAuthorizationFailed:
		return refused("KAFKA_AUTHORIZATION_FAILED", "that the user may write with transactional ids that start with transactionalIdPrefix")
	case kerr.InvalidTransactionTimeout:
		return refused("INVALID_OPTIONS", "kafka.transaction.timeout.ms against the brokers' transaction.max.timeout.ms")
	case kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp:
		return refused("KAFKA_RECORD_REFUSED", "kafka.max.request.size against the topic's max.message.bytes, and that a compacted topic gets keys")
	}
	return err
}
