package avro

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

const (
	registryOption    = "schema.registry.url"
	credentialsOption = "basic.auth.user.info.file"

	maxAnswerBytes = 16 << 20
	// maxAnswers is far more schemas than a registry is meant to hold.
	maxAnswers   = 10_000
	requestTries = 4
	firstBackoff = 50 * time.Millisecond
)

var client = &http.Client{Timeout: 10 * time.Second}

// answers keeps, for the whole process, what cannot change: the schema of an id, and the id of a schema.
var answers = struct {
	sync.Mutex
	byRequest map[string]answer
}{byRequest: map[string]answer{}}

type answer struct {
	ID         uint32
	Schema     string
	SchemaType string
	References []json.RawMessage
	Message    string
	ErrorCode  int `json:"error_code"`
}

// schemaNotFound is the registry's own code, as against the 404 of a wrong URL.
const schemaNotFound = 40403

// registry is a server with the API of Confluent's Schema Registry.
type registry struct{ url, credentialsFile string }

func checkRegistryURL(text string) error {
	if u, err := url.Parse(text); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.User != nil {
		return errors.New("an http or https URL without a password, which goes in " + credentialsOption)
	}
	return nil
}

// registryOf returns nil if the options name none.
func registryOf(options option.Values) *registry {
	if !options.Has(registryOption) {
		return nil
	}
	return &registry{strings.TrimSuffix(options.String(registryOption), "/"), options.String(credentialsOption)}
}

func (r *registry) schema(id uint32) (string, error) {
	a, err := r.askOnce(fmt.Sprintf("/schemas/ids/%d", id), nil)
	if a.ErrorCode == schemaNotFound {
		return "", fmt.Errorf("%w: the registry %s has no schema %d", ErrMalformed, r.url, id)
	}
	return a.avroSchema(err)
}

func (r *registry) latest(subject string) (string, error) {
	a, err := r.ask("/subjects/"+url.PathEscape(subject)+"/versions/latest", nil)
	return a.avroSchema(err)
}

func (a answer) avroSchema(err error) (string, error) {
	if err == nil && (len(a.References) > 0 || a.SchemaType != "" && a.SchemaType != "AVRO") {
		err = sqlerr.Unsupported("The registry's schema is not Avro, or refers to other schemas. Register it whole.")
	}
	return a.Schema, err
}

// register looks the schema up first, which needs no right to write.
func (r *registry) register(subject, schema string) (uint32, error) {
	body, err := json.Marshal(map[string]string{"schema": schema})
	if err != nil {
		return 0, err
	}
	path := "/subjects/" + url.PathEscape(subject)
	a, err := r.askOnce(path, body)
	if a.ErrorCode/100 == http.StatusNotFound {
		a, err = r.askOnce(path+"/versions", body)
	}
	return a.ID, err
}

func (r *registry) askOnce(path string, body []byte) (a answer, err error) {
	request := r.url + path + string(body)
	answers.Lock()
	a, known := answers.byRequest[request]
	answers.Unlock()
	if known {
		return a, nil
	}
	if a, err = r.ask(path, body); err != nil {
		return a, err
	}
	answers.Lock()
	defer answers.Unlock()
	if len(answers.byRequest) == maxAnswers {
		clear(answers.byRequest)
	}
	answers.byRequest[request] = a
	return a, nil
}

func (r *registry) ask(path string, body []byte) (a answer, err error) {
	for try, status := 0, 0; try < requestTries; try++ {
		time.Sleep(firstBackoff * time.Duration(try*try))
		if a, status, err = r.request(path, body); err == nil {
			return a, nil
		} else if status/100 == 4 && status != http.StatusTooManyRequests {
			break
		}
	}
	failure := sqlerr.New("SCHEMA_REGISTRY_FAILED", "The schema registry %s failed for %s: %v. Check the options %s, subject and %s.",
		r.url, path, err, registryOption, credentialsOption)
	failure.Transient = true
	return a, failure
}

func (r *registry) request(path string, body []byte) (a answer, status int, err error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequest(method, r.url+path, bytes.NewReader(body))
	if err != nil {
		return a, 0, err
	}
	request.Header.Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	if r.credentialsFile != "" {
		credentials, err := os.ReadFile(r.credentialsFile)
		if err != nil {
			return a, 0, err
		}
		user, password, _ := strings.Cut(strings.TrimSpace(string(credentials)), ":")
		request.SetBasicAuth(user, password)
	}
	response, err := client.Do(request)
	if err != nil {
		return a, 0, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&a)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %.200s", response.Status, a.Message)
	}
	return a, response.StatusCode, err
}
