//go:build slow

package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/phyauth/phyauth/internal/pki"
	"github.com/phyauth/phyauth/internal/storetest"
)

// composeService is a service as `docker-compose config` prints it.
type composeService struct {
	Build       *struct{ Target string }
	Entrypoint  []string
	Command     []string
	Environment map[string]string
	Volumes     []struct{ Type, Source, Target string }
	Networks    map[string]any
	DependsOn   map[string]struct{ Condition string } `json:"depends_on"`
	Healthcheck struct{ Test []string }
}

// composition runs the project's own services as processes. Each gets a folder that stands for its
// container and holds only its mounts, and each port of a service becomes a free one on loopback.
type composition struct {
	t         *testing.T
	services  map[string]composeService
	volumes   string
	addresses map[string]string
	started   map[string]*container
	database  string
}

type container struct {
	*user
	name    string
	process *process
}

var (
	containerPath = regexp.MustCompile(`(^|=)/(secrets|deploy|data)\b`)
	serviceURL    = regexp.MustCompile(`([a-z][a-z0-9]*)?:(745\d)\b`)
)

func readCompose(t *testing.T) *composition {
	command := []string{"docker-compose"}
	if _, err := exec.LookPath(command[0]); err != nil {
		command = []string{"docker", "compose"}
	}
	file, err := filepath.Abs(filepath.Join(checkout, "docker-compose.yml"))
	if err != nil {
		t.Fatal(err)
	}
	config := newUser(t).run(command[0], append(command[1:], "--file", file, "--profile", "admin", "config", "--format", "json")...)
	var parsed struct{ Services map[string]composeService }
	if err := json.Unmarshal([]byte(config), &parsed); err != nil {
		t.Fatal(err)
	}
	return &composition{t: t, services: parsed.Services, volumes: t.TempDir(), addresses: map[string]string{}, started: map[string]*container{}}
}

func (c *composition) address(service, port string) string {
	if c.addresses[service+port] == "" {
		c.addresses[service+port] = freeAddress(c.t)
	}
	return c.addresses[service+port]
}

// local rewrites the paths and addresses in a container's text.
func (c *composition) local(in *container, text string) string {
	text = serviceURL.ReplaceAllStringFunc(text, func(address string) string {
		host, port, _ := strings.Cut(address, ":")
		if host == "" || host == "localhost" {
			host = in.name
		}
		for network := range c.services[in.name].Networks {
			if _, shared := c.services[host].Networks[network]; shared {
				return c.address(host, port)
			}
		}
		c.t.Fatalf("%s shares no network with %s", in.name, host)
		return ""
	})
	return containerPath.ReplaceAllString(text, "${1}"+in.dir+"/$2")
}

func (c *composition) localArgs(in *container, args []string) []string {
	args = slices.Clone(args)
	for i := range args {
		args[i] = c.local(in, args[i])
	}
	return args
}

func (c *composition) create(name string) *container {
	created := &container{user: newUser(c.t), name: name}
	for _, mount := range c.services[name].Volumes {
		source := mount.Source
		if mount.Type == "volume" {
			source = filepath.Join(c.volumes, source)
		}
		target := created.path(mount.Target)
		if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o700), os.Symlink(source, target)); err != nil {
			c.t.Fatal(err)
		}
		_ = os.Mkdir(source, 0o700) // another service may have made it
	}
	for variable, value := range c.services[name].Environment {
		if value = c.local(created, value); variable == "PHYAUTH_DATABASE" {
			c.wantPassword(value)
			value = c.database
		}
		created.setenv(variable, value)
	}
	return created
}

// wantPassword checks that a replica's URL gives the password that PostgreSQL's container would set.
func (c *composition) wantPassword(database string) {
	config, err := pgconn.ParseConfig(database)
	if err != nil {
		c.t.Fatal(err)
	}
	postgres := c.create("postgres")
	password, _ := os.ReadFile(c.local(postgres, c.services["postgres"].Environment["POSTGRES_PASSWORD_FILE"]))
	if len(password) < 32 || config.Password != string(password) {
		c.t.Errorf("the replica would send %q, and PostgreSQL expect %q", config.Password, password)
	}
}

// up starts a service once the conditions that it depends on hold.
func (c *composition) up(name string) *container {
	service := c.services[name]
	if c.started[name] != nil || service.Build == nil {
		return c.started[name]
	}
	for dependency, needs := range service.DependsOn {
		switch before := c.up(dependency); {
		case before == nil: // not built from this project
		case needs.Condition == "service_healthy":
			c.awaitHealth(before)
		case before.process.wait() != 0:
			c.t.Fatalf("%s failed", dependency)
		}
	}
	started := c.create(name)
	entrypoint := append(slices.Clone(service.Entrypoint), "phyauth")[0]
	started.process = started.start(entrypoint, c.localArgs(started, service.Command)...)
	c.started[name] = started
	return started
}

func (c *composition) awaitHealth(of *container) {
	check := c.services[of.name].Healthcheck.Test
	eventually(c.t, "the health of "+of.name, func() bool {
		if !of.process.running() {
			c.t.Fatalf("%s has ended", of.name)
		}
		return of.try(check[1], c.localArgs(of, check[2:])...).exitCode == 0
	})
}

func TestComposeServicesDeliverAKey(t *testing.T) {
	t.Parallel()
	program(t, "phyauth") // for the scripts
	c := readCompose(t)
	c.database = storetest.Postgres(t)
	for name, service := range c.services {
		if name == "admin" {
			continue
		}
		if started := c.up(name); started != nil && service.Healthcheck.Test != nil {
			c.awaitHealth(started)
		}
	}
	admin := c.create("admin")
	eventually(t, "good standing", func() bool { return admin.try("phyauth", "standing", "sae-bob").exitCode == 0 })

	ask := func(service, port, trusted string) result {
		sae := pki.FilesOf(filepath.Join(c.volumes, "saes"), "sae-bob")
		return admin.try("curl", "-sS", "--noproxy", "*", "--cacert", pki.FilesOf(filepath.Join(c.volumes, trusted), "").CA,
			"--cert", sae.Cert, "--key", sae.Key, "https://"+c.address(service, port)+"/api/v1/keys/sae-alice/enc_keys")
	}
	wantText(t, ask("gate", "7452", "saes").stdout, `"key_ID"`)
	if direct := ask("kme", "7453", "kme"); direct.exitCode == 0 {
		t.Errorf("an SAE went round the gate: %s", direct.stdout)
	}

	// On loopback every certificate fits, so the names that containers dial are checked apart.
	for host, file := range map[string]string{"replica1": "replica/replica.crt", "replica2": "replica/replica.crt", "kme": "kme/kme.crt"} {
		certificate, err := pki.ReadCertificate(filepath.Join(c.volumes, file))
		if err != nil || certificate.VerifyHostname(host) != nil {
			t.Errorf("%s does not cover %s: %v", file, host, err)
		}
	}

	scrapes, _ := os.ReadFile(filepath.Join(checkout, "deploy", "prometheus.yml"))
	var metrics string
	for _, target := range serviceURL.FindAllString(string(scrapes), -1) {
		metrics += admin.run("curl", "-fsS", "--noproxy", "*", "http://"+c.local(&container{user: admin.user, name: "prometheus"}, target)+"/metrics")
	}
	wantText(t, metrics, `phyauth_verdicts_total{decision="accept"`, `phyauth_gate_calls_total{call="enc_keys",outcome="passed"}`)

	// A second `up` runs the scripts again, beside services that keep running.
	for _, script := range []string{"secrets", "enrol"} {
		if delete(c.started, script); c.up(script).process.wait() != 0 {
			t.Errorf("%s failed the second time", script)
		}
	}
	wantText(t, ask("gate", "7452", "saes").stdout, `"key_ID"`)
}
