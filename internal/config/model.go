// Package config turns a checkout's files into a validated description of its
// tasks and services. Nothing here depends on which stack runs them: ports,
// references and the environment are filled in by package resolve.
//
// The structs in this file are the one definition of the format. Decoding, the
// JSON Schema and docs/config.md all come from their tags:
//
//	key      the name in the file; a time.Duration takes its unit from it
//	doc      what it means
//	default  its value when left out
//	enum     the strings allowed
//	min      the least number allowed; durations must otherwise be positive
//	example  a table, to show to someone who wrote something else
//	alone    a value that isn't a table stands for this key
//	counts   how it enters its node's fingerprint, if not by its value; see Settings
package config

import (
	"time"

	"devctl/graph"
)

// Config is a checkout's whole configuration, includes and all. Every name in
// it is a full name, with its namespace, and never an alias.
type Config struct {
	Root           string
	Name           string // "" if the file gives none
	DefaultProfile string
	Top            *Scope
	Scopes         []*Scope // Top first
	Tasks          map[string]*Task
	Services       map[string]*Service
	Recipes        map[string]*Recipe
	Plugins        map[string]*Plugin
	Profiles       map[string]*Profile
	Vars           map[string]*Var
	Proxy          *Proxy
	Cache          TeamCache
	Notes          Problems // what imports leave out or change

	// Graph links tasks, services and recipes by dependencies, `after` and
	// references to recipes. It has no cycles.
	Graph *graph.Graph

	aliases map[string]string
	local   *Scope // see From
	reader  *reader

	computesVars bool
	consulted    map[string]variable // the caller's, that imports looked up
}

// Shared is what a file sets for everything that it defines.
type Shared struct {
	Env      Env      `key:"env" doc:"Variables for every task and service."`
	EnvFiles []string `key:"env_files" doc:"Dotenv files, later winning; each must exist. Unset: .env, .env.local and .env.<profile>, where they exist."`
	Path     []string `key:"path" doc:"Folders to put before PATH, on every OS."`
}

// document is one folder's merged files.
type document struct {
	Name string `key:"name" doc:"The project's name. Stacks of one project never share a slot. Unset: the main checkout's folder name."`
	Shared
	Imports        []string            `key:"imports" doc:"Files of other tools, read afresh at each load: Makefile, justfile, Taskfile, package.json, Procfile, Compose. The TOML merges over what they give."`
	DefaultProfile string              `key:"default_profile" doc:"The profile to use when none is named."`
	DefaultTask    string              `key:"default_task" doc:"What a bare devctl run runs."`
	Include        map[string]Folders  `key:"include" example:"{ web = \"apps/web\" }" doc:"Folders whose devctl.toml to load, each under a prefix, as in web:build. The prefix * takes patterns, and uses each folder's name."`
	Vars           map[string]*Var     `key:"vars" doc:"Values to use as ${vars.NAME}."`
	Tasks          map[string]*Task    `key:"tasks" doc:"Commands that run to an end."`
	Services       map[string]*Service `key:"services" doc:"Programs and containers that stay up."`
	Profiles       map[string]*Profile `key:"profiles" doc:"Named parts of the stack."`
	Recipes        map[string]*Recipe  `key:"recipes" doc:"Values, usually tokens, to fetch by HTTP or from a command."`
	Plugins        map[string]*Plugin  `key:"plugins" doc:"Commands that supply variables or a health check."`
	Proxy          *Proxy              `key:"proxy" doc:"One loopback port in front of the services."`
	Cache          TeamCache           `key:"cache" example:"{ url = \"https://cache.example.com\" }" doc:"A server on which a team shares its cached tasks."`
}

// TeamCache names a team's cache.
type TeamCache struct {
	URL        string   `key:"url" doc:"A server that speaks Bazel's HTTP cache protocol. DEVCTL_CACHE_URL overrides it."`
	PublicKeys []string `key:"public_keys" doc:"Keys from devctl cache keygen: only entries that one of them has signed are used. Unset: any entry is."`
}

// Node is what tasks and services have in common.
type Node struct {
	Name  string
	Place Place
	// Imported has digests of what it runs in imported files, by their names.
	Imported map[string]string
	// CallsTool is set if an import made its command, a call of a tool that reads .env itself, or chooses not to.
	CallsTool bool
	// Blocks are the reasons, in imported files, that it can't start.
	Blocks Problems
	// Gathers is set if a pattern names some of its dependencies or steps.
	Gathers bool
	// Upstream lists the workspace packages for which a dependency such as ^build has no task
	// that declares files. All of such a package counts among a task's sources.
	Upstream []*Scope

	Command      Command       `key:"command" alone:"" doc:"A string is a script for the embedded shell, run with -e and pipefail. An array is argv, with no shell. A table gives one for each of linux, darwin, windows and default."`
	Description  string        `key:"description" counts:"no" doc:"One line for devctl list."`
	Aliases      []string      `key:"aliases" counts:"no" doc:"Other names that work wherever its name does."`
	Dependencies []*Dependency `key:"dependencies" counts:"resolved" doc:"What must come first: a task has succeeded, a service is ready."`
	After        []string      `key:"after" counts:"no" doc:"Waits for these if they are in the same run, without bringing them in."`
	Dir          string        `key:"dir" counts:"resolved" doc:"The working folder, relative to the checkout or included folder. A task's may use its params."`
	Env          Env           `key:"env" counts:"resolved" doc:"Variables, over the shared and injected ones."`
	EnvFiles     []string      `key:"env_files" counts:"resolved" doc:"More dotenv files, over the shared ones, relative to the checkout or included folder; each must exist."`
	EnvFrom      []string      `key:"env_from" counts:"resolved" doc:"Plugins to take variables from."`
	Path         []string      `key:"path" counts:"resolved" doc:"Folders to put before the shared path, relative to the checkout or included folder."`
	Enabled      bool          `key:"enabled" counts:"no" default:"true" doc:"False leaves it out of a bare up and of profiles, and refuses it by name."`
	Hidden       bool          `key:"hidden" counts:"no" doc:"Leaves it out of list, completion and the dashboards' lists."`
	UnsetEnv     []string      `key:"unset_env" doc:"Variables to remove from its environment, whoever sets them."`
	Requires     Requires      `key:"requires" counts:"no" example:"{ commands = [\"go\"] }" doc:"What must be there. Anything missing blocks this and its dependents, not the rest."`
	Waive        []string      `key:"waive" counts:"no" doc:"Keys of its imported Compose service that devctl can't honour, and that it may run without."`
	Container    *Container    `key:"container" example:"{ image = \"postgres:16\" }" doc:"Runs its command in Podman or Docker."`
}

// Conditions of a Dependency.
const (
	ServiceStarted = "service_started"
	ServiceHealthy = "service_healthy"
)

// A Dependency is one entry of a node's dependencies.
type Dependency struct {
	Name      string            `key:"name" alone:"" doc:"A task or service, a pattern such as *:test, or ^build for that task in the workspace packages that this one uses."`
	Condition string            `key:"condition" enum:"service_started,service_healthy" doc:"service_started waits only until its process has started; service_healthy requires a health check."`
	Restart   bool              `key:"restart" default:"true" doc:"If false, devctl restart of the dependency doesn't restart this service too."`
	Params    map[string]Scalar `key:"params" doc:"Values for the task's params. $name is the caller's own param."`

	Place   Place
	Written string // its Name, as the file has it
}

// Requires lists what a node needs of the machine.
type Requires struct {
	Env      []string `key:"env" doc:"Variables that must be set."`
	Commands []string `key:"commands" doc:"Programs that must be on PATH."`
	Files    []string `key:"files" doc:"Files that must exist, relative to dir."`
	Identity string   `key:"identity" enum:"google-adc" doc:"Credentials that must be on this machine. The check needs no network."`
}

// A Task runs to an end.
type Task struct {
	Node
	Owner  *Task      // for a step that is a command, the task that has it
	Builds *Container // for a task that stands for a container.build, that container

	Steps       []Step              `key:"steps" counts:"resolved" doc:"What runs in turn, after dependencies and before command. An array inside it runs in parallel."`
	Cleanup     Command             `key:"cleanup" doc:"Runs after steps and command, however they ended, Ctrl-C included."`
	Timeout     time.Duration       `key:"timeout_seconds" counts:"no" min:"0" doc:"Stops and fails the task after this long. Unset: never."`
	Interactive bool                `key:"interactive" counts:"no" doc:"Takes the terminal alone, even in a parallel run."`
	Once        bool                `key:"once" counts:"no" doc:"Runs once per stack, and again after down --volumes."`
	Sources     []Template          `key:"sources" counts:"resolved" doc:"Globs (**, ! and $param work), relative to dir. The task is skipped while they and its outputs are as its last success left them."`
	Outputs     []Template          `key:"outputs" counts:"resolved" doc:"Globs for what the task writes."`
	Cache       bool                `key:"cache" counts:"no" doc:"Caches its outputs for any checkout, on this machine or in the team. With no outputs, caches that it passed and what it printed."`
	Params      map[string]*Param   `key:"params" counts:"resolved" example:"{ target = \"dev\" }" doc:"Names, each with a default or a table. Set by devctl run TASK name=value and seen as $name."`
	Each        string              `key:"each" counts:"resolved" doc:"Runs the task once for each file that this glob matches, or each folder if it ends in a slash, with $DEVCTL_FILE, ${each.path}, ${each.dir} and ${each.stem}."`
	Matrix      map[string][]Scalar `key:"matrix" counts:"resolved" example:"{ os = [\"linux\", \"darwin\"] }" doc:"Params with lists of values. The task runs once for each combination."`
	If          Command             `key:"if" doc:"A script that runs after dependencies. Status 1 skips the task and its steps; any other failure is an error."`
	Platforms   []string            `key:"platforms" counts:"no" enum:"linux,darwin,windows" doc:"Where it runs. Elsewhere it is skipped as a dependency, and refused as a goal."`
	Confirm     string              `key:"confirm" counts:"no" doc:"A question to ask before anything in the run starts. With no terminal it needs --yes."`
	Retries     int                 `key:"retries" counts:"no" min:"0" doc:"More attempts after a failure."`
	Locks       []string            `key:"locks" counts:"no" doc:"Tasks that share a lock never run at once, in any checkout on this machine. A lock that starts with ./ is this checkout's own."`
	Delegate    Delegate            `key:"delegate" example:"{ tool = \"make\" }" doc:"Passes params to make, just or Task on its command line. Imports set it."`
}

// A Param is one of a task's params.
type Param struct {
	Default     Scalar   `key:"default" alone:"" doc:"Its value if none is given."`
	Required    bool     `key:"required" doc:"A run that gives it no value is refused."`
	Choices     []Scalar `key:"choices" doc:"The values that it may have."`
	Env         string   `key:"env" doc:"A variable to take its value from, if none is given."`
	Description string   `key:"description" doc:"For devctl help TASK."`
}

// An Action is a task, a service or a command in a Step.
type Action struct {
	Name    string            `key:"name" alone:"" doc:"A task or service, or a pattern such as *:test."`
	Params  map[string]Scalar `key:"params" doc:"Values for the task's params. $name is the caller's own param."`
	Command Command           `key:"command" doc:"In place of a name: runs with the params, dir and env of the task that has the step."`

	Place Place
}

// A Var is a value that is no secret.
type Var struct {
	Name  string
	Place Place

	Value   VarText `key:"value" alone:"" doc:"Its text."`
	Command Command `key:"command" doc:"In place of a value: its output, less the last newlines. It runs once, and only if the plan uses it."`
}

// A Service stays up.
type Service struct {
	Node
	Sources   []string         `key:"sources" doc:"Globs, relative to dir, for the code that it runs. A change makes it stale. Use [] for a server that reloads itself. Unset: the project's files in dir, unless it is a data server or runs a task's output."`
	Ports     map[string]*Port `key:"ports" counts:"each" example:"{ http = 8000 }" doc:"Its ports by name, each a number or \"auto\". The main port is http, else the only one."`
	Health    Health           `key:"health" doc:"How to tell that it is ready. Unset: its image's HEALTHCHECK, or else a connection to its main port (any port, if none is main). With no port, or with health = false, it is ready once it has started."`
	Startup   Startup          `key:"startup" example:"{ timeout_seconds = 60 }" doc:"How long a start may take."`
	Shutdown  Shutdown         `key:"shutdown" example:"{ grace_seconds = 5 }" doc:"How to stop it. After the grace period, all of its processes get KILL."`
	Restart   Restart          `key:"restart" example:"{ policy = \"on_failure\" }" doc:"What to do when it exits or turns unhealthy."`
	Hooks     Hooks            `key:"hooks" counts:"each" example:"{ pre_start = \"mkdir -p tmp\" }" doc:"Commands around a start and a stop. They run on the host, into the service's log."`
	Watch     Watch            `key:"watch" example:"{ enabled = true }" doc:"Restarts it when its sources, or those of the tasks before it, change."`
	Singleton string           `key:"singleton" doc:"A regexp over command lines: a match outside this stack blocks the start."`
	TTY       bool             `key:"tty" doc:"Runs it on a pseudo-terminal, for colour and devctl attach."`
	Lazy      bool             `key:"lazy" counts:"no" doc:"A bare up leaves it waiting, and the first request through the proxy or the gateway starts it."`
	Idle      time.Duration    `key:"idle_seconds" counts:"no" min:"0" doc:"A lazy service stops after this long with no request, and waits again. Unset: never."`
}

// A Port is one of a service's ports.
type Port struct {
	Number   PortNumber `key:"port" alone:"" doc:"A number, or \"auto\"."`
	Shift    bool       `key:"shift" default:"true" doc:"False keeps this number in every slot, as an OAuth callback needs."`
	Protocol string     `key:"protocol" enum:"tcp,udp" doc:"Unset: tcp."`
}

// Health is a service's check. At most one kind is set.
type Health struct {
	Off                   Off           `alone:""`
	HTTP                  Text          `key:"http" doc:"A path on the main port, or a URL; 2xx or 3xx passes."`
	TCP                   Text          `key:"tcp" doc:"A port's name, or host:port, that must accept connections."`
	Command               Command       `key:"command" doc:"Must exit 0. For a container it runs inside."`
	Log                   string        `key:"log" doc:"A regexp that a line of output must match, with or without its colours."`
	Plugin                string        `key:"plugin" doc:"A plugin that makes the check."`
	Interval              time.Duration `key:"interval_seconds" default:"2" doc:"The average time between checks once it is ready. Until then they are much more frequent."`
	Timeout               time.Duration `key:"timeout_seconds" default:"2" doc:"For one check."`
	PortWait              time.Duration `key:"port_wait_seconds" min:"0" doc:"Lets the default port check pass after this long, even if nothing listens. Unset: never."`
	UnhealthyThreshold    int           `key:"unhealthy_threshold" default:"3" min:"1" doc:"Failed checks in a row that make it unhealthy."`
	HealthyResetThreshold int           `key:"healthy_reset_threshold" default:"10" min:"1" doc:"Good checks in a row that refill the restart budget."`
}

// Startup bounds a service's start.
type Startup struct {
	Timeout        time.Duration `key:"timeout_seconds" default:"30" doc:"How long its process has to become ready."`
	WaitForHealthy bool          `key:"wait_for_healthy" counts:"no" default:"true" doc:"False lets up return before it is ready, unless something in the plan needs it."`
	MayFinish      bool          `key:"may_finish" doc:"An exit with status 0 counts as ready, and not as a failure. Imports set it for a Compose container that may be a one-off job."`
}

// Shutdown says how to stop a service.
type Shutdown struct {
	Grace      *time.Duration `key:"grace_seconds" min:"0" doc:"From the signal until KILL. Unset: 10, or 60 for a data server."`
	Signal     string         `key:"signal" doc:"Sent to the process group. Unset: TERM, or a container image's own stop signal."`
	ParentOnly bool           `key:"parent_only" doc:"Signals only the script's direct children."`
	Command    Command        `key:"command" doc:"Runs on the host in place of the signal."`
}

// Restart is a service's restart policy.
type Restart struct {
	Policy     string        `key:"policy" default:"never" enum:"never,on_failure,always" doc:"When to start the command again. Its hooks don't run again."`
	Enabled    *bool         `key:"enabled" doc:"True means on_failure unless policy says always; false means never."`
	MaxRetries Retries       `key:"max_retries" default:"3" doc:"The restart budget: how many restarts it gets, for exits and failed health checks together, or \"unlimited\"."`
	Backoff    time.Duration `key:"backoff_seconds" default:"1" min:"0" doc:"The first delay. It doubles, up to 30 seconds."`
	Drain      Command       `key:"drain" counts:"no" doc:"devctl restart is deferred until this succeeds."`
}

// Hooks are the commands around a service's start and stop.
type Hooks struct {
	PreStart  *Hook `key:"pre_start" doc:"Before its process starts. A failure fails the start."`
	PostStart *Hook `key:"post_start" doc:"Once it is ready, before its dependents. A failure fails the start."`
	PreStop   *Hook `key:"pre_stop" doc:"Before the signal, if it got as far as ready. A failure is logged."`
	PostStop  *Hook `key:"post_stop" doc:"Once it has ended for good, by a stop or by itself. A failure is logged."`
}

// A Hook is one of a service's Hooks.
type Hook struct {
	Command Command       `key:"command" alone:"" doc:"A script or argv."`
	Env     Env           `key:"env" doc:"Variables over the service's, for this command only."`
	Timeout time.Duration `key:"timeout_seconds" doc:"Ends and fails the hook. Unset: 600 for a start hook, 30 for a stop hook."`
}

// Watch restarts a service when files change.
type Watch struct {
	Enabled  bool          `key:"enabled" doc:"Turns watching on."`
	Paths    []string      `key:"paths" doc:"Globs or folders, relative to dir, that count as its sources."`
	Ignore   []string      `key:"ignore" doc:"Globs that never trigger, beside declared outputs, .git and node_modules."`
	Debounce time.Duration `key:"debounce_ms" default:"100" min:"0" doc:"How long a burst of changes must have been quiet."`
}

// Container makes a task or a service run in a container.
type Container struct {
	Image         string             `key:"image" doc:"Pulled when missing."`
	Build         *Build             `key:"build" example:"{ context = \".\" }" doc:"In place of image: builds one first, whenever its sources have changed. A string is the context."`
	Platform      string             `key:"platform" doc:"The image's, such as linux/amd64. Unset: DOCKER_DEFAULT_PLATFORM, or else the engine's own."`
	Engine        string             `key:"engine" enum:"podman,docker" doc:"Unset: whichever answers."`
	Ports         map[string]int     `key:"ports" example:"{ http = 80 }" min:"1" doc:"Each port's number inside the container, by name. Unset: the declared number."`
	Volumes       []Text             `key:"volumes" doc:"name:/path for a volume of this stack's own, ./folder:/path for a bind mount; add :ro for read-only, or :create to make a missing folder."`
	SharedVolumes []Text             `key:"shared_volumes" doc:"name:/path for a volume that all stacks share, and devctl never deletes."`
	Seed          map[string]string  `key:"seed" counts:"no" doc:"What fills each volume on first use, by name: another volume's name, or ./folder."`
	Entrypoint    Command            `key:"entrypoint" doc:"Argv, or one simple command."`
	User          Scalar             `key:"user" doc:"user or user:group."`
	Workdir       string             `key:"workdir" doc:"The working folder inside."`
	Memory        Scalar             `key:"memory" doc:"A limit, such as \"512m\"."`
	CPUs          float64            `key:"cpus" min:"0" doc:"A limit, such as 1.5."`
	Pull          string             `key:"pull" default:"missing" enum:"missing,always,never" doc:"When to pull the image."`
	InheritEnv    bool               `key:"inherit_env" default:"true" doc:"False gives it only its own env, env_files and params, with no shared or injected variable."`
	Hostname      string             `key:"hostname" doc:"What it calls itself. Unset: its name."`
	Aliases       []string           `key:"aliases" doc:"More names at which the stack's containers reach it."`
	ExtraHosts    map[string]string  `key:"extra_hosts" example:"{ \"api.test\" = \"10.0.0.5\" }" doc:"Entries for /etc/hosts: each host's address, or host-gateway."`
	Network       string             `key:"network" enum:"none" doc:"none gives it only a loopback. Unset: the stack's network."`
	ShmSize       Scalar             `key:"shm_size" doc:"The size of /dev/shm, such as \"1g\"."`
	Tmpfs         []string           `key:"tmpfs" doc:"Folders to keep in memory, as /path or /path:size=64m,mode=1777."`
	Ulimits       map[string]*Ulimit `key:"ulimits" example:"{ nofile = 4096 }" doc:"Each resource's limit, as a number or { soft, hard }. -1 is no limit."`
	Sysctls       map[string]Scalar  `key:"sysctls" example:"{ \"net.core.somaxconn\" = 1024 }" doc:"Kernel settings for its own namespaces."`
	CapAdd        []string           `key:"cap_add" doc:"Capabilities to add, such as NET_ADMIN."`
	CapDrop       []string           `key:"cap_drop" doc:"Capabilities to drop, or ALL."`
	Privileged    bool               `key:"privileged" doc:"Gives it every capability and device."`
	ReadOnly      bool               `key:"read_only" doc:"Lets it write only to its volumes and tmpfs."`
	SecurityOpt   []string           `key:"security_opt" doc:"As for the engine's --security-opt, such as no-new-privileges or seccomp=unconfined."`
	Devices       []string           `key:"devices" doc:"The host's devices, as /dev/fuse or /dev/sda:/dev/xvda:r."`
	Labels        map[string]Scalar  `key:"labels" example:"{ \"com.example.team\" = \"shop\" }" doc:"Labels for the container."`
}

// Build says how to build a container's image.
type Build struct {
	Task      string // the one that stands for it
	Dir, File string // the context and the Dockerfile, absolute
	Base      string // the image that its last stage starts from

	Context    string              `key:"context" alone:"" default:"." doc:"The folder to build from, relative to the checkout or included folder."`
	Dockerfile string              `key:"dockerfile" doc:"Relative to the context. Unset: Dockerfile, or else Containerfile."`
	Args       map[string]Template `key:"args" example:"{ VERSION = \"1\" }" doc:"Values for its ARG lines. They may use variables, as env does."`
	Target     string              `key:"target" doc:"The stage to build. Unset: the last."`
}

// A Ulimit limits one resource of a container.
type Ulimit struct {
	Both *int `alone:"" min:"-1"`
	Soft *int `key:"soft" min:"-1" doc:"The limit that its program starts with."`
	Hard *int `key:"hard" min:"-1" doc:"The most that the program may raise it to."`
}

// A Profile is a named part of the stack.
type Profile struct {
	Services   []string       `key:"services" doc:"Its members. Other services stay remote unless named. Unset: all."`
	Tasks      []string       `key:"tasks" doc:"Tasks that a bare up runs too."`
	Env        Env            `key:"env" doc:"Variables that override those of every task and service."`
	ServiceEnv map[string]Env `key:"service_env" doc:"Variables for single services, by name. They override the profile's env."`
}

// A Recipe fetches a value.
type Recipe struct {
	Name  string
	Place Place

	URL     Template            `key:"url" doc:"Where to ask."`
	Method  string              `key:"method" doc:"Unset: GET, or POST with a body or form."`
	Headers map[string]Template `key:"headers" doc:"Request headers."`
	Body    Template            `key:"body" doc:"The request body."`
	Form    map[string]Template `key:"form" doc:"Form fields, in place of a body."`
	Command Command             `key:"command" doc:"In place of a request: its output is the body."`
	Timeout time.Duration       `key:"timeout_seconds" default:"10" doc:"For one fetch."`
	Outputs map[string]string   `key:"outputs" doc:"Values to take from the response, each a dotted JSON path. The output body always exists."`
	Cache   RecipeCache         `key:"cache" example:"{ seconds = 300 }" doc:"How long the values hold. Unset: they are fetched for each use."`
}

// RecipeCache says when a recipe's values expire. At most one field is set.
type RecipeCache struct {
	ExpiresIn string        `key:"expires_in" doc:"The JSON path of a lifetime in seconds."`
	JWT       string        `key:"jwt" doc:"The output whose exp claim is the expiry."`
	For       time.Duration `key:"seconds" doc:"A fixed lifetime."`
}

// A Plugin is a command that supplies variables or a health check.
type Plugin struct {
	Name  string
	Place Place

	Command Command  `key:"command" alone:"" doc:"Speaks one JSON exchange on stdin and stdout."`
	Files   []string `key:"files" doc:"Globs: a change to one reloads the config, and makes the plugin's users stale."`
}

// Proxy is the stack's reverse proxy.
type Proxy struct {
	Port   int      `key:"port" min:"1" doc:"Where it listens on loopback, shifted by the slot."`
	Routes []*Route `key:"routes" doc:"Routes beside the built-in <service>.localhost."`
}

// A Route sends some of the proxy's requests somewhere.
type Route struct {
	Host        Text                `key:"host" doc:"The Host to match. Unset: any that the proxy serves."`
	Path        string              `key:"path" doc:"A prefix of whole segments; the longest wins."`
	Service     string              `key:"service" doc:"The service to send to."`
	Port        string              `key:"port" doc:"That service's port, by name. Unset: the main one."`
	URL         Template            `key:"url" doc:"A URL to send to, in place of a service."`
	StripPrefix bool                `key:"strip_prefix" doc:"Takes path off the request."`
	Headers     map[string]Template `key:"headers" doc:"Headers to set. Recipe values in them are always fresh."`
}
