// Package dataserver recognizes the servers that hold data: databases, queues and
// stores. They need time to stop, and run none of the checkout's code.
//
// Each Of function returns the server's usual name, such as "PostgreSQL", or "" for
// anything else.
package dataserver

import (
	"path"
	"slices"
	"strings"
)

// PostgreSQL is the name of the one server that is stopped in a way of its own.
const PostgreSQL = "PostgreSQL"

type server struct {
	name string
	// Each of these is a list of words.
	programs string
	classes  string // the main classes of one that runs in Java
	images   string // how an image's repository ends
}

var servers = [...]server{
	{PostgreSQL, "postgres postmaster", "", "postgres postgresql postgis pgvector timescaledb timescaledb-ha"},
	// Debian's redis-server is a link to redis-check-rdb.
	{"Redis", "redis-server redis-check-rdb", "", "redis redis-stack redis-stack-server"},
	{"Valkey", "valkey-server valkey-check-rdb", "", "valkey"},
	{"KeyDB", "keydb-server", "", "keydb"},
	{"Dragonfly", "dragonfly", "", "dragonflydb/dragonfly"},
	{"MariaDB", "mariadbd", "", "mariadb"},
	{"MySQL", "mysqld", "", "mysql mysql-server percona percona-server"},
	{"MongoDB", "mongod", "", "mongo mongodb mongodb-community-server mongodb-enterprise-server"},
	{"SQL Server", "sqlservr", "", "mssql/server azure-sql-edge"},
	{"CockroachDB", "cockroach", "", "cockroach"},
	{"ClickHouse", "clickhouse clickhouse-server", "", "clickhouse clickhouse-server"},
	{"InfluxDB", "influxd influxdb3", "", "influxdb"},
	{"etcd", "etcd", "", "etcd"},
	{"MinIO", "minio", "", "minio"},
	{"NATS", "nats-server", "", "nats"},
	{"Meilisearch", "meilisearch", "", "meilisearch"},
	{"Typesense", "typesense-server", "", "typesense"},
	{"Qdrant", "qdrant", "", "qdrant"},
	{"Redpanda", "redpanda", "", "redpanda"},
	{"ScyllaDB", "scylla", "", "scylla"},
	{"Elasticsearch", "", "org.elasticsearch.bootstrap.Elasticsearch", "elasticsearch"},
	{"OpenSearch", "", "org.opensearch.bootstrap.OpenSearch", "opensearch"},
	{"Cassandra", "", "org.apache.cassandra.service.CassandraDaemon", "cassandra"},
	{"Kafka", "", "kafka.Kafka", "kafka cp-kafka"},
	{"RabbitMQ", "", "", "rabbitmq"},
	{"CouchDB", "", "", "couchdb"},
	{"Neo4j", "", "", "neo4j"},
}

func find(list func(server) string, matches func(word string) bool) string {
	for _, s := range servers {
		if slices.ContainsFunc(strings.Fields(list(s)), matches) {
			return s.name
		}
	}
	return ""
}

// OfProgram goes by an executable's name or path.
func OfProgram(program string) string {
	name := programName(program)
	return find(func(s server) string { return s.programs }, func(word string) bool { return word == name })
}

func programName(program string) string {
	name := path.Base(strings.ReplaceAll(program, `\`, "/"))
	return strings.TrimSuffix(strings.ToLower(name), ".exe")
}

// OfProcess goes by a process's executable, which is "" if it can't be seen, and its arguments.
func OfProcess(executable string, args []string) string {
	if executable == "" && len(args) > 0 {
		executable, _, _ = strings.Cut(args[0], " ") // servers write their address after their name
	}
	if programName(executable) != "java" {
		return OfProgram(executable)
	}
	return find(func(s server) string { return s.classes }, func(class string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return path.Base(arg) == class }) // it may follow "module/"
	})
}

// OfImage goes by an image's name, whatever its registry and tag.
func OfImage(image string) string {
	image, _, _ = strings.Cut(image, "@")
	folder, name := path.Split(image)
	name, _, _ = strings.Cut(name, ":")
	return find(func(s server) string { return s.images }, func(ending string) bool {
		return strings.HasSuffix("/"+folder+name, "/"+ending)
	})
}

// OfCommand goes by a command's words: its program, the image of a `docker run`,
// or the name of the one service of a `docker compose up`.
func OfCommand(words []string) string {
	switch programName(words[0]) {
	case "docker", "podman", "nerdctl", "docker-compose", "podman-compose":
	default:
		return OfProgram(words[0])
	}
	if run := slices.Index(words, "run"); run > 0 {
		if given := operands(words[run+1:]); len(given) > 0 {
			return OfImage(given[0])
		}
	} else if up := slices.Index(words, "up"); up > 0 {
		if given := operands(words[up+1:]); len(given) == 1 && (given[0] == "db" || given[0] == "database") {
			return "a database"
		} else if len(given) == 1 {
			return OfImage(given[0])
		}
	}
	return ""
}

// operands leaves out an engine's flags, with their values.
func operands(words []string) (found []string) {
	const switches = "-i -t -it -ti -P --rm --init --interactive --tty --privileged --read-only --replace --service-ports " +
		"--build --no-build --no-deps --no-color --no-log-prefix --force-recreate --remove-orphans --abort-on-container-exit"
	for i := 0; i < len(words); i++ {
		switch word := words[i]; {
		case !strings.HasPrefix(word, "-"):
			found = append(found, word)
		case strings.Contains(word, "=") || slices.Contains(strings.Fields(switches), word):
		case strings.HasPrefix(word, "--") || len(word) == 2: // else its value is joined to it, as in -p80:80
			i++
		}
	}
	return found
}
