package kafka_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gnista-io/gnista/internal/connector/kafka/kafkatest"
	"github.com/gnista-io/gnista/internal/sessiontest"
)

// copyOver streams the topic in to the topic out, and returns all that a careful reader finds there.
func (j *job) copyOver(options string) ([]string, error) {
	_, err := j.query(fromStart+", maxOffsetsPerTrigger '10'", fmt.Sprintf("CREATE STREAMING TABLE copy %s AS SELECT value FROM STREAM t",
		j.kafka(fmt.Sprintf("topic 'out', trigger 'availableNow', checkpointLocation '%s/checkpoint'%s", j.dir, options))))
	return j.Values("out"), err
}

func (j *job) write(options, query string) ([]string, error) {
	return j.app.Run(j.Context(), nil, "CREATE TABLE t "+j.kafka(options)+" AS "+query)
}

func TestRecordsAsWritten(t *testing.T) {
	j := newJob(t, 1)
	j.gives()(j.write("'kafka.compression.type' 'zstd'", `SELECT * FROM VALUES
		('out', '', 'a', 2, array(named_struct('key', 'h', 'value', binary('1')), named_struct('key', 'h', 'value', null))),
		('out', null, null, 1, null), ('out', 'foobar', '', null, null), ('out', '21', 'c', null, null) AS r(topic, key, value, partition, headers)`))
	var got []string
	for _, r := range j.Committed("out") {
		got = append(got, fmt.Sprintf("%d %q %v %q %v %v", r.Partition, r.Key, r.Key == nil, r.Value, r.Value == nil, r.Headers))
	}
	// Java's murmur2 gives -790332482 for foobar and -973932308 for 21; without their sign bits both divide by three.
	sessiontest.WantRows(t, got, []string{`2 "" false "a" false [{h [49]} {h []}]`, `1 "" true "" true []`, `0 "foobar" false "" false []`, `0 "21" false "c" false []`})
	for query, want := range map[string]string{
		"SELECT 1 AS value, 'out' AS topic":                    "must be STRING",
		"SELECT 'a' AS v, 'out' AS topic":                      "column named value",
		"SELECT 'a' AS value":                                  "option topic",
		"SELECT 'a' AS value, string(null) AS topic":           `its topic is ""`,
		"SELECT repeat('a', 2000) AS value, 'out' AS topic":    "kafka.max.request.size is 1024",
		"SELECT 'a' AS value, 'out' AS topic, -4 AS partition": "partition is -4",
	} {
		j.fails(want)(j.write("'kafka.max.request.size' '1024'", query))
	}
}

func TestALargeWriteTakesSeveralTransactions(t *testing.T) {
	j := newJob(t, 1)
	ends := j.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Observe: true, Count: -1})
	j.gives()(j.write("topic 'out', 'kafka.compression.type' 'lz4'", "SELECT rpad(string(id), 10000) AS value FROM range(3000)"))
	j.gives(ids(0, 3000))(j.batch("subscribe 'out'"))
	if ends.Hits() < 2 {
		t.Errorf("%d transactions", ends.Hits())
	}
}

func TestAnOutageOutlastsTheTransactionTimeout(t *testing.T) {
	j := newJob(t, 1)
	j.Add("in", 0, 0, 25)
	var ends atomic.Int32
	outage := j.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.CoordinatorNotAvailable, Count: -1, When: func(kmsg.Request) bool { return ends.Add(1) > 1 }})
	const short = ", 'kafka.transaction.timeout.ms' '1000'"
	j.patience = 1
	j.fails(j.Servers)(j.copyOver(short))
	for p := range int32(3) {
		for info := j.PartitionInfo("out", p); info.LastStableOffset < info.HighWatermark; info = j.PartitionInfo("out", p) {
			time.Sleep(20 * time.Millisecond)
		}
	}
	sessiontest.WantRows(t, j.Values("out"), ids(0, 10))
	outage.Remove()
	j.patience = 20000
	j.gives(ids(0, 25))(j.copyOver(short))
}

func TestTheEndOfATransactionIsDelayed(t *testing.T) {
	j := newJob(t, 1, kfake.SleepOutOfOrder())
	j.Add("in", 0, 0, 25)
	var ends atomic.Int32
	arrive := make(chan struct{})
	j.ControlKey(int16(kmsg.EndTxn), func(request kmsg.Request) (kmsg.Response, error, bool) {
		j.KeepControl()
		if request.(*kmsg.EndTxnRequest).Commit {
			switch ends.Add(1) {
			case 2:
				j.SleepControl(func() { <-arrive })
			case 4: // it arrives in the middle of a later transaction
				close(arrive)
				j.SleepControl(func() { time.Sleep(50 * time.Millisecond) })
			}
		}
		return nil, nil, false
	})
	j.gives(ids(0, 25))(j.copyOver(", 'kafka.transaction.timeout.ms' '1000'"))
	if ends.Load() < 4 {
		t.Errorf("only %d commits were asked for", ends.Load())
	}
}

func TestEachAnswerOfTheSinkIsLostInTurn(t *testing.T) {
	for _, key := range []kmsg.Key{kmsg.InitProducerID, kmsg.Produce, kmsg.EndTxn} {
		for _, answer := range []*kerr.Error{kerr.RequestTimedOut, kerr.UnknownServerError} {
			t.Run(key.Name()+answer.Message, func(t *testing.T) {
				j := newJob(t, 1, kfake.NumBrokers(1))
				for n := range 3 {
					j.Add("in", 0, 25*n, 25*n+25)
					var seen atomic.Int32
					fault := j.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: answer, When: func(kmsg.Request) bool { return key == kmsg.InitProducerID || int(seen.Add(1)) > n }})
					if j.gives(ids(0, 25*n+25))(j.copyOver("")); fault.Hits() != 1 {
						t.Fatalf("%d faults", fault.Hits())
					}
				}
			})
		}
	}
}

func TestTheMarkerLiesBeyondAnotherOpenTransaction(t *testing.T) {
	j := newJob(t, 1)
	j.Add("in", 0, 0, 5)
	j.gives(ids(0, 5))(j.copyOver(""))
	other := j.Client(kgo.TransactionalID("other"), kgo.TransactionTimeout(time.Second))
	var once atomic.Bool
	j.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		if !once.Swap(true) {
			j.SleepControl(func() {
				if err := errors.Join(other.BeginTransaction(), other.ProduceSync(t.Context(), &kgo.Record{Topic: "_gnista_markers", Key: []byte("other")}).FirstErr()); err != nil {
					t.Error(err)
				}
			})
		}
		return nil, nil, false
	})
	j.Add("in", 0, 5, 25)
	j.gives(ids(0, 25))(j.copyOver(""))
	j.gives(ids(0, 25))(j.copyOver(""))
	j.fails("cleanup.policy=delete")(j.copyOver(", markerTopic 'in'"))
}

func TestBrokersGoDownAndComeBack(t *testing.T) {
	data := t.TempDir()
	j := newJob(t, 1, kfake.NumBrokers(1), kfake.DataDir(data))
	j.Add("in", 0, 0, 15)
	j.gives(ids(0, 15))(j.copyOver(""))
	j.Add("in", 0, 15, 30)
	j.Close()
	j.patience = 100
	j.fails(j.Servers, "check kafka.bootstrap.servers")(j.batch(fromStart))
	j.fails(j.Servers, "check kafka.bootstrap.servers")(j.write("topic 'out'", "SELECT 'a' AS value"))
	j.Cluster, j.patience = kafkatest.Start(t, kfake.NumBrokers(1), kfake.DataDir(data)), 20000
	j.gives(ids(0, 30))(j.copyOver(""))
}

// selfSigned returns a certificate that serves as authority, server and client.
func selfSigned(t *testing.T, address string) (certificate, key string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.ParseIP(address)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err != nil || keyErr != nil {
		t.Fatal(err, keyErr)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}

func secureJob(t *testing.T, address string, options ...kfake.Opt) (j *job, certificate, key string) {
	certificate, key = selfSigned(t, address)
	pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	if err != nil {
		t.Fatal(err)
	}
	clients := x509.NewCertPool()
	clients.AddCert(pair.Leaf)
	return newJob(t, 1, append(options, kfake.NumBrokers(1), kfake.TLS(&tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert}))...), certificate, key
}

func TestHostNamesAreCheckedUnlessToldOtherwise(t *testing.T) {
	j, certificate, key := secureJob(t, "127.0.0.2")
	stranger, _ := selfSigned(t, "127.0.0.1")
	options := func(trusted string) string {
		return fmt.Sprintf(`subscribe 'in', 'kafka.security.protocol' 'SSL', 'kafka.ssl.truststore.certificates' '%s',
			'kafka.ssl.keystore.key' '%s', 'kafka.ssl.keystore.certificate.chain' '%s'`, strings.ReplaceAll(trusted, "\n", " "), key, certificate)
	}
	const anyName = ", 'kafka.ssl.endpoint.identification.algorithm' ''"
	j.fails("KAFKA_AUTHENTICATION_FAILED", "127.0.0.2")(j.batch(options(certificate)))
	j.gives()(j.batch(options(certificate) + anyName))
	j.fails("KAFKA_AUTHENTICATION_FAILED", "truststore")(j.batch(options(stranger) + anyName))
}

func TestCredentialsWorkAndNeverShow(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			j, certificate, key := secureJob(t, "127.0.0.1", kfake.EnableSASL(), kfake.Superuser(mechanism, "ada", `hunter2 "; =`))
			store := filepath.Join(t.TempDir(), "store.pem")
			j.Must(os.WriteFile(store, []byte(certificate+key), 0o600))
			login := func(password string) string {
				return fmt.Sprintf(`'kafka.security.protocol' 'SASL_SSL', 'kafka.ssl.truststore.location' '%s', 'kafka.ssl.keystore.location' '%[1]s',
					'kafka.sasl.mechanism' '%s', 'kafka.sasl.jaas.config' r'Module required username="ada" password="%s";'`, store, mechanism, password)
			}
			good := login(`hunter2 \"; =`)
			j.gives()(j.write(good+", topic 'in'", "SELECT string(id) AS value FROM range(5)"))
			shown, err := j.query(good+", "+fromStart, fmt.Sprintf(`EXPLAIN EXTENDED SELECT * FROM t; DESCRIBE TABLE EXTENDED t;
				CREATE STREAMING TABLE copy %s AS SELECT value FROM STREAM t`, j.kafka(good+", topic 'out', trigger 'once', checkpointLocation '"+j.dir+"'")))
			j.Must(err)
			j.gives(ids(0, 5))(j.batch(good + ", subscribe 'out'"))
			j.patience = 100
			for options, want := range map[string]string{
				login("hunter2"): "kafka.sasl.jaas.config",
				strings.Replace(good, "username", "user", 1):                          "kafka.sasl.jaas.config",
				strings.Replace(good, "SASL_SSL", "SSL", 1):                           "without SASL",
				strings.Replace(good, store, key, 1):                                  "cannot be read",
				good + ", 'kafka.ssl.key.password' 'hunter2'":                         "not an option",
				"'kafka.security.protocol' 'SSL', 'kafka.ssl.keystore.key' 'hunter2'": "not encrypted",
			} {
				_, readErr := j.batch(options + ", subscribe 'in'")
				_, writeErr := j.write(options+", topic 'in'", "SELECT 'a' AS value")
				j.fails(want)(nil, readErr)
				j.fails(want)(nil, writeErr)
				shown = append(shown, readErr.Error(), writeErr.Error())
			}
			j.Must(filepath.WalkDir(j.dir, func(path string, _ fs.DirEntry, err error) error {
				stored, _ := os.ReadFile(path)
				shown = append(shown, string(stored))
				return err
			}))
			for _, text := range append(shown, j.app.Log.Take()) {
				if strings.Contains(text, "hunter2") || strings.Contains(text, strings.Split(key, "\n")[1]) {
					t.Errorf("a secret shows in: %s", text)
				}
			}
		})
	}
}
