package imports_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"devctl/containers/mounts"
	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/internal/testenv"
	"devctl/sys/env"
)

func TestWhatCannotBeCarriedBlocksItsServiceAlone(t *testing.T) {
	const rest = "\n  b: {image: b}\nnetworks: {outer: {external: true}}\nsecrets: {s: {environment: S}}\n"
	for setting, want := range map[string]struct{ cause, waiver string }{
		"network_mode: host":                        {"compose.yaml:4:5: its network_mode is host", "network_mode"},
		"pid: host":                                 {"compose.yaml:4:5: devctl has nothing like Compose's pid", "pid"},
		"build: {ssh: [default]}":                   {"nothing like Compose's build.ssh", "build.ssh"},
		"deploy: {replicas: 3}":                     {"asks for 3 containers", "replicas"},
		"networks: [outer]":                         {"compose.yaml:6:20: it joins the external network outer", "networks"},
		"networks: {n: {ipv4_address: 10.0.0.2}}":   {"fixed ipv4_address", "networks"},
		"secrets: [s]":                              {"secrets.s is not a file", "secrets"},
		`volumes: ["/a:/b:rslave"]`:                 {`unknown option "rslave"`, "volumes"},
		`volumes: ["${NONE}:/b"]`:                   {"empty source", "volumes"},
		"env_file: absent.env":                      {"absent.env doesn't exist", "env_file"},
		"depends_on: [ghost]":                       {`"ghost", which is not among`, "depends_on"},
		"environment: ['A=${NONE:?ask the admin}']": {"needs the variable NONE: ask the admin", ""},
		"user: ${A B}":                              {"a ${ that is not", ""},
		"command: say 'hi":                          {"stray quote", ""},
	} {
		file := "services:\n  a:\n    image: a\n    " + setting + rest
		resolver := resolverFor(t, folder(t, "compose.yaml", file), nil)
		if err := resolver.Check(resolve.Target{Name: "a"}); err == nil || !strings.Contains(err.Error(), want.cause) {
			t.Errorf("with %s: got %v, want %s", setting, err, want.cause)
		}
		testenv.Must(t, resolver.Check(resolve.Target{Name: "b"}))
		waived := resolverFor(t, folder(t, "compose.yaml", file, "devctl.local.toml", "services.a.waive = ['"+want.waiver+"']"), nil)
		if err := waived.Check(resolve.Target{Name: "a"}); (err == nil) != (want.waiver != "") {
			t.Errorf("with %s, and %q waived: %v", setting, want.waiver, err)
		}
	}
}

func TestABadValueBlocksItsServiceAlone(t *testing.T) {
	for _, setting := range []string{
		"mem_limit: lots", "stop_signal: SIGNONE", "shm_size: big", "platform: any", "hostname: a b", "ulimits: {none: 4}",
		"tmpfs: [here]", "labels: {devctl.x: 1}", "extends: ghost", "extends: {file: ghost.yaml, service: a}", "depends_on: [a]",
		"depends_on: {b: {condition: fine}}", "healthcheck: {test: x, retries: 1.5}", "env_file: bad.env",
	} {
		resolver := resolverFor(t, folder(t, "bad.env", "A='", "compose.yaml", "services:\n  b: {image: b}\n  a:\n    image: a\n    "+setting), nil)
		if err := resolver.Check(resolve.Target{Name: "a"}); err == nil || !strings.HasPrefix(err.Error(), "compose.yaml:5:") {
			t.Errorf("with %s: got %v", setting, err)
		}
		testenv.Must(t, resolver.Check(resolve.Target{Name: "b"}))
	}
	dir := folder(t, "compose.yaml", "services: {a: {image: a}}", "devctl.local.toml", "services.a.container.memory = 'lots'")
	if _, err := config.Load(t.Context(), dir, nil); err == nil {
		t.Error("the same mistake in the TOML is no error")
	}
}

func TestAJobRunsWithItsProfileThoughWhatAwaitsItDoesNot(t *testing.T) {
	cfg := resolverFor(t, folder(t, "compose.yaml", `
services:
  queue: {image: q, ports: [9092]}
  topics: {image: q, depends_on: [queue]}
  app: {image: a, profiles: [app], depends_on: {topics: {condition: service_completed_successfully}}}`), nil).Config()
	if bare, app := cfg.Profiles["default"].Tasks, cfg.Profiles["app"].Tasks; !slices.Equal(bare, []string{"topics"}) || len(app) > 0 {
		t.Errorf("the profiles add %q and %q", bare, app)
	}
	if cfg.Services["queue"].Startup.MayFinish || !cfg.Services["app"].Startup.MayFinish {
		t.Error("only a container with no port may be a job")
	}
}

func TestTwoFoldersMayPublishOnePort(t *testing.T) {
	const file = "services: {db: {image: x, ports: ['5432:5432']}}"
	cfg := resolverFor(t, folder(t, config.FileName, "include = {a = 'a', b = 'b'}", "a/compose.yaml", file, "b/compose.yaml", file), nil).Config()
	if a, b := cfg.Services["a:db"].Ports["pg"].Number, cfg.Services["b:db"].Ports["pg"].Number; a != 5432 || b != config.Auto {
		t.Errorf("the ports are %d and %d", a, b)
	}
}

func TestKeysCarryOverWithoutANote(t *testing.T) {
	cfg := resolverFor(t, folder(t, "compose.yaml", `
version: "3.9"
services:
  web:
    build: {context: web, cache_from: [web]}
    image: shop
    container_name: shop-web
    hostname: front
    networks: {back: {aliases: [www]}}
    links: ["db:database"]
    expose: [80]
    logging: {driver: json-file}
    ports: ["0.0.0.0:5353:53", "5353:53/udp"]
    restart: always
    extra_hosts: ["host.docker.internal:host-gateway", "six=[::1]"]
    ulimits: {nofile: {soft: 1, hard: 2}, memlock: -1}
    tmpfs: /run
    shm_size: 1gb
    volumes: ["./uploads:/uploads", "./a.conf:/a.conf", "named:/n", "outer:/o", {type: tmpfs, target: /t, tmpfs: {size: 1mb, mode: 0o1777}}]
    develop: {watch: [{action: sync, path: ./web, target: /app, ignore: [node_modules/]}]}
    depends_on: {migrate: {condition: service_completed_successfully}}
  migrate: {image: shop, restart: "no", ports: [80]}
  db: {image: "postgres:16", ports: [5432], restart: "on-failure:4", deploy: {placement: {constraints: [a]}}}
networks: {back: {driver: bridge}}
volumes: {named: {name: shop-data}, outer: {external: true, name: models}}
`), nil).Config()
	web, db := cfg.Services["web"], cfg.Services["db"]
	var volumes []string
	for _, text := range slices.Concat(web.Container.Volumes, web.Container.SharedVolumes) {
		volumes = append(volumes, text.Raw)
	}
	soft, hard := web.Container.Ulimits["nofile"].Range()
	for what, holds := range map[string]bool{
		"notes":    len(cfg.Notes) == 0,
		"aliases":  slices.Equal(web.Container.Aliases, []string{"front", "shop-web", "web", "www"}) && slices.Equal(db.Container.Aliases, []string{"database", "db"}),
		"ports":    web.Ports["udp53"].IsUDP() && web.Ports["udp53"].Number == 5353 && web.Ports["tcp53"].Number == 5353,
		"restart":  web.Restart.MaxRetries == config.Unlimited && db.Restart.MaxRetries == 4,
		"hosts":    web.Container.ExtraHosts["six"] == "::1" && web.Container.ExtraHosts["host.docker.internal"] == "host-gateway",
		"ulimits":  soft == 1 && hard == 2,
		"tmpfs":    slices.Equal(web.Container.Tmpfs, []string{"/run", "/t:size=1m,mode=1777"}),
		"volumes":  slices.Equal(volumes, []string{"./uploads:/uploads:create", "./a.conf:/a.conf", "named:/n", "models:/o"}) && len(web.Container.SharedVolumes) == 1,
		"watch":    web.Watch.Enabled && slices.Equal(web.Watch.Ignore, []string{"web/node_modules"}),
		"one-shot": cfg.Tasks["migrate"].Container.Build.Context == "web",
		"engine":   web.Container.Engine == "",
		"waits":    web.Health.PortWait == 10*time.Second && db.Health.PortWait == 2*time.Minute,
	} {
		if !holds {
			t.Errorf("wrong %s, in %+v, with the notes %v", what, web.Container, cfg.Notes)
		}
	}
}

func TestASecretStaysOneUnderAnotherName(t *testing.T) {
	dir := folder(t, "compose.yaml", "services: {a: {image: a, environment: {OPTIONS: '-p ${DB_PASSWORD}', MODE: $MODE}}}")
	caller := env.List{"DB_PASSWORD=hunter2", "MODE=dev"}
	resolver := resolverFor(t, dir, caller)
	environment, err := resolver.Environment(t.Context(), resolve.Preview, resolve.Target{Name: "a"})
	testenv.Must(t, err)
	if all := environment.Variables; len(all) != 2 || all[0].Secret() || !all[1].Secret() {
		t.Errorf("the variables are %+v", all)
	}
	if cfg := resolver.Config(); !cfg.SameFor(caller.With("OTHER", "1")) || cfg.SameFor(caller.Without("MODE")) {
		t.Error("the config doesn't depend on just the variables that it uses")
	}
}

func TestIncludedProjectsShareNoHostName(t *testing.T) {
	cfg := resolverFor(t, folder(t, config.FileName, "include = {a = 'a', b = 'b'}",
		"a/compose.yaml", "services: {db: {image: x}, cache: {image: x}}", "b/compose.yaml", "services: {db: {image: x}}"), nil).Config()
	if db, cache := cfg.Services["a:db"].Container, cfg.Services["a:cache"].Container; len(db.Aliases) > 0 || !slices.Equal(cache.Aliases, []string{"cache"}) || len(cfg.Notes) != 2 {
		t.Errorf("db is %q and cache is %q, with the notes %v", db.Aliases, cache.Aliases, cfg.Notes)
	}
}

func TestASecondInstanceKeepsOutOfADatabasesFolder(t *testing.T) {
	dir := folder(t, "compose.yaml", "services: {db: {image: postgres, volumes: ['./pg:/var/lib/postgresql/data', './sql:/docker-entrypoint-initdb.d']}}")
	first := resolverFor(t, dir, nil)
	inputs := first.Inputs()
	inputs.Stack.Instance = "b"
	for resolver, want := range map[*resolve.Resolver]mounts.Kind{first: mounts.Bind, resolve.New(first.Config(), inputs): mounts.Volume} {
		spec, err := resolver.Service(t.Context(), resolve.Preview, resolve.Target{Name: "db"})
		testenv.Must(t, err)
		if all := spec.Container.Mounts; all[0].Kind != want || all[1].Kind != mounts.Bind {
			t.Errorf("the instance %s mounts %+v", resolver.Inputs().Stack.Instance, all)
		}
	}
}
