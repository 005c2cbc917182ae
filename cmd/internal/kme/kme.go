// Package kme is a key manager for tests and the demo. It speaks ETSI GS QKD 014, but its keys are
// ordinary random bytes, not quantum keys. One process plays the KMEs of both ends, and keeps its
// keys in memory. An SAE's ID is its certificate's common name.
package kme

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"

	"github.com/phyauth/phyauth/internal/httpserve"
	"github.com/phyauth/phyauth/internal/pki"
)

// Notice labels the KME's output and its answers.
const Notice = "test KME: ordinary random keys, not quantum keys"

const maxRequestBytes = 1 << 20

// KME serves the key delivery API.
type KME struct {
	tls  *tls.Config
	log  *slog.Logger
	pool pool
}

// New returns a KME with this certificate, which serves every SAE that files.CA vouches for.
func New(files pki.Files, log *slog.Logger) (*KME, error) {
	listening, err := pki.ServerTLS(files, log)
	if err != nil {
		return nil, err
	}
	listening.MinVersion = tls.VersionTLS12 // as the standard allows
	return &KME{tls: listening, log: log, pool: pool{waiting: map[string]waitingKey{}}}, nil
}

// Serve answers over mutual TLS until ctx ends. It closes the listener.
func (k *KME) Serve(ctx context.Context, listener net.Listener) error {
	routes := http.NewServeMux()
	routes.Handle("GET /api/v1/keys/{peer}/status", endpoint(k.status))
	routes.Handle("/api/v1/keys/{peer}/enc_keys", endpoint(k.encKeys))
	routes.Handle("/api/v1/keys/{peer}/dec_keys", endpoint(k.decKeys))
	return httpserve.Serve(ctx, tls.NewListener(listener, k.tls), routes, k.log)
}

// Spent is how many keys masters have fetched. Status reports it too, as phyauth_keys_spent.
func (k *KME) Spent() int {
	spent, _ := k.pool.counts()
	return spent
}

type object = map[string]any

// failure is the standard's Error, with its HTTP status.
type failure struct {
	status  int
	Message string `json:"message"`
}

func badRequest(message string) *failure { return &failure{http.StatusBadRequest, message} }

type endpoint func(r *http.Request, caller, peer string) (object, *failure)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
	result, failed := e(r, r.TLS.PeerCertificates[0].Subject.CommonName, r.PathValue("peer"))
	var body any = result
	if failed != nil {
		w.WriteHeader(failed.status)
		body = failed
	}
	_ = json.NewEncoder(w).Encode(body) // the SAE has gone
}

func (k *KME) status(_ *http.Request, master, slave string) (object, *failure) {
	spent, waiting := k.pool.counts()
	return object{
		"source_KME_ID": "test-kme", "target_KME_ID": "test-kme",
		"master_SAE_ID": master, "slave_SAE_ID": slave,
		"key_size": defaultKeyBits, "min_key_size": minKeyBits, "max_key_size": maxKeyBits,
		"stored_key_count": maxWaitingKeys - waiting, "max_key_count": maxWaitingKeys,
		"max_key_per_request": maxKeysPerRequest, "max_SAE_ID_count": 0,
		"status_extension": object{"phyauth_notice": Notice, "phyauth_keys_spent": spent},
	}, nil
}

func (k *KME) encKeys(r *http.Request, master, slave string) (object, *failure) {
	request := struct {
		Number     int      `json:"number"`
		Size       int      `json:"size"`
		MoreSlaves []string `json:"additional_slave_SAE_IDs"`
		Mandatory  []object `json:"extension_mandatory"`
	}{Number: 1, Size: defaultKeyBits}
	for name, field := range map[string]*int{"number": &request.Number, "size": &request.Size} {
		if text := r.URL.Query().Get(name); text != "" {
			var err error
			if *field, err = strconv.Atoi(text); err != nil {
				return nil, badRequest(name + " shall be an integer")
			}
		}
	}
	if failed := readBody(r, &request); failed != nil {
		return nil, failed
	}
	switch {
	case len(request.Mandatory) > 0:
		return nil, badRequest("not all extension_mandatory parameters are supported")
	case len(request.MoreSlaves) > 0:
		return nil, badRequest("additional_slave_SAE_IDs is not supported")
	}
	return container(k.pool.issue(saePair{master, slave}, request.Number, request.Size))
}

func (k *KME) decKeys(r *http.Request, slave, master string) (object, *failure) {
	var request struct {
		IDs []struct {
			ID string `json:"key_ID"`
		} `json:"key_IDs"`
	}
	if failed := readBody(r, &request); failed != nil {
		return nil, failed
	}
	ids := r.URL.Query()["key_ID"]
	for _, entry := range request.IDs {
		ids = append(ids, entry.ID)
	}
	return container(k.pool.redeem(saePair{master, slave}, ids))
}

// readBody fills request from a POST's JSON, which may be empty.
func readBody(r *http.Request, request any) *failure {
	switch r.Method {
	case http.MethodGet:
	case http.MethodPost:
		if err := json.NewDecoder(r.Body).Decode(request); err != nil && !errors.Is(err, io.EOF) {
			return badRequest("the body is not a request of this call: " + err.Error())
		}
	default:
		return badRequest("the key calls take GET or POST")
	}
	return nil
}

func container(keys []key, failed *failure) (object, *failure) {
	return object{"keys": keys, "key_container_extension": object{"phyauth_notice": Notice}}, failed
}
