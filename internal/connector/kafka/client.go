package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gnista-io/gnista/internal/connector/remote"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

var brokerAddress = regexp.MustCompile(`^(?i:(?:SASL_)?(?:PLAINTEXT|SSL)://)?((?:[\w.-]+|\[[0-9a-fA-F:.]+\]):\d{1,5})$`)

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
